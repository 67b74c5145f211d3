"""The saddle point of AIR on independent arms, at O(K) a step.

Two numbers couple the arms. Every played arm has the same worth, the *level*, and no arm has
more. Every comparator has log w = log q + eta gain + *offset*. Given both, each arm solves for
its own rate and probability; the two are then set so that the policy and the weights sum to 1.

The level cannot fall below the greatest `low`, which the learner earns by playing that arm and
ignoring its outcome. A log barrier keeps it above, at a cost in the gap of the barrier's weight.
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.compiling import step
from air_solver.hypotheses.checks import Array
from air_solver.objectives.arms import ArmsGame, ArmsStrategies
from air_solver.solvers.arms_response import Arm, Response, odds_factors, respond
from air_solver.solvers.arms_roots import Residual, advance_both, begin

MOST_STEPS = 2000


class Iterate(NamedTuple):
    """The unknowns, which warm-start the next solve. All zeros is a cold start."""

    coupling: Array  # the offset, and the log odds of the level between its bounds
    arms: Array  # (K, 2): log((W - low) / (level - low)), and log(1 + p / eta)

    @classmethod
    def cold(cls, count: int) -> "Iterate":
        return cls(np.zeros(2), np.zeros((count, 2)))


class _Level(NamedTuple):
    """The level as `base + height`, so that a small height keeps its digits."""

    base: float
    height: float
    pace: float  # the derivative of the height in its log odds


@step
def find_saddle(
    game: ArmsGame, eta: float, precision: float, iterate: Iterate, strategies: ArmsStrategies
) -> int:
    """Write strategies whose gap is about `precision`, and return the number of sweeps."""
    base, top, least_room = _extent(game, eta)
    barrier = min(precision, 1e-3 * least_room)
    offset = begin(iterate.coupling[0], -eta - 100, 1 - _greatest(game.log_reference))
    height = begin(iterate.coupling[1], math.log(barrier / (top - base) / 2), 30.0)
    for count in range(MOST_STEPS):
        iterate.coupling[0], iterate.coupling[1] = offset.point, height.point
        odds = math.exp(height.point)
        level = _Level(
            base, (top - base) * odds / (1 + odds), (top - base) * odds / (1 + odds) ** 2
        )
        chances, weights = _sweep(game, eta, offset.point, level, iterate)
        if level.height < least_room / 2:
            idle = barrier / level.height
            idling = Residual(idle - 2 * barrier / least_room, 0.0, -idle / (1 + odds))
            chances = _add(chances, 1.0, idling)
        if max(abs(chances.value - 1), abs(weights.value)) * (top - base) <= precision:
            break
        # The sum has the same roots as the policy's error, and a slope even if no arm is played.
        both = _add(weights, 1.0, _soft_log(chances))
        offset, height, _ = advance_both(offset, height, both, weights, count)
        if max(abs(offset.point - iterate.coupling[0]), height.stride) < 1e-16:
            break
    _read_strategies(game, eta, level, iterate, strategies)
    _spend_remainder(game, base, strategies)
    return count + 1


@step
def record(strategies: ArmsStrategies, a: int, response: Response, log_factor: float) -> None:
    """Store arm a's response, and its comparator's drift."""
    strategies.drift[a] = log_factor
    strategies.rates[a, 0], strategies.rates[a, 1] = response.rates
    strategies.tilt[a, 0], strategies.tilt[a, 1] = response.tilt


@step
def _extent(game: ArmsGame, eta: float) -> tuple[float, float, float]:
    """Bounds on the level, and the least room that an arm has above the lower one.

    If two arms are played, one has w <= 1/2, and so is worth under its mid-range plus 1/eta.
    """
    base, top = 0.0, 0.0
    for a in range(len(game.low)):
        if game.allowed[a]:
            low, high = game.low[a], game.high[a]
            base, top = max(base, low), max(top, min(high, (low + high) / 2 + 1 / eta))
    least_room = top - base
    for a in range(len(game.low)):
        if game.allowed[a] and game.high[a] > base:
            least_room = min(least_room, game.high[a] - base)
    return base, top, least_room


@step
def _greatest(values: Array) -> float:
    greatest = -math.inf
    for i in range(len(values)):
        greatest = max(greatest, values[i])
    return greatest


@step
def _sweep(
    game: ArmsGame, eta: float, offset: float, level: _Level, iterate: Iterate
) -> tuple[Residual, Residual]:
    """Solve every arm. Returns sum(p) and log sum(w), with derivatives in the coupling."""
    kept, lost = odds_factors(eta)
    chances, weights = Residual(0.0, 0.0, 0.0), Residual(1e-300, 0.0, 0.0)
    for a in range(len(game.low)):
        if game.log_reference[a] > -math.inf:
            arm = Arm(game.low[a], game.high[a], eta, kept, lost)
            chance, log_weight = _solve_arm(arm, game.log_reference[a] + offset, level, iterate, a)
            weight = math.exp(min(log_weight.value, 200.0))
            chances = _add(chances, 1.0, chance)
            weights = _add(weights, weight, Residual(1.0, log_weight.inner, log_weight.outer))
    total = weights.value
    return chances, Residual(math.log(total), weights.inner / total, weights.outer / total)


@step
def _solve_arm(
    arm: Arm, log_prior: float, level: _Level, iterate: Iterate, a: int
) -> tuple[Residual, Residual]:
    """Solve worth = level and log w = log_prior + eta gain. Returns p and log w, as `_sweep`."""
    unplayed = Residual(0.0, 0.0, 0.0), Residual(log_prior + arm.eta * arm.high, 1.0, 0.0)
    span, target = arm.high - arm.low, (level.base - arm.low) + level.height
    if target >= span:
        iterate.arms[a, 1] = 0.0
        return unplayed
    rate = begin(iterate.arms[a, 0], -40.0, 0.0)
    play = begin(iterate.arms[a, 1], 0.0, math.log1p(1 / arm.eta))
    for count in range(MOST_STEPS):
        excess, chance = _unpack(arm, target, rate.point, play.point)
        log_weight, worth, gain, _, _ = respond(arm, excess, span - excess, chance)
        pace = chance + arm.eta  # dp by the outer variable; the excess is its own derivative
        too_good = Residual(
            math.log(worth.value / target),
            worth.by_rate * excess / worth.value,
            worth.by_chance * pace / worth.value,
        )
        too_heavy = Residual(
            log_weight.value - arm.eta * gain.value - log_prior,
            (log_weight.by_rate - arm.eta * gain.by_rate) * excess,
            (log_weight.by_chance - arm.eta * gain.by_chance) * pace,
        )
        rate, play, done = advance_both(rate, play, too_good, too_heavy, count)
        if done:
            break
    iterate.arms[a, 0], iterate.arms[a, 1] = rate.point, play.point
    if play.point == 0:
        return unplayed
    lift = level.pace / target
    if play.point == play.most:
        # Heavier than p = 1 can explain. Let p and w grow on, to lead the search back.
        by_level = -too_heavy.inner / too_good.inner * lift
        return Residual(1 - too_heavy.value, 1.0, by_level), Residual(
            -too_heavy.value, 1.0, by_level
        )
    by_inner, by_outer = log_weight.by_rate * excess, log_weight.by_chance * pace
    weight_change = _implicit(too_good, too_heavy, lift, by_inner, by_outer)
    chance_change = _implicit(too_good, too_heavy, lift, 0.0, pace)
    return (
        _add(Residual(chance, 0.0, 0.0), 1.0, chance_change),
        _add(Residual(log_weight.value, 0.0, 0.0), 1.0, weight_change),
    )


@step
def _implicit(
    too_good: Residual, too_heavy: Residual, lift: float, by_inner: float, by_outer: float
) -> Residual:
    """A quantity's change as both residuals go to 0, and its derivatives in the coupling."""
    determinant = too_good.inner * too_heavy.outer - too_good.outer * too_heavy.inner
    by_good = (by_inner * too_heavy.outer - by_outer * too_heavy.inner) / determinant
    by_heavy = (by_outer * too_good.inner - by_inner * too_good.outer) / determinant
    change = -by_good * too_good.value - by_heavy * too_heavy.value
    return Residual(change, by_heavy, by_good * lift)


