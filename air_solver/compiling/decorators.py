"""The decorators that compile a function. Each result may be called from Python too.

They differ in how *compiled* code calls it. A `kernel` is compiled once, and called by its symbol.
A piece is compiled into each kernel that calls it. Neither can make NumPy arrays: see `pool`.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import intrinsic

from air_solver.compiling.cache import SYMBOLS, KernelCache, is_ours
from air_solver.compiling.pipeline import Compiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Without "reassoc": how it reorders a sum depends on what was inlined where, so the process that
# compiles would get other bits than those that load its code.
_compile: Any = functools.partial(
    numba.njit, error_model="numpy", fastmath={"contract", "nsz"}, no_cfunc_wrapper=True
)

_DEFAULTS = {"_nrt": False, "forceinline": False}
"""Left unsaid, each would be inherited from whichever function first calls this one."""

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("air-solver's kernels run only when compiled: unset NUMBA_DISABLE_JIT.")


class Compiled:
    """A function, compiled for Python or for compiled callers as each first needs it."""

    def __init__(self, function: Callable[..., Any], piece: bool = True, **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function, self._piece, self._options = function, piece, _DEFAULTS | options
        if is_ours(function.__module__):  # a user's code may print, or raise, as in plain Numba
            self._options["pipeline_class"] = Compiler

    @functools.cached_property
    def outer(self) -> Any:
        """What Python calls. It is cached, and releases the GIL while it runs."""
        dispatcher = _compile(nogil=True, **self._options | {"forceinline": False})(self.function)
        dispatcher._cache = KernelCache(self.function)
        return dispatcher

    @functools.cached_property
    def inner(self) -> Any:
        """What compiled code calls. Wrappers for Python would only add to the wait."""
        piece = _compile(no_cpython_wrapper=True, **self._options)
        found = piece(self.function) if self._piece else self.outer
        resolve = found.get_call_template

        def template(arguments: Any, keywords: Any) -> Any:
            # Left alone, Numba compiles another copy for each constant that a caller passes.
            result = resolve(tuple(map(numba.types.unliteral, arguments)), keywords)
            if not self._piece:
                self._declare_only()
            return result

        found.get_call_template = template
        return found

    @property
    def _numba_type_(self) -> Any:
        return numba.types.Dispatcher(self.inner)

    def _declare_only(self) -> None:
        """Numba would link a kernel into each caller, and optimise it again: ten seconds a time."""
        context = self.outer.targetctx
        for signature, result in self.outer.overloads.items():
            context.insert_user_function(result.entry_point, result.fndesc, ())
            SYMBOLS[result.fndesc.mangled_name] = self, signature

    def address(self, signature: Any) -> int:
        self.outer.compile(signature)
        result = self.outer.overloads[signature]
        return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)

    def specialised(self, *examples: object) -> Callable[..., Any]:
        """For arguments of exactly these types. Working them out can cost more than the call."""
        return self.outer.compile(tuple(map(numba.typeof, examples)))

    def __call__(self, *arguments: Any) -> Any:
        return self.outer(*arguments)

    def __reduce__(self) -> str:
        return self.function.__qualname__


class _Uncompiled(Compiled):
    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)


_as: Any = Compiled


def kernel(function: Function) -> Function:
    """A large piece of work, or one that Python calls."""
    return _as(function, piece=False)


def routine(function: Function) -> Function:
    """A `kernel` that counts references, and so may make arrays for Python or take a generator."""
    return _as(function, piece=False, _nrt=True)


def step(function: Function) -> Function:
    """A piece of a kernel."""
    return _as(function)


def formula(function: Function) -> Function:
    """A `step` that is small and hot enough to be inlined wherever it is called."""
    return _as(function, forceinline=True)


def in_both(function: Function) -> Function:
    """A `formula` that Python runs as it is written, as it must if it returns a part."""
    return _Uncompiled(function, forceinline=True)  # type: ignore[return-value]


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: compiled code calls it without the first argument."""
    return intrinsic(definition)
