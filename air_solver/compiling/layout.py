"""A part in compiled code: one pointer to its fields, which lie on the stack.

Numba hands a tuple on by value, at seven numbers an array. A rule's state would be a thousand
arguments to each call, which trebles the time to compile. Another way of passing it needs Numba's
private data models.

A part only borrows its arrays: from Python, or from a `pool`. One that compiled code builds lasts
until that line runs again, or its function returns; a copy of it may be returned.
"""

import functools
import hashlib
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, imputils, registry
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, models, register_model, typeof_impl, unbox

from air_solver.compiling.cache import FOREIGN, is_ours

_WORD = ir.IntType(8).as_pointer()


class PartClass(type):
    """The class of a part's class, by which Numba knows it from any other NamedTuple's."""


class PartType(types.NamedTuple):
    def __init__(self, fields: Any, cls: type) -> None:
        super().__init__(fields, cls)
        foreign = FOREIGN in self.name or not is_ours(cls.__module__)
        digest = hashlib.sha256(f"{cls.__module__}.{self.name}".encode()).hexdigest()[:12]
        self.name = f"{cls.__name__}_{digest}" + f"_{FOREIGN}{id(cls)}" * foreign

    @property
    def key(self) -> str:
        return self.name


@functools.cache
def word_offsets(kind: PartType) -> list[int]:
    """Where each field starts, in words, and last where the part ends."""
    context, offsets = registry.cpu_target.target_context, [0]
    for field in kind.types:
        offsets.append(offsets[-1] - -context.get_abi_sizeof(context.get_data_type(field)) // 8)
    return offsets


def _room(builder: Any, kind: PartType) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(_WORD, max(word_offsets(kind)[-1], 1))


def _field(context: Any, builder: Any, kind: PartType, part: Any, number: int) -> Any:
    address = builder.gep(part, [cgutils.intp_t(word_offsets(kind)[number])], inbounds=True)
    field = kind.types[number]
    if isinstance(field, PartType):
        return address
    return builder.bitcast(address, context.get_data_type(field).as_pointer())


@register_model(PartType)
class _Model(models.DataModel):
    def get_value_type(self) -> Any:
        return _WORD.as_pointer()

    def get_data_type(self) -> Any:
        return ir.ArrayType(_WORD, word_offsets(self.fe_type)[-1])

    def as_data(self, builder: Any, value: Any) -> Any:
        return builder.load(builder.bitcast(value, self.get_data_type().as_pointer()))

    def from_data(self, builder: Any, value: Any) -> Any:
        room = _room(builder, self.fe_type)
        builder.store(value, builder.bitcast(room, value.type.as_pointer()))
        return room

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value

    def from_argument(self, builder: Any, value: Any) -> Any:
        """No store to an array can change a field, so a loop need not read one twice."""
        value.add_attribute("noalias")
        value.attributes.dereferenceable = 8 * word_offsets(self.fe_type)[-1]
        return value

    get_return_type, as_return, from_return = get_data_type, as_data, from_data


@lower_builtin("static_getitem", PartType, types.IntegerLiteral)
def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, number = signature.args[0], range(len(signature.args[0]))[arguments[1]]
    field, address = kind.types[number], _field(context, builder, kind, arguments[0], number)
    if isinstance(field, PartType):
        return address
    value = builder.load(address)
    same = value.type == context.get_value_type(field)
    return value if same else context.data_model_manager[field].from_data(builder, value)


@imputils.lower_getattr_generic(PartType)
def _get_attribute(context: Any, builder: Any, kind: PartType, part: Any, name: str) -> Any:
    signature = templates.signature(types.none, kind)
    return _get_item(context, builder, signature, (part, kind.fields.index(name)))


@typeof_impl.register(PartClass)
@functools.cache
def _constructor(cls: type, _: Any) -> Any:
    class Template(templates.AbstractTemplate):
        key = "part.new"

        def generic(self, arguments: Any, keywords: Any) -> Any:
            fields = tuple(map(types.unliteral, arguments))
            return templates.signature(PartType(fields, cls), *fields)

    return types.Function(Template)


@lower_builtin("part.new", types.VarArg(types.Any))
def _construct(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    kind, part = signature.return_type, _room(builder, signature.return_type)
    for number, (field, value) in enumerate(zip(kind.types, arguments, strict=True)):
        address = _field(context, builder, kind, part, number)
        if isinstance(field, PartType):
            cgutils.raw_memcpy(
                builder, address, value, cgutils.intp_t(word_offsets(field)[-1]), 8, 8
            )
        else:
            context.pack_value(builder, field, value, address)
    return part


@unbox(PartType)
def _unbox(kind: PartType, source: Any, unboxer: Any) -> Any:
    context, builder, python = unboxer.context, unboxer.builder, unboxer.pyapi
    adapter = ir.FunctionType(ir.IntType(32), [python.pyobj, python.voidptr])
    adapt = cgutils.get_or_insert_function(builder.module, adapter, "numba_adapt_ndarray")

    def write(kind: Any, source: Any, address: Any) -> None:
        if isinstance(kind, types.Array):
            builder.call(adapt, [source, builder.bitcast(address, python.voidptr)])
        elif isinstance(kind, types.BaseTuple):
            for i, field in enumerate(kind.types):  # type: ignore[attr-defined]
                if isinstance(kind, PartType):
                    place = _field(context, builder, kind, address, i)
                else:
                    place = cgutils.gep_inbounds(builder, address, 0, i)
                write(field, python.tuple_getitem(source, i), place)
        else:
            context.pack_value(builder, kind, unboxer.unbox(kind, source).value, address)

    write(kind, source, part := _room(builder, kind))
    return NativeValue(part, is_error=python.c_api_error())
