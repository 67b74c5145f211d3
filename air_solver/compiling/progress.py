"""Explains the pause of a first compile, and shows how it is going."""

import os
import sys
import time
from collections.abc import Callable

from numba.core import event

from air_solver.compiling.cache import cache_folder, is_ours

QUIET_SECONDS = 10


class CompileWatch(event.Listener):
    """on_first: called as a process begins to compile. display: takes a line, or "" at the end."""

    def __init__(self) -> None:
        self.on_first: Callable[[], object] = lambda: None
        self.display: Callable[[str], object] = self._print
        self._done = self._depth = 0
        self._began = self._printed = 0.0

    def on_start(self, event: event.Event) -> None:
        function = event.data["dispatcher"].py_func
        if not is_ours(function.__module__):
            return
        self._depth += 1
        if not self._began:
            self._began = self._printed = time.monotonic()
            sequel = "to keep the result, set AIR_SOLVER_CACHE to a folder that you can write to"
            if (folder := cache_folder(function.__module__.split(".")[1])) and os.access(
                folder, os.W_OK
            ):
                sequel = "later runs reuse it"
                self.on_first()
            print(f"air-solver: compiling for this machine; {sequel}.", file=sys.stderr)
        self.display(f"Compiling {function.__name__.strip('_')}; {self._done} functions done")

    def on_end(self, event: event.Event) -> None:
        if is_ours(event.data["dispatcher"].py_func.__module__):
            self._done, self._depth = self._done + 1, self._depth - 1
            if not self._depth:
                self.display("")

    def _print(self, line: str) -> None:
        """One line that changes on a terminal, and elsewhere a line now and then."""
        if sys.stderr and sys.stderr.isatty():
            print(f"\r{line:64}", end="\r", file=sys.stderr, flush=True)
        elif line and time.monotonic() > self._printed + QUIET_SECONDS:
            self._printed = time.monotonic()
            print(f"air-solver: {self._done} functions done.", file=sys.stderr, flush=True)


WATCH = CompileWatch()
event.register("numba:compile", WATCH)
