"""The saddle point of AIR on independent arms, by a primal-dual interior-point method.

A step costs O(K). There are three attempts, each safer and slower than the one before. *Warm* and
*bold* take whole steps, and stop short each variable that would cross zero, so that one arm in a
thousand cannot hold up the others. *Careful* stays inside every bound, and follows Mehrotra.
"""

import math

from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, kernel, step
from air_solver.compiling.interrupt import check_interrupt
from air_solver.games.arms.game import FORECAST, OWN, ArmsGame, ArmsStrategies, certify_arms
from air_solver.solvers.arms.point import (
    VARIABLES,
    ArmsPoint,
    Extent,
    centre,
    extent_of,
    follow,
    normalise,
    publish,
    weight_of,
)
from air_solver.solvers.arms.system import (
    WEIGHT,
    ArmsSystem,
    evaluate_arms,
    factor_arms,
    find_direction,
)

_WARM, _BOLD, _CAREFUL = range(3)

# For each attempt:
_STEPS = (20, 60, 400)
_FIRST_SLACK = (0.007, 10.0, 1.0)  # as a share of the gap
_LEAST_AIM = (3e-5, 1e-2, 0.1)  # likewise
_STOP = (0.965, 0.9, 1.0)  # how much of the way to zero a variable may go
_SHORT = (0.002, 0.002, math.inf)  # a step that must stop before this is corrected


@kernel
def find_strategies(
    game: ArmsGame,
    eta: float,
    tol: float,
    steps: int,
    point: ArmsPoint,
    system: ArmsSystem,
    strategies: ArmsStrategies,
) -> tuple[float, float, int]:
    """Write the strategies, starting from `point`. Returns their bracket and the steps taken."""
    extent, taken, goal, best = extent_of(game), 0, 0.9 * tol, math.inf
    if extent.arms == 1:
        _play_only_arm(game, strategies)
        return (*certify_arms(game, eta, strategies), 0)
    for tactic in range(_WARM if follow(game, eta, extent, point) else _BOLD, _CAREFUL + 1):
        if tactic != _WARM:
            centre(game, eta, extent, point)
        for age in range(_STEPS[tactic] + 1):
            normalise(extent, point)
            gap = evaluate_arms(game, 1 / eta, extent, point, system)
            last = taken == steps or (tactic == _CAREFUL and age == _STEPS[tactic])
            if gap <= goal or (gap < best and (last or tactic == _CAREFUL)):
                best = gap
                publish(game, point, strategies)
            if gap <= goal or last:
                lower, upper = certify_arms(game, eta, strategies)
                if upper - lower <= tol or last:
                    return lower, upper, taken
                goal = max(goal / 2, tol / 64)  # rounding took the rest of the tolerance
            if age == 0:
                _set_slacks(point, system, _FIRST_SLACK[tactic] * gap / extent.arms)
            factor_arms(game, 1 / eta, point, system)
            _advance(game, extent, point, system, gap, goal, tactic)
            taken += 1
            if extent.arms > 1000:
                check_interrupt()
    return -math.inf, math.inf, taken


@step
def _play_only_arm(game: ArmsGame, strategies: ArmsStrategies) -> None:
    """There is no regret, and the adversary's best is to let the outcome teach nothing."""
    for a in range(len(game.low)):
        strategies.policy[a], strategies.drift[a], strategies.drift[-1] = game.allowed[a], 0.0, 0.0
        for o in range(2):
            strategies.rates[a, o] = min(max(game.forecast[a], game.low[a]), game.high[a])
            strategies.tilt[a, o, OWN] = strategies.tilt[a, o, FORECAST] = 0.0


@formula
def _set_slacks(point: ArmsPoint, system: ArmsSystem, per_arm: float) -> None:
    for s in range(len(point.primal)):
        for i in range(VARIABLES):
            x = point.primal[s, i]
            system.slack[s, i] = per_arm / (VARIABLES * x) if x > 0 else 0.0


@step
def _advance(
    game: ArmsGame,
    extent: Extent,
    point: ArmsPoint,
    system: ArmsSystem,
    gap: float,
    goal: float,
    tactic: int,
) -> None:
    """Take one step, unless rounding has spoilt it."""
    _, _, vector, slack, target, move, slack_move = system
    size, careful = VARIABLES * extent.arms, tactic == _CAREFUL
    now = _complementarity(point, system, 0.0)
    # Aiming far below the gap would jam the point against the boundary.
    least = max(min(now, _LEAST_AIM[tactic] * gap), (0.2 if careful else 0.55) * goal)
    aim, trust = 0.0 if careful else least / size, 0.0
    for corrected in range(2):
        for s in range(len(slack)):
            for i in range(VARIABLES):
                target[s, i] = aim - trust * move[s, i] * slack_move[s, i] if corrected else aim
        find_direction(game, extent, point, system)
        room = _room(point.primal, move)
        reach = min(room, _room(slack, slack_move))
        if corrected or reach >= _SHORT[tactic]:
            break
        reach = min(reach, 1.0)
        aim = max(now * min(_complementarity(point, system, reach) / now, 1.0) ** 3, least) / size
        trust = reach**2 if careful else reach
    if not abs(_complementarity(point, system, 1.0)) < math.inf:
        return
    length = min(1.0, 0.99 * reach if careful else 100 * room)
    slack_length, stop = (length, 1.0) if careful else (1.0, _STOP[tactic])
    for s in range(len(slack)):
        weight, growth = weight_of(point, s), length * vector[s, WEIGHT]
        for i in range(VARIABLES):
            x, z = point.primal[s, i], slack[s, i]
            if x > 0:
                held = max(-stop * x - length * move[s, i], 0.0)
                growth += held if i < 2 else 0.0
                point.primal[s, i] = x = x + length * move[s, i] + held
                bound = 0.0 if careful else max(0.015 * z, 0.02 * aim / x)
                slack[s, i] = max(z + slack_length * slack_move[s, i], bound)
        point.drift[s] += math.log1p(growth / weight) if weight > 0 else 0.0


@step
def _complementarity(point: ArmsPoint, system: ArmsSystem, length: float) -> float:
    """The sum of primal * slack, `length` along the move."""
    total = 0.0
    for s in range(len(point.primal)):
        for i in range(VARIABLES):
            x, z = point.primal[s, i], system.slack[s, i]
            if length:
                x, z = x + length * system.move[s, i], z + length * system.slack_move[s, i]
            total += x * z
    return total


@step
def _room(values: Array, changes: Array) -> float:
    """How many steps of `changes` would bring the first of `values` to zero."""
    fastest = 1e-9
    for s in range(len(values)):
        for i in range(VARIABLES):
            if -changes[s, i] > fastest * values[s, i]:
                fastest = -changes[s, i] / values[s, i]
    return 1 / fastest
