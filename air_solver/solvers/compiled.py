"""Solvers whose search is a kernel, and how another kernel calls one.

A direct call would make LLVM optimise the whole solver again for each caller, and for each
caller's caller: ten seconds a time. So a rule's state holds the search's address instead.
"""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numba
import numpy as np
from numba.core import cgutils

from air_solver import checks
from air_solver.compiling.decorators import formula, instruction
from air_solver.games.game import FREE, Game, Pairs, Strategies, matrix_pairs, new_strategies
from air_solver.solvers.solver import Search, Solver


class Link(NamedTuple):
    """A compiled search, valid in this process only."""

    address: int
    max_steps: int


@dataclass(frozen=True)
class CompiledSolver(Solver):
    max_steps: int

    kernel: ClassVar[Any]
    """kernel(game, strategies, tol, warm, max_steps) -> steps: a `Search` with a limit."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_steps", checks.whole(self.max_steps, "max_steps"))

    def prepare(self, pairs: Pairs) -> Search:
        # Every game has the same types, and finding that out again costs 5% of a small solve.
        search = _compiled(type(self).kernel).entry_point
        return lambda *arguments: search(*arguments, self.max_steps)

    def link(self) -> Link:
        """Compile the search, or load it, for `search_by` to call."""
        compiled = _compiled(type(self).kernel)
        address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        return Link(address, self.max_steps)


@functools.cache
def _compiled(kernel: Any) -> Any:
    pairs = matrix_pairs(np.zeros((1, 1)), np.ones(1, np.bool_))
    example = Game(pairs, np.zeros(1), 0.0, FREE), new_strategies(pairs, 1), 0.0, False, 0
    signature = tuple(map(numba.typeof, example))
    kernel.compile(signature)
    return kernel.overloads[signature]


@formula
def search_by(link: Link, game: Game, strategies: Strategies, tol: float, warm: bool) -> int:
    return _call(link.address, (game, strategies, tol, warm, link.max_steps))


@instruction
def _call(_: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, convention = tuple(arguments), context.call_conv
        function_type = convention.get_function_type(numba.int64, kinds)
        function = builder.inttoptr(values[0], function_type.as_pointer())
        unpacked = cgutils.unpack_tuple(builder, values[1])
        status, steps = convention.call_function(builder, function, numba.int64, kinds, unpacked)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)
        return steps

    return numba.int64(address, arguments), emit
