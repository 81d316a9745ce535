"""An induced lexicon, and word-by-word translation with it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from damt_bench.base.context import StepError, step_context
from damt_bench.base.corpus import Parallel, Text
from damt_bench.datasets.text.writing import UNSPACED_LETTER
from damt_bench.methods.engines.lexicon.mapping import match
from damt_bench.methods.engines.lexicon.vectors import WordVectors
from damt_bench.methods.engines.lexicon.word_finding import WORD

FILE = "lexicon.tsv"
_HEADER = "source\ttarget\tcsls\n"


class Entry(NamedTuple):
    source: str
    target: str
    csls: float


@dataclass(frozen=True)
class Lexicon:
    """A bilingual word list, with which text can be translated word by word."""

    entries: list[Entry]
    """Each word has at most one entry, and the surest entries come first."""

    def into_source(self, line: str) -> str:
        """Translate word by word. Unknown words, and the text between words, are copied.

        Only a space between two words comes or goes, as the scripts of their translations need.
        """
        parts, end, previous = [], 0, ("", "")
        for found in WORD.finditer(line):
            gap, word = line[end : found.start()], self._translation(found[0])
            if end and gap in ("", " "):
                unspaced = _unspaced(previous[1], word)
                if unspaced != _unspaced(previous[0], found[0]):
                    gap = "" if all(unspaced) else " "
            parts += [gap, word]
            end, previous = found.end(), (found[0], word)
        return "".join(parts) + line[end:]

    def _translation(self, word: str) -> str:
        entry = self._by_target.get(word.lower())
        if entry is None:
            return word
        if word != entry.target and word[0].isupper():
            shouted = len(word) > 1 and word.isupper()
            return entry.source.upper() if shouted else entry.source[0].upper() + entry.source[1:]
        return entry.source

    @cached_property
    def _by_target(self) -> dict[str, Entry]:
        return {entry.target.lower(): entry for entry in self.entries}

    def save(self, folder: Path) -> None:
        rows = (f"{source}\t{target}\t{csls:.3f}\n" for source, target, csls in self.entries)
        (folder / FILE).write_text(_HEADER + "".join(rows), "utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        rows = (line.split("\t") for line in (folder / FILE).read_text("utf-8").splitlines()[1:])
        return cls([Entry(source, target, float(csls)) for source, target, csls in rows])


def _unspaced(*words: str) -> list[bool]:
    return [bool(UNSPACED_LETTER.match(word)) for word in words]


def induce_lexicon(
    source: WordVectors,
    target: WordVectors,
    seeds: Mapping[str, str],
    refinements: int,
    neighbours: int,
) -> Lexicon:
    """Find translations of words by mapping one language's vectors onto the other's."""
    lefts, rights = ({w.lower(): n for n, w in enumerate(side.words)} for side in (source, target))
    known = [(lefts[a], rights[b]) for a, b in seeds.items() if a in lefts and b in rights]
    if not known:
        raise StepError(
            "No aligned pair of words is frequent enough to have word vectors. "
            "Add out-of-domain pairs, or lower dali.min_count."
        )
    pairs, scores = match(source.matrix, target.matrix, np.array(known), refinements, neighbours)
    entries = [
        Entry(source.words[left], target.words[right], score)
        for (left, right), score in zip(pairs.tolist(), scores.tolist(), strict=True)
    ]
    # One number looks much like another to word vectors, and a number is better copied.
    entries = [entry for entry in entries if not re.search(r"\d", entry.source + entry.target)]
    step_context().notes.update({"seed lexicon": len(known), "induced lexicon": len(entries)})
    return Lexicon(sorted(entries, key=lambda entry: -entry.csls))


def back_translate_words(lexicon: Lexicon, text: Text, into: str) -> Parallel:
    """Pair target-language text with its word-by-word translation."""
    return Parallel(Text.write(map(lexicon.into_source, text), into, step_context().folder), text)
