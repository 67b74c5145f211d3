"""The `@kernel` decorators: Numba with a cache that cannot go stale.

Numba keys its cache on the caller's file alone, so an edit to a callee in another file, or an
upgrade, would leave old code running. Here the cache folder is named by a hash of every source
that a kernel could call: those of its own layer and of the layers that it may import.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numba
import numpy
import platformdirs
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.core.types import unliteral
from numba.extending import intrinsic
from numpy.typing import NDArray

from air_solver.errors import InputError
from air_solver.output.whole import whole_file

Array: TypeAlias = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

LAYERS = (
    "output",
    "compiling",
    "algebra",
    "hypotheses",
    "games",
    "solvers",
    "bayes",
    "rules",
    "simulation",
    "files",
    "live",
    "analysis",
    "cli",
)
"""The package's folders. Each imports only from those before it."""

# Without "reassoc": how it reorders a sum depends on what was inlined where, so the process that
# compiles would get other bits than those that load its code.
_compile: Any = functools.partial(
    numba.njit, error_model="numpy", fastmath={"contract", "nsz"}, no_cfunc_wrapper=True
)
_config: Any = numba.config
_PACKAGE = Path(__file__).parent.parent

if _config.DISABLE_JIT:
    raise ImportError("air-solver's kernels run only when compiled: unset NUMBA_DISABLE_JIT.")


def kernel(function: Function) -> Function:
    """Compile and cache a function that Python calls. It releases the GIL while it runs."""
    compiled = _compile(nogil=True, _nrt=True)(function)
    compiled._cache = _Cache(function)
    return compiled


class _Cache(NullCache):
    """A file per kernel and signature, under a checksum. Whatever is wrong with one is a miss.

    Numba's own cache shares an index between processes with no lock, and trusts what it reads.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def _path(self, signature: Any, context: Any) -> Path | None:
        function, machine = self.function, context.codegen().magic_tuple()
        folder = _cache_folder(function.__module__.split(".")[1])
        versions = sys.version, numba.__version__, numpy.__version__
        key = repr((function.__module__, signature, machine, versions)).encode()
        return folder and folder / f"{function.__qualname__}-{hashlib.sha256(key).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Compiled code needs only the runtime. Setting up the compiler would take half a second.
        rtsys.initialize(context)
        if path := self._path(signature, context):
            with contextlib.suppress(OSError):
                data = path.read_bytes()
                if hashlib.sha256(path.name.encode() + data[32:]).digest() == data[:32]:
                    return CompileResult._rebuild(context, *pickle.loads(data[32:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if path := self._path(signature, result.target_context):
            data = dumps(result._reduce())
            with contextlib.suppress(InputError), whole_file(path) as draft:
                draft.write_bytes(hashlib.sha256(path.name.encode() + data).digest() + data)


def routine(function: Function) -> Function:
    """Compile a function that only compiled code calls. It is cached as part of its callers."""
    return _inner(function, _nrt=True)


def step(function: Function) -> Function:
    """A `routine` that allocates no array, and so need not count references to any."""
    return _inner(function, _nrt=False)


def formula(function: Function) -> Function:
    """A `step` that is small and hot enough to be inlined wherever it is called."""
    return _inner(function, _nrt=False, forceinline=True)


def passage(function: Function) -> Function:
    """Code that is pasted into its one caller, where compiling it apart would double the wait."""
    return _inner(function, inline="always")


def instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: compiled code calls it without the first argument."""
    return intrinsic(definition)


def _inner(function: Any, **options: Any) -> Any:
    compiled = _compile(no_cpython_wrapper=True, **options)(function)
    # Left alone, Numba compiles another copy for each constant that a caller passes.
    resolve = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: resolve(tuple(map(unliteral, args)), kws)
    return compiled


@instruction
def check_interrupt(typing_context: Any) -> Any:
    """In compiled code, run Python's signal handlers and let their KeyboardInterrupt out.

    It takes the GIL for a moment, so call it about once a millisecond and no more often.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        check = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(ir.IntType(32), []), "PyErr_CheckSignals"
        )
        gil = python.gil_ensure()
        status = builder.call(check, [])
        python.gil_release(gil)
        with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, status)):
            context.call_conv.return_exc(builder)
        return context.get_dummy_value()

    return numba.types.none(), emit


@functools.cache
def _digest(layer: str) -> str:
    position = LAYERS.index(layer)
    earlier = _digest(LAYERS[position - 1]).encode() if position else Path(__file__).read_bytes()
    sources = (path.read_bytes() for path in sorted((_PACKAGE / layer).rglob("*.py")))
    return hashlib.sha256(earlier + b"".join(sources)).hexdigest()[:16]


@functools.cache
def _cache_folder(layer: str) -> Path | None:
    """Where a layer's kernels are kept; None if that cannot be written."""
    root = os.environ.get("AIR_SOLVER_CACHE") or platformdirs.user_cache_dir("air-solver")
    try:
        folder = Path(root, f"{layer}-{_digest(layer)}").expanduser().absolute()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):  # the second if there is no home
        return None
    return folder


class _Announcer(event.Listener):
    """Explains the pause of a first compile, once per process."""

    announced = False

    def on_start(self, event: event.Event) -> None:
        module = event.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and module.startswith("air_solver."):
            self.announced = True
            sequel = (
                "later runs reuse it"
                if _cache_folder(module.split(".")[1])
                else "to keep the result, set AIR_SOLVER_CACHE to a folder that you can write to"
            )
            print(f"air-solver: compiling for this machine; {sequel}.", file=sys.stderr)

    def on_end(self, event: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
