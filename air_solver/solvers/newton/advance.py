"""One step along the central path, where every primal * slack is equal: predict, correct, move."""

from typing import NamedTuple

import numpy as np

from air_solver.compiling import Array, formula, routine, step
from air_solver.objectives.game import Game
from air_solver.solvers.newton.iterate import Point, size_of
from air_solver.solvers.newton.system import System, solve_system


class Move(NamedTuple):
    target: Array  # for primal * slack
    primal: Array
    slack: Array


@routine
def new_move(size: int) -> Move:
    return Move(np.empty(size), np.empty(size), np.empty(size))


@step
def advance(
    game: Game, point: Point, system: System, move: Move, tol: float, careful: bool
) -> None:
    """Take Mehrotra's step.

    A careful one stops short of every bound. Otherwise only the strategies limit it, and a slack
    that would turn negative is held above zero: near a solution that saves half of the steps.
    """
    size, primal, slack = size_of(point), point.primal, point.slack
    for i in range(size):
        move.target[i] = 0.0
    _direction(game, point, system, move)
    reach = min(1.0, _room(primal, move.primal, size), _room(slack, move.slack, size))
    aim = _aim(point, move, reach, tol, careful) / size
    for i in range(size):
        move.target[i] = aim - reach * reach * move.primal[i] * move.slack[i]
    _direction(game, point, system, move)
    length, slack_length = min(1.0, 0.99 * _room(primal, move.primal, size)), 1.0
    if careful:
        length = slack_length = min(length, 0.99 * _room(slack, move.slack, size))
    for i in range(size):
        primal[i] += length * move.primal[i]
        if slack[i] > 0:
            least = 0.0 if careful else max(1e-3 * slack[i], 0.1 * aim / primal[i])
            slack[i] = max(slack[i] + slack_length * move.slack[i], least)


@formula
def _aim(point: Point, move: Move, reach: float, tol: float, careful: bool) -> float:
    """The sum of primal * slack to head for, from how far the predictor could go.

    It may not fall far below the residual, or the point jams against the boundary.
    """
    now = predicted = 0.0
    for i in range(size_of(point)):
        primal, slack = point.primal[i], point.slack[i]
        now += primal * slack
        predicted += (primal + reach * move.primal[i]) * (slack + reach * move.slack[i])
    share = min(predicted / now, 1.0)
    floor = min(now, 0.1 * _residual(point)) * (1.0 if careful else 0.1)
    return max(now * share * share * share, floor, 0.2 * tol)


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
    """Newton's direction towards primal * slack = target."""
    actions, primal, slack, value = point.actions, point.primal, point.slack, point.value
    centre = 0.0  # any constant will do, and this one loses the fewest digits
    for a in range(actions):
        centre += primal[a] * value[a]
    for i in range(size_of(point)):
        move.slack[i] = move.target[i] / primal[i] if slack[i] > 0 else 0.0
        move.primal[i] = move.slack[i] + (centre - value[i] if i < actions else value[i] - centre)
    solve_system(game, point, system, move.primal)
    for i in range(size_of(point)):
        move.slack[i] -= slack[i] + slack[i] * move.primal[i] / primal[i] if slack[i] > 0 else 0.0


@formula
def _room(values: Array, changes: Array, size: int) -> float:
    """How many steps of `changes` would bring the first of `values` to zero."""
    fastest = 1e-9
    for i in range(size):
        if -changes[i] > fastest * values[i]:
            fastest = -changes[i] / values[i]
    return 1 / fastest
