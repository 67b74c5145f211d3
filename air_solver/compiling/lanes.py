"""Eight floats as one Numba value, which LLVM keeps in whatever vector registers the CPU has.

Numba vectorises only long innermost loops. Ours are ten to fifty long, and need their sums held
in registers. These functions are for compiled code, and check no bounds. They reach
into arrays through Numba's private `cgutils`, as nothing public gives an element's address.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from air_solver.compiling.decorators import instruction

LANES = 8

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_FLAGS = ("contract",)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Of `matrix[row, column]`, from the first three arguments."""
    kind = signature.args[0]
    matrix = context.make_array(kind)(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, kind, matrix, arguments[1:3])


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


@instruction
def fetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, from a matrix with contiguous rows."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _lanes(matrix, types.intp, types.intp), emit


@instruction
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    """`matrix[row, column : column + LANES] = lanes`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[3], builder.bitcast(address, _VECTOR.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.none(matrix, types.intp, types.intp, _lanes), emit


@instruction
def repeat(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _lanes(types.float64), lambda _, builder, __, values: _repeat(builder, values[0])


@instruction
def spread(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column]` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, arguments)))

    return _lanes(matrix, types.intp, types.intp), emit


@instruction
def times(_: Any, left: Any, right: Any) -> Any:
    """`left * right`."""
    return _lanes(_lanes, _lanes), lambda _, builder, __, values: builder.fmul(*values)


@instruction
def less(_: Any, lanes: Any, left: Any, right: Any) -> Any:
    """`lanes - left * right`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[1:], flags=_FLAGS)
        return builder.fsub(arguments[0], product, flags=_FLAGS)

    return _lanes(_lanes, _lanes, _lanes), emit


@instruction
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.DoubleType(), [ir.DoubleType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f64"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.DoubleType()(-0.0), arguments[0]], fastmath=("reassoc",))

    return types.float64(_lanes), emit
