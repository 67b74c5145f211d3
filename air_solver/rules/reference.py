"""The learning rate, and the reference that follows from it and the ledger."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import log_normalise
from air_solver.arrays import Array
from air_solver.compiling.parts import part
from air_solver.rules.ledger import Ledger


@part
class Reference(NamedTuple):
    eta: float  # 0 to tune itself
    reach: float  # eta times the budget
    log_prior: Array  # one per index
    reward_range: float
    damped: bool

    @classmethod
    def even(
        cls, eta: float | None, indices: int, paired: int, reward_range: float, damped: bool
    ) -> "Reference":
        """One that starts even, over the `paired` ones among the indices."""
        reach = math.log(max(paired, 2))
        return cls(float(eta or 0), reach, np.zeros(indices), reward_range, damped)

    def learning_rate(self, ledger: Ledger) -> float:
        """log(S) / (the reward range + the sum of max(upper, 0) so far), unless eta is fixed.

        The certificate has two parts: the sum of the upper bounds, which grows with eta, and the
        largest G, which is at most log(S) / eta. This choice keeps the two about equal.

        That bound on G needs prompt feedback. A late outcome is scored against the reference of
        its own round, so many of them together can carry a G past it, and the policy then swings
        from one action to another. A `damped` rule lowers eta until the bound holds again. Only
        the adversarial game on a listed class gains from that.
        """
        if self.eta > 0:
            return self.eta
        budget = self.reward_range + ledger.totals[0].spent
        for s in range(len(ledger.scores) if self.damped else 0):
            budget = max(budget, ledger.scores[s])
        return self.reach / budget

    def tilt(self, ledger: Ledger, eta: float, log_reference: Array) -> None:
        """Set q ∝ prior exp(eta G), over the indices at which `log_reference` is finite already."""
        for s in range(len(log_reference)):
            if log_reference[s] > -math.inf:
                log_reference[s] = self.log_prior[s] + eta * ledger.scores[s]
        log_normalise(log_reference)