@step
def _soft_log(total: Residual) -> Residual:
    """2 (x - 1) / (x + 1), which is close to log x near 1 and finite at 0."""
    slope = 4 / (total.value + 1) ** 2
    return Residual(2 - 4 / (total.value + 1), slope * total.inner, slope * total.outer)


@step
def _unpack(arm: Arm, target: float, rate: float, play: float) -> tuple[float, float]:
    return target * math.exp(rate), min(arm.eta * math.expm1(play), 1.0)


@step
def _add(total: Residual, scale: float, term: Residual) -> Residual:
    return Residual(
        total.value + scale * term.value,
        total.inner + scale * term.inner,
        total.outer + scale * term.outer,
    )


@step
def _read_strategies(
    game: ArmsGame, eta: float, level: _Level, iterate: Iterate, strategies: ArmsStrategies
) -> None:
    kept, lost = odds_factors(eta)
    for a in range(len(game.low)):
        arm = Arm(game.low[a], game.high[a], eta, kept, lost)
        excess, chance = 0.0, 0.0
        if game.log_reference[a] > -math.inf:
            target = min((level.base - arm.low) + level.height, arm.high - arm.low)
            excess, chance = _unpack(arm, target, iterate.arms[a, 0], iterate.arms[a, 1])
        response = respond(arm, excess, arm.high - arm.low - excess, chance)
        strategies.policy[a] = chance
        record(strategies, a, response, eta * response.gain.value + iterate.coupling[0])


@step
def _spend_remainder(game: ArmsGame, base: float, strategies: ArmsStrategies) -> None:
    """Make the policy sum to 1. What is left goes to the arms with the greatest `low`.

    Those plays ignore their outcome. Averaging the tilts over both kinds of play is no worse.
    """
    policy = strategies.policy
    total, safe = 0.0, 0.0
    for a in range(len(policy)):
        total += policy[a]
        safe += policy[a] + 1e-300 if game.allowed[a] and game.low[a] == base else 0.0
    for a in range(len(policy)):
        if total >= 1:
            policy[a] /= total
        elif game.allowed[a] and game.low[a] == base:
            chance = policy[a] + (1 - total) * ((policy[a] + 1e-300) / safe)
            for o in range(2):
                strategies.tilt[a, o] *= policy[a] / chance
            policy[a] = chance
