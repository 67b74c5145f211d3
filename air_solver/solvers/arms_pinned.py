"""The belief that maximises AIR against a given policy on independent arms, at O(K) a step.

Each weight solves log w = log q + eta gain(w) + offset. That equation is monotone up to its fold
at w + p = 1, and at most one arm can end beyond its fold: the one whose fold has the least
offset. So that arm's weight is the unknown. It sets the offset, and the offset sets the rest.
"""

import math

from air_solver.compiling import step
from air_solver.objectives.arms import ArmsGame, ArmsStrategies
from air_solver.solvers.arms_response import (
    Arm,
    Response,
    marginal_rate,
    odds_factors,
    record,
    respond,
)
from air_solver.solvers.arms_roots import MOST_STEPS, advance, begin


@step
def find_belief(game: ArmsGame, eta: float, precision: float, strategies: ArmsStrategies) -> int:
    """Answer `strategies.policy`, starting from `strategies.drift`; returns the sweeps taken."""
    kept, lost = odds_factors(eta)
    leader = _first_to_fold(game, eta, strategies)
    arm = Arm(game.low[leader], game.high[leader], eta, kept, lost)
    log_reference = game.log_reference[leader]
    # The unknown is the drift of the leader's log odds, which no gain can move by over eta.
    log_others = _log_others(game, leader, strategies, 0.0)
    start = strategies.drift[leader] - _log_others(game, leader, strategies, 1.0) + log_others
    search = begin(start if log_others > -math.inf else 0.0, -eta, eta)
    for sweeps in range(1, MOST_STEPS + 1):
        log_total = _log_add(log_reference + search.point, log_others)
        drift = search.point - log_total
        weight, rest = math.exp(log_reference + drift), math.exp(log_others - log_total)
        response, slope = _weigh(arm, weight, rest, strategies.policy[leader])
        record(strategies, leader, response, drift)
        offset = drift - eta * response.gain.value
        by_offset = _solve_others(game, eta, leader, offset, precision, strategies)
        if log_others == -math.inf:
            return sweeps
        shortfall = log_others - log_total - _log_others(game, leader, strategies, 1.0)
        if abs(shortfall) * min(rest / kept, 1.0) <= precision * min(eta, 1.0):
            return sweeps
        search = advance(search, -shortfall, weight + by_offset * slope * rest)
        if search.stride <= 4e-16 * abs(search.point):
            return sweeps
    return MOST_STEPS


@step
def settle_belief(game: ArmsGame, eta: float, strategies: ArmsStrategies) -> None:
    """Keep the certified weights, and answer them afresh on every arm.

    Two arms that are both at their folds leave the objective flat, and the search unable to make
    their weights sum to 1 closely. There any split is as good, if the rates agree with it.
    """
    kept, lost = odds_factors(eta)
    for a in range(len(game.low)):
        arm, weight = Arm(game.low[a], game.high[a], eta, kept, lost), strategies.weights[a]
        response, _ = _weigh(arm, weight, 1 - weight, strategies.policy[a])
        record(strategies, a, response, strategies.drift[a])


@step
def _weigh(arm: Arm, weight: float, rest: float, chance: float) -> tuple[Response, float]:
    """The response at a given weight, and the derivative of log w - eta gain in log w."""
    excess, room = marginal_rate(arm, weight, rest, chance)
    response = respond(arm, excess, room, chance)
    if min(excess, room) > 0 and response.log_weight.by_rate > 0:
        return response, 1 - arm.eta * response.gain.by_rate / response.log_weight.by_rate
    return response, 1.0


@step
def _first_to_fold(game: ArmsGame, eta: float, strategies: ArmsStrategies) -> int:
    kept, lost = odds_factors(eta)
    leader, least = 0, math.inf
    for a in range(len(game.low)):
        if game.log_reference[a] > -math.inf:
            chance = strategies.policy[a]
            arm = Arm(game.low[a], game.high[a], eta, kept, lost)
            response, _ = _weigh(arm, 1 - chance, chance, chance)
            offset = math.log1p(-chance) - eta * response.gain.value - game.log_reference[a]
            if offset < least:
                leader, least = a, offset
    return leader


@step
def _solve_others(
    game: ArmsGame,
    eta: float,
    leader: int,
    offset: float,
    precision: float,
    strategies: ArmsStrategies,
) -> float:
    """Solve each other arm below its fold. Returns the derivative of their log total weight."""
    kept, lost = odds_factors(eta)
    total, growth = 1e-300, 1e-300
    for a in range(len(game.low)):
        if a == leader:
            continue
        arm, chance = Arm(game.low[a], game.high[a], eta, kept, lost), strategies.policy[a]
        most = offset + eta * arm.high
        if game.log_reference[a] > -math.inf:
            most = min(most, math.log1p(-chance) - game.log_reference[a])
        search = begin(strategies.drift[a], min(offset + eta * arm.low, most), most)
        for _ in range(MOST_STEPS):
            weight = math.exp(game.log_reference[a] + search.point)
            response, slope = _weigh(arm, weight, 1 - weight, chance)
            search = advance(search, search.point - offset - eta * response.gain.value, slope)
            if search.stride <= max(0.1 * precision * min(eta, 1.0), 4e-16 * abs(search.point)):
                break
        record(strategies, a, response, offset + eta * response.gain.value)
        total += weight
        growth += weight / max(slope, 1e-12)
    return growth / total


@step
def _log_others(game: ArmsGame, leader: int, strategies: ArmsStrategies, power: float) -> float:
    """log sum of q exp(power drift) over all arms but the leader."""
    peak, total = -math.inf, 0.0
    for a in range(len(game.low)):
        if a != leader:
            peak = max(peak, game.log_reference[a] + power * strategies.drift[a])
    for a in range(len(game.low)):
        if a != leader and peak > -math.inf:
            total += math.exp(game.log_reference[a] + power * strategies.drift[a] - peak)
    return peak + math.log(total)


@step
def _log_add(first: float, second: float) -> float:
    return max(first, second) + math.log1p(math.exp(-abs(first - second)))
