"""Text processing of version 1, by Moses's rules. Stored systems that were trained so need it."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from damt_bench.datasets.text.languages import Pair
from damt_bench.methods.engines.phrase.text.truecasing import Truecaser

# Symbols that the tokeniser cuts out of the middle of a word, as in mg/ml, 12:30 or a URL.
_JOINED = re.compile(r"\w(?:[^\w\s'.,-]|_)+\w")
_SENTENCE_ENDS = {".", "?", "!"}
_OPENERS = {"(", "&#91;", "&#93;", "&apos;", "&quot;"}


@dataclass(frozen=True)
class MosesText:
    pair: Pair
    truecaser: Truecaser

    def prepare(self, sentence: str) -> str:
        words, first = [], True
        for word in _tools(self.pair.source)[0].tokenize(sentence):
            words.append(self.truecaser.spelling(word, first))
            first = _starts_after(word, first)
        return " ".join(words)

    def finish(self, tokens: str, sentence: str) -> str:
        """Return ordinary text. A word of `sentence` that was split and copied is rejoined."""
        tokens = _recase(tokens, sentence)
        tokeniser, detokeniser = _tools(self.pair.target)
        for word in sorted(sentence.split(), key=len, reverse=True):
            if _JOINED.search(word):
                pieces = tokeniser.tokenize(word.strip("\"'()[].,;:!?"))
                tokens = f" {tokens} ".replace(f" {' '.join(pieces)} ", f" {''.join(pieces)} ")
        return str(detokeniser.detokenize(tokens.split()))


def _starts_after(word: str, first: bool) -> bool:
    return word in _SENTENCE_ENDS or (first and word in _OPENERS)


def _recase(line: str, source: str) -> str:
    words = line.split()
    first = not next(filter(str.isalpha, source), "").islower()
    for position, word in enumerate(words):
        if first and word.islower():
            words[position] = word.capitalize()
        first = _starts_after(word, first)
    return " ".join(words)


@cache
def _tools(language: str) -> tuple[Any, Any]:
    from sacremoses import MosesDetokenizer, MosesTokenizer  # Takes most of a second.

    code = re.split("[-_]", language)[0].lower()
    return MosesTokenizer(code), MosesDetokenizer(code)
