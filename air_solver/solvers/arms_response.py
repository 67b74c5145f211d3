"""The adversary's best response on one independent arm, in closed form.

An arm played with probability p has marginal rate W. Its rate is u when another arm is the
comparator and v when it is, each clipped to the arm's range:

    logit u = logit W - eta,    logit v = logit W + eta (1 - p) / p.

W is their mean under the arm's weight w, which gives w. With C(x) = x + kl(x, W) / eta,

    worth = w C(v) + (1 - w) C(u),    gain = v - p (C(v) - C(u)).

The worth is what playing the arm earns the learner, in reward and information. The gain is what
naming it comparator earns the adversary, so at a saddle point w ∝ q exp(eta gain).
"""

import math
from typing import NamedTuple

from air_solver.compiling import step
from air_solver.objectives.arms import ArmsStrategies

# Limits that keep every term finite. A shift at its limit takes the nearest rate that is kept to
# the other end of [0, 1], to rounding.
_LEAST_EXCESS, _MOST_RISE = 1e-18, 80.0
_LEAST_ROOM, _MOST_FALL = 1e-150, 300.0

_LEAST_LOG_FAILURE = -36.0
"""A failure that cuts an arm's odds by more gains the rest nothing, and delays its recovery."""


class Arm(NamedTuple):
    """An arm's range, with the game's eta, `odds_kept = exp(-eta)` and `odds_lost = 1 - that`."""

    low: float
    high: float
    eta: float
    odds_kept: float
    odds_lost: float


class Smooth(NamedTuple):
    """A quantity, and its derivatives in the marginal rate W and in the probability p."""

    value: float
    by_rate: float
    by_chance: float


class Response(NamedTuple):
    """The quantities in the module's docstring. The worth is measured from `low`."""

    log_weight: Smooth
    worth: Smooth
    gain: Smooth
    rates: tuple[float, float]  # u, v
    tilt: tuple[float, float]  # log((1 - v) / (1 - u)), log(v / u)


class _Move(NamedTuple):
    """A rate's move away from W, once clipped."""

    distance: float
    shift: float  # in log odds
    log_failure: float  # log((1 - rate) / (1 - W))
    by_rate: float  # d rate / dW, which is 0 if clipped


@step
def odds_factors(eta: float) -> tuple[float, float]:
    """The last two fields of an `Arm`."""
    shift = min(eta, _MOST_FALL)
    return math.exp(-shift), -math.expm1(-shift)


@step
def respond(arm: Arm, excess: float, room: float, chance: float) -> Response:
    """The response at p = chance and W = low + excess = high - room; both keep their digits."""
    excess, room = max(excess, _LEAST_EXCESS), max(room, _LEAST_ROOM)
    rate = arm.low + excess
    failure = (1 - arm.high) + room
    down, up = _fall(arm, rate, failure, excess), _rise(arm, rate, failure, room, chance)
    other, own = max(rate - down.distance, arm.low), min(rate + up.distance, arm.high)
    spread = up.distance + down.distance
    weight = down.distance / spread
    other_divergence = (down.log_failure - other * down.shift) / arm.eta
    own_divergence = (up.log_failure + own * up.shift) / arm.eta
    premium = spread + own_divergence - other_divergence  # C(v) - C(u)
    worth = excess + weight * own_divergence + (1 - weight) * other_divergence

    variance = rate * failure
    own_by_chance = -up.by_rate * variance * arm.eta / chance**2 if up.by_rate else 0.0
    own_price = weight * (1 + up.shift / arm.eta)  # w C'(v)
    weight_by_rate = max(1 - weight * up.by_rate - (1 - weight) * down.by_rate, 0.0) / spread
    weight_by_chance = -weight * own_by_chance / spread
    return Response(
        Smooth(math.log(weight), weight_by_rate / weight, weight_by_chance / weight),
        Smooth(
            worth,
            weight_by_rate * premium + own_price * up.by_rate,
            weight_by_chance * premium + own_price * own_by_chance,
        ),
        Smooth(own - chance * premium, chance * spread / (variance * arm.eta), -premium),
        (other, own),
        (
            max(up.log_failure, _LEAST_LOG_FAILURE) - down.log_failure,
            up.log_failure - down.log_failure + up.shift + down.shift,
        ),
    )


@step
def record(strategies: ArmsStrategies, a: int, response: Response, drift: float) -> None:
    """Store arm a's response, and its drift as comparator."""
    strategies.drift[a] = drift
    strategies.rates[a, 0], strategies.rates[a, 1] = response.rates
    strategies.tilt[a, 0], strategies.tilt[a, 1] = response.tilt


@step
def marginal_rate(arm: Arm, weight: float, rest: float, chance: float) -> tuple[float, float]:
    """The excess and room at which `respond` gives w = weight = 1 - rest, or else an end."""
    low, high = arm.low, arm.high
    growth = max(math.expm1(_own_shift(arm, chance)), 1e-100)
    excess = _balance(weight, rest, 1 / growth, arm.odds_lost, low, high) - low
    if excess < 0.99 * (high - low):
        return excess, high - low - excess
    # The same equation for 1 - W, in which the two rates change places.
    inverse, lost = arm.odds_kept / arm.odds_lost, growth / (1 + growth)
    return excess, _balance(rest, weight, inverse, lost, 1 - high, 1 - low) - (1 - high)


@step
def _balance(
    weight: float, rest: float, inverse: float, lost: float, low: float, high: float
) -> float:
    """The W with weight (v - W) = rest (W - u), if v has odds times 1 + 1/inverse, u 1 - lost.

    Each side is the lesser of a free and a clipped move. The equation is monotone, so its root
    is a min-max of the four cases' roots.
    """
    free = weight / lost - rest * inverse
    both_clipped = low + weight * (high - low)

    slack = weight * lost * (1 - high)
    root = math.sqrt((weight - lost) ** 2 + slack * (4 - 2 * (weight + lost) + slack))
    rise_clipped = 2 * weight * high / (weight + lost - slack + root)

    linear, constant = weight + rest * (low - inverse), rest * low * inverse
    root = math.sqrt(linear**2 + 4 * constant)
    fall_clipped = (linear + root) / 2 if linear >= 0 else 2 * constant / (root - linear)
    return min(max(free, fall_clipped), max(rise_clipped, both_clipped))


@step
def _own_shift(arm: Arm, chance: float) -> float:
    return min(arm.eta * (1 - chance) / max(chance, 1e-300), _MOST_RISE)


@step
def _fall(arm: Arm, rate: float, failure: float, excess: float) -> _Move:
    scale = failure + rate * arm.odds_kept
    distance = rate * failure * arm.odds_lost / scale
    if distance <= excess or arm.low == 0:
        shift = min(arm.eta, _MOST_FALL)
        return _Move(distance, shift, math.log1p(distance / failure), arm.odds_kept / scale**2)
    log_failure = math.log1p(excess / failure)
    return _Move(excess, math.log1p(excess / arm.low) + log_failure, log_failure, 0.0)


@step
def _rise(arm: Arm, rate: float, failure: float, room: float, chance: float) -> _Move:
    shift = _own_shift(arm, chance)
    growth = math.expm1(shift)
    scale = 1 + rate * growth
    distance = rate * failure * growth / scale
    if distance <= room or arm.high == 1:
        by_rate = (1 + growth) / scale**2 if shift < _MOST_RISE else 0.0
        return _Move(distance, shift, -math.log1p(rate * growth), by_rate)
    log_failure = -math.log1p(room / (1 - arm.high))
    return _Move(room, math.log1p(room / rate) - log_failure, log_failure, 0.0)
