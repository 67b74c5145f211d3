"""A point of the interior-point method, and the objective's terms there.

Both players' variables lie in one vector, the K actions first and then the working pairs:

    primal = (shares, mass)      slack = (an action's value - lower, upper - a pair's value)

The policy is the floor, plus what it leaves times the shares. An action's value is that of its
vertex. At the saddle point primal * slack = 0. A barred action, or any under a pinned policy, is
fixed: its slack is 0 and its entries are skipped.
"""

import math
from typing import Any, NamedTuple

from air_solver.algebra.vectors import normalise_weights
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.compiling.pool import integers, reals, zeros
from air_solver.games.game import Belief, Game
from air_solver.games.terms import (
    at_vertices,
    infer,
    pair_value,
    span,
    value_actions,
    weigh_cells,
    weigh_scores,
)


@part
class Point(NamedTuple):
    actions: int
    starts: Array  # the working pairs, as in `Belief`
    hypotheses: Array
    primal: Array
    slack: Array
    value: Array  # of each action against the belief, and of each pair against the policy
    pending: Array  # mass added since the values were computed


@part
class Inference(NamedTuple):
    """What Bayes' rule makes of the point's belief."""

    joint: Array
    marginal: Array
    log_posterior: Array
    policy: Array
    cell_weights: Array  # gamma * policy
    scratch: Array  # one entry per cell
    best: Array  # each index's best value so far
    lifts: Array  # one entry per index


@step
def new_point(pool: Any, actions: int, indices: int, capacity: int) -> Point:
    size = actions + capacity
    starts, hypotheses = integers(pool, indices + 1), integers(pool, capacity)
    primal, slack, value, pending = (
        reals(pool, size),
        reals(pool, size),
        reals(pool, size),
        zeros(pool, size),
    )
    return Point(actions, starts, hypotheses, primal, slack, value, pending)


@step
def new_inference(pool: Any, actions: int, indices: int, cells: int) -> Inference:
    joint, log_posterior = reals(pool, (indices, cells)), reals(pool, (indices, cells))
    marginal, policy = reals(pool, cells), reals(pool, actions)
    weights, scratch = reals(pool, cells), reals(pool, cells)
    best, lifts = reals(pool, indices), reals(pool, indices)
    return Inference(joint, marginal, log_posterior, policy, weights, scratch, best, lifts)


@formula
def size_of(point: Point) -> int:
    return point.actions + point.starts[-1]


@formula
def is_free(game: Game, a: int) -> bool:
    """Whether the method may move action a's probability."""
    return game.free > 0 and game.pairs.allowed[a]


@step
def evaluate(game: Game, point: Point, extra: float, inference: Inference) -> float:
    """Normalise both strategies, and fill `inference` and the values. Returns the best pair's."""
    normalise_weights(point.primal[point.actions : size_of(point)])
    normalise_weights(point.primal[: point.actions])
    belief = Belief(point.starts, point.hypotheses, point.primal[point.actions :])
    joint, marginal, log_posterior, policy, cell_weights, scratch, bests, _ = inference
    for a in range(point.actions):
        policy[a] = game.floor[a] + game.free * point.primal[a]
    infer(game.pairs, belief, extra, joint, marginal, log_posterior)
    value_actions(game, belief, joint, log_posterior, scratch, point.value[: point.actions])
    at_vertices(game, point.value)
    weigh_cells(game, policy, cell_weights)
    upper = -math.inf
    for s in range(len(joint)):
        best = -math.inf
        if point.starts[s] < point.starts[s + 1]:
            weigh_scores(game, cell_weights, log_posterior, s, scratch)
        for j in span(point.starts, s):
            value = pair_value(game.pairs, policy, scratch, s, point.hypotheses[j])
            point.value[point.actions + j], point.pending[point.actions + j] = value, 0.0
            best = max(best, value)
        bests[s], upper = best, max(upper, best)
    return upper


@formula
def weigh_curvature(inference: Inference, s: int) -> None:
    """Set `inference.scratch` to gamma * policy / joint, the metric of index s's block."""
    for d in range(len(inference.scratch)):
        inference.scratch[d] = inference.cell_weights[d] / inference.joint[s, d]


@formula
def curvature(likelihood: Array, metric: Array) -> float:
    """How fast a pair's value falls as its own mass grows, with the marginal held fixed."""
    result = 0.0
    for d in range(len(metric)):
        result += metric[d] * likelihood[d] * likelihood[d]
    return result
