"""The sentence pairs of two documents, and the sentences that find no partner."""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from damt_bench.datasets.harvesting.aligning.beads import Bead, find_beads
from damt_bench.datasets.harvesting.aligning.sentence_vectors import PretrainedEncoder, VectorSpool
from damt_bench.datasets.harvesting.characters import UNREADABLE
from damt_bench.datasets.harvesting.matching import likely_translations
from damt_bench.datasets.harvesting.prose import (
    FOREIGN,
    SOURCE,
    TARGET,
    Document,
    shingles,
    split_sentences,
)
from damt_bench.datasets.text.languages import Pair
from damt_bench.datasets.text.writing import words, writing_of

_SURE_SCORE = 0.65
_LEAST_SURE_SHARE = 0.3
_LEAST_COPIED_SHARE = 0.3
_TRIES_FOR_A_DOCUMENT = 2
_MOST_EQUAL_WORDS = 0.9
_SECONDS_BETWEEN_REPORTS = 10
_UNREADABLE_COUNT = "passages with unreadable characters or markup"


class ScoredPair(NamedTuple):
    source: str
    target: str
    score: float


@dataclass
class Harvest:
    """The text from a document and its translation, or from one document alone."""

    names: tuple[str | None, str | None]
    matched_by: str | None = None
    pairs: list[ScoredPair] = field(default_factory=list)
    unpaired: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    dropped: Counter[str] = field(default_factory=Counter)
    copied_share: float = 0.0
    """The share of the longer document that the other has word for word."""
    sure_shares: tuple[float, float] = (0.0, 0.0)
    """The share of each side's aligned text that has a translation beyond doubt."""

    @property
    def name(self) -> str:
        return self.names[SOURCE] or self.names[TARGET] or ""

    def is_translation(self) -> bool:
        """Return whether a fair share of either side is paired."""
        # One sentence of a short document may match by chance.
        share = max(self.sure_shares) if len(self.pairs) > 1 else min(self.sure_shares)
        return share > _LEAST_SURE_SHARE

    def is_same_document(self) -> bool:
        """Return whether these are versions of one document, translated or not."""
        return self.is_translation() or self.copied_share > _LEAST_COPIED_SHARE


