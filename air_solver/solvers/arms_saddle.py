"""The saddle point of AIR on independent arms: a search over the two numbers that couple them.

The offset and the level are set so that the policy and the weights each sum to 1. Newton's method
does that in about three sweeps from the last round's answer; a bracketed search takes over if not.

The level cannot fall below the greatest `low`, which the learner earns by playing that arm and
ignoring its outcome. A log barrier keeps it above, at a cost in the gap of the barrier's weight.
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.compiling import step
from air_solver.hypotheses.checks import Array
from air_solver.objectives.arms import ArmsGame, ArmsStrategies
from air_solver.solvers.arms_roots import (
    MOST_STEPS,
    SETTLED,
    Residual,
    add,
    advance_both,
    begin,
    leap,
)
from air_solver.solvers.arms_sweep import PREDICT, Coupling, read_strategies, sweep

_MOST_LEAPS = 8


class Iterate(NamedTuple):
    """The unknowns, which warm-start the next solve. All zeros is a cold start."""

    coupling: Array  # the offset, and the log odds of the level between its bounds
    arms: Array  # (K, 2), as `sweep` keeps them

    @classmethod
    def cold(cls, count: int) -> "Iterate":
        return cls(np.zeros(2), np.zeros((count, 2)))


class _Bounds(NamedTuple):
    """The level lies between `base` and `base + span`, and the barrier acts within `reach`."""

    base: float
    span: float
    reach: float
    log_leader: float  # the greatest log reference


@step
def find_saddle(
    game: ArmsGame, eta: float, precision: float, iterate: Iterate, strategies: ArmsStrategies
) -> int:
    """Write strategies whose gap is about `precision`, and return the number of sweeps."""
    bounds = _bound(game, eta)
    barrier = min(precision, 1e-3 * bounds.reach)
    offset = begin(iterate.coupling[0], -eta - 100, 1 - bounds.log_leader)
    height = begin(iterate.coupling[1], math.log(barrier / bounds.span / 2), 30.0)
    leaping, slack, least_error = True, PREDICT, math.inf
    for count in range(MOST_STEPS):
        point = offset.point, height.point
        coupling = _couple(bounds, *point)
        chances, weights = sweep(game, eta, coupling, slack, iterate.arms)
        chances = add(chances, 1.0, _idle(bounds, barrier, coupling))
        error = max(abs(chances.value - 1), abs(weights.value)) if count else math.inf
        if error <= least_error:
            least_error, (iterate.coupling[0], iterate.coupling[1]) = error, point
        if error * bounds.span <= precision:
            break
        leaping = leaping and count < _MOST_LEAPS and error == least_error
        slack = precision**0.6 if leaping else SETTLED
        if leaping:
            surplus = add(chances, -1.0, Residual(1.0, 0.0, 0.0))
            offset, height = leap(offset, height, surplus, weights)
        else:
            # This has the same roots as the surplus, and a slope even if no arm is played.
            both = add(weights, 1.0, _soft_log(chances))
            offset, height, _ = advance_both(offset, height, both, weights, count + 2)
            if max(abs(offset.point - point[0]), abs(height.point - point[1])) < 1e-16:
                break
    if error != least_error:
        coupling = _couple(bounds, iterate.coupling[0], iterate.coupling[1])
        sweep(game, eta, coupling, SETTLED, iterate.arms)
    read_strategies(game, eta, coupling, iterate.arms, strategies)
    _spend_remainder(game, bounds.base, strategies)
    return count + 1


@step
def _bound(game: ArmsGame, eta: float) -> _Bounds:
    """If two arms are played, one has w <= 1/2, and so is worth under its mid-range plus 1/eta."""
    base, top, log_leader = 0.0, 0.0, -math.inf
    for a in range(len(game.low)):
        if game.allowed[a]:
            low, high = game.low[a], game.high[a]
            base, top = max(base, low), max(top, min(high, (low + high) / 2 + 1 / eta))
            log_leader = max(log_leader, game.log_reference[a])
    # The barrier must not push the level past an arm's `high`, where the arm drops out at a jump.
    ceiling = top
    for a in range(len(game.low)):
        if game.allowed[a] and game.high[a] > base:
            ceiling = min(ceiling, game.high[a])
    return _Bounds(base, top - base, (ceiling - base) / 2, log_leader)


@step
def _couple(bounds: _Bounds, offset: float, log_odds: float) -> Coupling:
    odds = math.exp(log_odds)
    height = bounds.span * odds / (1 + odds)
    return Coupling(offset, bounds.base, height, height / (1 + odds))


@step
def _idle(bounds: _Bounds, barrier: float, coupling: Coupling) -> Residual:
    """The barrier's multiplier: the probability of playing safe and ignoring the outcome."""
    height = coupling.height
    if height >= bounds.reach:
        return Residual(0.0, 0.0, 0.0)
    chance = barrier / height - barrier / bounds.reach
    return Residual(chance, 0.0, -barrier * coupling.pace / height**2)


@step
def _soft_log(total: Residual) -> Residual:
    """2 (x - 1) / (x + 1), which is close to log x near 1 and finite at 0."""
    slope = 4 / (total.value + 1) ** 2
    return Residual(2 - 4 / (total.value + 1), slope * total.inner, slope * total.outer)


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
