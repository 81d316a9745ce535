"""Find where two sides are out of step. A translation has a like length and the same numbers."""

import math
import re
import unicodedata
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from damt_bench.datasets.readers.rows import Row

MAX_OFFSET = 10

_MIN_ROWS = 12
_MIN_NUMBERED = 6
_AGREEING, _UNRELATED = 0.6, 0.35
"""Correlations of the two sides' lengths. Those of a true translation are near 0.9."""
_MIN_SIGMAS = 4.5
_MIN_SPREAD = 0.25
"""Of the logarithms of the lengths. Lines that are all about as long cannot show a fault."""
_CLEAR_SHARE = 0.2
_MIN_UNRELATED_BLOCKS = 3
_NUMBER = re.compile(r"\d+")


class Block(NamedTuple):
    """Neighbouring rows, and how many came before them."""

    start: int
    rows: list[Row]


class Misalignment(NamedTuple):
    offset: int | None
    """How many rows below its source a translation is at first, if it is near."""
    onset: tuple[int, int]
    """The rows between which it starts. The first is 0 if no row before it is in step."""
    share: float
    is_clear: bool


class _State(Enum):
    IN_STEP = auto()
    SHIFTED = auto()
    UNRELATED = auto()


class _Verdict(NamedTuple):
    block: Block
    state: _State
    offset: int | None = None


def find(blocks: Sequence[Block]) -> Misalignment | None:
    verdicts = list(filter(None, map(_judge, blocks)))
    faulty = [verdict.state is not _State.IN_STEP for verdict in verdicts]
    # A single block that is unrelated may be noise. One that fits at an offset hardly is.
    counted = [
        position
        for position, verdict in enumerate(verdicts)
        if verdict.state is _State.SHIFTED or _in_run(faulty, position)
    ]
    if not counted:
        return None
    share, first = len(counted) / len(blocks), counted[0]
    to_the_end = len(counted) > 1 and all(faulty[-2:]) and counted[-1] == len(verdicts) - 1
    before = verdicts[first - 1].block.start + 1 if not all(faulty[:first]) else 0
    block = verdicts[first].block
    offsets = (verdicts[position].offset for position in counted[:_MIN_UNRELATED_BLOCKS])
    return Misalignment(
        next(filter(None, offsets), None),
        (before, block.start + len(block.rows)),
        share,
        share >= _CLEAR_SHARE or to_the_end,
    )


def _in_run(faulty: list[bool], position: int) -> bool:
    size = _MIN_UNRELATED_BLOCKS
    starts = range(max(0, position - size + 1), position + 1)
    return any(sum(faulty[start : start + size]) == size for start in starts)


def _judge(block: Block) -> _Verdict | None:
    """Return whether a block's sides are in step, or None if it cannot tell."""
    count = len(block.rows)
    if count < _MIN_ROWS:
        return None
    sides = [[row.sides[side] for row in block.rows] for side in (0, 1)]
    lengths = np.log([[len(line) + 5 for line in lines] for lines in sides])
    numbers = [list(map(_numbers, lines)) for lines in sides]
    numbered = min(sum(map(bool, side)) for side in numbers)
    correlation, matches = _correlation(lengths, 0), _matches(numbers, 0)
    by_numbers = numbered >= _MIN_NUMBERED and matches >= numbered / 2
    reach = min(MAX_OFFSET, count // 4)
    offsets = sorted((offset for offset in range(-reach, reach + 1) if offset), key=abs)

    best = max(offsets, key=lambda offset: _matches(numbers, offset))
    if _matches(numbers, best) >= max(_MIN_NUMBERED, 0.6 * numbered, 4 * matches):
        return _Verdict(block, _State.SHIFTED, best)
    if correlation >= _AGREEING:
        return _Verdict(block, _State.IN_STEP)
    best = max(offsets, key=lambda offset: _correlation(lengths, offset))
    gain = _fisher(_correlation(lengths, best)) - _fisher(max(correlation, 0))
    if gain * math.sqrt(count - abs(best) - 3) >= _MIN_SIGMAS:
        return _Verdict(block, _State.SHIFTED, best)
    if by_numbers:
        return _Verdict(block, _State.IN_STEP)
    # The lengths of single terms say little of those of their translations.
    has_sentences = np.median(lengths, axis=1).max() >= math.log(25)
    # Lines in the wrong order still vary as much as their translations.
    narrow, wide = sorted(lengths.std(axis=1))
    if correlation < _UNRELATED and has_sentences and narrow >= max(_MIN_SPREAD, wide / 1.6):
        return _Verdict(block, _State.UNRELATED)
    return None


def _numbers(line: str) -> frozenset[str]:
    """Return the numbers of a line, in whichever script's digits they are written."""
    return frozenset(
        "".join(str(unicodedata.decimal(digit)) for digit in number).lstrip("0")
        for number in _NUMBER.findall(line)
    )


def _matches(numbers: list[list[frozenset[str]]], offset: int) -> int:
    sources, targets = numbers[0][max(-offset, 0) :], numbers[1][max(offset, 0) :]
    return sum(bool(one) and one == other for one, other in zip(sources, targets, strict=False))


def _correlation(lengths: NDArray[np.float64], offset: int) -> float:
    count = lengths.shape[1] - abs(offset)
    source, target = lengths[0, max(-offset, 0) :][:count], lengths[1, max(offset, 0) :][:count]
    source, target = source - source.mean(), target - target.mean()
    scale = math.sqrt((source @ source) * (target @ target))
    return float(source @ target / scale) if scale > 1e-9 else 0.0


def _fisher(correlation: float) -> float:
    """Return Fisher's z, which chance moves by 1 / sqrt(n - 3) for n values."""
    return math.atanh(min(max(correlation, -0.999), 0.999))
