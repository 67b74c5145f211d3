"""Independent arms that may change: a bank of filters, weighed by how well each has predicted.

A filter takes each arm's level, which is its log odds or its mean reward, to be Gaussian:

    level[a] = mean[a] + loading[a] * (one shared unknown) + (an unknown of its own).

A *walker* lets the levels wander, at one speed together and another apart. A move that all arms
make goes into the shared unknown, and so leaves what is known of their differences. A *restart*
supposes that all arms were drawn afresh when it began. Each costs O(K) a plan.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import assign, dot, normalise_weights
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.bayes.priors import conditioned
from air_solver.compiling.decorators import formula, kernel, step
from air_solver.compiling.parts import Kept, part, slots
from air_solver.hypotheses.arms import PSEUDO_COUNTS

MEAN, OWN_VARIANCE, LOADING = range(3)
FIRST, SECOND, NOISE, CENTRE, WIDTH = range(5)
"""The prior's two parameters, the noise's variance, and the mean and variance of its level."""

APART = (0, 3e-6, 1e-4, 3e-3)
TOGETHER = (0, 1e-6, 3e-5)
"""The variance that a decision adds, to log odds or in units of a quarter of the noise's."""

NOTABLE, MOST_NEWS = 0.05, 8
"""Outcomes wait until they would add this share to what is known of an arm, or are this many.
Most plans then find the arms as they were, and need not rank them again."""

RESTARTS = 4
MOVING, NEW_SPEEDS, NEW_DRAWS = 0.05, 0.02, 0.1
"""The prior odds that the arms move at all, and how often each kind of change is expected to have
come in the time so far, before any has been seen."""


@part
class Filters(NamedTuple):
    """F filters: the walkers, of which the first stands still, and then the restarts."""

    levels: Kept[Array]  # (F, 3, K)
    log_weights: Kept[Array]  # (F,), the largest being 0
    changes: Kept[Array]  # (F,): how many restarts each one's account has in it
    news: Kept[Array]  # (K, 2): the plays and total outcome that have yet to be taken in
    basis: Kept[Array]  # (5, K): what the levels rest on; at first 0
    table: Kept[Array]  # (K, 2): the arms as they were last described
    times: Kept[Array]  # of the `levels`, `news`, `review` and `table`; how `urgent` the news is
    speeds: Array  # (F, 2): apart and together
    gaussian: bool
    shares: Array  # (K,), scratch

    @classmethod
    def empty(cls, count: int, gaussian: bool) -> "Filters":
        speeds = np.array([*itertools.product(APART, TOGETHER), *[(0, 0)] * RESTARTS], float)
        walkers = len(speeds) - RESTARTS
        log_weights = np.full(len(speeds), -1e3)
        log_weights[:walkers] = np.log(MOVING / walkers)
        log_weights[0] = 0
        accounts = np.zeros((len(speeds), 3, count)), log_weights, np.zeros(len(speeds))
        told = np.zeros((count, 2)), np.zeros((5, count)), np.ones((count, 2))
        times = slots("levels", "news", "review", "table", "urgent")
        return cls(*accounts, *told, times, speeds, gaussian, np.zeros(count))

    def observe(self, feedback: Feedback) -> None:
        """An outcome that comes after a later one's is taken to speak of that later time."""
        times, a, (first, second) = self.times[0], feedback.action, self.table[feedback.action]
        if feedback.clock > times.news and times.urgent >= 1:
            take_in_news(self)
        times.news = max(times.news, feedback.clock)
        self.news[a, 0] += feedback.repeats
        self.news[a, 1] += feedback.repeats * feedback.outcome
        gain = second / self.basis[NOISE, a] if self.gaussian else 1 / (first + second)
        times.urgent += abs(feedback.repeats) * max(gain / NOTABLE, 1 / MOST_NEWS)

    def apply(self, round: Round, table: Array, noise: Array) -> None:
        times = self.times[0]
        rebased = _rebase(self, table, noise)
        if rebased or times.urgent >= 1 or not 0 <= round.clock - times.table < MOST_NEWS:
            take_in_news(self)
            _average(self, max(round.clock - times.levels, 0.0), self.table)
            times.table = round.clock
        for a in range(len(table)):
            table[a, 0], table[a, 1] = self.table[a, 0], self.table[a, 1]


@formula
def _as_level(gaussian: bool, first: float, second: float) -> tuple[float, float]:
    """A Beta's log odds have this mode, and this variance about it."""
    return (first, second) if gaussian else (math.log(first / second), 1 / first + 1 / second)


@formula
def _as_parameters(gaussian: bool, mean: float, variance: float) -> tuple[float, float]:
    odds = 1.0 if gaussian else math.exp(min(max(mean, -40.0), 40.0))
    return (mean, variance) if gaussian else ((1 + odds) / variance, (1 + 1 / odds) / variance)


