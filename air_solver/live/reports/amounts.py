"""Estimates for rewards that are real numbers, taken to have Gaussian noise."""

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.assess import assess
from air_solver.files.results.tallies import PERIOD_SIZE
from air_solver.hypotheses.gaussian import GaussianArms
from air_solver.live.reports.evidence import normal_radius
from air_solver.live.reports.rates import Comparing
from air_solver.live.reports.trials import Trial

LEAST_PLAYS = 30
"""An action with fewer has no interval, since its noise is not known."""


class Amounts:
    """Actions are compared within each period, so what moves them all alike drops out."""

    of_success = False

    def __init__(self, trial: Trial) -> None:
        tallies, count = trial.tallies, len(trial.active)
        self._trial, told = trial, ~np.isnan(tallies.outcome)
        self.values, self.payoffs = np.nan_to_num(tallies.outcome), np.ones(count)
        rows = trial.coarse(PERIOD_SIZE * count)
        self._plays, totals = (tallies.summed(rows, x, count) for x in (told, self.values))
        self._means, self._sizes = totals / self._plays.clip(1), self._plays.sum(0)
        self._centres = totals.sum(0) / self._sizes.clip(1)
        squares = tallies.summed(
            rows, told * (self.values - self._centres[tallies.action]) ** 2, count
        ).sum(0)
        # An action that seldom pays looks quiet until it does, so none is quieter than the pool.
        pool = squares.sum() / max((self._sizes - 1).clip(0).sum(), 1)
        self._noise = np.maximum(squares / (self._sizes - 1).clip(1), pool).clip(1e-100)
        self.notes = [
            "The rewards have no known limits, so the intervals are approximate: they take the "
            "noise from the data. A lift is a difference, as a share of the leader's mean."
        ]

    def intervals(self, delta: float) -> Array:
        sizes = self._sizes.clip(1)
        radius = normal_radius(self._noise / sizes, sizes, delta / len(sizes))
        radius[self._sizes < LEAST_PLAYS] = np.inf
        return self._centres[:, None] + radius[:, None] * [-1, 1]

    def standings(self) -> tuple[Array, Array]:
        effects, sizes, plays = self._centres, self._sizes.clip(1), self._plays
        for _ in range(200):
            levels = (plays * (self._means - effects)).sum(1) / plays.sum(1).clip(1)
            effects = (plays * (self._means - levels[:, None])).sum(0) / sizes
        effects = np.where(self._sizes > 0, effects, effects @ self._sizes / sizes.sum())
        together = (plays * (1 - plays / plays.sum(1, keepdims=True).clip(1))).sum(0)
        worth = (together / (1 - self._sizes / (sizes.sum() + 1e-9))).clip(1, sizes)
        active, deviations = self._trial.active, np.sqrt(self._noise / worth).clip(1e-50, 1e50)
        found = assess(GaussianArms(int(active.sum()), effects[active], deviations[active], 1.0))
        return found.best, found.regret

    def compare(self, action: int, leader: int, delta: float) -> Comparing:
        count, pair = len(self._sizes), [action, leader]
        plays = self._plays[:, pair]
        weights = plays.prod(1) / plays.sum(1).clip(1)
        gaps = weights * (self._means[:, action] - self._means[:, leader])
        variances = weights**2 * (self._noise[pair] / plays.clip(1)).sum(1)
        unit = abs(self._centres[leader]) or np.nan

        def ends(part: slice, side: float) -> Array:
            """The lower and the upper end, after each period with enough plays."""
            total, gap, variance = (x[part].cumsum() for x in (weights, gaps, variances))
            known = total >= LEAST_PLAYS / 2
            radius = normal_radius(variance[known], total[known], 2 * side)
            found = (gap[known] + radius * [[-1], [1]]) / total[known]
            return np.array([found[0].max(initial=-np.inf), found[1].min(initial=np.inf)])

        side, whole = delta / (count * (count - 1)), slice(None)
        low, high = ends(whole, side)
        starts = [len(gaps) - len(gaps) // 2**i for i in range(1, 5)]
        lately = any(ends(slice(start, None), side / 4)[0] > 0 for start in starts)
        lift = gaps.sum() / weights.sum() if weights.any() else np.nan
        beaten = (
            bool(ends(whole, delta / count)[1] < 0)
            and not np.isnan(self._trial.tallies.outcome).any()
        )
        return Comparing(lift / unit, low / unit, high / unit, beaten, low > 0 or lately)
