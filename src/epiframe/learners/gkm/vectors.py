"""Bit counts, which Numba lacks. LLVM turns them into the best instructions of each processor."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 64
_untyped_intrinsic: Any = intrinsic  # a call leaves out the first argument


@_untyped_intrinsic
def near(_: Any, planes: Any, start: Any, high: Any, low: Any, most: Any) -> Any:
    """Bit i says whether word `start + i` has at most `most` mismatches."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(16), LANES)
        array = context.make_array(planes)(context, builder, args[0])

        def repeated(value: Any) -> Any:
            first = builder.insert_element(
                vector(None), builder.trunc(value, vector.element), ir.IntType(32)(0)
            )
            zeros = ir.VectorType(ir.IntType(32), LANES)(None)
            return builder.shuffle_vector(first, first, zeros)

        def differing(plane: int) -> Any:
            index = [args[1].type(plane), args[1]]
            cell = cgutils.get_item_pointer(context, builder, planes, array, index)
            words = builder.load(builder.bitcast(cell, vector.as_pointer()), align=2)
            return builder.xor(words, repeated(args[2 + plane]))

        count = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector]), f"llvm.ctpop.v{LANES}i16"
        )
        either = builder.or_(differing(0), differing(1))
        is_near = builder.icmp_signed("<=", builder.call(count, [either]), repeated(args[4]))
        return builder.bitcast(is_near, ir.IntType(LANES))

    return types.int64(planes, *[types.int64] * 4), build


@_untyped_intrinsic
def ones(_: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), build