@kernel
def take_in_news(filters: Filters) -> None:
    """Bring every filter to the time of the news, and condition it on them."""
    news, times, log_weights = filters.news, filters.times[0], filters.log_weights
    if filters.basis[NOISE, 0] == 0 or times.urgent == 0:
        return
    unit = _unit(filters)
    elapsed, times.levels = (times.news - times.levels) * unit, times.news
    _review(filters)
    top = -math.inf
    for f, level in enumerate(filters.levels):
        apart, together = elapsed * filters.speeds[f, 0], elapsed * filters.speeds[f, 1]
        if apart + together > 0:
            _walk(filters, level, apart, min(together, 4 * unit))
        log_weights[f] += _condition(filters, level)
        top = max(top, log_weights[f])
    for f in range(len(log_weights)):
        log_weights[f] -= top
    news[:], times.urgent, times.table = 0.0, 0.0, math.inf


@formula
def _unit(filters: Filters) -> float:
    return filters.basis[NOISE].sum() / (4 * len(filters.news)) if filters.gaussian else 1.0


@step
def _review(filters: Filters) -> None:
    """Now and then, give a filter that has fallen behind another start.

    A walker takes over the leader's account, as the speeds may have just changed. The weakest
    restart goes back to the prior. Each gets the chance of such a change since the last review,
    going by how many the leader has seen.
    """
    times, log_weights, changes = filters.times[0], filters.log_weights, filters.changes
    elapsed, walkers = times.levels - times.review, len(changes) - RESTARTS
    if elapsed < max(8.0, times.levels / 200):
        return
    times.review, leader, weakest = times.levels, log_weights.argmax(), walkers
    share = elapsed / (times.levels + 100)
    new_speed = math.log(NEW_SPEEDS * share / walkers)
    for f in range(len(changes)):
        if f < walkers and log_weights[f] < new_speed:
            log_weights[f], changes[f] = new_speed, changes[leader]
            for i in range(3):
                assign(filters.levels[f, i], filters.levels[leader, i])
        elif f >= walkers and log_weights[f] < log_weights[weakest]:
            weakest = f
    new_draw = math.log(min((changes[leader] + NEW_DRAWS) * share, 0.5))
    if log_weights[weakest] < new_draw:
        log_weights[weakest], changes[weakest] = new_draw, changes[leader] + 1
        level = filters.levels[weakest]
        for a in range(level.shape[1]):
            level[MEAN, a], level[OWN_VARIANCE, a] = (
                filters.basis[CENTRE, a],
                filters.basis[WIDTH, a],
            )
        level[LOADING, :] = 0.0


@step
def _walk(filters: Filters, level: Array, apart: float, together: float) -> None:
    """Add these variances. Apart, an arm forgets its difference from the rest, down to the prior.

    The new shared step and the old unknown are folded into one, along the loading of the arms
    that are known best. What that leaves over goes to each arm's own variance.
    """
    mean, own, loading = level[MEAN], level[OWN_VARIANCE], level[LOADING]
    centres, widths = filters.basis[CENTRE], filters.basis[WIDTH]
    usual = precision = offset = 0.0
    for a in range(len(mean)):
        usual, precision = usual + loading[a] / own[a], precision + 1 / own[a]
        offset += (mean[a] - centres[a]) / len(mean)
    usual /= precision
    per_length = 1 / math.sqrt(usual**2 + together) if together > 0 else 0.0
    for a in range(len(mean)):
        kept = widths[a] / (widths[a] + apart / 2)
        lean = kept * (loading[a] - usual)
        mean[a] += (1 - kept) * (centres[a] + offset - mean[a])
        own[a] += (1 - kept**2) * (widths[a] - own[a]) + together * (lean * per_length) ** 2
        own[a] = min(own[a], widths[a])
        loading[a] = (usual + lean) * usual * per_length + together * per_length
        loading[a] = loading[a] if together > 0 else usual + lean


@step
def _condition(filters: Filters, level: Array) -> float:
    """Bayes' rule on each arm that has news, passed on to the rest through the shared unknown.

    Returns the log of the chance that the filter gave the news.
    """
    mean, own, loading = level[MEAN], level[OWN_VARIANCE], level[LOADING]
    gaussian = filters.gaussian
    shared, doubt, log_chance = 0.0, 1.0, 0.0  # that unknown's mean and variance so far
    for a in range(len(mean)):
        plays, total, noise = filters.news[a, 0], filters.news[a, 1], filters.basis[NOISE, a]
        if plays > 0 or total != 0:
            before, variance = mean[a] + loading[a] * shared, own[a] + loading[a] ** 2 * doubt
            first, second = _as_parameters(gaussian, before, variance)
            log_chance += _log_chance(gaussian, first, second, plays, total, noise)
            first, second = conditioned(gaussian, first, second, plays, total, noise)
            after, narrowed = _as_level(gaussian, first, second)
            precision = max(1 / narrowed - 1 / variance, 0.0)
            kept = 1 / (1 + precision * own[a])
            shared += doubt * loading[a] * (after - before) / variance
            doubt /= kept * (1 + precision * variance)
            own[a], loading[a] = kept * own[a], kept * loading[a]
            mean[a] = after - loading[a] * shared
    deviation = math.sqrt(doubt)
    for a in range(len(mean) if doubt < 1 or shared != 0 else 0):
        mean[a], loading[a] = mean[a] + loading[a] * shared, loading[a] * deviation
    return log_chance


