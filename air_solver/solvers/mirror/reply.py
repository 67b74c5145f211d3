"""The adversary's mirror step, and the learner's best response to it.

Within each index the leader is tilted by exp(length * gradient @ policy). Mass moves between
indices `inertia` times more slowly, because AIR is far more curved that way. The learner minimises
what the step gains, a smooth problem in K variables whose slope is the tilted mean of the
gradient. Newton's method solves it, from the previous reply.
"""

import math
from typing import Any, NamedTuple

from air_solver.algebra.product import clear, padded, subtract_multiple, subtract_product
from air_solver.algebra.vectors import dot, normalise_weights
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.compiling.pool import reals, zeros
from air_solver.games.game import Game
from air_solver.games.terms import least_allowed, span


@part
class Leader(NamedTuple):
    """A belief in logs, as the mass of each index and the shares within it."""

    starts: Array
    log_mass: Array
    log_share: Array


@part
class Reply(NamedTuple):
    inertia: float
    policy: Array  # over the vertices, which are the actions if there is no floor
    gradient: Array  # a row per pair, then one per index for their mean; column K is all ones
    by_pair: Array  # gradient @ policy
    tilted: Leader
    weights: Array  # for the rows of `gradient`: the tilted belief comes first
    moments: Array
    slope: Array
    target: Array
    origin: Array


@step
def new_reply(pool: Any, game: Game, starts: Array) -> Reply:
    actions, indices, size = len(game.floor), len(starts) - 1, starts[-1]
    policy, gradient = reals(pool, actions), zeros(pool, (size + indices, padded(actions + 1)))
    count, scale = game.pairs.allowed.sum(), 1e-300
    for a in range(actions):
        for m in range(len(game.pairs.gaps)):
            scale = max(scale, abs(game.pairs.gaps[m, a]))
    for a in range(actions):
        policy[a] = game.pairs.allowed[a] / count
    for j in range(size):
        gradient[j, actions] = 1.0
    return Reply(
        1 + min(2.0 * count, 3 * game.gamma / scale),
        policy,
        gradient,
        reals(pool, size),
        Leader(starts, zeros(pool, indices), reals(pool, size)),
        zeros(pool, size + indices),
        reals(pool, (actions + 1, gradient.shape[1])),
        reals(pool, actions),
        reals(pool, actions),
        reals(pool, actions),
    )


@step
def _tilt(leader: Leader, length: float, reply: Reply) -> float:
    """Take the step against `reply.policy`, and return its gain."""
    (starts, log_mass, log_share), size = reply.tilted, len(reply.by_pair)
    for s in range(len(log_mass)):
        for j in span(starts, s):
            reply.by_pair[j] = dot(reply.policy, reply.gradient[j])
            log_share[j] = leader.log_share[j] + length * reply.by_pair[j]
        start, end = starts[s], starts[s + 1]
        gain = _normalise(log_share[start:end], reply.weights[start:end])
        log_mass[s] = leader.log_mass[s] + gain / reply.inertia if end > start else -1e300
    gain = _normalise(log_mass, reply.weights[size:])
    for s in range(len(log_mass)):
        for j in span(starts, s):
            reply.weights[j] *= reply.weights[size + s]
    return gain * reply.inertia / length


@step
def _normalise(logs: Array, weights: Array) -> float:
    """Make `logs` a distribution, write it into `weights` too, and return what was subtracted."""
    top = -math.inf
    for i in range(len(logs)):
        top = max(top, logs[i])
    for i in range(len(logs)):
        weights[i] = math.exp(logs[i] - top) if logs[i] > top - 100 else 0.0
    log_total = top + math.log(normalise_weights(weights))
    for i in range(len(logs)):
        logs[i] -= log_total
    return log_total


@formula
def divergence(leader: Leader, reply: Reply) -> float:
    """How far the step went: KL within the indices, plus `inertia` times KL between them."""
    tilted, result = reply.tilted, 0.0
    for s in range(len(leader.log_mass)):
        between = reply.inertia * (tilted.log_mass[s] - leader.log_mass[s])
        for j in span(leader.starts, s):
            result += reply.weights[j] * (tilted.log_share[j] - leader.log_share[j] + between)
    return result


@step
def reply_to(game: Game, leader: Leader, length: float, slop: float, reply: Reply) -> bool:
    """Move `reply.policy` to within `slop` of the minimum, and say whether that succeeded."""
    policy, actions = reply.policy, len(reply.policy)
    objective = _tilt(leader, length, reply)
    if game.free == 0:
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
            objective = _tilt(leader, length, reply)
            if objective <= before + 1e-3 * slop:
                break
            share /= 4
    return False


@formula
def _take_moments(reply: Reply) -> None:
    """Fill `slope`, and the first K rows of `moments` with the curvature over `length`."""
    gradient, weights, moments = reply.gradient, reply.weights, reply.moments
    size, pairs = len(moments), len(reply.by_pair)
    for s in range(len(gradient) - pairs):
        clear(gradient, pairs + s, 0)
        mass = weights[pairs + s] + 1e-300
        for j in span(reply.tilted.starts, s):
            subtract_multiple(gradient, pairs + s, (0, size), -weights[j] / mass, gradient, j)
        weights[pairs + s] = mass * (1 / reply.inertia - 1)
    for a in range(size):
        clear(moments, a, 0)
    for first in range(0, len(gradient), 128):
        terms = first, min(first + 128, len(gradient))
        subtract_product(moments, (0, size), (0, size), gradient, 0, weights, gradient, terms)
    for a in range(size - 1):
        reply.slope[a] = -moments[size - 1, a] * reply.inertia
        for b in range(size - 1):
            moments[a, b] = reply.slope[a] * moments[size - 1, b] - moments[a, b]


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
