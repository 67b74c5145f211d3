"""Estimates for outcomes that pay within known limits, such as a success or a failure."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.assess import assess
from air_solver.files.results.tallies import PERIOD_SIZE
from air_solver.hypotheses.arms import PSEUDO_COUNTS, IndependentArms
from air_solver.labels import success_of
from air_solver.live.reports.evidence import Duel, least_rate
from air_solver.live.reports.trials import Trial

_RESTARTS = 1 - 2.0 ** -np.arange(1, 6)
"""A change is looked for after each of these shares of the successes."""


class Comparing(NamedTuple):
    """An action against the leader."""

    lift: float  # the ratio of their mean rewards, less 1
    low: float
    high: float
    beaten: bool
    ahead: bool  # whether it has been shown ahead, over all the periods or over the latest


class Rates:
    """An outcome is the share of its action's top payoff that it pays, above the `base`."""

    def __init__(self, trial: Trial, payoffs: Array) -> None:
        self._trial, tallies, count = trial, trial.tallies, len(payoffs)
        self._base = min(float(payoffs.min()), 0.0)
        self._tops = (payoffs.max(1) - self._base).clip(1e-12)
        self._lost = np.isnan(tallies.outcome)
        outcomes = np.nan_to_num(tallies.outcome)
        self._shares = outcomes
        if not trial.models.takes_fractions:
            self._shares = ((payoffs - self._base) / self._tops[:, None])[
                tallies.action, outcomes.astype(int)
            ]
        self._shares = np.where(self._lost, 0.0, self._shares)
        success = success_of(trial.models.outcomes)
        self.of_success = (
            success is not None and not payoffs[:, 1 - success].any() and not self._base
        )
        # What turns a share into a rate of success, or else into a mean reward.
        self._scale = np.ones(count) if self.of_success else self._tops
        self.values = self._base + self._shares * self._scale[tallies.action]
        self.payoffs = self._tops / self._scale
        order = np.argsort(tallies.action, kind="stable")
        order = order[(self._shares + self._lost)[order] > 0]
        self._entries = np.split(order, tallies.action[order].searchsorted(np.arange(1, count)))
        self.notes = [f"Lifts are of the reward above {self._base:g}."] * (self._base < 0)

    def intervals(self, delta: float) -> Array:
        """An outcome that never came counts as whichever would widen them."""
        tallies, count = self._trial.tallies, len(self._tops)
        plays, wins, lost = (tallies.totals(x, count) for x in (1.0, self._shares, self._lost))
        side = delta / (2 * count)
        ends = [
            (least_rate(s, n, side), 1 - least_rate(n - s - d, n, side))
            for n, s, d in zip(plays, wins, lost, strict=True)
        ]
        return self._base + np.array(ends) * self._scale[:, None]

    def standings(self) -> tuple[Array, Array]:
        """Each action's chance of being best, and its expected loss, under Beta posteriors.

        The plays are weighed by their period's level, so that no action gains from when it was
        played. They count for less as far as the actions were played at different times.
        """
        trial, count = self._trial, len(self._tops)
        rows = trial.coarse(PERIOD_SIZE * count)
        plays, wins = (trial.tallies.summed(rows, x, count) for x in (~self._lost, self._shares))
        by_period, by_action, usual = (
            wins.sum(1),
            wins.sum(0),
            (wins.sum(0) @ self._tops + self._tops.mean()) / (plays.sum() + 2),
        )
        centres = (usual / self._tops).clip(1e-9, 0.999)
        strength, rates = 1 / np.minimum(centres, 0.5), centres
        for _ in range(200):
            levels = by_period / (plays @ rates + 1e-300)
            levels *= plays.sum() / (levels @ plays.sum(1) + 1e-300)
            exposure = levels @ plays if by_action.any() else plays.sum(0)
            rates, before = (by_action + strength * centres) / (exposure + strength), rates
            if np.allclose(rates, before, rtol=1e-7, atol=0):
                break
        parts = plays * rates / (plays @ rates + 1e-300)[:, None]
        expected = by_period @ parts
        together = by_period @ (parts * (1 - parts)) + 1e-9
        overlap = (together / (expected * (1 - expected / (expected.sum() + 1e-300)) + 1e-9)).clip(
            0, 1
        )
        self._rewards = rates * self._tops
        shares = np.column_stack([rates, 1 - rates]).clip(1e-9)
        prior = (shares * (overlap * exposure + strength)[:, None]).clip(*PSEUDO_COUNTS)
        active = trial.active
        found = assess(
            IndependentArms(
                int(active.sum()), prior=prior[active], payoff=self._tops[active].clip(None, 1e12)
            )
        )
        return found.best, found.regret

    def compare(self, action: int, leader: int, delta: float) -> Comparing:
        count = len(self._tops)
        up, down = self._duel(action, leader), self._duel(leader, action)
        side = delta / (count * (count - 1))
        low, high = up.least_log_ratio(side), -down.least_log_ratio(side)
        beaten = down.evidence(0.0) >= math.log(count / delta)
        lately = max(up.after(share).evidence(0.0) for share in _RESTARTS)
        ahead = low > 0 or lately >= math.log(len(_RESTARTS) / side)
        lift = self._rewards[action] / self._rewards[leader] - 1
        return Comparing(lift, math.expm1(low), math.expm1(high), beaten, ahead)

    def _duel(self, own: int, rival: int) -> Duel:
        """An outcome that never came counts for the rival."""
        tallies, shares = self._trial.tallies, self._trial.shares
        entries = np.r_[self._entries[own], self._entries[rival]]
        periods, which = np.unique(tallies.period[entries], return_inverse=True)
        theirs, counts = tallies.action[entries] == rival, tallies.times[entries]
        wins = counts * (self._shares[entries] + self._lost[entries] * theirs)
        sums = (np.bincount(which, wins * side, len(periods)) for side in (~theirs, theirs))
        ours, others = (shares[periods, a] / self._tops[a] for a in (own, rival))
        both = (ours > 0) & (others > 0)
        return Duel(*(x[both] for x in sums), np.log(ours[both]) - np.log(others[both]))  # type: ignore[call-arg]
