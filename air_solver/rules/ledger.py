"""The accounts of a rule that solves a game each round, and its certificate.

For each index s it keeps G(s), the sum of the scores of the outcomes seen, and the sum of the
rounds' upper bounds. An index is credited only with the rounds in which it was in the game. Then

    E[regret] <= E[ max over s of (sum of upper + G(s)) ].
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.compiling.parts import Kept, part, slots


@part
class Ledger(NamedTuple):
    scores: Kept[Array]
    uppers: Kept[Array]  # -inf for an index that has not yet been in a game
    totals: Kept[Array]  # the sum of max(upper, 0), and the decisions that missed the tolerance
    latest: Array  # the plan just made
    tol: float

    @classmethod
    def empty(cls, indices: int, tol: float) -> "Ledger":
        totals, latest = slots("spent", "uncertified"), slots("eta", "lower", "upper")
        return cls(np.zeros(indices), np.full(indices, -np.inf), totals, latest, tol)

    def note(self, eta: float, bracket: tuple[float, float]) -> None:
        latest = self.latest[0]
        latest.eta, latest.lower, latest.upper = eta, bracket[0], bracket[1]

    def book(self, log_reference: Array, repeats: float) -> None:
        """Enter decisions drawn from the latest plan, for the indices that were in its game."""
        latest, totals, uppers = self.latest[0], self.totals[0], self.uppers
        for s in range(len(uppers)):
            if log_reference[s] > -math.inf:
                uppers[s] = repeats * latest.upper + (uppers[s] if uppers[s] > -math.inf else 0.0)
        totals.spent += repeats * max(latest.upper, 0.0)
        totals.uncertified += 0.0 if latest.upper - latest.lower <= self.tol else repeats

    def certificate(self) -> float:
        best = -math.inf
        for s in range(len(self.scores)):
            best = max(best, self.uppers[s] + self.scores[s])
        return best if best > -math.inf else 0.0
