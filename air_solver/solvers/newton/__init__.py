"""`Newton`: a primal-dual interior-point method on a working set of pairs."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from air_solver.compiling.parts import part
from air_solver.games.game import BY_MODEL, Game, Pairs, Strategies, most_members
from air_solver.solvers.newton.driver import find_saddle
from air_solver.solvers.newton.sampling import sampled
from air_solver.solvers.newton.sifting import sifted
from air_solver.solvers.newton.working_set import PAIRS_PER_RANK
from air_solver.solvers.solver import CompiledSolver, Search


@part
class NewtonSearch(NamedTuple):
    max_steps: int

    def run(self, game: Game, strategies: Strategies, tol: float, warm: bool) -> int:
        return find_saddle(game, strategies, tol, warm, self.max_steps)


@dataclass(frozen=True)
class Newton(CompiledSolver):
    """The default solver: compiled, accurate to rounding, and quick to restart from nearby."""

    max_steps: int = 2000

    relative_tol: ClassVar[float] = 1e-6
    kernel, part = find_saddle, NewtonSearch

    def pairs_per_index(self, pairs: Pairs) -> int:
        return PAIRS_PER_RANK * pairs.rank

    def prepare(self, pairs: Pairs) -> Search:
        search, limit = super().prepare(pairs), self.pairs_per_index(pairs)
        if pairs.kind == BY_MODEL and len(pairs.gaps) > 500 * pairs.rank:
            return sampled(search)
        return sifted(search, 4 * limit) if most_members(pairs) > 50 * limit else search

    def memory(self, pairs: Pairs, capacity: int) -> float:
        cells = pairs.likelihood.shape[1]
        border = 1 + pairs.rank + len(pairs.allowed) * bool(cells)
        if capacity < border:
            return 8.0 * (capacity + 2 * border) * capacity
        block = min(most_members(pairs), self.pairs_per_index(pairs)) if cells else 1
        return 8.0 * (capacity + 3 * border) * (block + border + 16)
