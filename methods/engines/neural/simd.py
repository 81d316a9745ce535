"""Two vector operations on attention heads, for compiled code.

numba unrolls a short loop into scalar code, which is six times slower than these. Arrays are
C-contiguous float32, tokens by heads by head width. `unit` is a tuple as long as a head is
wide: its length is part of its type, and so is known when the code is generated.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_FAST = ("fast",)


def _head_at(context: Any, builder: Any, kind: Any, where: list[Any], width: int) -> Any:
    """A vector pointer to `array[token, head]`."""
    array, token, head = where
    view = context.make_array(kind)(context, builder, array)
    first = cgutils.get_item_pointer(context, builder, kind, view, [token, head, token.type(0)])
    return builder.bitcast(first, ir.VectorType(ir.FloatType(), width).as_pointer())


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
        lane = ir.IntType(32)
        single = builder.insert_element(row.type(None), values[5], lane(0))
        spread = builder.shuffle_vector(single, single, ir.VectorType(lane, width)(None))
        scaled = builder.fmul(spread, row, flags=_FAST)
        builder.store(
            builder.fadd(builder.load(target, align=4), scaled, flags=_FAST), target, align=4
        )
        return context.get_dummy_value()

    index = types.intp
    return types.void(into, index, rows, index, index, types.float32, unit), generate
