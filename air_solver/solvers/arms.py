"""Solving AIR on independent arms."""

from air_solver.compiling import kernel
from air_solver.objectives.arms import ArmsGame, ArmsStrategies, certify_arms
from air_solver.solvers.arms_pinned import find_belief, settle_belief
from air_solver.solvers.arms_saddle import Iterate, find_saddle


@kernel
def solve_arms(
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
