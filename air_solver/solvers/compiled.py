"""Solvers whose search is a kernel."""

import functools
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from air_solver import checks
from air_solver.games.game import FREE, Game, Pairs, matrix_pairs, new_strategies
from air_solver.solvers.solver import Search, Solver


@dataclass(frozen=True)
class CompiledSolver(Solver):
    max_steps: int

    kernel: ClassVar[Any]
    """kernel(game, strategies, tol, warm, max_steps) -> steps: a `Search` with a limit."""

    part: ClassVar[Any]
    """The part that calls it from a rule, given the limit."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "max_steps", checks.whole(self.max_steps, "max_steps"))

    def prepare(self, pairs: Pairs) -> Search:
        # Every game has the same types, and finding that out again costs 5% of a small solve.
        search = _specialised(type(self).kernel)
        return lambda *arguments: search(*arguments, self.max_steps)

    def searcher(self, pairs: Pairs) -> Any:
        return self.part(self.max_steps)


@functools.cache
def _specialised(kernel: Any) -> Any:
    pairs = matrix_pairs(np.zeros((1, 1)), np.ones(1, np.bool_))
    game = Game(pairs, np.zeros(1), 0.0, FREE)
    return kernel.specialised(game, new_strategies(pairs, 1), 0.0, False, 0)
