"""Lower bounds on the minimax regret at any horizon, by a change of measure.

Take p to be a rule's average play on data from a reference R. With b a hypothesis's largest gap
and phi(x) = x / (e^x - 1), the Donsker-Varadhan inequality gives, for every hypothesis m and x > 0,

    regret under m >= T phi(x) E_p[ gap_m - (T b / x) KL(R, m) ].
"""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.analysis.linear import by_newton, matrix_game, tall_game
from air_solver.arrays import Array
from air_solver.hypotheses.base import expect
from air_solver.hypotheses.model_class import ModelClass

_TILTS = np.concatenate([np.geomspace(1e-6, 0.03, 8), np.geomspace(0.05, 16, 40)])
"""The values of x from which each hypothesis picks."""

_value = attrgetter("value")

_STARTS = 8
_CLIMBERS = 3
_STEPS = 8


@dataclass(frozen=True, repr=False, eq=False)
class LowerBound:
    """Every rule has an expected regret of at least `value` under some hypothesis.

    rounds: the horizon at which that was proved, at most `horizon`: regret never falls.
    reference: (K, O), the outcome distributions that the proof compares each hypothesis with.
    weights: (N,), how much of the bound each hypothesis carries.
    """

    value: float
    horizon: int
    rounds: int
    reference: Array
    weights: Array

    def __repr__(self) -> str:
        return f"<LowerBound: minimax regret >= {self.value:.6g} over {self.horizon:,} rounds>"


def regret_lower_bound(
    models: ModelClass, horizon: int, *, reference: ArrayLike | None = None, method: str = "sharp"
) -> LowerBound:
    """A bound below the regret of every rule against its worst fixed hypothesis.

    "sharp": T min_p max_{m,x} phi(x) E_p[ gap_m - (T b_m / x) KL(R, m) ].
    "dec": T phi(T B / gamma) DEC_gamma(R) at the best gamma, with the KL divergence and B the
        largest gap. It is never above the sharp bound but for the spacing of their grids.

    Any (K, O) `reference` gives a valid bound; by default a good one is searched for, and the
    sharp bound is never below the minimax regret of the first round alone.
    """
    expect(models, ModelClass, "regret_lower_bound")
    horizon = checks.whole(horizon, "horizon")
    method = checks.choice(method, "method", ("sharp", "dec"))
    bounds = _Bounds(models, horizon)
    prove = bounds.sharp if method == "sharp" else bounds.through_dec
    if reference is not None:
        fixed = checks.distributions(reference, "reference", models.axes[1:])
        return max((prove(fixed, rounds) for rounds in _shorter(horizon)), key=_value)
    starts = sorted(map(bounds.over_rounds, _references(models)), key=_value)
    tops = [bounds.climb(start) for start in starts[-_CLIMBERS:]]
    if method == "sharp":
        return max(bounds.first_round(), *tops, key=_value)
    return max((prove(top.reference, top.rounds) for top in tops), key=_value)


def phi(x: Array | float) -> Array:
    """x / (e^x - 1)."""
    return np.asarray(x / np.expm1(x))


def _shorter(horizon: int) -> Iterator[int]:
    """1, 4, 16, ... and `horizon`."""
    rounds = 1
    while rounds < horizon:
        yield rounds
        rounds *= 4
    yield horizon


def _references(models: ModelClass) -> Iterator[Array]:
    """The mean hypothesis, even outcomes, and the hypotheses nearest to having two best actions."""
    yield models.likelihood.mean(0)
    yield np.full(models.shape[1:], 1 / models.shape[2])
    gaps = models.gaps
    order = np.argsort(np.where(gaps > 0, gaps, np.inf).min(1), kind="stable")
    # Those far from a tie are tried too: they make the bound at short horizons.
    ranks = np.unique(np.geomspace(1, len(order), _STARTS).round().astype(int)) - 1
    yield from models.likelihood[order if len(order) <= _STARTS else order[ranks]]


