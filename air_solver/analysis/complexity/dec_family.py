"""The variants of the decision-estimation coefficient, each with a bracket on its value.

`reference` and `divergence` are those of `DEC`. `tol` is in reward units, and by default 1e-6 of
the reward range. Where no hypothesis qualifies, the value is 0.
"""

import heapq
from dataclasses import dataclass
from typing import Any

import numpy as np

from air_solver import checks
from air_solver.analysis.complexity.cells import Cells
from air_solver.analysis.complexity.constrained import solve_constrained
from air_solver.analysis.complexity.hull import solve_hull
from air_solver.analysis.linear import Equilibrium, matrix_game
from air_solver.arrays import Array
from air_solver.errors import ConvergenceError
from air_solver.games.bracket import Bracket
from air_solver.games.dec import DEC, read_dec_reference
from air_solver.hypotheses.base import expect
from air_solver.hypotheses.model_class import ModelClass

_MOST_GAMES = 2000


@dataclass(frozen=True, repr=False, eq=False)
class Coefficient(Bracket):
    """A value, proved to lie in [lower, upper].

    policy: (K,), which holds the adversary to `upper`.
    belief: the adversary's weights, (N,), all zero if no hypothesis qualifies. Over the hull they
        are (N, K): column c is a mixture under which c is best, times that mixture's weight.
    """

    name: str
    policy: Array
    belief: Array
    lower: float
    upper: float

    def __repr__(self) -> str:
        policy = np.array2string(self.policy, precision=3, threshold=12, suppress_small=True)
        return f"<{self.name}: {self.value:.6g} (gap {self.gap:.1e}), policy {policy}>"


def hull_dec(
    models: ModelClass,
    gamma: float,
    reference: Any = None,
    divergence: str = "hellinger",
    tol: float | None = None,
) -> Coefficient:
    """min_p max over mixtures M of the hypotheses of E_p[ gap_M(a) - gamma D(M(a), ref(a)) ]."""
    gamma = checks.positive(gamma, "gamma")
    problem, tol = _problem(models, gamma, reference, divergence, tol)
    centre = _rewards_of(models, reference) if divergence == "squared" else problem.reference
    found = solve_hull(models, Cells(models).pareto, centre, gamma, divergence, tol)
    return _certified("DEC over the convex hull", found, tol)


def localised_dec(
    models: ModelClass,
    gamma: float,
    epsilon: float,
    reference: Any = None,
    divergence: str = "hellinger",
    tol: float | None = None,
) -> Coefficient:
    """The DEC of the hypotheses whose best reward is at most `epsilon` above the reference's."""
    problem, tol = _problem(models, gamma, reference, divergence, tol)
    excess = models.rewards.max(1) - _rewards_of(models, reference).max()
    local = excess <= checks.positive(epsilon, "epsilon") + 1e-12 * models.reward_range
    found = _unopposed(np.full(models.shape[1], 1 / models.shape[1]), len(local))
    if local.any():
        game = matrix_game(problem.payoff[local])
        found.belief[local] = game.belief
        found = game._replace(belief=found.belief)
    return _certified("Localised DEC", found, tol)


def constrained_dec(
    models: ModelClass,
    epsilon: float,
    reference: Any = None,
    divergence: str = "hellinger",
    tol: float | None = None,
    seconds: float = 30,
) -> Coefficient:
    """min_p max{ E_p gap_m : E_p D(m(a), ref(a)) <= epsilon² }, by a mixed-integer programme.

    Its time can grow exponentially. After `seconds`, a `ConvergenceError` carries the bracket.
    """
    problem, tol = _problem(models, 1, reference, divergence, tol)
    distances = problem.divergences / checks.positive(epsilon, "epsilon") ** 2
    found = solve_constrained(problem.gaps, distances, tol, checks.positive(seconds, "seconds"))
    return _certified("Constrained DEC", found, tol, "Give more seconds, or a larger tol.")


def average_constrained_dec(
    models: ModelClass,
    epsilon: float,
    reference: Any = None,
    divergence: str = "hellinger",
    tol: float | None = None,
) -> Coefficient:
    """The constrained DEC over beliefs: min over gamma >= 0 of DEC_gamma + gamma epsilon².

    That is not convex in gamma, so the minimum is found by branch and bound.
    """
    problem, tol = _problem(models, 1, reference, divergence, tol)
    excess = problem.divergences / checks.positive(epsilon, "epsilon") ** 2 - 1
    exclusion = matrix_game(-excess)
    if exclusion.upper < -1e-12:
        found = _unopposed(exclusion.policy, len(excess))
    else:
        found = _least_over_prices(problem.gaps, excess, max(exclusion.lower, 1e-7), tol)
    return _certified("Average-constrained DEC", found, tol)


def _least_over_prices(gaps: Array, excess: Array, slope: float, tol: float) -> Equilibrium:
    """The least value of the games `gaps - price * excess`, each at least `slope * price`."""

    def interval(low: float, high: float) -> tuple[float, float, float]:
        # Interpolate the beliefs at its ends. Each action's payoff is then a quadratic in the
        # price, which is no less than its least Bernstein coefficient.
        ends = (low, high)
        near, cross, back, far = (games[x].belief @ (gaps - y * excess) for x in ends for y in ends)
        return float(np.min([near, (cross + back) / 2, far])), low, high

    games = {0.0: matrix_game(gaps)}
    dearest = games[0.0].upper / slope
    games[dearest] = matrix_game(gaps - dearest * excess)
    best = min(games.values(), key=lambda game: game.upper)
    intervals = [interval(0.0, dearest)]
    for _ in range(_MOST_GAMES):
        if best.upper - intervals[0][0] <= tol:
            break
        _, low, high = heapq.heappop(intervals)
        middle = (low + high) / 2
        games[middle] = matrix_game(gaps - middle * excess)
        best = min(best, games[middle], key=lambda game: game.upper)
        heapq.heappush(intervals, interval(low, middle))
        heapq.heappush(intervals, interval(middle, high))
    return best._replace(lower=min(intervals[0][0], best.upper))


def _problem(
    models: ModelClass, gamma: float, reference: Any, divergence: str, tol: float | None
) -> tuple[DEC, float]:
    expect(models, ModelClass, "The DEC")
    problem = DEC(models, gamma, reference=reference, divergence=divergence)
    return problem, 1e-6 * models.reward_range if tol is None else checks.positive(tol, "tol")


def _rewards_of(models: ModelClass, reference: Any) -> Array:
    return read_dec_reference(models, reference, "squared")[1]


def _unopposed(policy: Array, count: int) -> Equilibrium:
    return Equilibrium(policy, np.zeros(count), 0.0, 0.0)


def _certified(
    name: str, found: Equilibrium, tol: float, advice: str = "Give a larger tol."
) -> Coefficient:
    result = Coefficient(name, *found)
    if not result.gap <= tol:
        raise ConvergenceError(
            f"{name}: the value lies between {result.lower:.6g} and {result.upper:.6g}, which is "
            f"wider than the tolerance of {tol:.3g}. {advice}",
            result,
        )
    return result
