"""Solving AIR on independent arms."""

import copy
from typing import Any

from air_solver.compiling import kernel
from air_solver.errors import InputError
from air_solver.objectives.arms import ArmsGame, ArmsStrategies, certify_arms
from air_solver.objectives.arms_problem import ArmsAIR, ArmsSolution
from air_solver.solvers.arms_pinned import find_belief, settle_belief
from air_solver.solvers.arms_saddle import Iterate, find_saddle
from air_solver.solvers.newton import Newton
from air_solver.solvers.solver import Solver


def require_newton(solver: Solver) -> None:
    """Refuse the solvers that work on a list of hypotheses."""
    if not isinstance(solver, Newton):
        raise InputError(
            f"{type(solver).__name__} needs a list of hypotheses, and IndependentArms has none. "
            "Leave out the solver."
        )


def solve_arms(problem: ArmsAIR, solver: Solver, tol: float, warm_start: Any) -> ArmsSolution:
    """The best solution found, whether or not its gap is within `tol`."""
    require_newton(solver)
    count = len(problem.allowed)
    if warm_start is None:
        iterate, strategies = Iterate.cold(count), ArmsStrategies.empty(count)
    elif isinstance(warm_start, ArmsSolution) and len(warm_start.policy) == count:
        iterate, strategies = copy.deepcopy((warm_start.iterate, warm_start.strategies))
    else:
        raise InputError(f"warm_start must be a solution on {count:,} independent arms.")
    pinned = problem.policy is not None
    if pinned:
        strategies.policy[:] = problem.policy
    found = find_strategies(problem.game, problem.eta, pinned, tol, iterate, strategies)
    return ArmsSolution(problem, strategies, iterate, *found)


@kernel
def find_strategies(
    game: ArmsGame,
    eta: float,
    pinned: bool,
    tol: float,
    iterate: Iterate,
    strategies: ArmsStrategies,
) -> tuple[float, float, int]:
    """Write the strategies, and return their lower and upper bounds and the sweeps taken.

    It starts from `iterate`, or if the policy is pinned from `strategies.policy` and `.drift`.
    """
    precision, sweeps = tol / 8, 0
    for _ in range(3):
        if pinned:
            sweeps += find_belief(game, eta, precision, strategies)
        else:
            sweeps += find_saddle(game, eta, precision, iterate, strategies)
        lower, upper = certify_arms(game, eta, pinned, strategies)
        if pinned and upper - lower > tol:
            settle_belief(game, eta, strategies)
            lower, upper = certify_arms(game, eta, pinned, strategies)
        if upper - lower <= tol:
            break
        precision /= 30
    return lower, upper, sweeps
