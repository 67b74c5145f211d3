"""The objective on independent arms, and its Newton system: a block per arm, and a border of three.

With w the weights, v an arm's own reward, W its mean reward and I its information about the index,

    AIR = sum of w v - gamma KL(w, q) - sum of p (W + gamma I).

W + gamma I is what playing the arm is *worth*. A step is taken in coordinates that keep each
arm's masses summing to 1: mass moved to the top of the range, as comparator and otherwise; the
probability; and the weight. The border holds the forecast's weight, and the multipliers that keep
the policy and the weights summing to 1.
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.games.arms.game import ArmsGame
from air_solver.solvers.arms.point import (
    ABOVE_FLOOR,
    OTHER_HIGH,
    OTHER_LOW,
    OWN_HIGH,
    OWN_LOW,
    VARIABLES,
    ArmsPoint,
    Extent,
    Rate,
    lead,
    log_ratios,
    rates_of,
    rest_of,
    weight_of,
)

OWN_RATE, OTHER_RATE, PLAY, WEIGHT, LEVEL, FORESIGHT, OFFSET = range(7)
"""An arm's coordinates and then the border's, in the order of their elimination."""

_BLOCK, _WIDTH = 4, 7
_ROUNDING = 1 + 1e-14


@part
class ArmsSystem(NamedTuple):
    gradient: Array  # (K + 1, 4); the last row holds the forecast's, under WEIGHT
    rows: Array  # (K + 1, 4, 7): each block's upper triangle; the last holds the border's corner
    vector: Array  # (K + 1, 4), likewise
    # The rest are shaped like a point's variables.
    slack: Array
    target: Array  # for primal * slack
    move: Array
    slack_move: Array

    @classmethod
    def empty(cls, count: int) -> "ArmsSystem":
        gradient, vector = np.zeros((2, count + 1, _BLOCK))
        rows = np.zeros((count + 1, _BLOCK, _WIDTH))
        return cls(gradient, rows, vector, *np.zeros((4, count + 1, VARIABLES)))


@step
def evaluate_arms(
    game: ArmsGame, gamma: float, extent: Extent, point: ArmsPoint, system: ArmsSystem
) -> float:
    """Write the gradient and its slopes in the policy. Returns the gap between best responses."""
    count, foresight = len(game.low), point.primal[-1, 0]
    shared = mean = best_arm = by_foresight = 0.0
    best_index = -math.inf
    for a in range(count):
        if not game.allowed[a]:
            continue
        own, other, foreseen, average = rates_of(game, point, a)
        pay = game.payoff[a]
        own_price, own_slope = _price(own, average, pay, gamma)
        other_price, other_slope = _price(other, average, pay, gamma)
        foreseen_price = _price(foreseen, average, pay, gamma)[0] if foresight > 0 else 0.0
        span, low = game.high[a] - game.low[a], pay * game.low[a] - extent.base
        chance = game.floor[a] + point.primal[a, ABOVE_FLOOR]
        worth = low + pay * average.height + foresight * foreseen_price
        worth += weight_of(point, a) * own_price + rest_of(point, a) * other_price
        by_own, by_other = pay - chance * own_slope, -chance * other_slope
        by_weight = low + pay * own.height - chance * (own_price - other_price)
        by_weight -= gamma * point.drift[a]
        by_foresight += game.advice[a] * (low + pay * foreseen.height)
        by_foresight -= chance * (foreseen_price - other_price)

        gradient, rows = system.gradient[a], system.rows[a]
        gradient[OWN_RATE], gradient[OTHER_RATE] = span * by_own, span * by_other
        gradient[PLAY], gradient[WEIGHT] = -worth, by_weight
        rows[OWN_RATE, PLAY], rows[OTHER_RATE, PLAY] = span * own_slope, span * other_slope
        rows[PLAY, WEIGHT] = own_price - other_price
        rows[PLAY, FORESIGHT] = foreseen_price - other_price

        other_gain = max(other.depth * by_other, -other.height * by_other)
        own_gain = max(own.depth * by_own, -own.height * by_own)
        shared, best_arm = shared + other_gain, max(best_arm, worth)
        best_index = max(best_index, by_weight + own_gain - other_gain)
        mean += weight_of(point, a) * by_weight + point.primal[a, ABOVE_FLOOR] * worth
    system.gradient[count, WEIGHT] = by_foresight = by_foresight - gamma * point.drift[count]
    best = max(shared + best_index, by_foresight if foresight > 0 else -math.inf)
    return best + extent.free * best_arm - mean - foresight * by_foresight


@formula
def _price(rate: Rate, average: Rate, pay: float, gamma: float) -> tuple[float, float]:
    """What mass at this rate adds to its arm's worth, and the slope of that in the rate."""
    failure, success = log_ratios(rate, average)
    divergence = rate.failure * failure + rate.success * success
    return pay * lead(rate, average) + gamma * divergence, pay + gamma * (success - failure)


