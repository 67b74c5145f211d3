"""Parts: NamedTuples of arrays whose methods compiled code can call, at no cost per call.

This uses Numba's private typing templates. The public `overload_method` would compile a
forwarding function per method and part, each with its own optimised copy of all that it calls.
"""

import functools
import inspect
import numbers
from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numba import typeof as typeof
from numba import types
from numba.core.typing import templates
from numba.extending import infer_getattr, lower_builtin, typeof_impl

from air_solver.arrays import Array
from air_solver.compiling.decorators import Compiled, Function
from air_solver.compiling.layout import PartClass, PartType

Value = TypeVar("Value")
Class = TypeVar("Class", bound=type)

Kept: TypeAlias = Annotated[Value, "kept"]
"""Marks a field whose arrays carry over between rounds. They change in place, and are stored."""


def part(fields: Class) -> Class:
    """Pass a NamedTuple by reference, and compile its methods. They may call its fields'.

    If a field is a plain Python object, the methods that it has to go through run as Python.
    """
    members: dict[str, Any] = {
        "__slots__": (),
        "__module__": fields.__module__,
        "__doc__": fields.__doc__,
    }
    members |= {"__qualname__": fields.__qualname__, "__annotations__": fields.__annotations__}
    members |= {} if hasattr(fields, "memory") else {"memory": property(kept_fields)}
    for name, function in vars(fields).items():
        own = inspect.isfunction(function) and function.__module__ != "collections"
        if own and not hasattr(function, "in_python"):
            members[name] = Method(function, forceinline=True)
    cls: Any = PartClass(fields.__name__, (fields,), members)
    cls._part = cls

    @typeof_impl.register(cls)
    def _(value: Any, context: Any) -> Any:
        return PartType([typeof_impl(field, context) for field in value], cls)

    return cls


def in_python(method: Function) -> Function:
    """Leave a part's method as it is. Properties and class methods always are."""
    method.in_python = True  # type: ignore[attr-defined]
    return method


def slots(*names: str) -> Any:
    """An array of one record of floats, for the numbers of a part that change."""
    return np.zeros(1, [(name, float) for name in names]).view(np.recarray)


def is_compiled(value: object) -> bool:
    """Whether a kernel can take this value."""
    if isinstance(value, tuple):
        overridden = getattr(value, "_part", type(value)) is not type(value)
        return not overridden and all(map(is_compiled, value))
    return isinstance(value, np.ndarray | np.bool_ | numbers.Number)


def memory_of(owner: object, whole_records: bool = False) -> dict[str, Array]:
    """The arrays in the owner's `memory`, by their dotted names. A record's fields stand apart."""
    return dict(_leaves(getattr(owner, "memory", ()), "", whole_records))


def is_hint(name: str) -> bool:
    """Whether an array of a memory, named warm_*, only gives a solver somewhere to start."""
    return ".warm_" in f".{name}"


def kept_fields(value: Any) -> dict[str, Any]:
    """A part's `memory`: its fields that are marked `Kept`, and the memories of the others."""
    fields = zip(value._fields, value, _marks(value._part), strict=True)
    return {name: x if kept else getattr(x, "memory", ()) for name, x, kept in fields}


@functools.cache
def _marks(cls: type) -> list[bool]:
    return ["kept" in getattr(x, "__metadata__", ()) for x in inspect.get_annotations(cls).values()]


def _leaves(value: Any, path: str, whole_records: bool) -> Iterator[tuple[str, Array]]:
    if not isinstance(value, np.ndarray):
        items = value if isinstance(value, dict) else value._asdict() if value else {}
    elif value.dtype.names and not whole_records:
        items = {name: value[name] for name in value.dtype.names}
    else:
        yield path[1:], value
        return
    for name, item in items.items():
        yield from _leaves(item, f"{path}.{name}", whole_records)


class Method(Compiled):
    def __get__(self, value: Any, owner: type) -> Any:
        if value is None:
            return self
        return functools.partial(self if is_compiled(value) else self.function, value)


class Constant:
    """A method that returns a fixed value, and so needs no compiling."""

    def __init__(self, value: float | None) -> None:
        self.value = value

    def __call__(self, *arguments: Any) -> float | None:
        return self.value


@infer_getattr
class _Methods(templates.AttributeTemplate):
    key = PartType

    def generic_resolve(self, kind: Any, name: str) -> Any:  # type: ignore[override]
        found = isinstance(getattr(kind.instance_class, name, None), Method | Constant)
        return _resolver(name)(self, kind) if found else None


@functools.cache
def _resolver(name: str) -> Callable[..., Any]:
    """What finds the signature of a call of the method with this name, on any part."""

    @templates.bound_function(f"part.{name}")
    def resolve(template: Any, kind: Any, arguments: Any, keywords: Any) -> Any:
        method = getattr(kind.instance_class, name)
        arguments = tuple(map(types.unliteral, arguments))
        if isinstance(method, Constant):
            return templates.signature(typeof_impl(method.value, None), *arguments)
        call = method._numba_type_.get_call_type(template.context, (kind, *arguments), {})
        return templates.signature(call.return_type, *call.args[1:])

    @lower_builtin(f"part.{name}", PartType, types.VarArg(types.Any))
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        method = getattr(signature.args[0].instance_class, name)
        if isinstance(method, Constant):
            return context.get_constant_generic(builder, signature.return_type, method.value)
        return context.get_function(method._numba_type_, signature)(builder, arguments)

    return resolve
