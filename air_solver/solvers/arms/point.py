"""A point of the interior-point method on independent arms, and how one is started.

An arm has a row of five variables. Four are masses: the belief that it is the comparator, or that
another arm is, with its rate at the top or the bottom of its range. The fifth is its probability
above the floor. Row K holds only the forecast's weight. A variable that the game lacks is 0.
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import normalise_weights
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.games.arms.game import FORECAST, OTHER, OWN, ArmsGame, ArmsStrategies

OWN_HIGH, OWN_LOW, OTHER_HIGH, OTHER_LOW, ABOVE_FLOOR = range(5)
VARIABLES = 5


@part
class ArmsPoint(NamedTuple):
    primal: Array  # (K + 1, 5)
    drift: Array  # (K + 1,): log(weight / reference), which the weight gives too roughly
    log_reference: Array  # (K + 1,): the game's, made finite so that every index has some weight

    @classmethod
    def cold(cls, count: int) -> "ArmsPoint":
        return cls(np.zeros((count + 1, VARIABLES)), *np.zeros((2, count + 1)))


class Extent(NamedTuple):
    """The size of a game, over its allowed arms."""

    arms: int
    base: float  # the least mean reward
    span: float  # from there to the greatest
    free: float  # the probability that the floor leaves


class Rate(NamedTuple):
    """A chance of success, and its distances from 1, `low` and `high`, each with all its digits."""

    success: float
    failure: float
    height: float
    depth: float


@step
def extent_of(game: ArmsGame) -> Extent:
    arms, base, top, free = 0, math.inf, 0.0, 1.0
    for a in range(len(game.low)):
        if game.allowed[a]:
            arms, free = arms + 1, free - game.floor[a]
            base = min(base, game.payoff[a] * game.low[a])
            top = max(top, game.payoff[a] * game.high[a])
    return Extent(arms, base, top - base, free if free > 1e-12 else 0.0)


@formula
def weight_of(point: ArmsPoint, s: int) -> float:
    return point.primal[s, OWN_HIGH] + point.primal[s, OWN_LOW]


@formula
def rest_of(point: ArmsPoint, a: int) -> float:
    """The weight of the other arms."""
    return point.primal[a, OTHER_HIGH] + point.primal[a, OTHER_LOW]


@formula
def rates_of(game: ArmsGame, point: ArmsPoint, a: int) -> tuple[Rate, Rate, Rate, Rate]:
    """Arm a's rate as the comparator, under another arm, in the forecast, and on average."""
    x, low, high, foreseen = point.primal[a], game.low[a], game.high[a], game.forecast[a]
    own, other = (high - low) / weight_of(point, a), (high - low) / rest_of(point, a)
    weight = point.primal[-1, 0]
    height = (high - low) * (x[OWN_HIGH] + x[OTHER_HIGH]) + weight * (foreseen - low)
    depth = (high - low) * (x[OWN_LOW] + x[OTHER_LOW]) + weight * (high - foreseen)
    return (
        _rate(low, high, own * x[OWN_HIGH], own * x[OWN_LOW]),
        _rate(low, high, other * x[OTHER_HIGH], other * x[OTHER_LOW]),
        Rate(foreseen, 1 - foreseen, foreseen - low, high - foreseen),
        _rate(low, high, height, depth),
    )


@formula
def _rate(low: float, high: float, height: float, depth: float) -> Rate:
    return Rate(low + height, (1 - high) + depth, height, depth)


@formula
def lead(rate: Rate, base: Rate) -> float:
    """rate - base, measured from the nearer end of the range."""
    return rate.height - base.height if base.height < base.depth else base.depth - rate.depth


@step
def log_ratios(rate: Rate, base: Rate) -> tuple[float, float]:
    """Of the chances of failure, and of success."""
    gap = lead(rate, base)
    return _log_ratio(rate.failure, base.failure, -gap), _log_ratio(rate.success, base.success, gap)


@formula
def _log_ratio(above: float, below: float, difference: float) -> float:
    near = abs(difference) < 0.01 * below
    return math.log1p(difference / below) if near else math.log(above / below)


