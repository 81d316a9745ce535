"""Sentence alignment: the likeliest sequence of beads.

A bead's weight comes from how well each side's tokens explain the other's (IBM model 1, with
token vectors in place of a trained lexicon), from its lengths (Gale and Church), from its shape,
and from its punctuation. Unlike a cosine, the first grows with every word that a merge explains
and falls with every word that it does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import regex
from numpy.typing import NDArray

from damt_bench.datasets.harvesting.aligning.band import Band, rough_path
from damt_bench.datasets.harvesting.aligning.sentence_vectors import (
    Floats,
    Integers,
    VectorSpool,
    unit,
)

_LONGEST = 5
SHAPES = np.array(
    [(1, 0), (0, 1)]
    + [(a, b) for a in range(1, _LONGEST + 1) for b in range(1, _LONGEST + 1) if a + b <= 7]
)
_RADIUS = 8

# Log weights, by maximum likelihood on the development part of Text+Berg, and rounded.
WEIGHTS = {"omission": -1.7, "merge": -0.65, "length": -1.75, "ending": -1.25, "tokens": 0.06}
# Set by hand, since that text has no paragraphs.
_MERGE_ACROSS_PARAGRAPHS = -2.0

_LENGTH_VARIANCE = 6.8  # For each character, as Gale and Church measured it.
_SHARPNESS = 2.5  # For each standard deviation of the tokens' similarity.
_SAME_TOKEN = 0.25  # Added to the cosine: numbers, names and other shared words.
_UNEXPLAINED = 0.05  # The share of tokens that translate nothing.

_ENDINGS = [regex.compile(rf"[{marks}][\s\p{{Pe}}\p{{Pf}}\p{{Pi}}\"']*$") for marks in
            ("?？؟", "!！", ":：", r";；\p{Sentence_Terminal}")]  # fmt: skip


@dataclass(frozen=True)
class Bead:
    """Sentences that translate each other. One side is empty for an omission."""

    source: range
    target: range
    score: float
    """The cosine of the two sides, from 0 to 1, lessened by doubt about the bead's limits."""


@dataclass(frozen=True)
class _Side:
    sentences: Sequence[str]
    vectors: Floats
    characters: Integers
    """The number of characters before each position."""
    paragraphs: Integers
    endings: Integers

    @classmethod
    def of(cls, paragraphs: Sequence[Sequence[str]], spool: VectorSpool) -> "_Side":
        sentences = [sentence for paragraph in paragraphs for sentence in paragraph]
        return cls(
            sentences,
            spool.sentences(sentences),
            np.cumsum([0, *map(len, sentences)]),
            np.repeat(np.arange(len(paragraphs)), list(map(len, paragraphs))),
            np.array([_ending(sentence) for sentence in sentences]),
        )

    def vector(self, span: range) -> Floats:
        lengths = np.diff(self.characters[span.start : span.stop + 1]).astype(np.float32)
        return unit(lengths @ self.vectors[span.start : span.stop])


@dataclass(frozen=True)
class _Spans:
    """One side of each bead that ends in a stretch of the band: diagonals × width × shapes."""

    side: _Side
    start: Integers
    stop: Integers

    @classmethod
    def ending_at(cls, side: _Side, cells: Integers, sizes: Integers) -> "_Spans":
        # What is clipped lies off the grid, where no path goes.
        stop = cells[..., None].clip(1, len(side.sentences))
        return cls(side, (stop - sizes.clip(1)).clip(0), stop)

    def length(self) -> Integers:
        return self.side.characters[self.stop] - self.side.characters[self.start]

    def paragraph_breaks(self) -> Integers:
        return self.side.paragraphs[self.stop - 1] - self.side.paragraphs[self.start]

    def ending(self) -> Integers:
        return self.side.endings[self.stop - 1]

    def window(self) -> Sequence[str]:
        return self.side.sentences[self.start.min() : self.stop.max()]


def find_beads(
    source: Sequence[Sequence[str]], target: Sequence[Sequence[str]], spool: VectorSpool
) -> list[Bead]:
    """Return beads that hold every sentence once, in order. Each text is a list of paragraphs."""
    sources, targets = sum(map(len, source)), sum(map(len, target))
    if not sources or not targets:
        omitted = [Bead(range(start, start + 1), range(0), 0.0) for start in range(sources)]
        return omitted + [Bead(range(0), range(start, start + 1), 0.0) for start in range(targets)]
    spool.make_room()
    one, other = _Side.of(source, spool), _Side.of(target, spool)
    rough = rough_path(one.vectors, other.vectors)
    band, ratio = Band.around(rough, _RADIUS), _length_ratio(one, other, rough)
    scores = np.empty((len(band.lowest), band.width, len(SHAPES)), np.float32)
    for stretch in band.stretches():
        rows, columns = band.cells(stretch)
        source_spans = _Spans.ending_at(one, rows, SHAPES[:, 0])
        target_spans = _Spans.ending_at(other, columns, SHAPES[:, 1])
        scores[stretch] = _log_weights(source_spans, target_spans, ratio, spool)
    path, probabilities = band.best_path(scores, SHAPES)
    beads = []
    for (start, stop), probability in zip(pairwise(path.tolist()), probabilities, strict=True):
        left, right = map(range, start, stop)
        cosine = float(one.vector(left) @ other.vector(right)) if left and right else 0.0
        beads.append(Bead(left, right, min(1.0, max(0.0, cosine) * float(probability) ** 0.5)))
    return beads


