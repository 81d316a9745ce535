"""TER's edit count, compiled.

sacreBLEU's is pure Python and takes most of the time of scoring. This follows the same Tercom
rules (limits, band and order of ties), and the tests hold the two equal.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Integers = NDArray[np.int64]

LONGEST_SHIFT = 10
FARTHEST_SHIFT = 50
MOST_TRIES = 1000
BAND = 25
UNREACHABLE = 10**9


class EditTable(NamedTuple):
    """Edit distances near the diagonal. Row i holds the columns from `first[i]` to `end[i]`."""

    first: Integers
    end: Integers
    costs: Integers


class EditPath(NamedTuple):
    output_position: Integers
    """For each reference word, the last output word at or before it."""
    output_errors: Integers
    """Running counts, so that a span's errors are one subtraction."""
    reference_errors: Integers


def count_edits(output: Sequence[str], reference: Sequence[str]) -> int:
    """Shifts, insertions, deletions and substitutions that turn the output into the reference."""
    if not output or not reference:
        return len(output) + len(reference)
    numbers = {word: number for number, word in enumerate(reference)}
    words = np.array([numbers.get(word, -1) for word in output], np.int64)
    wanted = np.array([numbers[word] for word in reference], np.int64)
    table = _empty_table(len(words), len(wanted))
    trial = table._replace(costs=table.costs.copy())
    shifts, tries_left = 0, MOST_TRIES
    shifted = np.empty_like(words)
    while True:
        distance = _fill(table, words, wanted, 0)
        alignment = EditPath(
            np.zeros_like(wanted),
            np.zeros(len(words) + 1, np.int64),
            np.zeros(len(wanted) + 1, np.int64),
        )
        _align(table, words, wanted, alignment)
        (cost, length, start, target), tries_left = _best_shift(
            table, trial, words, wanted, alignment, shifted, tries_left
        )
        if tries_left <= 0 or cost >= distance:
            return shifts + distance
        _shift(words, start, -length, target, shifted)
        words, shifted = shifted, words
        shifts += 1


def _empty_table(rows: int, columns: int) -> EditTable:
    ratio = columns / rows
    band = math.ceil(ratio / 2 + BAND) if ratio / 2 > BAND else BAND
    diagonal = (np.arange(rows + 1) * ratio).astype(np.int64)
    first, end = np.maximum(diagonal - band, 0), np.minimum(diagonal + band, columns + 1)
    return EditTable(first, end, np.empty((rows + 1, min(2 * band, columns + 1)), np.int64))


@njit(cache=True)
def _cost(table: EditTable, row: int, column: int) -> int:
    if row == 0:
        return column
    if table.first[row] <= column < table.end[row]:
        return int(table.costs[row, column - table.first[row]])
    return UNREACHABLE


@njit(cache=True)
def _fill(table: EditTable, words: Integers, wanted: Integers, known_rows: int) -> int:
    """Return the edit distance, given a table that is right up to the row `known_rows`."""
    left = UNREACHABLE
    for row in range(known_rows + 1, len(words) + 1):
        first = table.first[row]
        left = UNREACHABLE
        corner = _cost(table, row - 1, first - 1) if first else UNREACHABLE
        for column in range(first, table.end[row]):
            above = _cost(table, row - 1, column)
            left = min(corner + (words[row - 1] != wanted[column - 1]), min(above, left) + 1)
            table.costs[row, column - first] = left
            corner = above
    return left


@njit(cache=True)
def _align(table: EditTable, words: Integers, wanted: Integers, alignment: EditPath) -> None:
    """Walk the cheapest path back, preferring a substitution, then dropping an output word."""
    row, column = len(words), len(wanted)
    while row or column:
        here = _cost(table, row, column)
        wrong = int(words[row - 1] != wanted[column - 1])
        diagonal = row > 0 and column > 0 and _cost(table, row - 1, column - 1) + wrong == here
        upward = not diagonal and row > 0 and _cost(table, row - 1, column) + 1 == here
        error = wrong if diagonal else 1
        if not upward:
            alignment.output_position[column - 1] = row - 1
            alignment.reference_errors[column] = error
            column -= 1
        if diagonal or upward:
            alignment.output_errors[row] = error
            row -= 1
    for errors in (alignment.output_errors, alignment.reference_errors):
        for position in range(1, len(errors)):
            errors[position] += errors[position - 1]


@njit(cache=True)
def _shift(words: Integers, start: int, length: int, target: int, shifted: Integers) -> int:
    """Move a span before `target`. Returns how many words at the front stayed in place."""
    place = target - length if target > start + length else min(target, len(words) - length)
    for position in range(len(words)):
        if place <= position < place + length:
            shifted[position] = words[start + position - place]
        else:
            rest = position if position < place else position - length
            shifted[position] = words[rest if rest < start else rest + length]
    return min(start, place)


@njit(cache=True)
def _best_shift(
    table: EditTable,
    trial: EditTable,
    words: Integers,
    wanted: Integers,
    alignment: EditPath,
    shifted: Integers,
    tries_left: int,
) -> tuple[tuple[int, int, int, int], int]:
    """Return the best shift as (distance, minus length, start, target), and the tries left."""
    best = (UNREACHABLE, 0, 0, 0)
    positions, output_errors, reference_errors = alignment
    for start in range(len(words)):
        for goal in range(
            max(0, start - FARTHEST_SHIFT), min(len(wanted), start + FARTHEST_SHIFT + 1)
        ):
            for length in range(1, min(LONGEST_SHIFT, len(words) - start, len(wanted) - goal) + 1):
                if words[start + length - 1] != wanted[goal + length - 1]:
                    break
                if (
                    output_errors[start + length] == output_errors[start]
                    or reference_errors[goal + length] == reference_errors[goal]
                    or start <= positions[goal] < start + length
                ):
                    continue
                previous = -1
                for neighbour in range(goal - 1, goal + length):
                    target = positions[neighbour] + 1 if neighbour >= 0 else 0
                    if target == previous:
                        continue
                    previous = target
                    kept = _shift(words, start, length, target, shifted)
                    for column in range(table.costs.shape[1]):
                        trial.costs[kept, column] = table.costs[kept, column]
                    candidate = (_fill(trial, shifted, wanted, kept), -length, start, target)
                    if candidate < best:
                        best = candidate
                    tries_left -= 1
                if tries_left <= 0:
                    return best, tries_left
    return best, tries_left