@step
def factor_arms(game: ArmsGame, gamma: float, point: ArmsPoint, system: ArmsSystem) -> None:
    """Eliminate each block into the corner, and then the corner. A pivot holds its reciprocal."""
    corner, foresight = system.rows[-1], point.primal[-1, 0]
    for i in range(_WIDTH - _BLOCK):
        corner[i, _BLOCK:_WIDTH] = 0.0
    for a in range(len(game.low)):
        if game.allowed[a]:
            corner[FORESIGHT - _BLOCK, FORESIGHT] += _assemble(game, gamma, point, system, a)
            _eliminate(system.rows[a], 0, _BLOCK, corner)
    # An infinite pivot holds its variable still.
    corner[FORESIGHT - _BLOCK, FORESIGHT] += (gamma + system.slack[-1, 0]) / foresight
    corner[FORESIGHT - _BLOCK, OFFSET] += 1.0
    if corner[LEVEL - _BLOCK, LEVEL] == 0:
        corner[LEVEL - _BLOCK, LEVEL] = math.inf
    _eliminate(corner, _BLOCK, _WIDTH, corner)


@formula
def _assemble(game: ArmsGame, gamma: float, point: ArmsPoint, system: ArmsSystem, a: int) -> float:
    """Write arm a's second derivatives and barrier. Returns its part of the forecast's own."""
    x, z, rows = point.primal[a], system.slack[a], system.rows[a]
    own, other, foreseen, average = rates_of(game, point, a)
    span, scale = game.high[a] - game.low[a], gamma * (game.floor[a] + x[ABOVE_FLOOR])
    per_weight, per_rest = 1 / weight_of(point, a), 1 / rest_of(point, a)
    # Information is curved in each rate, less so much for moving the mean.
    own_curve = scale * span**2 * per_weight / (own.success * own.failure)
    other_curve = scale * span**2 * per_rest / (other.success * other.failure)
    relief = scale / (average.success * average.failure)
    rise, foreseen_rise = lead(own, other), lead(foreseen, other)
    own_curve += z[OWN_HIGH] / x[OWN_HIGH] + z[OWN_LOW] / x[OWN_LOW]
    other_curve += z[OTHER_HIGH] / x[OTHER_HIGH] + z[OTHER_LOW] / x[OTHER_LOW]
    own_pull = (z[OWN_HIGH] - z[OWN_LOW]) * per_weight
    other_pull = (z[OTHER_HIGH] - z[OTHER_LOW]) * per_rest
    on_weight = (x[OWN_HIGH] * z[OWN_HIGH] + x[OWN_LOW] * z[OWN_LOW]) * per_weight**2
    on_rest = (x[OTHER_HIGH] * z[OTHER_HIGH] + x[OTHER_LOW] * z[OTHER_LOW]) * per_rest**2

    rows[OWN_RATE, OWN_RATE] = own_curve * _ROUNDING - relief * span**2
    rows[OWN_RATE, OTHER_RATE] = -relief * span**2
    rows[OWN_RATE, WEIGHT] = own_pull - relief * span * rise
    rows[OWN_RATE, FORESIGHT] = -relief * span * foreseen_rise
    rows[OTHER_RATE, OTHER_RATE] = other_curve * _ROUNDING - relief * span**2
    rows[OTHER_RATE, WEIGHT] = -other_pull - relief * span * rise
    rows[OTHER_RATE, FORESIGHT] = -other_pull - relief * span * foreseen_rise
    rows[PLAY, PLAY] = -z[ABOVE_FLOOR] / x[ABOVE_FLOOR] if x[ABOVE_FLOOR] > 0 else -math.inf
    rows[WEIGHT, WEIGHT] = on_weight + on_rest + gamma * per_weight - relief * rise**2
    rows[WEIGHT, FORESIGHT] = on_rest - relief * rise * foreseen_rise
    for i in range(_BLOCK):
        rows[i, LEVEL], rows[i, OFFSET] = i == PLAY, i == WEIGHT
    return on_rest - relief * foreseen_rise**2


