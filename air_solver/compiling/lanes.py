"""Eight floats as one Numba value, which LLVM keeps in whatever vector registers the CPU has.

Numba vectorises only long innermost loops. Ours are ten to fifty long, and need their sums held
in registers. These functions are for compiled code, and check no bounds. They reach
into arrays through Numba's private `cgutils`, as nothing public gives an element's address.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import intp, types
from numba.core import cgutils
from numba.extending import models, register_model

from air_solver.compiling.decorators import instruction

LANES = 8

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INT, _FLAGS = ir.IntType(32), ("contract",)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(*kinds: Any) -> Callable[[Any], Any]:
    """Make an instruction of `emit(builder, *arguments)`. `kinds` are the result's and theirs.

    None stands for an array, which arrives as a function from positions to their address.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def addresses(kind: Any, value: Any) -> Callable[..., Any]:
                array = context.make_array(kind)(context, builder, value)
                return lambda *at: cgutils.get_item_pointer(context, builder, kind, array, at)

            given = zip(kinds[1:], signature.args, arguments, strict=True)
            result = emit(builder, *(x if want else addresses(kind, x) for want, kind, x in given))
            return context.get_dummy_value() if result is None else result

        @functools.wraps(emit)
        def signature_of(_: Any, *given: Any) -> Any:
            return kinds[0](*(x or y for x, y in zip(kinds[1:], given, strict=True))), lower

        return instruction(signature_of)

    return decorate


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [x.type for x in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **options)


@_operation(_lanes, None, intp, intp)
def fetch(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`, from a matrix with contiguous rows."""
    return builder.load(builder.bitcast(matrix(row, column), _VECTOR.as_pointer()), align=8)


@_operation(_lanes, None, intp)
def fetch_run(builder: Any, vector: Any, start: Any) -> Any:
    """`vector[start : start + LANES]`."""
    return builder.load(builder.bitcast(vector(start), _VECTOR.as_pointer()), align=8)


@_operation(_lanes, None, intp, intp)
def fetch_part(builder: Any, vector: Any, start: Any, end: Any) -> Any:
    """`vector[start:end]`, cut or padded with zeros to the lanes."""
    left = _repeat(builder, builder.sub(end, start))
    mask = builder.icmp_signed("<", left.type(list(range(LANES))), left)
    name = f"llvm.masked.load.v{LANES}f64.p0"
    return _call(builder, name, _VECTOR, vector(start), _INT(8), mask, _VECTOR(None))


@_operation(types.none, None, intp, intp, _lanes)
def store(builder: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> None:
    """`matrix[row, column : column + LANES] = lanes`."""
    builder.store(lanes, builder.bitcast(matrix(row, column), _VECTOR.as_pointer()), align=8)


@_operation(_lanes, types.float64)
def repeat(builder: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _repeat(builder, value)


@_operation(_lanes, None, intp, intp)
def spread(builder: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column]` in every lane."""
    return _repeat(builder, builder.load(matrix(row, column)))


@_operation(_lanes, _lanes, _lanes)
def times(builder: Any, left: Any, right: Any) -> Any:
    return builder.fmul(left, right)


@_operation(_lanes, _lanes, _lanes, _lanes)
def less(builder: Any, lanes: Any, left: Any, right: Any) -> Any:
    """`lanes - left * right`."""
    return builder.fsub(lanes, builder.fmul(left, right, flags=_FLAGS), flags=_FLAGS)


@_operation(types.float64, _lanes)
def total(builder: Any, lanes: Any) -> Any:
    name, zero = f"llvm.vector.reduce.fadd.v{LANES}f64", ir.DoubleType()(-0.0)
    return _call(builder, name, zero.type, zero, lanes, fastmath=("reassoc",))


@_operation(types.int64, types.float64)
def bits_of(builder: Any, value: Any) -> Any:
    return builder.bitcast(value, ir.IntType(64))


@_operation(types.float64, types.int64)
def from_bits(builder: Any, bits: Any) -> Any:
    return builder.bitcast(bits, ir.DoubleType())
