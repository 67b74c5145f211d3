"""A better update rule than the belief's posterior, which lets the method stop sooner.

Let v[s] be the best value among the pairs of index s. Multiply the posterior of s by
exp(v[s] / gamma), and divide by the new sum Z[a, o]. Every pair is then worth at most

    gamma * sum over a of policy[a] * max over o of log Z[a, o].

That is about the mean of v, where the posterior itself gives its maximum. So an index of little
weight need not be solved closely.
"""

import math

from air_solver.algebra.logarithm import log_of
from air_solver.algebra.vectors import add_multiple
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.games.game import Game
from air_solver.games.terms import span
from air_solver.solvers.newton.iterate import Inference, Point

_REACH = 200.0  # of a factor's logarithm


@step
def can_level(game: Game, point: Point, inference: Inference, goal: float) -> bool:
    """Whether that bound is within `goal`.

    It leaves the factors' logarithms in `inference.lifts`, and log Z in `inference.scratch`.
    """
    best, lifts, sums, mean = inference.best, inference.lifts, inference.scratch, 0.0
    for s in range(len(best)):
        for j in span(point.starts, s):
            mean += point.primal[point.actions + j] * best[s]
    if not (game.gamma > 0 and mean <= goal):
        return False
    sums[:] = 0.0
    for s in range(len(best)):
        lifts[s] = max((best[s] - mean) / game.gamma, -_REACH)
        if lifts[s] > _REACH:
            return False
        add_multiple(sums, math.exp(lifts[s]), inference.joint[s])
    for d in range(len(sums)):
        sums[d] = log_of(sums[d] / inference.marginal[d])
    outcomes, upper = game.pairs.outcomes, mean
    for a in range(point.actions):
        top = -_REACH
        for d in range(a * outcomes, (a + 1) * outcomes):
            top = max(top, sums[d]) if game.pairs.possible[d] else top
        upper += game.gamma * inference.policy[a] * top
    return upper <= goal


@formula
def level(inference: Inference, log_posterior: Array) -> None:
    """Turn a copy of the posterior into the rule that `can_level` has just accepted."""
    for s in range(len(log_posterior)):
        logs, lift = log_posterior[s], inference.lifts[s]
        for d in range(len(logs)):
            logs[d] += lift - inference.scratch[d]
