"""Adversarial AIR on independent arms, and its certificate, in O(K).

The class has 2^K corners, but an arm's rate matters only through whether that arm is the
comparator. So a belief needs a weight and two rates per arm, and an outcome of arm a need only
move the odds of comparator a against the rest:

    weight(c) ∝ q(c) exp(drift[c]),    Q(c | a,o) ∝ weight(c) exp(tilt[a,o] [c = a]).
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.compiling import step
from air_solver.hypotheses.checks import Array


class ArmsGame(NamedTuple):
    """One round's game, as arrays of length K. The reference is normalised over allowed arms."""

    low: Array
    high: Array
    allowed: Array
    log_reference: Array


class ArmsStrategies(NamedTuple):
    """Both players' strategies. `certify_arms` fills in the last two fields."""

    policy: Array  # (K,)
    drift: Array  # (K,)
    tilt: Array  # (K, 2)
    rates: Array  # (K, 2): an arm's rate when another arm is the comparator, and when it is
    weights: Array  # (K,): the belief over comparators
    log_normaliser: Array  # (K, 2): log sum_c q(c) exp(drift[c] + tilt[a,o] [c = a])

    @classmethod
    def empty(cls, count: int) -> "ArmsStrategies":
        shapes = [(count,), (count,), (count, 2), (count, 2), (count,), (count, 2)]
        return cls(*map(np.zeros, shapes))


@step
def certify_arms(
    game: ArmsGame, eta: float, pinned: bool, strategies: ArmsStrategies
) -> tuple[float, float]:
    """Lower and upper bounds on the value, or on `max AIR(policy, .)` if the policy is pinned.

    They are those of the explicit class, and hold whatever found the strategies.
    """
    log_total = _normalise(game, strategies)
    lower = _lower(game, eta, pinned, strategies, log_total)
    return lower, _upper(game, eta, strategies)


@step
def arm_score(
    strategies: ArmsStrategies, eta: float, comparator: int, action: int, outcome: int
) -> float:
    """score(c | a,o) = log(Q(c | a,o) / q(c)) / eta."""
    tilt = strategies.tilt[action, outcome] if comparator == action else 0.0
    return (strategies.drift[comparator] + tilt - strategies.log_normaliser[action, outcome]) / eta


@step
def _normalise(game: ArmsGame, strategies: ArmsStrategies) -> float:
    weights = strategies.weights
    leader = 0
    for c in range(len(weights)):
        weights[c] = math.exp(game.log_reference[c] + strategies.drift[c])
        if weights[c] > weights[leader]:
            leader = c
    # Summed apart, since taking the leader from the total would cancel.
    followers = 0.0
    for c in range(len(weights)):
        followers += weights[c] if c != leader else 0.0
    total = followers + weights[leader]
    for a in range(len(weights)):
        rest = followers if a == leader else total - weights[a]
        for o in range(2):
            own = weights[a] * math.exp(strategies.tilt[a, o])
            strategies.log_normaliser[a, o] = math.log(rest + own)
        weights[a] /= total
    return math.log(total)


@step
def _upper(game: ArmsGame, eta: float, strategies: ArmsStrategies) -> float:
    """The best pair's payoff. It is linear in each rate, so each arm takes an end of its range."""
    shared, best = 0.0, -math.inf
    for a in range(len(game.low)):
        if not game.allowed[a]:
            continue
        chance, tilt = strategies.policy[a], strategies.tilt
        as_other = as_comparator = -math.inf
        for rate in (game.low[a], game.high[a]):
            normaliser = _mix(
                rate, strategies.log_normaliser[a, 0], strategies.log_normaliser[a, 1]
            )
            payoff = chance * (normaliser / eta - rate)
            as_other = max(as_other, payoff)
            own = rate - chance * _mix(rate, tilt[a, 0], tilt[a, 1]) / eta
            as_comparator = max(as_comparator, payoff + own)
        shared += as_other
        if game.log_reference[a] > -math.inf:
            best = max(best, as_comparator - as_other - strategies.drift[a] / eta)
    return shared + best


@step
def _lower(
    game: ArmsGame, eta: float, pinned: bool, strategies: ArmsStrategies, log_total: float
) -> float:
    """AIR against the best reply: each arm is worth its mean plus its information over eta."""
    comparators, best, played = 0.0, -math.inf, 0.0
    for a in range(len(game.low)):
        if not game.allowed[a]:
            continue
        weight, other, own = strategies.weights[a], strategies.rates[a, 0], strategies.rates[a, 1]
        comparators += weight * (own - (strategies.drift[a] - log_total) / eta)
        mean = _mix(weight, other, own)
        information = _entropy(mean) - _mix(weight, _entropy(other), _entropy(own))
        worth = mean + information / eta
        best = max(best, worth)
        played += strategies.policy[a] * worth
    return comparators - (played if pinned else best)


@step
def _mix(share: float, first: float, second: float) -> float:
    return (1 - share) * first + share * second


@step
def _entropy(rate: float) -> float:
    if rate <= 0 or rate >= 1:
        return 0.0
    return -rate * math.log(rate) - (1 - rate) * math.log1p(-rate)
