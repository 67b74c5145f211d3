"""Where the method starts: from the centre, or from the solution of a nearby game."""

import math

from air_solver.algebra.vectors import assign, dot
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.games.game import BY_MODEL, Game, Strategies
from air_solver.games.terms import count_pairs, is_pair, span, starting_mass
from air_solver.solvers.newton.iterate import Point, is_free, size_of


@step
def seed(
    game: Game, given: Strategies, warm: bool, size: int, limit: int, scratch: Array, point: Point
) -> None:
    """Start from the given strategies if `warm`, and otherwise from `size` pairs per index."""
    actions, count = point.actions, 0
    # Half of a cold policy matches a reference over actions, as all of it does when eta is small.
    lean = not warm and game.gamma > 0 and game.pairs.kind != BY_MODEL
    for a in range(actions):
        share = max(given.policy[a] - game.floor[a], 0.0) + 1e-30 if warm else 1.0
        point.primal[a] = share if game.pairs.allowed[a] else 0.0
    for s in range(len(game.log_reference)):
        point.starts[s] = start = count
        room = min(limit, count_pairs(game, s))
        for j in span(given.belief.starts, s):
            if warm and count - start < room and is_pair(game.pairs, s, given.belief.hypotheses[j]):
                point.hypotheses[count] = given.belief.hypotheses[j]
                point.primal[actions + count] = given.belief.mass[j] + 1e-30
                count += 1
        if room and lean and game.pairs.comparator[s] < actions:
            point.primal[game.pairs.comparator[s]] += actions * starting_mass(game, s)
        if room and count == start:
            count += _sample(game, s, size, limit, point.hypotheses[start:], scratch)
            for j in range(start, count):
                point.primal[actions + j] = starting_mass(game, s) / (count - start)
    point.starts[-1] = count


@formula
def _sample(game: Game, s: int, size: int, limit: int, chosen: Array, uncovered: Array) -> int:
    """Choose `size` hypotheses of index s, and more if they yield outcomes that those cannot.

    A stride at the golden ratio spreads the choice over any grid that the class is listed in.
    """
    pairs, available, count, position = game.pairs, count_pairs(game, s), 0, 0
    stride = int(0.618 * available) + 1
    while math.gcd(stride, available) > 1:
        stride += 1
    assign(uncovered, pairs.possible)
    for i in range(min(available, 16 * limit)):
        m = pairs.members[pairs.spans[s, 0] + position]
        position = (position + stride) % available
        if count == limit or (i >= size and dot(uncovered, uncovered) == 0):
            break
        if i < size or dot(uncovered, pairs.likelihood[m]) > 0:
            chosen[count] = m
            count += 1
            for d in range(len(uncovered)):
                uncovered[d] = 0.0 if pairs.likelihood[m, d] > 0 else uncovered[d]
    return count


@formula
def spread_evenly(game: Game, point: Point) -> None:
    """Return to the centre of the working set."""
    for a in range(point.actions):
        point.primal[a] = 1.0 if is_free(game, a) else point.primal[a]
    for s in range(len(game.log_reference)):
        for j in span(point.starts, s):
            size = point.starts[s + 1] - point.starts[s]
            point.primal[point.actions + j] = starting_mass(game, s) / size


@formula
def widen(game: Game, point: Point, lower: float, upper: float) -> None:
    """Set the slacks of a cold start, from bounds that lie strictly outside all the values."""
    for a in range(point.actions):
        point.slack[a] = point.value[a] - lower if is_free(game, a) else 0.0
    for i in range(max(point.actions, 0), size_of(point)):
        point.slack[i] = upper - point.value[i]


@step
def loosen(game: Game, point: Point, lower: float, tol: float) -> None:
    """Set the slacks of a warm start, with primal * slack well below how far off it is."""
    actions, primal, slack, value = point.actions, point.primal, point.slack, point.value
    mean, spread = dot(primal[:actions], value), 0.0
    for i in range(size_of(point)):
        spread += primal[i] * abs(value[i] - mean)
    distance = spread + mean - lower + 10 * tol
    product = 0.003 * distance / size_of(point)
    for a in range(actions):
        slack[a] = 0.0
        if is_free(game, a):  # an action that was all but dropped must be able to return
            lag = max(value[a] - mean, math.sqrt(product * 1e7 * tol))
            primal[a] = max(primal[a], product / lag)
            slack[a] = product / primal[a]
    for i in range(max(actions, 0), size_of(point)):
        slack[i] = product / primal[i]
