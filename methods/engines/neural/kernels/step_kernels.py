"""What lies between the matrix products of one decoding step, compiled for the CPU."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]
_EPSILON = np.float32(1e-5)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def layer_norm(states: Floats, gains: Floats, shifts: Floats) -> Floats:
    output, share = np.empty_like(states), np.float32(1 / len(gains))
    for number in range(len(states)):
        row, normal = states[number], output[number]
        mean = variance = np.float32(0)
        for column in range(len(row)):
            mean += row[column] * share
        for column in range(len(row)):
            variance += (row[column] - mean) * (row[column] - mean) * share
        scale = np.float32(1) / np.sqrt(variance + _EPSILON)
        for column in range(len(row)):
            normal[column] = (row[column] - mean) * scale * gains[column] + shifts[column]
    return output


@njit(inline="always", fastmath=True)
def _rotate(row: Floats, turns: Floats, into: Floats) -> None:
    for pair in range(len(row) // 2):
        even, odd = 2 * pair, 2 * pair + 1
        into[even] = row[even] * turns[even] - row[odd] * turns[odd]
        into[odd] = row[even] * turns[odd] + row[odd] * turns[even]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def rotate_and_store(projected: Floats, turns: Floats, keys: Floats, values: Floats) -> Floats:
    """Return the queries of `projected`, and store its keys and values.

    `turns` has a cosine and a sine for each pair of their columns, in one row or one for each.
    """
    width = turns.shape[1]
    queries = np.empty((len(projected), width), np.float32)
    for number in range(len(projected)):
        row, value, turn = projected[number], values[number], turns[number % len(turns)]
        _rotate(row[:width], turn, queries[number])
        _rotate(row[width : 2 * width], turn, keys[number])
        for column in range(width):
            value[column] = row[2 * width + column]
    return queries
