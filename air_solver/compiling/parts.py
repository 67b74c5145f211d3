"""What lets one compiled loop call the methods of any state, at no cost per call.

This uses Numba's low-level extension interface. `overload_method` would compile a forwarding
function per method and state, each with its own optimised copy of all that the method calls.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import (
    infer_getattr,
    lower_builtin,
    models,
    register_model,
    type_callable,
    typeof_impl,
)

Value = TypeVar("Value")


class Constant:
    """A method that returns a fixed value, and so needs no compiling."""

    def __init__(self, value: float | None) -> None:
        self.value = value

    def __call__(self, *arguments: Any) -> float | None:
        return self.value


class StateType(types.NamedTuple):
    """Numba's type for states, so that their methods hide no field of any other NamedTuple."""


register_model(StateType)(models.TupleModel)


def register_state(cls: type) -> None:
    """Make `state.plan(...)` and the rest, in a kernel, call the methods of this NamedTuple."""

    @typeof_impl.register(cls)
    def _(state: Any, context: Any) -> StateType:
        return StateType([typeof_impl(field, context) for field in state], cls)


def _bind(name: str) -> Callable[..., Any]:
    """Teach Numba to emit a call of the method, and return what finds the call's signature."""

    @lower_builtin(f"state.{name}", StateType, types.VarArg(types.Any))
    def _(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        method = getattr(signature.args[0].instance_class, name)
        if isinstance(method, Constant):
            return context.get_constant_generic(builder, signature.return_type, method.value)
        return context.get_function(types.Dispatcher(method), signature)(builder, arguments)

    @templates.bound_function(f"state.{name}")
    def resolve(template: Any, state: Any, arguments: Any, keywords: Any) -> Any:
        method = getattr(state.instance_class, name)
        arguments = tuple(map(types.unliteral, arguments))
        if isinstance(method, Constant):
            return templates.signature(typeof_impl(method.value, None), *arguments)
        dispatcher: Any = types.Dispatcher(method)
        call = dispatcher.get_call_type(template.context, (state, *arguments), {})
        return templates.signature(call.return_type, *call.args[1:])

    return resolve


@infer_getattr
class _StateMethods(templates.AttributeTemplate):
    key = StateType
    resolve_plan = _bind("plan")
    resolve_draw = _bind("draw")
    resolve_remember = _bind("remember")
    resolve_update = _bind("update")
    resolve_certificate = _bind("certificate")


def borrowed(value: Value) -> Value:
    """The same arrays and generators, in tuples, with no references counted in compiled code.

    Each call of a kernel otherwise makes two atomic operations per array, which is most of a
    cheap rule's round. The result must not outlive `value`, nor be returned to Python. Its
    caller must call nothing marked inline="always": Numba then prunes dead code, and takes the
    writes to these arrays for dead.
    """
    return value


@type_callable(borrowed)
def _type_borrowed(context: Any) -> Callable[..., Any]:
    return lambda value: value


@lower_builtin(borrowed, types.Any)
def _emit_borrowed(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _without_owner(context, builder, signature.args[0], arguments[0])


def _without_owner(context: Any, builder: Any, kind: Any, item: Any) -> Any:
    if isinstance(kind, types.Array | types.NumPyRandomGeneratorType):
        record = context.make_helper(builder, kind, item)
        record.meminfo = cgutils.get_null_value(record.meminfo.type)
        return record._getvalue()
    if isinstance(kind, types.BaseTuple):
        fields = zip(kind, cgutils.unpack_tuple(builder, item), strict=True)  # type: ignore[call-overload]
        disowned = [_without_owner(context, builder, *field) for field in fields]
        return context.make_tuple(builder, kind, disowned)
    context.nrt.incref(builder, kind, item)
    return item
