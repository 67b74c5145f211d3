"""Which pairs the method works on. Few matter at the saddle point, and pricing finds them."""

import math
from typing import NamedTuple

from air_solver.compiling.decorators import formula, step
from air_solver.games.game import Game
from air_solver.games.response import Response, open_buckets, price_pairs
from air_solver.games.terms import count_pairs, span
from air_solver.solvers.newton.iterate import Inference, Point, curvature, weigh_curvature

PAIRS_PER_RANK = 5
"""An index has room for this many times the pairs that it should need."""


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
def price_outsiders(game: Game, inference: Inference, response: Response) -> float:
    """Find pairs that beat every working pair of their index. Returns the best value of all."""
    for s in range(len(game.log_reference)):
        open_buckets(response, s, inference.best[s])
    upper = price_pairs(game, inference.policy, inference.log_posterior, response)
    for bucket in range(len(response.values)):
        for s in range(len(game.log_reference)):
            inference.best[s] = max(inference.best[s], response.values[bucket, s])
    return upper


class Rules(NamedTuple):
    """How to revise the working set at one step."""

    rank: int  # about how many pairs an index needs: one per free coordinate
    tol: float
    gap: float  # of the game on the working set
    enough: float  # an index with this many pairs is slow to take more
    admit: bool  # the pairs that pricing found
    keep: int  # an index with more pairs than this loses its idle ones
    thin: bool  # the light ones of an index that has more than it needs


@step
def revise(
    game: Game, old: Point, inference: Inference, response: Response, rules: Rules, new: Point
) -> bool:
    """Copy `old` into `new`, with some pairs more and some fewer. Returns whether it gained any."""
    count, gained = 0, False
    for a in range(old.actions):
        new.primal[a], new.slack[a], new.value[a] = old.primal[a], old.slack[a], old.value[a]
    for s in range(len(game.log_reference)):
        new.starts[s] = start = count
        if old.starts[s] == old.starts[s + 1]:
            continue
        block = summarise(old, s)
        weigh_curvature(inference, s)
        prune = block.size > rules.keep
        surplus = block.size - 1.5 * rules.rank if rules.thin else 0.0
        for j in span(old.starts, s):
            i = old.actions + j
            light = surplus > 0 and old.primal[i] * block.size < 0.1 * block.mass
            unwanted = light or (prune and _is_idle(game, old, inference, block, j))
            if unwanted and not _is_needed(game, old, inference, s, j):
                surplus -= 1
            else:
                _put(new, count, old.hypotheses[j], old.primal[i], old.slack[i], old.value[i], 0.0)
                count += 1
        # Until a block of full rank settles, some pair always beats it, to no purpose.
        unsettled = block.best - block.value if block.size >= rules.enough else 0.0
        bar = block.best + min(unsettled, rules.gap) + 0.1 * rules.tol
        for bucket in range(len(response.values) if rules.admit else 0):
            m, value = response.hypotheses[bucket, s], response.values[bucket, s]
            if m >= 0 and value > bar and not _holds(new, start, count, m):
                if count - start >= min(PAIRS_PER_RANK * rules.rank, count_pairs(game, s)):
                    count = _evict(new, start, count)
                stiffness = curvature(game.pairs.likelihood[m], inference.scratch)
                mass, slack = _entry(block, value, stiffness)
                _put(new, count, m, mass, slack, value, mass)
                count, gained = count + 1, True
    new.starts[-1] = count
    return gained


@formula
def _is_idle(game: Game, point: Point, inference: Inference, block: Block, j: int) -> bool:
    """Whether pair j lags its block, and would still lag it with its own mass taken away."""
    i = point.actions + j
    lag = min(point.slack[i], 2 * (block.value + block.slack - point.value[i]))
    if not lag > 4 * block.slack:
        return False
    stiffness = curvature(game.pairs.likelihood[point.hypotheses[j]], inference.scratch)
    return lag > point.primal[i] * stiffness


@formula
def _is_needed(game: Game, point: Point, inference: Inference, s: int, j: int) -> bool:
    """Whether pair j supplies most of some outcome, whose score would plunge without it."""
    likelihood, mass = game.pairs.likelihood[point.hypotheses[j]], point.primal[point.actions + j]
    needed = False
    for d in range(len(likelihood)):
        needed |= 2 * mass * likelihood[d] > inference.joint[s, d]
    return needed


@formula
def _entry(block: Block, value: float, stiffness: float) -> tuple[float, float]:
    """A new pair's mass, too light to upset its block, and a slack that lets it grow at once."""
    lead, share = value - block.value, block.mass / block.size
    product = share * block.slack
    mass = max(math.sqrt(product / stiffness), 5 * lead / stiffness)
    mass = min(mass, 0.3 * share)
    return mass, max(0.1 * product / mass, 0.03 * lead)


@formula
def _put(
    point: Point, j: int, m: int, mass: float, slack: float, value: float, pending: float
) -> None:
    i = point.actions + j
    point.hypotheses[j], point.primal[i], point.slack[i], point.value[i] = m, mass, slack, value
    point.pending[i] = pending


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
    value, pending = point.value[point.actions + last], point.pending[point.actions + last]
    _put(point, idlest, point.hypotheses[last], primal[last], slack[last], value, pending)
    return last
