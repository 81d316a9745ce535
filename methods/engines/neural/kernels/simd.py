"""Vector operations for compiled code: two on attention heads, and an exponential.

numba unrolls a short loop into scalar code, which is six times slower than these. Arrays are
C-contiguous float32, tokens by heads by head width. `unit` is a tuple as long as a head is
wide: its length is part of its type, and so is known when the code is generated.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

_FAST = ("fast",)
# numba's annotation keeps the first parameter, which callers do not pass.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def _head_at(context: Any, builder: Any, kind: Any, where: list[Any], width: int) -> Any:
    """Return a vector pointer to `array[token, head]`."""
    array, token, head = where
    view = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, view, [token, head, token.type(0)])
    return builder.bitcast(first, ir.VectorType(ir.FloatType(), width).as_pointer())


def spread(builder: Any, value: Any, width: int) -> Any:
    """Return a vector that has this float in every lane."""
    lane = ir.IntType(32)
    single = builder.insert_element(ir.VectorType(value.type, width)(None), value, lane(0))
    return builder.shuffle_vector(single, single, ir.VectorType(lane, width)(None))


@intrinsic
def dot(typing: Any, left: Any, i: Any, right: Any, j: Any, head: Any, unit: Any) -> Any:
    """`left[i, head] @ right[j, head]`."""
    width = len(unit)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _head_at(context, builder, left, [*values[0:2], values[4]], width)
        second = _head_at(context, builder, right, [*values[2:4], values[4]], width)
        product = builder.fmul(
            builder.load(first, align=4), builder.load(second, align=4), flags=_FAST
        )
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), product.type])
        name = f"llvm.vector.reduce.fadd.v{width}f32"
        total = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(total, [ir.FloatType()(0), product], fastmath=_FAST)

    return types.float32(left, types.intp, right, types.intp, types.intp, unit), generate


@intrinsic
def add_scaled(
    typing: Any, into: Any, i: Any, rows: Any, j: Any, head: Any, scale: Any, unit: Any
) -> Any:
    """`into[i, head] += scale * rows[j, head]`."""
    width = len(unit)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = _head_at(context, builder, into, [*values[0:2], values[4]], width)
        row = builder.load(
            _head_at(context, builder, rows, [*values[2:4], values[4]], width), align=4
        )
        scaled = builder.fmul(spread(builder, values[5], width), row, flags=_FAST)
        builder.store(
            builder.fadd(builder.load(target, align=4), scaled, flags=_FAST), target, align=4
        )
        return context.get_dummy_value()

    index = types.intp
    return types.void(into, index, rows, index, index, types.float32, unit), generate


@intrinsic
def _power_of_two(typing: Any, exponent: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = ir.IntType(32)
        biased = builder.add(builder.fptosi(values[0], bits), bits(127))
        return builder.bitcast(builder.shl(biased, bits(23)), ir.FloatType())

    return types.float32(types.float32), generate


@njit(inline="always", fastmath=True)
def exp_of_negative(x: np.float32) -> np.float32:
    """Return the exponential in a way that, unlike the C library's, can be vectorised.

    The floor keeps subnormal numbers, which are slow, out of all that follows.
    """
    one = np.float32
    x = x if x > one(-30) else one(-30)
    twos = np.floor(x * one(1.44269504) + one(0.5))
    rest = x - twos * one(0.69314718)
    series = one(1 / 24) + rest * (one(1 / 120) + rest * one(1 / 720))
    series = one(1) + rest * (one(1) + rest * (one(1 / 2) + rest * (one(1 / 6) + rest * series)))
    result: np.float32 = series * _power_of_two(twos)
    return result
