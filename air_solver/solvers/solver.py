"""What a solver is: settings, and a search that fills in both players' strategies."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar

from air_solver import checks
from air_solver.games.game import (
    Game,
    Pairs,
    Strategies,
    count_room,
    for_games,
    new_strategies,
)

Search = Callable[[Game, Strategies, float, bool], int]
"""search(game, strategies, tol, warm) overwrites `strategies`, and returns the steps it took.

If `warm`, they hold a nearby game's solution. The search need not succeed, as the certificate
judges what it leaves, but it must leave distributions, and a policy that keeps to the floor.
"""


class Solver(ABC):
    """A frozen dataclass of settings."""

    relative_tol: ClassVar[float]
    """The default tolerance, as a share of the reward range."""

    @abstractmethod
    def prepare(self, pairs: Pairs) -> Search:
        """A search for games on these pairs. An episode prepares once and searches each round."""

    def searcher(self, pairs: Pairs) -> Any:
        """For a rule: an object whose `run` is such a search."""
        return SimpleNamespace(run=self.prepare(pairs))

    @abstractmethod
    def memory(self, pairs: Pairs, capacity: int) -> float:
        """About how many bytes a search needs, if its belief can hold `capacity` pairs."""

    def pairs_per_index(self, pairs: Pairs) -> int:
        """The most pairs of one index that its belief can hold."""
        return len(pairs.gaps)

    def tolerance(self, tol: float | None, reward_range: float) -> float:
        return self.relative_tol * reward_range if tol is None else checks.positive(tol, "tol")

    def allocate(self, pairs: Pairs, capacity: int | None = None) -> Strategies:
        """Empty strategies, or an `InputError` if a search would not fit in memory."""
        capacity = capacity or count_room(pairs.spans, self.pairs_per_index(pairs))
        posteriors = 8.0 * len(pairs.comparator) * pairs.likelihood.shape[1]
        size = self.memory(pairs, capacity) + 4 * posteriors
        if size > checks.SMALL_MEMORY:
            shape = len(pairs.gaps), len(pairs.allowed), max(pairs.outcomes, 1)
            what = "{:,} hypotheses × {:,} actions × {:,} outcomes".format(*shape)
            checks.require_memory(size, f"{type(self).__name__} on {what}")
        return new_strategies(pairs, capacity)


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
        search = for_games(type(self).kernel, 0.0, False, 0)
        return lambda *arguments: search(*arguments, self.max_steps)

    def searcher(self, pairs: Pairs) -> Any:
        return self.part(self.max_steps)
