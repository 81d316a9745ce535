"""A document as a list of paragraphs, each labelled with its language."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import langcodes
import sentencex

from damt_bench.datasets.text.language_identification import identifier, known_as
from damt_bench.datasets.text.languages import Pair, primary
from damt_bench.datasets.text.sentence_splitting import runs_on
from damt_bench.datasets.text.writing import words

SOURCE, TARGET, FOREIGN = 0, 1, 2

_ODDS_WITHIN_THE_PAIR = 20
# Far higher, since close relatives and paragraphs full of names are often taken for another.
_ODDS_FOR_ANOTHER_LANGUAGE = 1000
_JUDGED_CHARACTERS = 2_000
_SHINGLE_WORDS = 4
_INSIDE_A_WORD = re.compile("[.!?][!-~]")

_label = functools.cache(known_as)


class LabelledParagraph(NamedTuple):
    text: str
    side: int | None
    """SOURCE, TARGET or FOREIGN, or None where the text does not tell, as in many headings."""


@dataclass(frozen=True, eq=False)
class Document:
    """The text of a file or of a web page."""

    name: str
    paragraphs: tuple[LabelledParagraph, ...]
    dropped: Counter[str] = field(default_factory=Counter)
    """What its reader left out, by reason."""

    @classmethod
    def of(cls, name: str, texts: Iterable[str], pair: Pair) -> "Document":
        return cls(name, tuple(LabelledParagraph(text, side_of(text, pair)) for text in texts))

    @functools.cached_property
    def characters(self) -> Counter[int | None]:
        """Return the number of characters on each side."""
        counts = Counter[int | None]()
        for text, side in self.paragraphs:
            counts[side] += len(text)
        return counts

    def main_side(self) -> int | None:
        side = max((SOURCE, TARGET, FOREIGN), key=self.characters.__getitem__)
        return side if self.characters[side] else None


def side_of(text: str, pair: Pair) -> int | None:
    """Return SOURCE, TARGET or FOREIGN, or None if the text's language is not clear."""
    source, target = map(_label, pair.languages)
    if source == target or not source or not target:
        return None
    chances: defaultdict[str | None, float] = defaultdict(float)
    for language, chance in identifier().rank(text[:_JUDGED_CHARACTERS]):
        chances[_label(language)] += chance
    if max(chances.values()) > _ODDS_FOR_ANOTHER_LANGUAGE * max(chances[source], chances[target]):
        return FOREIGN
    if chances[source] > _ODDS_WITHIN_THE_PAIR * chances[target]:
        return SOURCE
    return TARGET if chances[target] > _ODDS_WITHIN_THE_PAIR * chances[source] else None


def split_sentences(text: str, language: str) -> list[str]:
    """Return a paragraph's sentences."""
    language, waiting = base_language(language), ""
    sentences: list[str] = []
    for piece, following in pairwise([*sentencex.segment(language, text), ""]):
        waiting += piece
        # A number such as "6.3." belongs to what it numbers, and README.Debian is one word.
        is_whole = any(map(str.isalpha, piece)) and not runs_on(waiting, following, language)
        if not following or (is_whole and not _INSIDE_A_WORD.match(piece[-1:] + following[:1])):
            if sentences and not any(map(str.isalpha, waiting)):
                waiting = sentences.pop() + waiting
            sentences.append(waiting)
            waiting = ""
    return [sentence.strip() for sentence in sentences if sentence.strip()]


def shingles(texts: Iterable[str]) -> set[int]:
    """Return hashes of the runs of four words, which a text shares with its copies."""
    return {
        crc32(" ".join(tokens[start : start + _SHINGLE_WORDS]).encode())
        for tokens in map(words, texts)
        for start in range(max(1, len(tokens) - _SHINGLE_WORDS + 1))
    }


@functools.lru_cache(maxsize=256)
def base_language(code: str) -> str:
    """Return the code that libraries know, such as `de` for `deu` or `de-CH`."""
    language = langcodes.standardize_tag(primary(code), macro=True)
    return {"nb": "no", "fil": "tl"}.get(language, language)