@dataclass(frozen=True)
class Harvester:
    """The aligner, with the settings of one command."""

    pair: Pair
    spool: VectorSpool
    min_score: float
    presplit: bool = False
    """Whether each paragraph is really one sentence."""

    def align(self, source: Document, target: Document, matched_by: str) -> Harvest:
        """Return the pairs and the unpaired sentences of a document and its translation."""
        harvest = Harvest((source.name, target.name), matched_by)
        harvest.dropped = source.dropped + target.dropped
        # What stands in both is a name, a formula or untranslated, whatever its language seems.
        source_texts, target_texts = (
            {text for text, _ in document.paragraphs} for document in (source, target)
        )
        shared = source_texts & target_texts
        one, other = shingles(source_texts), shingles(target_texts)
        harvest.copied_share = len(one & other) / max(len(one), len(other))
        texts = [
            self._own_text(document, side, shared, harvest)
            for side, document in enumerate((source, target))
        ]
        sentences = [list(chain.from_iterable(text)) for text in texts]
        beads = find_beads(texts[SOURCE], texts[TARGET], self.spool)
        sure = [bead for bead in beads if bead.score >= _SURE_SCORE]
        harvest.sure_shares = (
            _share(sentences[SOURCE], (bead.source for bead in sure)),
            _share(sentences[TARGET], (bead.target for bead in sure)),
        )
        for bead in beads:
            self._add_bead(bead, sentences[SOURCE], sentences[TARGET], harvest)
        return harvest

    def without_translation(self, document: Document, side: int | None) -> Harvest:
        """Return a document's sentences as monolingual text."""
        harvest = Harvest((None, document.name) if side == TARGET else (document.name, None))
        harvest.dropped = document.dropped.copy()
        for text, own in document.paragraphs:
            self._set_aside(text, side if own is None else own, harvest)
        return harvest

    def align_by_content(
        self, sources: Sequence[Document], targets: Sequence[Document]
    ) -> list[Harvest]:
        """Align documents that are alike, and return those that prove to be translations."""
        harvests, taken, tries = [], set[Document](), Counter[Document]()
        for candidates in likely_translations(sources, targets, self.pair, self.spool):
            most_tries = max(tries[document] for document in candidates)
            if taken.intersection(candidates) or most_tries >= _TRIES_FOR_A_DOCUMENT:
                continue
            source, target = sorted(candidates, key=_target_excess)
            tries.update(candidates)
            harvest = self.align(source, target, "content")
            if harvest.is_translation():
                harvests.append(harvest)
                taken.update(candidates)
        return harvests

    def _own_text(
        self, document: Document, side: int, shared: set[str], harvest: Harvest
    ) -> list[list[str]]:
        """Return the sentences to align, by paragraph, and set other paragraphs aside."""
        kept = []
        for text, own in document.paragraphs:
            if UNREADABLE in text and (text in shared or not any(map(str.isalpha, text))):
                harvest.dropped[_UNREADABLE_COUNT] += 1
            elif text in shared or own not in (side, None):
                if own == 1 - side or (own is None and side == TARGET):
                    harvest.dropped["untranslated paragraphs"] += 1
                if text not in shared or own in (side, FOREIGN):
                    self._set_aside(text, own, harvest)
            else:
                kept.append(self._sentences(text, side))
        return [list(chain.from_iterable(kept))] if self.presplit else kept

    def _set_aside(self, text: str, side: int | None, harvest: Harvest) -> None:
        if side is None or side == FOREIGN:
            harvest.dropped["paragraphs in neither language"] += 1
            return
        for sentence in self._sentences(text, side):
            if UNREADABLE in sentence:
                harvest.dropped[_UNREADABLE_COUNT] += 1
            else:
                harvest.unpaired[side].append(sentence)

    def _sentences(self, text: str, side: int) -> list[str]:
        return [text] if self.presplit else split_sentences(text, self.pair.languages[side])

    def _add_bead(self, bead: Bead, source: list[str], target: list[str], harvest: Harvest) -> None:
        sides = (
            [source[number] for number in bead.source],
            [target[number] for number in bead.target],
        )
        one, other = (
            (" " if writing_of(language).spaced else "").join(sentences)
            for language, sentences in zip(self.pair.languages, sides, strict=True)
        )
        if UNREADABLE in one + other:
            harvest.dropped[_UNREADABLE_COUNT] += 1
            return
        if one and other:
            if _is_copy(one, other):
                harvest.dropped["pairs with equal sides"] += 1
                return
            if bead.score >= self.min_score:
                harvest.pairs.append(ScoredPair(one, other, bead.score))
                return
            harvest.dropped[f"pairs that score below {self.min_score:g}"] += 1
        for unpaired, sentences in zip(harvest.unpaired, sides, strict=True):
            unpaired.extend(sentences)


def total_dropped(harvests: Iterable[Harvest]) -> Counter[str]:
    return sum((harvest.dropped for harvest in harvests), Counter[str]())


@contextmanager
def open_spool(encoder: str, scratch: Path) -> Iterator[VectorSpool]:
    """Load an encoder whose vectors go to a temporary file, and which reports its progress."""
    print(f"Loading {encoder}", file=sys.stderr)
    model = PretrainedEncoder(encoder)
    done, shown = 0, time.monotonic()

    def progress(sentences: int) -> None:
        nonlocal done, shown
        done += sentences
        if time.monotonic() - shown > _SECONDS_BETWEEN_REPORTS:
            print(f"  {done:,} sentences encoded", file=sys.stderr)
            shown = time.monotonic()

    scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=scratch) as file:
        yield VectorSpool(model, file, progress)


def _share(sentences: Sequence[str], spans: Iterable[range]) -> float:
    chosen = sum(len(sentences[number]) for span in spans for number in span)
    return chosen / max(1, sum(map(len, sentences)))


def _target_excess(document: Document) -> float:
    """Return a number from -1, for the source language alone, to 1 for the target's alone."""
    source, target = document.characters[SOURCE], document.characters[TARGET]
    return (target - source) / max(1, target + source)


def _is_copy(one: str, other: str) -> bool:
    """Return whether the sides have nearly the same words, numbers aside."""
    first, second = ({word for word in words(side) if not word.isdigit()} for side in (one, other))
    return len(first & second) >= _MOST_EQUAL_WORDS * max(len(first), len(second))
