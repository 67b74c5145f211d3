"""The rewards seen from each action, and what they say of the noise and the scale of the means."""

import functools
import math
from typing import NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.compiling.decorators import step
from air_solver.compiling.parts import part
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.gaussian import GaussianBandit

_DOUBT = 2.0
"""An estimate of a variance leans on the next coarser one by this many observations."""

_ONE_PLAY, _NO_SCATTER = 0.3, 8.0
"""An action that has shown no noise is granted this many times its squared shortfall from the
leader. The second has it tried about 16 log T times, in case it pays seldom and much."""

_SURPRISE = 9.0
"""A default prior is given up once a mean lies over three of its deviations away."""


@part
class Moments(NamedTuple):
    """(K,) each."""

    counts: Array
    totals: Array
    squares: Array  # the sum of squared distances from the action's average

    @classmethod
    def empty(cls, count: int) -> "Moments":
        return cls(*np.zeros((3, count)))


@part
class Scales(NamedTuple):
    """A Gaussian bandit's prior and noise, (K,) each, and which of them the user left out."""

    centres: Array
    variances: Array
    noise: Array  # variances too
    open_centre: bool
    open_spread: bool
    open_noise: bool


@functools.singledispatch
def scales_of(models: Models) -> Scales:
    """Hoeffding's inequality treats a range of payoffs as Gaussian noise of half that deviation."""
    noise = np.ptp(np.asarray(models.revealed_payoffs), axis=1) ** 2 / 4
    return Scales(noise, noise, noise, False, False, False)


@scales_of.register
def _(bandit: GaussianBandit) -> Scales:
    return Scales(bandit.centres.copy(), bandit.spreads**2, bandit.noise**2, *bandit.unstated)


@step
def observe(moments: Moments, action: int, reward: float, repeats: float) -> None:
    """Welford's update, which loses no digits to a large mean."""
    count = moments.counts[action]
    if count > 0:
        surprise = reward - moments.totals[action] / count
        added = surprise**2 * count * repeats / (count + repeats)
        moments.squares[action] = max(moments.squares[action] + added, 0.0)
    moments.counts[action] += repeats
    moments.totals[action] += repeats * reward


@step
def learn_scales(moments: Moments, scales: Scales, noise: Array) -> tuple[float, float, float]:
    """Write each action's noise variance. Returns the pooled one as a share of the stated, and
    the shift of the prior's centre and the factor on its variance that the rewards call for.

    Each errs on the wide side, since a rule that is too sure stops looking. No action is taken to
    be quieter than the pool, as one that seldom pays looks quiet until it does.
    """
    counts, totals, squares = moments
    seen = freedom = within = shift = prior = 0.0
    leader, refuted = -math.inf, scales.open_noise and scales.open_spread
    for a in range(len(counts)):
        noise[a] = scales.noise[a]
        if counts[a] > 0:
            offset = totals[a] / counts[a] - scales.centres[a]
            seen, shift, prior = seen + 1, shift + offset, prior + scales.variances[a]
            freedom, within = freedom + max(counts[a] - 1, 0.0), within + squares[a]
            leader = max(leader, totals[a] / counts[a])
            refuted |= offset**2 > _SURPRISE * (scales.variances[a] + noise[a] / counts[a])
    if seen == 0:
        return 1.0, 0.0, 1.0
    average, between, stated = shift / seen, 0.0, 0.0
    shift = average if refuted and scales.open_centre else 0.0
    for a in range(len(counts)):
        if counts[a] > 0:
            between += (totals[a] / counts[a] - scales.centres[a] - average) ** 2 / seen
            stated += noise[a] / seen
    pooled = (within + _DOUBT * between) / (freedom + _DOUBT) if scales.open_noise else stated
    if not pooled > 1e-24 * leader**2 + 1e-200:  # every reward so far was the same
        pooled = leader**2 if leader**2 > 1e-200 else 1.0
    loudest = pooled
    for a in range(len(counts) if scales.open_noise else 0):
        shortfall = leader - totals[a] / counts[a] if counts[a] > 0 else 0.0
        if squares[a] > 1e-12 * counts[a] * shortfall**2:
            own = squares[a] / max(counts[a] - 1, 1.0)
        else:
            own = (_NO_SCATTER if counts[a] > 1 else _ONE_PLAY) * shortfall**2
        noise[a], loudest = max(own, pooled), max(own, loudest)
    stretches = refuted and scales.open_spread and prior > 0
    return (
        pooled / stated,
        shift,
        (between + (average - shift) ** 2 + loudest) * seen / prior if stretches else 1.0,
    )