@step
def centre(game: ArmsGame, eta: float, extent: Extent, point: ArmsPoint) -> None:
    """Start at the reference, with every rate at the middle of its range.

    A tiny weight is raised until its divergence from the reference costs about one arm's share
    of the range.
    """
    count, x = len(game.low), point.primal
    for s in range(count + 1):
        x[s, :] = 0.0
        if _has_index(game, s):
            point.log_reference[s] = log_reference = _finite_reference(game, eta, extent, s)
            least = 1 / (extent.arms * (1 + (1 - log_reference) / (eta * extent.span)))
            point.drift[s] = max(math.log(least) - log_reference, 0.0)
            x[s, 0] = weight = math.exp(log_reference + point.drift[s])
            if s < count:
                x[s, OWN_HIGH] = x[s, OWN_LOW] = weight / 2
                x[s, OTHER_HIGH] = x[s, OTHER_LOW] = 1.0
                x[s, ABOVE_FLOOR] = weight + 1 / extent.arms


@step
def follow(game: ArmsGame, eta: float, extent: Extent, point: ArmsPoint) -> bool:
    """Move an earlier solution's weights with the reference. False if its variables were others."""
    count, x = len(game.low), point.primal
    for s in range(count + 1):
        plays = s < count and game.allowed[s] and extent.free > 0
        if _has_index(game, s) != (x[s, 0] > 0) or plays != (x[s, ABOVE_FLOOR] > 0):
            return False
        if x[s, 0] > 0:
            log_reference = _finite_reference(game, eta, extent, s)
            change = log_reference - point.log_reference[s]
            # Where the barrier holds a weight up, the reference has to pass it to matter.
            if point.drift[s] > 2 + 2 * eta * extent.span or abs(change) > 100:
                kept = max(log_reference - math.log(weight_of(point, s)), 0.0)
                point.drift[s], change = point.drift[s] + kept - change, kept
            point.log_reference[s], factor = log_reference, math.exp(change)
            x[s, OWN_HIGH], x[s, OWN_LOW] = x[s, OWN_HIGH] * factor, x[s, OWN_LOW] * factor
    return True


@formula
def _has_index(game: ArmsGame, s: int) -> bool:
    return game.allowed[s] if s < len(game.low) else game.log_reference[s] > -math.inf


@formula
def _finite_reference(game: ArmsGame, eta: float, extent: Extent, s: int) -> float:
    """In place of 0, a reference so small that no reward could make up for it."""
    logs = game.log_reference[s]
    return logs if logs > -math.inf else -1000 - 4 * eta * extent.span


@step
def normalise(extent: Extent, point: ArmsPoint) -> None:
    """Make the weights, each arm's masses and the policy add up as they should."""
    x, count = point.primal, len(point.primal) - 1
    heaviest, followers, played = 0.0, 0.0, 1e-300
    for a in range(count):
        followers += min(weight_of(point, a), heaviest)
        heaviest, played = max(weight_of(point, a), heaviest), played + x[a, ABOVE_FLOOR]
    total = heaviest + followers + x[count, 0]
    scale, log_total = 1 / total, math.log(total)
    for s in range(count + 1):
        if s < count and x[s, 0] > 0:
            factor = scale * (followers + (heaviest - weight_of(point, s))) / rest_of(point, s)
            x[s, OTHER_HIGH], x[s, OTHER_LOW] = x[s, OTHER_HIGH] * factor, x[s, OTHER_LOW] * factor
            x[s, ABOVE_FLOOR] *= extent.free / played
        x[s, OWN_HIGH], x[s, OWN_LOW] = x[s, OWN_HIGH] * scale, x[s, OWN_LOW] * scale
        point.drift[s] -= log_total


@step
def publish(game: ArmsGame, point: ArmsPoint, strategies: ArmsStrategies) -> None:
    """The point's policy and belief, and Bayes' rule on that belief."""
    policy, drift, rates, tilt, _, _ = strategies
    count = len(policy)
    for s in range(count + 1):
        drift[s] = point.drift[s] if game.log_reference[s] > -math.inf else 0.0
    for a in range(count):
        policy[a] = game.floor[a] + point.primal[a, ABOVE_FLOOR] if game.allowed[a] else 0.0
        if game.allowed[a]:
            own, other, foreseen, _ = rates_of(game, point, a)
            rates[a, OWN] = min(own.success, game.high[a])
            rates[a, OTHER] = min(other.success, game.high[a])
            tilt[a, 0, OWN], tilt[a, 1, OWN] = log_ratios(own, other)
            if point.primal[count, 0] > 0:
                tilt[a, 0, FORECAST], tilt[a, 1, FORECAST] = log_ratios(foreseen, other)
    normalise_weights(policy)
