"""The solution of a listed game, as an episode carries it from round to round."""

import copy
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import assign, dot
from air_solver.arrays import Array
from air_solver.compiling.parts import Kept, part
from air_solver.games.certificate import certify_listed
from air_solver.games.game import Belief, Game, Pairs, Strategies, count_room
from air_solver.games.terms import span
from air_solver.solvers.solver import Solver


@part
class Saddle(NamedTuple):
    """The latest solution, from which the next search starts."""

    search: Any
    warm_floor: Kept[Array]
    warm_policy: Kept[Array]
    warm_belief: Kept[Belief]
    log_posterior: Array

    @classmethod
    def of(cls, solver: Solver, pairs: Pairs) -> "Saddle":
        """With room for the pairs under any set of allowed actions."""
        strategies = solver.allocate(pairs, count_room(pairs.lists, solver.pairs_per_index(pairs)))
        return cls(solver.searcher(pairs), np.zeros(len(pairs.allowed)), *strategies)

    def find(self, game: Game, tol: float, policy: Array) -> tuple[float, float]:
        strategies = Strategies(self.warm_policy, self.warm_belief, self.log_posterior)
        for a in range(len(policy)):
            self.warm_policy[a] += game.floor[a] - self.warm_floor[a]
            self.warm_floor[a] = game.floor[a]
        self.search.run(game, strategies, tol, bool(self.warm_belief.starts[-1] > 0))
        assign(policy, strategies.policy)
        return certify_listed(game, strategies, False, True)

    def regret_of(self, weights: Array, gaps: Array, comparator: Array) -> float:
        """What playing the actions with these weights loses, under the belief."""
        (starts, hypotheses, mass), regret, total = self.warm_belief, 0.0, weights.sum()
        for s in range(len(comparator)):
            for j in span(starts, s):
                row = gaps[hypotheses[j]]
                offset = row[comparator[s]] if comparator[s] >= 0 else 0.0
                regret += mass[j] * (dot(weights, row) - total * offset)
        return regret

    @property
    def strategies(self) -> Strategies:
        return copy.deepcopy(Strategies(self.warm_policy, self.warm_belief, self.log_posterior))
