"""A bound on the regret of a single run, which holds at every round at once.

For a stake lam and scores below 1 / lam, the product over the rounds of

    (1 - lam score) exp(lam (regret - upper))

is a supermartingale. So by Ville's inequality, with probability 1 - delta, for all S indices and J
stakes, the regret averaged over each round's policy is at most

    the sum of [upper + excess - log(1 - lam min(score, cap)) / lam]  +  log(S J / delta) / lam.

The cap is 1 / (2 lam), and the excess is the most that it can take from a score's mean. Half of
delta goes to that, and half to Bennett's inequality for the luck in drawing the actions.
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver import checks
from air_solver.algebra.vectors import dot
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula
from air_solver.compiling.parts import Kept, in_python, part

STAKES = 16
EXPOSURE = STAKES + 3
"""An exposure is the peak under each stake, then the variance of the luck, S, and the range."""


@formula
def _charge(score: float, scale: float) -> float:
    """A little over -log(1 - lam score) / lam, at lam = 2 / scale, for one division.

    log(1 + y) is at least 2 y / (2 + y) for y above 0, and y (2 + y) / (2 + 2 y) below.
    """
    gain = max(score, 0.0)
    return score * ((scale - gain) / (scale - gain - score))


@part
class Wagers(NamedTuple):
    sums: Kept[Array]  # (S, J)
    peaks: Kept[Array]  # (J,): the most that any index's sum has been
    variance: Kept[Array]  # (1,), in squared reward ranges
    caps: Array  # (J,), rising
    excess: Array  # (S, J), of the latest plan
    shared_excess: Array  # (J,): more of it, for every index
    spread: Array  # (1,): half the chance that two draws from that plan differ

    @classmethod
    def empty(cls, indices: int, reward_range: float) -> "Wagers":
        sums, excess = np.zeros((2, indices, STAKES))
        caps = reward_range * 2.0 ** np.arange(-1, STAKES - 1)
        return cls(sums, np.zeros(STAKES), np.zeros(1), caps, excess, np.zeros(STAKES), np.zeros(1))

    def open(self, policy: Array) -> None:
        """Start a plan's account. Its game then tells `exceed` how high the scores can go."""
        self.excess[:], self.shared_excess[:] = 0.0, 0.0
        self.spread[0] = max(1 - dot(policy, policy), 0.0) / 2

    def exceed(self, excess: Array, chance: float, score: float) -> None:
        """An action with this chance can bring this score."""
        for j in range(STAKES if score > self.caps[0] and chance > 0 else 0):
            excess[j] += chance * max(score - self.caps[j], 0.0)

    def book(self, s: int, upper: float, repeats: float) -> None:
        """A negative `upper` is left out, or a late outcome would find the sums too low."""
        sums, excess = self.sums[s], self.excess[s]
        for j in range(STAKES):
            sums[j] += repeats * (max(upper, 0.0) + excess[j] + self.shared_excess[j])

    def settle(self, scores: Array, repeats: float) -> None:
        for s in range(len(self.sums)):
            sums, score = self.sums[s], max(scores[s], -1e200)
            for j in range(STAKES):
                sums[j] += repeats * _charge(min(score, self.caps[j]), 4 * self.caps[j])
                self.peaks[j] = max(self.peaks[j], sums[j])

    @in_python
    def exposure(self) -> Array:
        peaks = np.maximum(self.peaks, self.sums.max(0))
        return np.r_[peaks, self.variance, len(self.sums), 2 * self.caps[0]]


def bound_regret(exposures: Array, confidence: float) -> Array:
    """From (..., L, `EXPOSURE`), for L learners whose regrets add up."""
    checks.proper_fraction(confidence, "confidence")
    peaks, variance, indices, span = np.split(exposures, range(STAKES, EXPOSURE), axis=-1)
    stakes = 2.0 ** -np.arange(STAKES)
    price = math.log(2 * STAKES * exposures.shape[-2] / (1 - confidence))
    scored = peaks + span * (price + np.log(indices)) / stakes
    luck = span * (variance * (np.expm1(4 * stakes) - 4 * stakes) + price) / (4 * stakes)
    return (scored.min(-1) + luck.min(-1) * (variance[..., 0] > 0)).sum(-1)
