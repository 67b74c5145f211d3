"""One step along the central path, where every primal * slack is equal: predict, correct, move."""

from typing import Any, NamedTuple

from air_solver.algebra.vectors import dot
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.compiling.pool import reals
from air_solver.games.game import Game
from air_solver.solvers.newton.iterate import Point, size_of
from air_solver.solvers.newton.system import System, solve_system


@part
class Move(NamedTuple):
    target: Array  # for primal * slack
    primal: Array
    slack: Array


@step
def new_move(pool: Any, size: int) -> Move:
    return Move(reals(pool, size), reals(pool, size), reals(pool, size))


@step
def advance(
    game: Game, point: Point, system: System, move: Move, tol: float, careful: bool
) -> None:
    """Take one step. If it must stop well short, take Mehrotra's corrected step instead.

    A careful step stays inside every bound. Otherwise only the strategies limit it, and a slack
    that would turn negative is held above zero: near a solution that saves half of the steps.
    """
    size, primal, slack = size_of(point), point.primal, point.slack
    now, residual = dot(primal[:size], slack), _residual(point)
    # Aiming far below the residual would jam the point against the boundary.
    floor = min(now, 0.1 * residual) if careful else 0.03 * min(now, residual)
    floor = max(floor, (0.05 if careful else 0.2) * tol)
    aim = 0.0 if careful else 0.3 * floor / size
    move.target[:size] = aim
    _direction(game, point, system, move)
    room = _room(primal, move.primal, size)
    reach = min(1.0, room, _room(slack, move.slack, size))
    if careful or room < 1 or reach < 0.7:
        share = min(_complementarity(point, move, reach) / now, 1.0)
        aim = max(now * share * share * share, floor) / size
        trust = reach * reach if careful else reach
        for i in range(size):
            move.target[i] = aim - trust * move.primal[i] * move.slack[i]
        _direction(game, point, system, move)
        room = _room(primal, move.primal, size)
    length, slack_length = min(1.0, 0.999 * room), 1.0
    if careful:
        length = slack_length = min(1.0, 0.99 * room, 0.99 * _room(slack, move.slack, size))
    for i in range(size):
        primal[i] += length * move.primal[i]
        if slack[i] > 0:
            least = 0.0 if careful else max(1e-3 * slack[i], 0.1 * aim / primal[i])
            slack[i] = max(slack[i] + slack_length * move.slack[i], least)


@formula
def _complementarity(point: Point, move: Move, length: float) -> float:
    """The sum of primal * slack, `length` along the move."""
    total = 0.0
    for i in range(size_of(point)):
        primal = point.primal[i] + length * move.primal[i]
        total += primal * (point.slack[i] + length * move.slack[i])
    return total


@formula
def _residual(point: Point) -> float:
    """How far the slacks are from what the values say, on average over both strategies.

    The average matters: the worst pair is often one of no mass, and steering by it stalls.
    """
    actions, primal, slack, value = point.actions, point.primal, point.slack, point.value
    pairs = range(max(actions, 0), size_of(point))
    lower = upper = residual = 0.0
    for a in range(actions):
        lower += primal[a] * (value[a] - slack[a])
    for i in pairs:
        upper += primal[i] * (value[i] + slack[i])
    for a in range(actions):
        residual += primal[a] * abs(value[a] - slack[a] - lower) if slack[a] > 0 else 0.0
    for i in pairs:
        residual += primal[i] * abs(value[i] + slack[i] - upper)
    return residual


@step
def _direction(game: Game, point: Point, system: System, move: Move) -> None:
    """Newton's direction towards primal * slack = target.

    The system is linearised where the values were computed, so its solution includes the pending
    mass. That saves evaluating again whenever the working set changes.
    """
    actions, primal, slack, value = point.actions, point.primal, point.slack, point.value
    centre = dot(primal[:actions], value)  # any constant will do, and this loses the fewest digits
    for i in range(size_of(point)):
        push = move.target[i] + slack[i] * point.pending[i]
        pull = centre - value[i] if i < actions else value[i] - centre
        move.primal[i] = pull + push / primal[i] if slack[i] > 0 else 0.0
    solve_system(game, point, system, move.primal)
    for i in range(size_of(point)):
        move.primal[i] -= point.pending[i]
        after = (move.target[i] - slack[i] * move.primal[i]) / primal[i]
        move.slack[i] = after - slack[i] if slack[i] > 0 else 0.0


@formula
def _room(values: Array, changes: Array, size: int) -> float:
    """How many steps of `changes` would bring the first of `values` to zero."""
    fastest = 1e-9
    for i in range(size):
        if -changes[i] > fastest * values[i]:
            fastest = -changes[i] / values[i]
    return 1 / fastest