@formula
def _eliminate(rows: Array, first: int, end: int, corner: Array) -> None:
    """Eliminate the coordinates from `first` to `end`, whose rows these are."""
    for k in range(first, end):
        pivot = rows[k - first]
        pivot[k] = reciprocal = 1 / pivot[k]
        for i in range(k + 1, _WIDTH):
            row, factor = rows[i - first] if i < end else corner[i - end], pivot[i] * reciprocal
            for j in range(i, _WIDTH):
                row[j] -= factor * pivot[j]


@formula
def _forward(rows: Array, first: int, end: int, vector: Array, border: Array) -> None:
    for k in range(first, end):
        scaled = vector[k - first] * rows[k - first, k]
        for i in range(k + 1, end):
            vector[i - first] -= scaled * rows[k - first, i]
        for i in range(end, _WIDTH):
            border[i - end] -= scaled * rows[k - first, i]


@formula
def _backward(rows: Array, first: int, end: int, vector: Array, border: Array) -> None:
    for k in range(end - 1, first - 1, -1):
        rest = vector[k - first]
        for i in range(k + 1, _WIDTH):
            rest -= rows[k - first, i] * (vector[i - first] if i < end else border[i - end])
        vector[k - first] = rest * rows[k - first, k]


@step
def find_direction(game: ArmsGame, extent: Extent, point: ArmsPoint, system: ArmsSystem) -> None:
    """Newton's direction towards primal * slack = target."""
    gradient, rows, vector, _, target, move, _ = system
    count, border, foresight = len(game.low), vector[-1], point.primal[-1, 0]
    # Any constants will do for the multipliers, and these lose the fewest digits.
    offset, level = foresight * gradient[count, WEIGHT], 0.0
    for a in range(count):
        offset += weight_of(point, a) * gradient[a, WEIGHT]
        level += point.primal[a, ABOVE_FLOOR] * gradient[a, PLAY] / (extent.free + 1e-300)
    border[LEVEL - _BLOCK] = border[OFFSET - _BLOCK] = 0.0
    border[FORESIGHT - _BLOCK] = gradient[count, WEIGHT] - offset
    border[FORESIGHT - _BLOCK] += target[count, 0] / foresight if foresight > 0 else 0.0
    for a in range(count):
        if game.allowed[a]:
            x, t, right = point.primal[a], target[a], vector[a]
            on_rest = (t[OTHER_HIGH] + t[OTHER_LOW]) / rest_of(point, a)
            right[OWN_RATE] = t[OWN_HIGH] / x[OWN_HIGH] - t[OWN_LOW] / x[OWN_LOW]
            right[OTHER_RATE] = t[OTHER_HIGH] / x[OTHER_HIGH] - t[OTHER_LOW] / x[OTHER_LOW]
            right[PLAY] = -level - t[ABOVE_FLOOR] / x[ABOVE_FLOOR] if extent.free > 0 else 0.0
            right[WEIGHT] = (t[OWN_HIGH] + t[OWN_LOW]) / weight_of(point, a) - on_rest - offset
            for i in range(_BLOCK):
                right[i] += gradient[a, i]
            border[FORESIGHT - _BLOCK] -= on_rest
            _forward(rows[a], 0, _BLOCK, right, border)
    _forward(rows[count], _BLOCK, _WIDTH, border, border)
    _backward(rows[count], _BLOCK, _WIDTH, border, border)
    vector[count, WEIGHT] = move[count, 0] = border[FORESIGHT - _BLOCK]
    for a in range(count):
        if game.allowed[a]:
            x, change = point.primal[a], vector[a]
            _backward(rows[a], 0, _BLOCK, change, border)
            own = change[WEIGHT] / weight_of(point, a)
            other = -(change[WEIGHT] + move[count, 0]) / rest_of(point, a)
            move[a, OWN_HIGH] = x[OWN_HIGH] * own + change[OWN_RATE]
            move[a, OWN_LOW] = x[OWN_LOW] * own - change[OWN_RATE]
            move[a, OTHER_HIGH] = x[OTHER_HIGH] * other + change[OTHER_RATE]
            move[a, OTHER_LOW] = x[OTHER_LOW] * other - change[OTHER_RATE]
            move[a, ABOVE_FLOOR] = change[PLAY]
    for s in range(count + 1):
        for i in range(VARIABLES):
            x, z = point.primal[s, i], system.slack[s, i]
            move[s, i] = move[s, i] if x > 0 else 0.0
            system.slack_move[s, i] = (target[s, i] - z * move[s, i]) / x - z if x > 0 else 0.0
