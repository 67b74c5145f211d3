"""Solving AIR on independent arms."""

import copy
from typing import Any

from air_solver.errors import InputError
from air_solver.games.air import AIR
from air_solver.games.arms.game import ArmsGame, ArmsStrategies
from air_solver.games.arms.solution import ArmsSolution
from air_solver.solvers.arms.driver import find_strategies
from air_solver.solvers.arms.point import ArmsPoint
from air_solver.solvers.arms.system import ArmsSystem
from air_solver.solvers.newton import Newton
from air_solver.solvers.solver import Solver


def require_newton(solver: Solver) -> Newton:
    """Refuse the solvers that work on a list of hypotheses."""
    if not isinstance(solver, Newton):
        raise InputError(
            f"{type(solver).__name__} needs a list of hypotheses, and IndependentArms has none. "
            "Leave out the solver."
        )
    return solver


def solve_arms(
    game: ArmsGame, problem: AIR, solver: Solver, tol: float, warm_start: Any
) -> ArmsSolution:
    """The best solution found, whether or not its gap is within `tol`."""
    steps, count = require_newton(solver).max_steps, len(problem.allowed)
    if warm_start is None:
        point = ArmsPoint.cold(count)
    elif isinstance(warm_start, ArmsSolution) and len(warm_start.policy) == count:
        point = copy.deepcopy(warm_start.point)
    else:
        raise InputError(f"warm_start must be a solution on {count:,} independent arms.")
    system, strategies = ArmsSystem.empty(count), ArmsStrategies.empty(count)
    found = find_strategies(game, problem.eta, tol, steps, point, system, strategies)
    return ArmsSolution(problem, strategies, point, *found)
