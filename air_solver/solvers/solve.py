"""`solve`: run a solver, and certify what it found."""

import functools
import warnings
from typing import Any

import numpy as np

from air_solver.errors import ConvergenceError, InputError
from air_solver.games.arms.game import ArmsGame
from air_solver.games.game import Game, Strategies
from air_solver.games.problem import Problem
from air_solver.games.solution import ListedSolution, Solution, best_reply
from air_solver.solvers.arms.solve import solve_arms
from air_solver.solvers.newton import Newton
from air_solver.solvers.solver import Solver
from air_solver.solvers.warm import follow_reference

_DEFAULT = Newton()


def solve(
    problem: Problem,
    solver: Solver | None = None,
    tol: float | None = None,
    warm_start: Solution | None = None,
) -> Solution:
    """The saddle point of `problem`: a `Solution` with `upper - lower <= tol`.

    solver: `Newton()`, `MirrorDescent()` or `Conic()`. By default `Newton`.
    tol: in reward units. By default 1e-6 of the reward range for `Newton`, else 1e-3 of it.
    warm_start: the solution of a similar problem on a class of the same shape.

    Raises `ConvergenceError`, which carries the best solution, if the gap stays above `tol`.
    """
    if not isinstance(problem, Problem):
        raise InputError(
            f"solve takes an AIR, MAIR or DEC problem, not {type(problem).__name__}; "
            "try solve(AIR(models, eta=0.1))."
        )
    solver = choose_solver(solver)
    tol = solver.tolerance(tol, problem.models.reward_range)
    solution = _search(problem.game, problem, solver, tol, warm_start)
    if not solution.gap <= tol:
        raise ConvergenceError(
            f"{type(solver).__name__} stopped with a gap of {solution.gap:.2g}, above the "
            f"tolerance of {tol:.2g}; the value lies in [{solution.lower:.9g}, "
            f"{solution.upper:.9g}]. Ask for a larger tol"
            + ("." if isinstance(solver, Newton) else ", or use Newton."),
            solution,
        )
    return solution


def choose_solver(solver: Solver | None) -> Solver:
    """The solver given, or the default."""
    if solver is not None and not isinstance(solver, Solver):
        raise InputError(f"solver must be Newton(), MirrorDescent() or Conic(), not {solver!r}.")
    return solver or _DEFAULT


@functools.singledispatch
def _search(game: Game, problem: Problem, solver: Solver, tol: float, warm_start: Any) -> Solution:
    """The best solution found, whether or not its gap is within `tol`."""
    if problem.belief is not None:
        return best_reply(problem)
    strategies = solver.allocate(game.pairs)
    if warm_start is not None:
        if not isinstance(solver, Newton):
            warnings.warn(f"{type(solver).__name__} does not use warm_start.", stacklevel=4)
        _carry_over(warm_start, problem, solver.pairs_per_index(game.pairs), strategies)
    steps = solver.prepare(game.pairs)(game, strategies, tol, warm_start is not None)
    return ListedSolution(problem, strategies, steps)


_search.register(ArmsGame, solve_arms)


def _carry_over(start: Any, problem: Problem, limit: int, strategies: Strategies) -> None:
    """Copy a solution's policy, and the heaviest of those pairs that `problem` has too."""
    if not isinstance(start, ListedSolution):
        raise InputError(
            f"warm_start must be a Solution on a like class, not {type(start).__name__}."
        )
    old, new = start.problem.game, problem.game
    shapes = {(x.pairs.kind, x.pairs.gaps.shape, len(x.log_reference)) for x in (old, new)}
    if len(shapes) > 1:
        raise InputError(f"warm_start solves {start.problem!r}, which is unlike {problem!r}.")
    index, hypotheses, mass = start.support()
    order = np.lexsort((-mass, index))
    order = order[problem.has_pair(index[order], hypotheses[order])]
    place = np.arange(len(order)) - np.searchsorted(index[order], index[order])
    order = order[place < limit]
    belief = strategies.belief
    belief.starts[:] = np.searchsorted(index[order], np.arange(len(belief.starts)))
    belief.hypotheses[: len(order)], belief.mass[: len(order)] = hypotheses[order], mass[order]
    strategies.policy[:] = start.policy - old.floor + new.floor
    follow_reference(belief, old.log_reference, new.log_reference)
