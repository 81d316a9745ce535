"""What lies before and after a product of integers, compiled for the CPU."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def quantise(rows: Floats, into: NDArray[np.uint8]) -> Floats:
    """Write each row as 256 levels, and return the step between them.

    Each row has its own, so that a token's result does not depend on its batch. Level 128 is 0.
    """
    steps, magnitudes = np.empty(len(rows), np.float32), rows.view(np.int32)
    largest = np.empty(1, np.int32)
    for number in range(len(rows)):
        row, levels, highest = rows[number], into[number], np.int32(1 << 23)
        # Without their signs, floats are in the order of their bits, and that loop is vectorised.
        for column in range(len(row)):
            highest = max(highest, np.int32(magnitudes[number, column] & 0x7FFFFFFF))
        largest[0] = highest
        steps[number] = step = max(largest.view(np.float32)[0], np.float32(1e-20)) / np.float32(127)
        inverse = np.float32(1) / step
        for column in range(len(row)):
            levels[column] = np.int32(row[column] * inverse + np.float32(128.5))
    return steps


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def restore(products: Floats, steps: Floats, zeros: Floats, bias: Floats) -> None:
    """Undo `quantise` in the products. `zeros` is the product of a row of zeros."""
    for number in range(len(steps)):
        row, step = products[number], steps[number]
        for column in range(len(row)):
            row[column] = (row[column] - zeros[column]) * step + bias[column]
