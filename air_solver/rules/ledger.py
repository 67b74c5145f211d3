"""The accounts of a rule that solves a game each round, and its certificate.

For each index s it keeps G(s), the sum of the scores of the outcomes seen, and the sum of the
rounds' upper bounds. An index is credited only with the rounds in which it was in the game. Then

    E[regret] <= E[ max over s of (sum of upper + G(s)) ].
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple
from air_solver.arrays import Array
from air_solver.compiling.parts import Kept, part, slots
from air_solver.rules.wagers import Wagers
from air_solver.solvers.solver import Solver

USEFUL_ACCURACY = 0.01
"""With no tolerance given, a round is solved to this share of the last one's value. The slack in
the upper bounds then adds at most that share to their sum."""


@part
class Ledger(NamedTuple):
    scores: Kept[Array]
    uppers: Kept[Array]  # -inf for an index that has not yet been in a game
    totals: Kept[Array]  # what the rounds have `spent`, and the decisions that missed the tolerance
    warm_size: Kept[Array]  # (1,): of the last decision's value
    wagers: Wagers
    latest: Array  # the plan just made
    scored: Array  # by the outcome being credited
    tol: float
    looseness: float
    covered: int  # the certificate is against so many indices, from the first

    @classmethod
    def empty(
        cls, indices: int, covered: int, solver: Solver, tol: float | None, reward_range: float
    ) -> "Ledger":
        sums = np.zeros(indices), np.full(indices, -np.inf), slots("spent", "uncertified")
        latest = slots("eta", "lower", "upper", "floor_cost", "tol"), np.zeros(indices)
        accuracy = solver.tolerance(tol, reward_range), 0.0 if tol else USEFUL_ACCURACY
        return cls(
            *sums, np.zeros(1), Wagers.empty(covered, reward_range), *latest, *accuracy, covered
        )

    def tolerance(self) -> float:
        return max(self.tol, self.looseness * self.warm_size[0])

    def note(self, eta: float, bracket: tuple[float, float], floor_cost: float) -> None:
        latest = self.latest[0]
        latest.eta, latest.lower, latest.upper = eta, bracket[0], bracket[1]
        latest.floor_cost, latest.tol = floor_cost, self.tolerance()

    def book(self, log_reference: Array, repeats: float) -> None:
        """Enter decisions drawn from the latest plan, for the indices that were in its game.

        What a floor costs is not `spent`. It would grow linearly, and bring learning to a halt.
        """
        latest, totals, uppers = self.latest[0], self.totals[0], self.uppers
        for s in range(len(uppers)):
            if log_reference[s] > -math.inf:
                uppers[s] = repeats * latest.upper + (uppers[s] if uppers[s] > -math.inf else 0.0)
                if s < self.covered:
                    self.wagers.book(s, latest.upper, repeats)
        self.wagers.variance[0] += repeats * self.wagers.spread[0]
        totals.spent += repeats * max(latest.upper - latest.floor_cost, 0.0)
        totals.uncertified += 0.0 if latest.upper - latest.lower <= latest.tol else repeats
        self.warm_size[0] = min(abs(latest.lower), abs(latest.upper))

    def credit(self, repeats: float) -> None:
        """Enter the outcome whose scores are in `scored`."""
        add_multiple(self.scores, repeats, self.scored)
        self.wagers.settle(self.scored, repeats)

    def certificate(self) -> float:
        best = -math.inf
        for s in range(self.covered):
            best = max(best, self.uppers[s] + self.scores[s])
        return best if best > -math.inf else 0.0
