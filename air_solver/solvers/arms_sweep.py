"""One pass over independent arms, each of which solves for its own rate and probability.

Two numbers couple the arms at a saddle point. Every played arm has the same worth, the *level*,
and no arm has more. Every comparator has log w = log q + eta gain + *offset*.
"""

import math
from typing import NamedTuple

from air_solver.compiling import check_interrupt, step
from air_solver.hypotheses.checks import Array
from air_solver.objectives.arms import ArmsGame, ArmsStrategies
from air_solver.solvers.arms_response import Arm, Smooth, odds_factors, record, respond
from air_solver.solvers.arms_roots import (
    JOINT_STEPS,
    MOST_STEPS,
    SETTLED,
    Residual,
    add,
    advance_both,
    begin,
)

PREDICT = math.inf
"""As a sweep's `slack`: an arm that was played, and has moved little, is only linearised.

A played arm's probability can span its whole range within a sliver of offsets. Solving it at
the last round's offset would throw it off that sliver, and lose the slope that leads back.
"""


class Coupling(NamedTuple):
    """The offset, and the level as `base + height`, so that a small height keeps its digits."""

    offset: float
    base: float
    height: float
    pace: float  # the derivative of the height in the variable that the search moves


@step
def sweep(
    game: ArmsGame, eta: float, coupling: Coupling, slack: float, unknowns: Array
) -> tuple[Residual, Residual]:
    """Solve every arm, until its step is under `slack`. Returns sum(p) and log sum(w).

    unknowns: (K, 2), log((W - low) / (level - low)) and log(1 + p / eta); updated in place.
    """
    kept, lost = odds_factors(eta)
    chances, weights = Residual(0.0, 0.0, 0.0), Residual(1e-300, 0.0, 0.0)
    for a in range(len(game.low)):
        if a % 4096 == 4095:
            check_interrupt()
        if game.log_reference[a] > -math.inf:
            arm = Arm(game.low[a], game.high[a], eta, kept, lost)
            log_prior = game.log_reference[a] + coupling.offset
            chance, log_weight = _solve_arm(arm, log_prior, coupling, slack, unknowns[a])
            weight = math.exp(min(log_weight.value, 200.0))
            chances = add(chances, 1.0, chance)
            weights = add(weights, weight, Residual(1.0, log_weight.inner, log_weight.outer))
    total = weights.value
    return chances, Residual(math.log(total), weights.inner / total, weights.outer / total)


@step
def read_strategies(
    game: ArmsGame, eta: float, coupling: Coupling, unknowns: Array, strategies: ArmsStrategies
) -> None:
    """The strategies that the latest sweep found. The policy need not sum to 1."""
    kept, lost = odds_factors(eta)
    for a in range(len(game.low)):
        arm = Arm(game.low[a], game.high[a], eta, kept, lost)
        span, excess, chance = arm.high - arm.low, 0.0, 0.0
        if game.log_reference[a] > -math.inf:
            target = min(_target(arm, coupling), span)
            excess, chance = _unpack(arm, target, unknowns[a, 0], unknowns[a, 1])
        response = respond(arm, excess, span - excess, chance)
        strategies.policy[a] = chance
        record(strategies, a, response, eta * response.gain.value + coupling.offset)


@step
def _solve_arm(
    arm: Arm, log_prior: float, coupling: Coupling, slack: float, unknowns: Array
) -> tuple[Residual, Residual]:
    """Solve worth = level and log w = log_prior + eta gain, for p and log w and their slopes."""
    unplayed = Residual(0.0, 0.0, 0.0), Residual(log_prior + arm.eta * arm.high, 1.0, 0.0)
    span, target = arm.high - arm.low, _target(arm, coupling)
    if target >= span:
        unknowns[0] = unknowns[1] = 0.0
        return unplayed
    rate = begin(unknowns[0], -40.0, 0.0)
    play = begin(unknowns[1], 0.0, math.log1p(1 / arm.eta))
    linearise = slack == PREDICT and play.point > 0
    for count in range(MOST_STEPS):
        excess, chance = _unpack(arm, target, rate.point, play.point)
        response = respond(arm, excess, span - excess, chance)
        playing = Residual(chance, 0.0, chance + arm.eta)
        log_weight = _in_unknowns(response.log_weight, excess, playing)
        too_good = _log_ratio(_in_unknowns(response.worth, excess, playing), target)
        too_heavy = add(log_weight, -arm.eta, _in_unknowns(response.gain, excess, playing))
        too_heavy = add(too_heavy, -log_prior, Residual(1.0, 0.0, 0.0))
        if linearise and count == 0 and abs(too_heavy.value) < 0.02 + 2 * arm.eta:
            break
        rate, play, length = advance_both(rate, play, too_good, too_heavy, count)
        if length <= (min(slack, 1e-3) if count < JOINT_STEPS else SETTLED):
            break
    unknowns[0], unknowns[1] = rate.point, play.point
    lift = coupling.pace / target
    if play.point == 0:
        return unplayed
    if play.point == play.most:
        # Heavier than p = 1 can explain. Let p and w grow on, to lead the search back.
        beyond = Residual(-too_heavy.value, 1.0, -too_heavy.inner / too_good.inner * lift)
        return add(beyond, 1.0, Residual(1.0, 0.0, 0.0)), beyond
    return (
        _at_root(playing, too_good, too_heavy, lift),
        _at_root(log_weight, too_good, too_heavy, lift),
    )


@step
def _target(arm: Arm, coupling: Coupling) -> float:
    return (coupling.base - arm.low) + coupling.height


@step
def _unpack(arm: Arm, target: float, rate: float, play: float) -> tuple[float, float]:
    return target * math.exp(rate), min(arm.eta * math.expm1(play), 1.0)


@step
def _in_unknowns(quantity: Smooth, excess: float, playing: Residual) -> Residual:
    return Residual(quantity.value, quantity.by_rate * excess, quantity.by_chance * playing.outer)


@step
def _log_ratio(quantity: Residual, unit: float) -> Residual:
    value = quantity.value
    return Residual(math.log(value / unit), quantity.inner / value, quantity.outer / value)


@step
def _at_root(quantity: Residual, too_good: Residual, too_heavy: Residual, lift: float) -> Residual:
    """A quantity after one more Newton step, with its derivatives in the offset and the level."""
    determinant = too_good.inner * too_heavy.outer - too_good.outer * too_heavy.inner
    by_good = (quantity.inner * too_heavy.outer - quantity.outer * too_heavy.inner) / determinant
    by_heavy = (quantity.outer * too_good.inner - quantity.inner * too_good.outer) / determinant
    value = quantity.value - by_good * too_good.value - by_heavy * too_heavy.value
    return Residual(value, by_heavy, by_good * lift)
