"""The decorators that compile a function. Each result may be called from Python too.

They differ in how *compiled* code calls it. A `kernel` is compiled once, and called by its symbol.
The others are compiled into each kernel that calls them.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.extending import intrinsic

from air_solver.compiling.cache import SYMBOLS, KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Without "reassoc": how it reorders a sum depends on what was inlined where, so the process that
# compiles would get other bits than those that load its code.
_compile: Any = functools.partial(
    numba.njit, error_model="numpy", fastmath={"contract", "nsz"}, no_cfunc_wrapper=True
)

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("air-solver's kernels run only when compiled: unset NUMBA_DISABLE_JIT.")


class Compiled:
    """A function, compiled for Python or for compiled callers as each first needs it."""

    def __init__(self, function: Callable[..., Any], **inner_options: Any) -> None:
        functools.update_wrapper(self, function)
        self.function, self._inner_options = function, inner_options

    @functools.cached_property
    def outer(self) -> Any:
        """What Python calls. It is cached, and releases the GIL while it runs."""
        dispatcher = _compile(nogil=True, _nrt=self._inner_options.get("_nrt", True))(self.function)
        dispatcher._cache = KernelCache(self.function)
        return dispatcher

    @functools.cached_property
    def inner(self) -> Any:
        """What compiled code calls. Wrappers for Python would only add to the wait."""
        options = self._inner_options
        found = (
            _compile(no_cpython_wrapper=True, **options)(self.function) if options else self.outer
        )
        resolve = found.get_call_template

        def template(arguments: Any, keywords: Any) -> Any:
            # Left alone, Numba compiles another copy for each constant that a caller passes.
            result = resolve(tuple(map(numba.types.unliteral, arguments)), keywords)
            if not options:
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


_as: Any = Compiled


def kernel(function: Function) -> Function:
    """A large piece of work, or one that Python calls."""
    return _as(function)


def routine(function: Function) -> Function:
    """A piece of a kernel that allocates arrays."""
    return _as(function, _nrt=True)


def step(function: Function) -> Function:
    """A piece that allocates no array, and so need not count references to any."""
    return _as(function, _nrt=False)


def formula(function: Function) -> Function:
    """A `step` that is small and hot enough to be inlined wherever it is called."""
    return _as(function, _nrt=False, forceinline=True)


def passage(function: Function) -> Function:
    """Code that is pasted into its one caller, where compiling it apart would double the wait."""
    return _compile(inline="always")(function)


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: compiled code calls it without the first argument."""
    return intrinsic(definition)
