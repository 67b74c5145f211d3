"""A cache of compiled code that cannot go stale, and cannot hurt.

Numba's own keys on the caller's file alone, shares an index between processes with no lock, and
trusts what it reads. This one takes its place in each dispatcher, through Numba's private parts.
A folder is named by a hash of every source that its kernels could call.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import platformdirs
from llvmlite import binding
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from air_solver.errors import InputError
from air_solver.output.whole import whole_file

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

SYMBOLS: dict[str, tuple[Any, Any]] = {}
"""The kernel and the signature behind each symbol that compiled code may call."""

FOREIGN = "foreign"
"""Marks the type of a user's part. Their source is not hashed, so nothing built on it is kept."""

UNUSED_SECONDS = 30 * 24 * 3600

_KERNEL_FILE = re.compile(r"-[0-9a-f]{16}(\.\w+)*$|^\.air-solver-")
_PACKAGE = Path(__file__).parent.parent


class KernelCache(NullCache):
    """A file per kernel and signature, under a checksum. Whatever is wrong with one is a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function

    def _path(self, signature: Any, context: Any) -> Path | None:
        module, machine = self.function.__module__, context.codegen().magic_tuple()
        key = repr((module, signature, machine, sys.version, numba.__version__, np.__version__))
        if not is_ours(module) or FOREIGN in repr(signature):
            return None
        name = f"{self.function.__qualname__}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        return (folder := cache_folder(module.split(".")[1])) and folder / name

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Compiled code needs only the runtime. Setting up the compiler would take half a second.
        rtsys.initialize(context)
        try:
            data = path.read_bytes() if (path := self._path(signature, context)) else b""
        except OSError:
            return None
        if not path or _seal(path, data[32:]) != data[:32]:
            return None
        calls, payload = pickle.loads(data[32:])
        for symbol, (callee, types) in calls.items():
            binding.add_symbol(symbol, callee.address(types))
        return CompileResult._rebuild(context, *payload)

    def save_overload(self, signature: Any, result: Any) -> None:
        if path := self._path(signature, result.target_context):
            declared = (x.name for x in result.library._final_module.functions if x.is_declaration)
            calls = {name: SYMBOLS[name] for name in declared if name in SYMBOLS}
            data = dumps((calls, result._reduce()))
            with contextlib.suppress(InputError), whole_file(path) as draft:
                draft.write_bytes(_seal(path, data) + data)


def is_ours(module: str | None) -> bool:
    return (module or "").startswith("air_solver.")


def _seal(path: Path, data: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + data).digest()


@functools.cache
def _digest(layer: str) -> str:
    position = LAYERS.index(layer)
    earlier = _digest(LAYERS[position - 1]).encode() if position else b""
    sources = (path.read_bytes() for path in sorted((_PACKAGE / layer).rglob("*.py")))
    return hashlib.sha256(earlier + b"".join(sources)).hexdigest()[:16]


@functools.cache
def cache_folder(layer: str) -> Path | None:
    """Where a layer's kernels are kept; None if there is no such place."""
    root = os.environ.get("AIR_SOLVER_CACHE") or platformdirs.user_cache_dir("air-solver")
    try:
        folder = Path(root, f"{layer}-{_digest(layer)}").expanduser().absolute()
        if not folder.is_dir():
            folder.mkdir(parents=True, exist_ok=True)
            prune(folder.parent)
        with contextlib.suppress(OSError):  # an image may hold a cache that cannot be written
            os.utime(folder)
    except (OSError, RuntimeError):  # the second if there is no home
        return None
    return folder


def prune(root: Path) -> None:
    """Delete the folders of other versions, once nothing has opened them for a month.

    Only what looks like ours in every name goes. A process that loses a file compiles it again.
    """
    for folder in root.glob("*-" + "[0-9a-f]" * 16):
        with contextlib.suppress(OSError):
            stale = (
                not folder.is_symlink() and time.time() - folder.stat().st_mtime > UNUSED_SECONDS
            )
            if stale and all(_KERNEL_FILE.search(entry.name) for entry in folder.iterdir()):
                shutil.rmtree(folder)
