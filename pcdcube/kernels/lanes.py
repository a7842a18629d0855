"""Two registers of float32 as one numba value, for loops that must keep their sums in registers.

Each function below is a numba intrinsic; call it from a kernel, without the first argument.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

# The features that numba compiles for, by which it also keys its cache: no two widths meet there.
# LLVM splits a vector into the registers that it has, and obeys the last mention of a feature. So
# NUMBA_CPU_NAME=generic gives 16 lanes, and with NUMBA_CPU_FEATURES=+avx512f,-avx512f 32 on AVX2.
_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
LANES = 32 if "+avx512f" in (get_host_cpu_features() if _CHOSEN is None else _CHOSEN) else 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _Lanes()
_intrinsic: Any = intrinsic  # to a type checker, the first argument would seem to be missing


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point at array[row, column], the first three arguments. Bounds are not checked."""
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, arguments[0])
    item = cgutils.get_item_pointer(context, builder, array_type, array, arguments[1:3])
    return builder.bitcast(item, _VECTOR.as_pointer())


@_intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Read array[row, column : column + LANES]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _lanes(array, types.intp, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, row: Any, column: Any, values: Any) -> Any:
    """Write array[row, column : column + LANES]."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, types.intp, _lanes), emit


@_intrinsic
def repeat(_: Any, value: Any) -> Any:
    """Put one value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], _INT(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))

    return _lanes(types.float32), emit


@_intrinsic
def add_squared_difference(_: Any, total: Any, first: Any, second: Any) -> Any:
    """Return total + (first - second) ** 2."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        difference = builder.fsub(arguments[1], arguments[2])
        square = builder.fmul(difference, difference, flags=["contract"])
        return builder.fadd(arguments[0], square, flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), emit


@_intrinsic
def below(_: Any, values: Any, limits: Any) -> Any:
    """Return a bit for each lane, set where the value is below its limit. NaN is not below."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(_lanes, _lanes), emit


@_intrinsic
def first_lane(_: Any, bits: Any) -> Any:
    """Return the lowest lane that is set in a result of `below`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(False))

    return types.int64(types.int64), emit
