"""The learner's best response to a mirror step: min over policies of

    logsumexp(log leader + length * gradient @ policy) / length,

a smooth problem in K variables. Its slope is the mean gradient under the *tilted* leader, and its
curvature their covariance times `length`. Newton's method solves it from the previous reply.
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.product import padded, subtract_product
from air_solver.compiling import Array, formula, routine, step
from air_solver.objectives.game import FREE, Game
from air_solver.objectives.terms import dot, least_allowed


class Reply(NamedTuple):
    policy: Array
    gradient: Array  # (pairs, K + 1 and padding); column K is all ones
    by_pair: Array  # gradient @ policy
    tilted: Array
    log_tilted: Array
    moments: Array  # minus the tilted mean of gradient' gradient, so row K is minus the slope
    slope: Array
    target: Array
    origin: Array


@routine
def new_reply(game: Game, pinned_policy: Array, size: int) -> Reply:
    actions = len(pinned_policy)
    policy, gradient = np.empty(actions), np.zeros((size, padded(actions + 1)))
    count = 0
    for a in range(actions):
        count += game.pairs.allowed[a]
    for a in range(actions):
        policy[a] = game.pairs.allowed[a] / count if game.pinned == FREE else pinned_policy[a]
    for j in range(size):
        gradient[j, actions] = 1.0
    by_pair, tilted, log_tilted = np.empty(size), np.empty(size), np.empty(size)
    slope, target, origin = np.empty(actions), np.empty(actions), np.empty(actions)
    moments = np.empty((actions + 1, gradient.shape[1]))
    return Reply(policy, gradient, by_pair, tilted, log_tilted, moments, slope, target, origin)


@step
def _objective(log_leader: Array, length: float, reply: Reply) -> float:
    """At `reply.policy`. Also fills `by_pair`, `tilted` and `log_tilted`."""
    top, total = -math.inf, 0.0
    for j in range(len(log_leader)):
        reply.by_pair[j] = dot(reply.policy, reply.gradient[j])
        reply.log_tilted[j] = log_leader[j] + length * reply.by_pair[j]
        top = max(top, reply.log_tilted[j])
    for j in range(len(log_leader)):
        exponent = reply.log_tilted[j] - top
        reply.tilted[j] = math.exp(exponent) if exponent > -100 else 0.0
        total += reply.tilted[j]
    for j in range(len(log_leader)):
        reply.tilted[j] *= 1 / total
        reply.log_tilted[j] -= top + math.log(total)
    return (top + math.log(total)) / length


@formula
def divergence(log_leader: Array, reply: Reply) -> float:
    """KL(tilted, leader)."""
    result = 0.0
    for j in range(len(log_leader)):
        result += reply.tilted[j] * (reply.log_tilted[j] - log_leader[j])
    return result


@step
def reply_to(game: Game, log_leader: Array, length: float, slop: float, reply: Reply) -> bool:
    """Move `reply.policy` to within `slop` of the minimum, and say whether that succeeded."""
    policy, actions = reply.policy, len(reply.policy)
    objective = _objective(log_leader, length, reply)
    if game.pinned != FREE:
        return True
    for _ in range(30):
        _take_moments(reply)
        if dot(policy, reply.slope) - least_allowed(reply.slope, game.pairs.allowed) <= slop:
            return True
        _minimise_model(game.pairs.allowed, length, slop, reply)
        share, before = 1.0, objective
        while share > 1e-9:
            for a in range(actions):
                policy[a] = (1 - share) * reply.origin[a] + share * reply.target[a]
            objective = _objective(log_leader, length, reply)
            if objective <= before + 1e-3 * slop:
                break
            share /= 4
    return False


@formula
def _take_moments(reply: Reply) -> None:
    gradient, moments, size = reply.gradient, reply.moments, len(reply.moments)
    for a in range(size):
        for b in range(moments.shape[1]):
            moments[a, b] = 0.0
    for first in range(0, len(gradient), 128):
        terms = first, min(first + 128, len(gradient))
        subtract_product(moments, (0, size), (0, size), gradient, 0, reply.tilted, gradient, terms)
    for a in range(size - 1):
        reply.slope[a] = -moments[size - 1, a]
        for b in range(size - 1):  # from here on the first K rows hold the covariance
            moments[a, b] = -moments[a, b] - moments[size - 1, a] * moments[size - 1, b]


@formula
def _minimise_model(allowed: Array, length: float, slop: float, reply: Reply) -> None:
    """Minimise the quadratic model into `target`, by trades between two actions at a time."""
    target, slope, covariance = reply.target, reply.slope, reply.moments
    for a in range(len(target)):
        target[a] = reply.origin[a] = reply.policy[a]
    for _ in range(200 * len(target)):
        low = high = -1
        for a in range(len(target)):
            if allowed[a] and (low < 0 or slope[a] < slope[low]):
                low = a
            if target[a] > 0 and (high < 0 or slope[a] > slope[high]):
                high = a
        if slope[high] - slope[low] <= 0.3 * slop:
            return
        variance = covariance[low, low] + covariance[high, high] - 2 * covariance[low, high]
        trade = min(target[high], (slope[high] - slope[low]) / (length * max(variance, 0.0)))
        target[low] += trade
        target[high] -= trade
        for a in range(len(target)):
            slope[a] += length * trade * (covariance[low, a] - covariance[high, a])
