"""What lets one compiled loop call the methods of any state, at no cost per call."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    models,
    overload,
    overload_method,
    register_model,
    typeof_impl,
)

Value = TypeVar("Value")


class StateType(types.NamedTuple):
    """Numba's type for states, so that their methods hide no field of any other NamedTuple."""


register_model(StateType)(models.TupleModel)


def register_state(cls: type) -> None:
    """Make `state.plan(...)` and the rest, in a kernel, call the methods of this NamedTuple."""

    @typeof_impl.register(cls)
    def _(state: Any, context: Any) -> StateType:
        return StateType([typeof_impl(field, context) for field in state], cls)


def _forward(name: str) -> None:
    def choose(self: Any, *arguments: Any) -> Callable[..., Any]:
        method = getattr(self.instance_class, name)
        return lambda self, *arguments: method(self, *arguments)

    # Never inline="always": Numba then prunes dead code, and takes writes to `borrowed` for it.
    overload_method(StateType, name, strict=False)(choose)  # type: ignore[call-arg]


for _name in ("plan", "draw", "remember", "update", "certificate"):
    _forward(_name)


def borrowed(value: Value) -> Value:
    """The same arrays, in tuples to any depth, with no references counted in compiled code.

    Each call of a kernel otherwise makes two atomic operations per array, which is most of a
    cheap rule's round. The result must not outlive `value`, nor be returned to Python.
    """
    return value


@overload(borrowed)
def _compile_borrowed(value):  # type: ignore[no-untyped-def]
    return lambda value: _disown(value)


@intrinsic
def _disown(typing_context, value):  # type: ignore[no-untyped-def]
    def without_owner(context: Any, builder: Any, kind: Any, item: Any) -> Any:
        if isinstance(kind, types.Array):
            array = context.make_array(kind)(context, builder, item)
            array.meminfo = cgutils.get_null_value(array.meminfo.type)
            return array._getvalue()
        if isinstance(kind, types.BaseTuple):
            fields = zip(kind, cgutils.unpack_tuple(builder, item, len(kind)), strict=True)
            return context.make_tuple(
                builder, kind, [without_owner(context, builder, *field) for field in fields]
            )
        context.nrt.incref(builder, kind, item)
        return item

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return without_owner(context, builder, value, arguments[0])

    return value(value), emit