@formula
def _log_chance(
    gaussian: bool, first: float, second: float, plays: float, total: float, noise: float
) -> float:
    """Up to a term that is the same for every filter."""
    if gaussian and plays <= 0:
        return 0.0
    if gaussian:
        variance = second + noise / plays
        return -(math.log(variance) + (total / plays - first) ** 2 / variance) / 2
    if plays == 1 and total * (1 - total) == 0:
        return math.log((first if total else second) / (first + second))
    wins, losses = conditioned(False, first, second, plays, total, noise)
    gain = math.lgamma(wins) + math.lgamma(losses) - math.lgamma(first) - math.lgamma(second)
    return gain - math.lgamma(wins + losses) + math.lgamma(first + second)


@kernel
def _rebase(filters: Filters, prior: Array, noise: Array) -> bool:
    """Where the prior or the noise has moved, put the new in place of the old in every filter."""
    basis, gaussian, rebased = filters.basis, filters.gaussian, False
    for a in range(len(prior)):
        first, second, old_noise = basis[FIRST, a], basis[SECOND, a], basis[NOISE, a]
        moved = abs(prior[a, 0] - first) > (0.05 * math.sqrt(second) if gaussian else 0.0)
        moved |= (
            abs(prior[a, 1] - second) > 0.05 * second
            or abs(noise[a] - old_noise) > 0.05 * old_noise
        )
        for level in filters.levels[: len(filters.levels) * moved]:
            plays = total = 0.0
            if old_noise > 0:
                x, y = _as_parameters(gaussian, level[MEAN, a], level[OWN_VARIANCE, a])
                total, plays = max(x - first, 0.0), max(x - first, 0.0) + max(y - second, 0.0)
                if gaussian:
                    plays = max(1 / y - 1 / second, 0.0) * old_noise
                    total = plays * (first + (x - first) / max(1 - y / second, 0.05))
                level[LOADING, a] *= math.sqrt(noise[a] / old_noise)
            x, y = conditioned(gaussian, prior[a, 0], prior[a, 1], plays, total, noise[a])
            level[MEAN, a], level[OWN_VARIANCE, a] = _as_level(gaussian, x, y)
        if moved:
            rebased = True
            basis[FIRST, a], basis[SECOND, a], basis[NOISE, a] = prior[a, 0], prior[a, 1], noise[a]
            basis[CENTRE, a], basis[WIDTH, a] = _as_level(gaussian, prior[a, 0], prior[a, 1])
    return rebased


@kernel
def _average(filters: Filters, ahead: float, table: Array) -> None:
    """One distribution per arm, for ranking: the filters' mixture, less what all arms share."""
    levels, log_weights, widths = filters.levels, filters.log_weights, filters.basis[WIDTH]
    leader, shares = levels[log_weights.argmax()], filters.shares
    for a in range(len(shares)):
        shares[a] = 1 / leader[OWN_VARIANCE, a]
    normalise_weights(shares)
    table[:], mass, offset, ahead = 0.0, 0.0, 0.0, ahead * _unit(filters)
    for f, level in enumerate(levels):
        if log_weights[f] > -12:
            weight, apart = math.exp(log_weights[f]), ahead * filters.speeds[f, 0]
            shift = dot(shares, level[MEAN]) - dot(shares, leader[MEAN])
            usual = dot(shares, level[LOADING])
            mass, offset = mass + weight, offset + weight * shift
            for a in range(len(table)):
                lead = level[MEAN, a] - shift - leader[MEAN, a]
                own = level[OWN_VARIANCE, a] + apart + (level[LOADING, a] - usual) ** 2
                table[a, 0] += weight * lead
                table[a, 1] += weight * (min(own, widths[a]) + lead**2)
    for a in range(len(table)):
        lead = table[a, 0] / mass
        mean, variance = leader[MEAN, a] + lead + offset / mass, table[a, 1] / mass - lead**2
        first, second = _as_parameters(filters.gaussian, mean, variance)
        if not filters.gaussian:
            first, second = max(first, PSEUDO_COUNTS[0]), max(second, PSEUDO_COUNTS[0])
        table[a, 0], table[a, 1] = first, second
