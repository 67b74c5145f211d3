"""The DEC over the convex hull of a class, as one conic programme with a certificate.

A mixture's gap is a maximum over comparators c, and each divergence is a maximum of functions
linear in the mixture. So with one estimator d[c, a, o] per comparator, the listed hypotheses alone
bound every mixture:

    upper = max over (m, c) of  f(m,c) - E_p f(m,a) + sum (P_m - R) d[c] + penalty(p, d[c])

The multipliers of those pairs give the adversary one mixture per comparator, and so `lower`.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np

from air_solver.analysis.inputs import TooLargeError
from air_solver.analysis.linear import Equilibrium, distribution, largest, matrix_game
from air_solver.arrays import Array, frozen
from air_solver.games.dec import DIVERGENCES, diverge
from air_solver.hypotheses.model_class import ModelClass

ESTIMATOR_LIMIT = 250_000
"""The most comparators × actions × outcomes."""

_BATCH = 400
_RETRIES = 4
_PRECISION = {"tol_gap_abs": 1e-11, "tol_gap_rel": 1e-11, "tol_feas": 1e-11}
_EXPLORATION = (0, *np.geomspace(1e-12, 1e-5, 8))


class HullGame(NamedTuple):
    """The game in units of the largest gap. W is O, or 1 for the squared divergence."""

    gaps: Array  # (N, K)
    comparators: Array  # (C,)
    signals: Array  # (N, K, W), what the divergence compares
    centre: Array  # (K, W), the same of the reference
    gamma: float
    divergence: str


def solve_hull(
    models: ModelClass, comparators: Array, centre: Array, gamma: float, divergence: str, tol: float
) -> Equilibrium:
    """The hull DEC's strategies. The belief is (N, K), each column a weighted mixture.

    comparators: actions among which every mixture has a best one.
    centre: the reference's (K, O) likelihood, or its (K,) rewards for the squared divergence.
    tol: the gap to aim for. The bracket holds whether or not that is reached.
    """
    gaps = models.gaps
    unit = gaps.max() or models.reward_range
    if divergence == "squared":
        signals = (models.rewards - centre)[:, :, None] / unit
        centre, gamma = np.zeros_like(signals[0]), gamma * unit
    else:
        signals, gamma = models.likelihood, gamma / unit
    if len(comparators) * centre.size > ESTIMATOR_LIMIT:
        raise TooLargeError(
            f"The DEC over the convex hull has {len(comparators) * centre.size:,} unknowns "
            f"(comparators × actions × outcomes); the limit is {ESTIMATOR_LIMIT:,}."
        )
    game = HullGame(gaps / unit, comparators, signals, centre, gamma, divergence)
    best = _refine(game, tol / unit)
    belief = np.zeros_like(gaps)
    belief[:, comparators] = best.belief
    return Equilibrium(best.policy, belief, unit * best.lower, unit * best.upper)


def _refine(game: HullGame, tol: float) -> Equilibrium:
    """Solve on a growing set of pairs, each time with cones scaled to the last policy."""
    count, actions = game.gaps.shape
    met = np.zeros((count, len(game.comparators)), dtype=np.bool_)
    for c, comparator in enumerate(game.comparators):
        met[largest(-game.gaps[:, comparator], max(_BATCH // met.shape[1], 40)), c] = True
    best = Equilibrium(np.full(actions, 1 / actions), met / met.sum(), -np.inf, np.inf)
    scales, retries = np.ones(actions), 0
    while best.upper - best.lower > tol and retries < _RETRIES:
        solved = _solve_conic(game, scales, *np.nonzero(met))
        if solved is None:  # a numerical breakdown, which other scales usually avoid
            scales, retries = np.sqrt(scales * best.policy.clip(1e-3)), retries + 1
            continue
        policy, estimators, multipliers = solved
        # A solver may leave an estimator just outside its cone where an action is not played.
        policies = [(1 - share) * policy + share / actions for share in _EXPLORATION]
        policy = min(policies, key=lambda p: _worth(game, p, estimators)[met].max())
        worth = _worth(game, policy, estimators)
        if worth.max() < best.upper:
            best = best._replace(policy=policy, upper=float(worth.max()))
        masses = np.zeros(met.shape)
        masses[met] = distribution(multipliers)
        masses, lower = _reweigh(game, masses)
        if lower > best.lower:
            best = best._replace(belief=masses, lower=lower)
        missed = np.flatnonzero(worth > worth[met].max() + tol / 4)
        if len(missed):
            met.flat[missed[largest(worth.flat[missed], _BATCH)]] = True
        else:
            retries += 1
        scales = policy.clip(min(1, 1 / game.gamma) * 0.1**retries)
    if best.lower == -np.inf:  # every solve broke down; these bounds need none
        masses, lower = _reweigh(game, best.belief)
        return Equilibrium(best.policy, masses, lower, float((game.gaps @ best.policy).max()))
    return best


def _solve_conic(
    game: HullGame, scales: Array, hypothesis: Array, comparator: Array
) -> tuple[Array, Array, Array] | None:
    """The policy, the estimators and the pairs' multipliers; None if the solver breaks down."""
    import cvxpy as cp
    from scipy import sparse

    actions, width = game.centre.shape
    count, cells = len(game.comparators), game.centre.size
    policy, value = cp.Variable(actions, nonneg=True), cp.Variable()
    estimators, penalties = cp.Variable(count * cells), cp.Variable(count)
    weights = np.ones(cells) if game.divergence == "squared" else game.centre.ravel()
    action, weights = np.tile(np.arange(actions).repeat(width), count), np.tile(weights, count)
    held, empty = np.flatnonzero(weights), np.flatnonzero(weights == 0)
    played = action[held]
    terms, cones = _conic_penalty(game, policy[played], estimators[held], scales[played])
    if len(empty):  # an outcome that the reference rules out has no penalty, only u >= 0
        cones.append(policy[action[empty]] + estimators[empty] / game.gamma >= 0)

    deviations = (game.signals[hypothesis] - game.centre).ravel()
    columns = (comparator[:, None] * cells + np.arange(cells)).ravel()
    starts = np.arange(len(hypothesis) + 1) * cells
    estimates = sparse.csr_array((deviations, columns, starts), (len(hypothesis), count * cells))
    regret = game.gaps[hypothesis] @ policy - game.gaps[hypothesis, game.comparators[comparator]]
    pairs = regret + estimates @ estimators + penalties[comparator] <= value
    by_comparator = sparse.csr_array((weights[held], (held // cells, np.arange(len(held)))))
    totals = penalties >= by_comparator @ terms
    problem = cp.Problem(cp.Minimize(value), [pairs, totals, cp.sum(policy) == 1, *cones])
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the bracket judges it
        try:
            problem.solve(cp.CLARABEL, accept_unknown=True, **_PRECISION)
        except cp.SolverError:
            return None
    if policy.value is None or estimators.value is None:
        return None
    found = np.reshape(estimators.value, (count, actions, width))
    return distribution(np.asarray(policy.value)), found, pairs.dual_value


def _conic_penalty(
    game: HullGame, played: Any, estimators: Any, scales: Array
) -> tuple[Any, list[Any]]:
    """`_penalty`, cell by cell and before its weights, as an expression and its cones.

    `scales` changes no value. Near the policy, it keeps the two sides of each cone alike in size.
    """
    import cvxpy as cp

    tilted = 4 * played if game.divergence == "squared" else played + estimators / game.gamma
    played, tilted = played / scales, tilted / scales
    if game.divergence == "kl":
        return cp.multiply(game.gamma * scales, cp.kl_div(played, tilted)), []
    ratios = cp.Variable(estimators.size)
    cone = cp.SOC(ratios + tilted, cp.vstack([2 * estimators, ratios - tilted]))
    return ratios / (game.gamma * scales), [cone]


def _penalty(game: HullGame, played: Array, estimators: Array) -> Array:
    """(C,): the conjugate of gamma p D(·, R), summed over the cells. With u = p + d / gamma:

    Hellinger: R d² / (gamma u).   KL: gamma R (p log(p / u) - p + u).   Squared: d² / (4 gamma p).
    """
    from scipy.special import kl_div

    tilted = np.maximum(played + estimators / game.gamma, 0)
    with np.errstate(all="ignore"):
        if game.divergence == "squared":
            return np.nansum(estimators**2 / (4 * game.gamma * played), (1, 2))
        if game.divergence == "kl":
            return np.nansum(game.gamma * game.centre * kl_div(played, tilted), (1, 2))
        return np.nansum(game.centre * estimators**2 / (game.gamma * tilted), (1, 2))


def _worth(game: HullGame, policy: Array, estimators: Array) -> Array:
    """(N, C): the terms whose maximum is `upper`."""
    played = policy[:, None]
    if game.divergence != "squared":
        estimators = np.maximum(estimators, -game.gamma * played)
    flat = estimators.reshape(len(estimators), -1).T
    estimates = game.signals.reshape(len(game.gaps), -1) @ flat - game.centre.ravel() @ flat
    regret = (game.gaps @ policy)[:, None] - game.gaps[:, game.comparators]
    return regret + estimates + _penalty(game, played, estimators)


def mixtures_of(masses: Array, table: Array) -> tuple[Array, Array]:
    """The weight of each used column of `masses`, (N, C), and its mixture of `table`'s rows."""
    weights = masses.sum(0)
    used = weights > 0
    return weights[used], np.tensordot((masses[:, used] / weights[used]).T, table, 1)


def _reweigh(game: HullGame, masses: Array) -> tuple[Array, float]:
    """The best weights for the adversary's mixtures, and the `lower` that they prove."""
    weights, mixtures = mixtures_of(masses, game.signals)
    gaps = mixtures_of(masses, game.gaps)[1]
    payoff = gaps - gaps.min(1, keepdims=True) - game.gamma * _divergences(game, mixtures)
    best = max(weights, matrix_game(payoff).belief, key=lambda w: (w @ payoff).min())
    masses[:, masses.any(0)] *= best / weights
    return masses, float((best @ payoff).min())


def _divergences(game: HullGame, mixtures: Array) -> Array:
    """(C, K). For the squared divergence, the one signal is the reward less the reference's."""
    kind, out = DIVERGENCES.index(game.divergence), np.empty(mixtures.shape[:2])
    rewards = frozen(mixtures[:, :, 0])
    diverge(kind, frozen(mixtures), rewards, game.centre, game.centre[:, 0].copy(), out)
    return out
