"""Linear programmes and matrix games."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from air_solver.arrays import Array
from air_solver.errors import ConvergenceError
from air_solver.games.game import matrix_game_on, matrix_pairs
from air_solver.solvers.newton import Newton

GameSolver: TypeAlias = Callable[[Array], tuple[Array, Array]]

_PRECISION = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
_INFEASIBLE = 2


class Equilibrium(NamedTuple):
    """Strategies of a matrix game, and the bracket on its value that they prove."""

    policy: Array
    belief: Array
    lower: float
    upper: float


def minimise(cost: Array, **constraints: Any) -> Any:
    """`scipy.optimize.linprog` at full precision; None if nothing is feasible."""
    from scipy.optimize import linprog

    for method in ("highs-ds", "highs-ipm"):
        result = linprog(cost, method=method, options=_PRECISION, **constraints)
        if result.success:
            return result
        if result.status == _INFEASIBLE:
            return None
    raise ConvergenceError(f"A linear programme could not be solved: {result.message}")


def distribution(weights: Array) -> Array:
    """A solver's weights, cleared of rounding: non-negative, and summing to 1."""
    weights = np.maximum(weights, 0)
    return weights / weights.sum()


def by_simplex(payoff: Array) -> tuple[Array, Array]:
    """The policy and the belief of a small game: a vertex, exact to rounding."""
    rows, actions = payoff.shape
    scale = np.abs(payoff).max() or 1.0
    result = minimise(
        np.append(np.zeros(actions), 1),
        A_ub=np.column_stack([payoff / scale, -np.ones(rows)]),
        b_ub=np.zeros(rows),
        A_eq=np.append(np.ones(actions), 0)[None],
        b_eq=[1],
        bounds=[(0, None)] * actions + [(None, None)],
    )
    return distribution(result.x[:-1]), distribution(-result.ineqlin.marginals)


def by_newton(payoff: Array) -> tuple[Array, Array]:
    """The same from the compiled solver, for searches that solve many games and can be inexact."""
    pairs, solver = matrix_pairs(payoff, np.ones(payoff.shape[1], dtype=np.bool_)), Newton()
    strategies = solver.allocate(pairs)
    tol = 1e-9 * (abs(payoff.max()) or 1.0)
    solver.prepare(pairs)(matrix_game_on(pairs), strategies, tol, False)
    starts, rows, mass = strategies.belief
    return strategies.policy, np.bincount(rows[: starts[-1]], mass[: starts[-1]], len(payoff))


def matrix_game(payoff: Array, method: GameSolver = by_simplex) -> Equilibrium:
    """min over policies of max over rows of `payoff @ policy`; `payoff` is (rows, actions)."""
    rows, policy, weights = tall_game(
        payoff.__getitem__, payoff.__matmul__, payoff.shape[1], method
    )
    belief = np.zeros(len(payoff))
    belief[rows] = weights
    lower, upper = (weights @ payoff[rows]).min(), (payoff @ policy).max()
    return Equilibrium(policy, belief, float(lower), float(upper))


def tall_game(
    payoffs: Callable[[Array], Array],
    values: Callable[[Array], Array],
    actions: int,
    method: GameSolver,
) -> tuple[Array, Array, Array]:
    """Solve a game from `payoffs(rows)`, and the `values(policy)` of all of its rows.

    No more rows bind than there are actions, so it is solved on a growing set of them.
    Returns that set, the policy, and the belief over the set.
    """
    batch = 100 + 4 * actions
    rows = largest(values(np.full(actions, 1 / actions)), batch)
    while True:
        policy, weights = method(payoffs(rows))
        worth = values(policy)
        missed = np.flatnonzero(worth > worth[rows].max())
        if not len(missed):
            return rows, policy, weights
        rows = np.concatenate([rows, missed[largest(worth[missed], batch)]])


def largest(values: Array, count: int) -> Array:
    """The positions of the `count` largest values, or of all if there are no more."""
    return np.argpartition(-values, min(count, len(values)) - 1)[:count]
