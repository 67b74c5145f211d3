"""Adversarial AIR on independent arms, and its certificate, in O(K).

The class has 2^K corners, but an arm's rate matters only through whether that arm is the
comparator. So a belief needs a weight and two rates per arm. Index K is the forecast, if the game
has one: a single pair, in which every rate is given. An outcome of arm a need only move the odds
of index a and of the forecast against the rest:

    weight(s) ∝ q(s) exp(drift[s]),    Q(s | a,o) ∝ weight(s) exp(tilt[a,o] of s, or 0).

Every logarithm here is taken of a ratio near 1 without cancellation, as it is divided by eta.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.games.terms import in_order, relative_entropy

OTHER, OWN, FORECAST = range(3)
"""How an index stands to an arm: as another arm, as that arm, or as the forecast."""


@part
class ArmsGame(NamedTuple):
    """One round's game. Arrays are (K,) unless marked."""

    low: Array
    high: Array
    payoff: Array  # of a success
    allowed: Array
    floor: Array  # the least probability of each arm; a floor that sums to 1 pins the policy
    log_reference: Array  # (K + 1,), normalised; -inf leaves an index out
    forecast: Array  # the rates in the forecast's pair
    advice: Array  # and its comparator

    @classmethod
    def open(cls, low: Array, high: Array, payoff: Array) -> "ArmsGame":
        """The game with a free policy and no forecast, whose reference is yet to be written."""
        count = len(low)
        floor, advice = np.zeros((2, count))
        log_reference = np.full(count + 1, -np.inf)
        allowed, middle = np.ones(count, np.bool_), (low + high) / 2
        return cls(
            low.copy(), high.copy(), payoff.copy(), allowed, floor, log_reference, middle, advice
        )


@part
class ArmsStrategies(NamedTuple):
    """Both players' strategies. `certify_arms` normalises the drift, and fills in the last two."""

    policy: Array  # (K,)
    drift: Array  # (K + 1,)
    rates: Array  # (K, 2): the belief's, by OTHER and OWN
    tilt: Array  # (K, 2, 3): by arm, outcome and standing; under OTHER, minus the log normaliser
    weights: Array  # (K + 1,): the belief over indices
    values: Array  # (K + 1,): of each index's best pair

    @classmethod
    def empty(cls, count: int) -> "ArmsStrategies":
        shapes: Any = count, count + 1, (count, 2), (count, 2, 3), count + 1, count + 1
        return cls(*map(np.zeros, shapes))


@step
def certify_arms(game: ArmsGame, eta: float, strategies: ArmsStrategies) -> tuple[float, float]:
    """Lower and upper bounds on the value: those of the listed corners, whatever found them."""
    _normalise_weights(game, strategies)
    _normalise_posteriors(game, strategies)
    return in_order(_lower(game, eta, strategies), _upper(game, eta, strategies), 0.0)


@step
def _normalise_weights(game: ArmsGame, strategies: ArmsStrategies) -> None:
    drift, weights, excess = strategies.drift, strategies.weights, 0.0
    for s in range(len(weights)):
        weights[s] = math.exp(game.log_reference[s] + drift[s])
        excess -= weights[s] * math.expm1(-max(drift[s], -1.0))
        if drift[s] < -1:
            excess += weights[s] * math.e - math.exp(game.log_reference[s])
    log_total = math.log1p(excess)
    for s in range(len(weights)):
        weights[s], drift[s] = weights[s] / (1 + excess), drift[s] - log_total


@step
def _normalise_posteriors(game: ArmsGame, strategies: ArmsStrategies) -> None:
    weights, tilt, count = strategies.weights, strategies.tilt, len(game.low)
    leader, followers = 0, 0.0  # summed apart, since taking the leader from the total would cancel
    for a in range(1, count):
        followers += min(weights[a], weights[leader])
        leader = a if weights[a] > weights[leader] else leader
    for a in range(count):
        rest = followers if a == leader else followers - weights[a] + weights[leader]
        for o in range(2):
            own = math.expm1(tilt[a, o, OWN])
            foreseen = math.expm1(tilt[a, o, FORECAST]) if weights[count] > 0 else 0.0
            change = weights[a] * own + weights[count] * foreseen
            if change > -0.5:
                tilt[a, o, OTHER] = -math.log1p(change)
            else:
                total = rest + weights[a] * math.exp(tilt[a, o, OWN])
                total += weights[count] * math.exp(tilt[a, o, FORECAST])
                tilt[a, o, OTHER] = -math.log(total)


@step
def _upper(game: ArmsGame, eta: float, strategies: ArmsStrategies) -> float:
    """The best pair's value. It is linear in each rate, so each arm takes an end of its range."""
    policy, drift, _, tilt, _, values = strategies
    count, shared, foreseen = len(policy), 0.0, 0.0
    for a in range(count):
        as_other = as_comparator = -math.inf
        pay = game.payoff[a]
        for rate in (game.low[a], game.high[a]):
            value = -policy[a] * (pay * rate + _mean_tilt(tilt, a, OTHER, rate) / eta)
            own = pay * rate - policy[a] * _mean_tilt(tilt, a, OWN, rate) / eta
            as_other, as_comparator = max(as_other, value), max(as_comparator, value + own)
        shared += as_other
        values[a] = as_comparator - as_other
        rate = game.forecast[a]
        score = (_mean_tilt(tilt, a, OTHER, rate) + _mean_tilt(tilt, a, FORECAST, rate)) / eta
        foreseen += game.advice[a] * pay * rate - policy[a] * (pay * rate + score)
    values[count], upper = foreseen - shared, -math.inf
    for s in range(count + 1):
        values[s] += shared - drift[s] / eta
        if game.log_reference[s] > -math.inf and not values[s] <= upper:
            upper = values[s] if values[s] == values[s] else math.inf
    return upper


@formula
def _mean_tilt(tilt: Array, a: int, standing: int, rate: float) -> float:
    return (1 - rate) * tilt[a, 0, standing] + rate * tilt[a, 1, standing]


@step
def _lower(game: ArmsGame, eta: float, strategies: ArmsStrategies) -> float:
    """AIR against the best reply: each arm is worth its mean plus its information over eta."""
    _, drift, rates, _, weights, _ = strategies
    count, lower, free, best = len(rates), 0.0, 1.0, -math.inf
    for a in range(count):
        if game.allowed[a]:
            other, own, foreseen = rates[a, OTHER], rates[a, OWN], game.forecast[a]
            lift = weights[a] * (own - other) + weights[count] * (foreseen - other)
            rest = max(1 - weights[a] - weights[count], 0.0)
            information = _information(rest, other, -lift)
            information += _information(weights[a], own, own - other - lift)
            information += _information(weights[count], foreseen, foreseen - other - lift)
            pay = game.payoff[a]
            worth = pay * (other + lift) + information / eta
            lower += weights[a] * (pay * own - drift[a] / eta) - game.floor[a] * worth
            lower += weights[count] * game.advice[a] * pay * foreseen
            free, best = free - game.floor[a], max(best, worth)
    return lower - weights[count] * drift[count] / eta - free * best


@formula
def _information(weight: float, rate: float, lead: float) -> float:
    """weight * kl(rate, the mean rate), for a rate that is `lead` above the mean."""
    if weight == 0:
        return 0.0
    success, failure = max(rate - lead, weight * rate), max(1 - rate + lead, weight * (1 - rate))
    return weight * (relative_entropy(rate, success) + relative_entropy(1 - rate, failure))