class _Bounds:
    """The bounds on one class. Each is a belief's payoff, and so holds however it was found."""

    def __init__(self, models: ModelClass, horizon: int) -> None:
        self.likelihood = models.likelihood
        self.gaps = models.gaps
        self.largest_gaps = self.gaps.max(1)
        self.horizon = horizon

    def _divergences(self, reference: Array) -> tuple[Array, Array]:
        """The hypotheses that allow every outcome of `reference`, and KL(R, m) for them."""
        from scipy.special import rel_entr

        divergences = np.einsum("mao->ma", rel_entr(reference, self.likelihood)).clip(0)
        usable = np.flatnonzero(np.isfinite(divergences).all(1))
        return usable, divergences[usable]

    def _bound(self, value: float, rounds: int, reference: Array, weights: Array) -> LowerBound:
        return LowerBound(max(float(value), 0.0), self.horizon, rounds, reference, weights)

    def first_round(self) -> LowerBound:
        """Nothing is known in round one, whatever the outcomes will reveal."""
        game = matrix_game(self.gaps)
        mixture = np.tensordot(game.belief, self.likelihood, 1)
        return self._bound(game.lower, 1, mixture, game.belief)

    def sharp(self, reference: Array, rounds: int) -> LowerBound:
        return self._sharp(reference, rounds)[0]

    def _sharp(self, reference: Array, rounds: int) -> tuple[LowerBound, Array, Array]:
        """The bound, T min_a sum_m (gain_m gap_m(a) - T price_m KL_m(a)), with its (N,) factors."""
        usable, divergences = self._divergences(reference)
        count, actions = self.gaps.shape
        if not len(usable):
            nothing = np.zeros(count)
            return self._bound(0, rounds, reference, nothing), nothing, nothing
        gaps, rates = self.gaps[usable], phi(_TILTS)
        costs = rounds * self.largest_gaps[usable, None] * divergences

        def payoffs(rows: Array) -> Array:
            m, x = np.divmod(rows, len(_TILTS))
            return rates[x, None] * (gaps[m] - costs[m] / _TILTS[x, None])

        def values(policy: Array) -> Array:
            terms = np.column_stack([gaps @ policy, costs @ policy])
            return (terms @ [rates, -rates / _TILTS]).ravel()

        # Raising a payoff that is far below zero barely moves the game, and keeps it well scaled.
        floor = -1e5 * self.largest_gaps.max()
        rows, _, belief = tall_game(
            lambda rows: payoffs(rows).clip(floor), values, actions, by_newton
        )
        m, x = np.divmod(rows, len(_TILTS))
        weights, gains, prices = (
            np.bincount(usable[m], belief * factor, count)
            for factor in (1, rates[x], rates[x] / _TILTS[x])
        )
        value = rounds * (belief @ payoffs(rows)).min()
        return self._bound(value, rounds, reference, weights), gains, prices * self.largest_gaps

    def through_dec(self, reference: Array, rounds: int) -> LowerBound:
        usable, divergences = self._divergences(reference)
        weights = np.zeros(len(self.gaps))
        best = 0.0
        for x in _TILTS if len(usable) else ():
            gamma = rounds * self.largest_gaps.max() / x
            game = matrix_game(self.gaps[usable] - gamma * divergences, by_newton)
            if rounds * phi(x) * game.lower > best:
                best, weights[usable] = float(rounds * phi(x) * game.lower), game.belief
        return self._bound(best, rounds, reference, weights)

    def over_rounds(self, reference: Array) -> LowerBound:
        """The best bound from `reference` on a coarse ladder of horizons."""
        best = self.sharp(reference, 1)
        for rounds in list(_shorter(self.horizon))[1:]:
            bound = self.sharp(reference, rounds)
            if bound.value <= 0:
                break  # the payoffs only fall from here on
            best = max(best, bound, key=_value)
        return best

    def climb(self, best: LowerBound) -> LowerBound:
        """Alternate the belief with the reference and the horizon that are best for it.

        That reference is the geometric mean of the hypotheses, weighted by their prices.
        """
        _, gains, prices = self._sharp(best.reference, best.rounds)
        for _ in range(_STEPS):
            if not prices.any():
                break
            held = prices > 0
            shares = prices[held] / prices.sum()
            means = np.prod(self.likelihood[held] ** shares[:, None, None], axis=0)
            totals = means.sum(1)
            rounds = self._best_rounds(gains @ self.gaps, -prices.sum() * np.log(totals))
            bound, gains, prices = self._sharp(means / totals[:, None], rounds)
            if bound.value <= best.value * (1 + 1e-4):
                return max(best, bound, key=_value)
            best = bound
        return best

    def _best_rounds(self, gains: Array, costs: Array) -> int:
        """The T that maximises T min_a (gains - T costs), on a fine ladder."""
        ladder = np.geomspace(1, float(self.horizon), 400).round()[:, None]
        best = (ladder * (gains - ladder * costs)).min(1).argmax()
        return min(int(ladder[best, 0]), self.horizon)
