"""Work on rows of scores as long as the vocabulary, compiled for the CPU.

These are a small model's largest arrays, and torch passes over them several times.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from damt_bench.methods.engines.neural.kernels.simd import exp_of_negative

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
_BLOCK = 64


@njit(inline="always", fastmath=True)
def _highest(row: Floats) -> np.float32:
    highest: np.float32 = row[0]
    for column in range(len(row)):
        highest = row[column] if row[column] > highest else highest
    return highest


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def log_softmax_in_place(logits: Floats) -> None:
    for number in range(len(logits)):
        row = logits[number]
        highest, total = _highest(row), np.float32(0)
        for column in range(len(row)):
            total += exp_of_negative(row[column] - highest)
        shift = highest + np.log(total)
        for column in range(len(row)):
            row[column] -= shift


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def loss_and_gradients(logits: Floats, labels: Indices, smoothing: float) -> tuple[float, Floats]:
    """Return the smoothed cross-entropy, summed over the rows, and each logit's gradient."""
    loss, gradients, spread = 0.0, np.empty_like(logits), np.float32(smoothing / logits.shape[1])
    for number in range(len(logits)):
        row, gradient = logits[number], gradients[number]
        highest, total, summed = _highest(row), np.float32(0), np.float32(0)
        for column in range(len(row)):
            weight = exp_of_negative(row[column] - highest)
            gradient[column] = weight
            total += weight
            summed += row[column]
        for column in range(len(row)):
            gradient[column] = gradient[column] / total - spread
        gradient[labels[number]] -= 1 - smoothing
        loss += highest + np.log(total) - (1 - smoothing) * row[labels[number]] - spread * summed
    return loss, gradients


@njit(inline="always")
def _any_above(scores: Floats, bar: np.float32) -> bool:
    found = False
    for column in range(len(scores)):
        found |= scores[column] > bar
    return found


@njit(cache=True, nogil=True, error_model="numpy")
def best_columns(scores: Floats, count: int) -> Indices:
    """Return each row's `count` best columns, the best first."""
    columns = np.empty((len(scores), count), np.int64)
    for number in range(len(scores)):
        row, best, worst = scores[number], columns[number], np.float32(0)
        for first in range(0, len(row), _BLOCK):
            if first >= count and not _any_above(row[first : first + _BLOCK], worst):
                continue
            for column in range(first, min(first + _BLOCK, len(row))):
                if column < count or row[column] > worst:
                    place = min(column, count - 1)
                    while place and row[best[place - 1]] < row[column]:
                        best[place] = best[place - 1]
                        place -= 1
                    best[place] = column
                    worst = row[best[min(column, count - 1)]]
    return columns