def _ending(sentence: str) -> int:
    return next((kind for kind, mark in enumerate(_ENDINGS) if mark.search(sentence[-12:])), -1)


def _length_ratio(one: _Side, other: _Side, path: Integers) -> float:
    """Return the median ratio of target to source length, over a path's matched sentences."""
    matched = path[:-1][np.diff(path, axis=0).all(axis=1)]
    if not len(matched):
        return 1.0
    lengths = np.diff(one.characters)[matched[:, 0]], np.diff(other.characters)[matched[:, 1]]
    return float(np.median((lengths[1] + 1) / (lengths[0] + 1)))


def _log_weights(
    source_spans: _Spans, target_spans: _Spans, ratio: float, spool: VectorSpool
) -> NDArray[np.float64]:
    # In characters of the wordier script, for which the variance was measured.
    one, other = source_spans.length() * max(1, ratio), target_spans.length() / min(1, ratio)
    paired = (
        WEIGHTS["merge"] * (SHAPES.sum(axis=1) - 2)
        + WEIGHTS["length"] * np.log1p((one - other) ** 2 / (one + other + 1) / _LENGTH_VARIANCE)
        + WEIGHTS["ending"] * (source_spans.ending() != target_spans.ending())
        + WEIGHTS["tokens"] * _token_evidence(source_spans, target_spans, spool)
        + _MERGE_ACROSS_PARAGRAPHS
        * (source_spans.paragraph_breaks() + target_spans.paragraph_breaks())
    )
    return np.where(SHAPES.all(axis=1), paired, WEIGHTS["omission"])


def _token_evidence(
    source_spans: _Spans, target_spans: _Spans, spool: VectorSpool
) -> NDArray[np.float64]:
    """Return how much better a bead's other side explains its tokens than the text around."""
    source, source_ids, source_starts = spool.tokens(source_spans.window())
    target, target_ids, target_starts = spool.tokens(target_spans.window())
    similarity = _standardised(source) @ _standardised(target).T  # source × target tokens
    scale = _SHARPNESS / (similarity.std() + 1e-6)
    similarity[source_ids[:, None] == target_ids] += _SAME_TOKEN
    affinity = np.exp((similarity * scale).clip(-30, 30))
    # Sinkhorn's balancing, so that a token with a good partner explains few target_spans.
    for _ in range(2):
        affinity /= affinity.mean(axis=0)
        affinity /= affinity.mean(axis=1, keepdims=True)
    forward = _explained(affinity, source_starts, target_starts, source_spans, target_spans)
    affinity /= affinity.mean(axis=0)
    return forward + _explained(
        affinity.T, target_starts, source_starts, target_spans, source_spans
    )


def _standardised(tokens: Floats) -> Floats:
    return unit((tokens - tokens.mean(axis=0)) / (tokens.std(axis=0) + np.float32(1e-6)))


def _explained(
    affinity: Floats, row_starts: Integers, column_starts: Integers, rows: _Spans, columns: _Spans
) -> NDArray[np.float64]:
    """Return the summed log of the mean affinity that each token of `rows` has to `columns`."""
    by_sentence = np.add.reduceat(affinity, column_starts[:-1], axis=1)
    before = np.pad(by_sentence.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    # By the size of the columns' span, the rows' position, and the start of that span.
    table = np.zeros((_LONGEST + 1, len(row_starts), len(column_starts)))
    for size in range(1, min(_LONGEST + 1, len(column_starts))):
        tokens = column_starts[size:] - column_starts[:-size]
        mean = (before[:, size:] - before[:, :-size]) / tokens
        logs = np.log(_UNEXPLAINED + (1 - _UNEXPLAINED) * mean)
        table[size, 1:, :-size] = logs.cumsum(axis=0)[row_starts[1:] - 1]
    first, column = rows.start.min(), columns.start - columns.start.min()
    sizes = columns.stop - columns.start
    total: NDArray[np.float64] = table[sizes, rows.stop - first, column]
    total -= table[sizes, rows.start - first, column]
    return total
