"""Documents to scored pairs, and to monolingual text where a sentence finds no partner."""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from damt_bench.datasets.harvesting.aligning.beads import Bead, find_beads
from damt_bench.datasets.harvesting.aligning.sentence_vectors import PretrainedEncoder, VectorSpool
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
_LOST_LETTER, _DAMAGED = "\ufffd", "passages with unreadable letters"


class ScoredPair(NamedTuple):
    source: str
    target: str
    score: float


@dataclass
class Harvest:
    """What a document and its translation gave, or one document alone."""

    names: tuple[str | None, str | None]
    matched_by: str | None = None
    pairs: list[ScoredPair] = field(default_factory=list)
    unpaired: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    dropped: Counter[str] = field(default_factory=Counter)
    copied_share: float = 0.0
    """Of the longer document, how much stands in the other word for word."""
    sure_shares: tuple[float, float] = (0.0, 0.0)
    """Of each side's aligned text, how much has a translation beyond doubt."""

    @property
    def name(self) -> str:
        return self.names[SOURCE] or self.names[TARGET] or ""

    def is_translation(self) -> bool:
        """Whether a fair share of either side is paired. The other may be translated in part."""
        # One sentence of a short document may match by chance.
        share = max(self.sure_shares) if len(self.pairs) > 1 else min(self.sure_shares)
        return share > _LEAST_SURE_SHARE

    def is_couple(self) -> bool:
        """Whether these are versions of one document, translated or not."""
        return self.is_translation() or self.copied_share > _LEAST_COPIED_SHARE


@dataclass(frozen=True)
class Harvester:
    pair: Pair
    spool: VectorSpool
    min_score: float
    presplit: bool = False
    """Whether each paragraph is really one sentence."""

    def of_couple(self, source: Document, target: Document, matched_by: str) -> Harvest:
        harvest = Harvest((source.name, target.name), matched_by)
        # What stands in both is a name, a formula or untranslated, whatever its language seems.
        shared = {text for text, _ in source.paragraphs} & {text for text, _ in target.paragraphs}
        one, other = (shingles(text for text, _ in it.paragraphs) for it in (source, target))
        harvest.copied_share = len(one & other) / max(len(one), len(other))
        texts = [
            self._own_text(document, side, shared, harvest)
            for side, document in enumerate((source, target))
        ]
        sentences = [[it for paragraph in text for it in paragraph] for text in texts]
        beads = find_beads(texts[SOURCE], texts[TARGET], self.spool)
        sure = [bead for bead in beads if bead.score >= _SURE_SCORE]
        harvest.sure_shares = (
            _share(sentences[SOURCE], (bead.source for bead in sure)),
            _share(sentences[TARGET], (bead.target for bead in sure)),
        )
        for bead in beads:
            self._take(bead, sentences[SOURCE], sentences[TARGET], harvest)
        return harvest

    def of_single(self, document: Document, side: int | None) -> Harvest:
        harvest = Harvest((None, document.name) if side == TARGET else (document.name, None))
        for text, own in document.paragraphs:
            self._set_aside(text, side if own is None else own, harvest)
        return harvest

    def by_content(self, sources: Sequence[Document], targets: Sequence[Document]) -> list[Harvest]:
        """Of the couples that are alike, and whose sentences then do align."""
        harvests, taken, tries = [], set[Document](), Counter[Document]()
        for couple in likely_translations(sources, targets, self.pair, self.spool):
            if any(it in taken or tries[it] >= _TRIES_FOR_A_DOCUMENT for it in couple):
                continue
            source, target = couple if _leaning(couple[0]) <= _leaning(couple[1]) else couple[::-1]
            tries.update(couple)
            harvest = self.of_couple(source, target, "content")
            if harvest.is_translation():
                harvests.append(harvest)
                taken.update(couple)
        return harvests

    def _own_text(
        self, document: Document, side: int, shared: set[str], harvest: Harvest
    ) -> list[list[str]]:
        """The sentences to align. Other paragraphs are set aside."""
        kept = []
        for text, own in document.paragraphs:
            if text in shared or own not in (side, None):
                if own == 1 - side or (own is None and side == TARGET):
                    harvest.dropped["untranslated paragraphs"] += 1
                if text not in shared or own in (side, FOREIGN):
                    self._set_aside(text, own, harvest)
            else:
                kept.append(self._sentences(text, side))
        return [[it for (it,) in kept]] if self.presplit else kept

    def _set_aside(self, text: str, side: int | None, harvest: Harvest) -> None:
        if side is None or side == FOREIGN:
            harvest.dropped["paragraphs in neither language"] += 1
        elif _LOST_LETTER in text:
            harvest.dropped[_DAMAGED] += 1
        else:
            harvest.unpaired[side].extend(self._sentences(text, side))

    def _sentences(self, text: str, side: int) -> list[str]:
        return [text] if self.presplit else split_sentences(text, self.pair.languages[side])

    def _take(self, bead: Bead, source: list[str], target: list[str], harvest: Harvest) -> None:
        sides = [source[it] for it in bead.source], [target[it] for it in bead.target]
        one, other = (
            (" " if writing_of(language).spaced else "").join(sentences)
            for language, sentences in zip(self.pair.languages, sides, strict=True)
        )
        if _LOST_LETTER in one + other:
            harvest.dropped[_DAMAGED] += 1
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
    """Vectors of this model, with a line of progress now and then."""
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


def _leaning(document: Document) -> float:
    """From -1 for the source language alone to 1 for the target language alone."""
    source, target = document.characters[SOURCE], document.characters[TARGET]
    return (target - source) / max(1, target + source)


def _is_copy(one: str, other: str) -> bool:
    """Whether the sides have nearly the same words, numbers aside."""
    first, second = ({it for it in words(side) if not it.isdigit()} for side in (one, other))
    return len(first & second) >= _MOST_EQUAL_WORDS * max(len(first), len(second))
