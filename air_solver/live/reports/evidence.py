"""Tests and intervals that hold at every look, from products of likelihood ratios.

Each averages its ratios over the `STEPS` by which the truth might exceed what is tested. That is a
non-negative supermartingale, so by Ville's inequality it ever passes 1 / delta with a chance of at
most delta.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from air_solver.arrays import Array

STEPS = 0.25 * 2.0 ** (np.arange(-14, 9) / 2)
_LOG_WEIGHTS = -np.log1p((np.log(STEPS / 0.25) / 0.8) ** 2)
_LOG_WEIGHTS -= np.logaddexp.reduce(_LOG_WEIGHTS)
"""Steps in a logarithm, with most weight near a lift of a quarter and a long tail each way."""

_FARTHEST = 40.0


def _mixed(log_ratios: Array) -> Array:
    """The log of their weighted mean, over the last axis."""
    top = log_ratios.max(-1, keepdims=True)
    return top[..., 0] + np.log(np.exp(log_ratios - top + _LOG_WEIGHTS).sum(-1))


def _last_refuted(evidence: Callable[[float], float], delta: float) -> float:
    """Where evidence that falls with its argument comes down to log(1 / delta)."""
    from scipy.optimize import brentq

    def excess(x: float) -> float:
        return math.asinh(evidence(x) + math.log(delta))

    return brentq(excess, -_FARTHEST, _FARTHEST, xtol=1e-7) if excess(-_FARTHEST) > 0 else -math.inf


class Duel(NamedTuple):
    """One action's successes and a rival's, in the periods when both could be played.

    If its mean reward is t times the rival's, the odds that a success is its own are t times the
    `log_odds`' exponential, however the two rates have moved together.
    """

    own: Array
    rival: Array
    log_odds: Array

    def evidence(self, log_ratio: float) -> float:
        """The most that there has been, at the end of any period, that log t is above this."""
        odds, best, before = log_ratio + self.log_odds, 0.0, np.zeros(len(STEPS))
        chances, total = 1 / (1 + np.exp(-odds.clip(-600))), self.own + self.rival
        for part in (slice(start, start + 4096) for start in range(0, len(odds), 4096)):
            losses = total[part, None] * np.log1p(chances[part, None] * np.expm1(STEPS))
            logs = before + (self.own[part, None] * STEPS - losses).cumsum(0)
            best, before = max(best, float(_mixed(logs).max())), logs[-1]
        return best

    def least_log_ratio(self, delta: float) -> float:
        return _last_refuted(self.evidence, delta)

    def after(self, share: float) -> "Duel":
        """Without the periods that hold the first `share` of the successes."""
        ends = (self.own + self.rival).cumsum()
        start = ends.searchsorted(share * ends[-1], "right") if len(ends) else 0
        return Duel(*(column[start:] for column in self))


def least_rate(successes: float, plays: float, delta: float) -> float:
    """A lower bound on the mean of the rates over the plays. They need not be equal.

    An outcome x in [0, 1] with mean r has E exp(step x) <= 1 + r (exp(step) - 1), and the product
    of those is largest when the rates are equal.
    """

    def evidence(log_odds: float) -> float:
        rate = 1 / (1 + math.exp(-log_odds))
        return float(_mixed(successes * STEPS - plays * np.log1p(rate * np.expm1(STEPS))))

    return 1 / (1 + math.exp(min(-_last_refuted(evidence, delta), 700))) if successes else 0.0


def normal_radius(variance: Array, size: Array, delta: float) -> Array:
    """What Gaussian noise with this variance, from so many plays, ever passes on either side.

    This is Robbins's normal mixture, tuned to be tightest at about a thousand plays.
    """
    return np.sqrt(variance * (1 + 100 / size) * np.log((1 + size / 100) / delta**2))
