"""Truecasing, as in Moses: each word in its usual case, whatever its place in the sentence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import regex

from damt_bench.methods.engines.phrase.array_folder import read_header, write_header
from damt_bench.methods.engines.phrase.text.segmenting import TokenKind
from damt_bench.methods.engines.phrase.text.tokenising import Token, parse

# Moses also starts a sentence after a colon, and so always puts a capital there.
_SENTENCE_ENDS = {".", "?", "!"}
_OPENER = regex.compile(r"[\p{Ps}\p{Quotation_Mark}¿¡]")
# Not mRNA, iPod, setup.py or user_name.
_TAKES_A_CAPITAL = regex.compile(r"[\p{Ll}\p{M}][\p{Ll}\p{M}\d'’‑\xad-]*|(?:\p{Ll}+\.)+")


@dataclass(frozen=True)
class Truecaser:
    usual: Mapping[str, str]
    """The commonest spelling of each lower-cased word."""
    known: frozenset[str]
    """Its other spellings that occur inside sentences."""

    @classmethod
    def train(cls, lines: Iterable[str]) -> "Truecaser":
        """Learn from tokenised lines."""
        counts = Counter[str]()
        for words in map(str.split, lines):
            starts = set(_sentence_starts(list(map(parse, words))))
            counts.update(word for place, word in enumerate(words) if place not in starts)
        spellings = defaultdict(list)
        for word, _ in counts.most_common():
            if word.lower() != word.upper():
                spellings[word.lower()].append(word)
        others = frozenset(word for each in spellings.values() for word in each[1:])
        return cls({lower: each[0] for lower, each in spellings.items()}, others)

    def apply(self, line: str) -> str:
        words = line.split()
        tokens = list(map(parse, words))
        starts = set(_sentence_starts(tokens))
        return " ".join(
            word
            if tokens[place].kind is TokenKind.VERBATIM
            else self.spelling(word, place in starts)
            for place, word in enumerate(words)
        )

    def spelling(self, word: str, first: bool) -> str:
        return self.usual.get(word.lower(), word) if first or word not in self.known else word

    def save(self, folder: Path) -> None:
        write_header(folder, usual=dict(sorted(self.usual.items())), known=sorted(self.known))

    @classmethod
    def load(cls, folder: Path) -> "Truecaser":
        header = read_header(folder)
        return cls(header["usual"], frozenset(header["known"]))


def recase(tokens: Sequence[Token], source: str) -> list[Token]:
    """Give each sentence its capital back, but the first only if `source` is not lower case."""
    recased = list(tokens)
    first = not next(filter(str.isalpha, source), "").islower()
    for place in _sentence_starts(tokens, first):
        if _TAKES_A_CAPITAL.fullmatch(text := tokens[place].text):
            recased[place] = tokens[place]._replace(text=text.capitalize())
    return recased


def _sentence_starts(tokens: Sequence[Token], first: bool = True) -> Iterator[int]:
    """Yield the places of first words. None follows a closing quote, as in: “Why?” he asked."""
    for place, token in enumerate(tokens):
        if token.text in _SENTENCE_ENDS:
            first = token.after != ""
        elif first and _OPENER.fullmatch(token.text):
            first = not place or token.before is None or tokens[place - 1].text == "."
        elif first:
            yield place
            first = False
