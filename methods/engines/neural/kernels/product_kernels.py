"""Products of a few rows and a small matrix, compiled for the CPU.

A BLAS rearranges the matrix at every call, which for a decoding step takes as long as the product.
Here that is done once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numpy.typing import NDArray

from damt_bench.methods.engines.neural.kernels.simd import intrinsic, spread

Floats = NDArray[np.float32]
_ROWS, _COLUMNS = 4, 32  # So many sums fill half the registers of AVX2.


def packed(weight: Floats) -> Floats:
    """Turn a layer's outputs by inputs into panels by inputs by `_COLUMNS`."""
    if missing := -len(weight) % _COLUMNS:
        weight = np.pad(weight, ((0, missing), (0, 0)))
    return np.ascontiguousarray(weight.reshape(-1, _COLUMNS, weight.shape[1]).transpose(0, 2, 1))


@intrinsic
def _multiply_block(typing: Any, block: Any, rows: Any, first: Any, panel: Any) -> Any:
    """`block[:] = rows[first : first + _ROWS] @ panel`. The last row stands in for missing ones."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        into, left, right = (
            context.make_array(signature.args[place])(context, builder, values[place])
            for place in (0, 1, 3)
        )
        vector, number = ir.VectorType(ir.FloatType(), _COLUMNS), values[2].type
        count, width = cgutils.unpack_tuple(builder, left.shape)
        starts, last = [], builder.sub(count, number(1))
        for offset in range(_ROWS):
            row = builder.add(values[2], number(offset))
            row = builder.select(builder.icmp_signed("<", row, count), row, last)
            starts.append(builder.gep(left.data, [builder.mul(row, width)]))
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in starts]
        weights, results = (builder.bitcast(it.data, vector.as_pointer()) for it in (right, into))
        with cgutils.for_range(builder, width) as loop:
            weight = builder.load(builder.gep(weights, [loop.index]), align=4)
            for start, total in zip(starts, sums, strict=True):
                factor = spread(builder, builder.load(builder.gep(start, [loop.index])), _COLUMNS)
                term = builder.fmul(factor, weight, flags=("contract",))
                builder.store(builder.fadd(builder.load(total), term, flags=("contract",)), total)
        for offset, total in enumerate(sums):
            builder.store(builder.load(total), builder.gep(results, [number(offset)]), align=4)
        return context.get_dummy_value()

    return types.void(block, rows, types.intp, panel), generate


@njit(cache=True, nogil=True, error_model="numpy")
def add_product(into: Floats, rows: Floats, panels: Floats) -> Floats:
    """Add `rows @ weight.T` to `into`, and return that. All three are C-contiguous."""
    block = np.empty((_ROWS, _COLUMNS), np.float32)
    for number in range(len(panels)):
        panel, left = panels[number], np.uint64(number * _COLUMNS)
        columns = np.uint64(min(_COLUMNS, into.shape[1] - number * _COLUMNS))
        for first in range(0, len(rows), _ROWS):
            _multiply_block(block, rows, first, panel)
            for row in range(min(_ROWS, len(rows) - first)):
                for column in range(columns):
                    into[first + row, left + column] += block[row, column]
    return into
