"""Which pairs the method works on. Few matter at the saddle point, and pricing finds them."""

import math
from typing import NamedTuple

from air_solver.compiling import formula, step
from air_solver.objectives.game import Game
from air_solver.objectives.response import Response, open_buckets, price_pairs
from air_solver.objectives.terms import count_pairs, span
from air_solver.solvers.newton.iterate import Inference, Point, curvature, weigh_curvature


class Block(NamedTuple):
    """The working pairs of one index, in summary."""

    size: int
    mass: float
    value: float  # the mean
    slack: float  # the mean
    best: float


@formula
def summarise(point: Point, s: int) -> Block:
    mass = value = slack = 0.0
    best = -math.inf
    for j in span(point.starts, s):
        i = point.actions + j
        mass += point.primal[i]
        value += point.primal[i] * point.value[i]
        slack += point.primal[i] * point.slack[i]
        best = max(best, point.value[i])
    return Block(point.starts[s + 1] - point.starts[s], mass, value / mass, slack / mass, best)


@step
def price_outsiders(game: Game, point: Point, inference: Inference, response: Response) -> float:
    """Find pairs that beat every working pair of their index. Returns the best value of all."""
    for s in range(len(game.log_reference)):
        open_buckets(response, s, summarise(point, s).best)
    return price_pairs(game, point.primal[: point.actions], inference.log_posterior, response)


@step
def revise(
    game: Game,
    old: Point,
    inference: Inference,
    response: Response,
    limit: int,
    tol: float,
    prune: bool,
    new: Point,
) -> bool:
    """Copy `old` into `new`, with the pairs priced in and, if `prune`, without the idle ones.

    No index gets more than `limit` pairs. Returns whether anything changed.
    """
    count, changed = 0, False
    for a in range(old.actions):
        new.primal[a], new.slack[a], new.value[a] = old.primal[a], old.slack[a], old.value[a]
    for s in range(len(game.log_reference)):
        new.starts[s] = start = count
        if old.starts[s] == old.starts[s + 1]:
            continue
        block = summarise(old, s)
        weigh_curvature(inference, s)
        for j in span(old.starts, s):
            i = old.actions + j
            if prune and _is_idle(game, old, inference, block, j):
                changed = True
            else:
                _put(new, count, old.hypotheses[j], old.primal[i], old.slack[i], old.value[i])
                count += 1
        # A pair that only just beats a block that has not settled is not worth a row.
        bar = block.best + 0.2 * (block.best - block.value) + 0.1 * tol
        for bucket in range(len(response.values) if block.size < count_pairs(game, s) else 0):
            m, value = response.hypotheses[bucket, s], response.values[bucket, s]
            if m >= 0 and value > bar and not _holds(new, start, count, m):
                count = _evict(new, start, count) if count - start >= limit else count
                stiffness = curvature(game.pairs.likelihood[m], inference.scratch)
                mass, slack = _entry(block, value, stiffness)
                _put(new, count, m, mass, slack, value)
                count, changed = count + 1, True
    new.starts[-1] = count
    return changed


@formula
def _is_idle(game: Game, point: Point, inference: Inference, block: Block, j: int) -> bool:
    """Whether pair j lags its block, and would still lag it with its own mass taken away."""
    i = point.actions + j
    lag = min(point.slack[i], 2 * (block.value + block.slack - point.value[i]))
    if not lag > 2 * block.slack:
        return False
    stiffness = curvature(game.pairs.likelihood[point.hypotheses[j]], inference.scratch)
    return lag > 2 * point.primal[i] * stiffness


@formula
def _entry(block: Block, value: float, stiffness: float) -> tuple[float, float]:
    """A new pair's mass and slack: near the central path, and too light to upset its block."""
    lead, share = value - block.value, block.mass / block.size
    product = share * block.slack
    mass = max(math.sqrt(product / stiffness), 2 * lead / stiffness)
    mass = min(mass, share, 3 * product / lead + 0.01 * share)
    return mass, max(product / mass, 0.2 * lead)


@formula
def _put(point: Point, j: int, m: int, mass: float, slack: float, value: float) -> None:
    i = point.actions + j
    point.hypotheses[j], point.primal[i], point.slack[i], point.value[i] = m, mass, slack, value


@formula
def _holds(point: Point, start: int, end: int, m: int) -> bool:
    held = False
    for j in range(max(start, 0), end):
        held |= point.hypotheses[j] == m
    return held


@formula
def _evict(point: Point, start: int, end: int) -> int:
    """Remove the pair with the least mass for its slack, and return the new end."""
    primal, slack = point.primal[point.actions :], point.slack[point.actions :]
    idlest, last = start, end - 1
    for j in range(start, end):
        if primal[j] * slack[idlest] < primal[idlest] * slack[j]:
            idlest = j
    value = point.value[point.actions + last]
    _put(point, idlest, point.hypotheses[last], primal[last], slack[last], value)
    return last
