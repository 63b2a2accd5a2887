"""Sixteen numbers side by side, as a type for kernels.

Numba's own vectorised loops pass through memory. Lanes stay in registers, and LLVM splits them to
fit any processor. They add, subtract and multiply as arrays do. No bounds are checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from epiframe.jit import Kernel, kernel

LANES = 16
intrinsic: Callable[[Kernel], Kernel] = extending.intrinsic  # callers omit the first argument


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _InRegisters(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        number = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(number, LANES))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (array, index), (data, numbers) = signature.args[:2], values[:2]
    where = [
        context.cast(builder, number, kind, types.intp)
        for number, kind in zip(cgutils.unpack_tuple(builder, numbers), index, strict=True)
    ]
    held = context.make_array(array)(context, builder, data)
    first = cgutils.get_item_pointer(context, builder, array, held, where)
    return builder.bitcast(first, context.get_value_type(Lanes(array.dtype)).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` and the numbers after it. The index is a tuple."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (Lanes(array.dtype)(array, index), emit) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    return (types.void(array, index, Lanes(array.dtype)), emit) if array.layout == "C" else None


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """The number in every lane, in 32 bits."""
    dtype = types.float32 if isinstance(number, types.Float) else types.int32

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(None)
        first = builder.insert_element(blank, values[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, LANES)(None))

    return Lanes(dtype)(dtype), emit


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(left > right, then, otherwise)`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values[:2]), *values[2:])

    return then(left, right, then, then), emit


def _define(operation: Any, emit: Any) -> None:
    floats = Lanes(types.float32)
    type_callable(operation)(lambda _: lambda a, b: floats if a == b == floats else None)
    lower_builtin(operation, Lanes, Lanes)(lambda _, builder, __, values: emit(builder, *values))


def larger(left: Any, right: Any) -> Any:
    """`np.maximum`, in kernels."""


_define(operator.add, lambda builder, a, b: builder.fadd(a, b))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b))
_define(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@kernel()
def aligned(planes: int, rows: int, columns: int) -> np.ndarray:
    """Room for floats, whose lanes will not straddle the cache's lines."""
    room = np.empty(planes * rows * columns + LANES, np.float32)
    first = -(np.int64(room.ctypes.data) // 4) % LANES
    return room[first : first + len(room) - LANES].reshape(planes, rows, columns)


@kernel(_nrt=False)
def running_maxima(scores: np.ndarray, start: int, stop: int) -> None:
    """From `scores[0]`, the best or 0 from `start` to each position, and from each to `stop`."""
    ahead = behind = spread(0.0)
    for at in range(start, stop):
        back = start + stop - 1 - at
        ahead = larger(load(scores, (0, at, 0)), ahead)
        behind = larger(load(scores, (0, back, 0)), behind)
        store(scores, (1, at, 0), ahead)
        store(scores, (2, back, 0), behind)
