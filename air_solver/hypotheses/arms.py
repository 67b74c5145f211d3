"""Bandits that are described by a few parameters, with no list of hypotheses."""

import functools
import numbers
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array, frozen
from air_solver.compiling.decorators import in_both
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.labels import Axis, Distinct, dimensions, labelled, listed

MAX_ARMS = 1_000_000
LEAST_RANGE = 1e-6
PSEUDO_COUNTS = 0.1, 1e12
"""The Beta parameters that the quadrature supports. Rounding costs it 1e-16 per unit of one."""


class Bandit(Models):
    """K labelled actions and a prior over their mean rewards. Immutable."""

    @abstractmethod
    def draw_means(self, generator: np.random.Generator) -> Array:
        """Mean outcomes, (K,), drawn from the prior."""

    def with_action(self, label: str, **settings: Any) -> "Bandit":
        """Its settings are the constructor's, for one action. Those that all share carry over."""
        own = {name: x for name, x in self.arguments().items() if self._is_per_action(name)}
        stated = {name: x for name, x in own.items() if x is not None}
        for name in settings.keys() - stated.keys():
            raise InputError(f"A new action takes {', '.join(stated) or 'nothing'}, not {name}.")
        for name, values in stated.items():
            if name not in settings and np.ptp(values, axis=0).any():
                raise InputError(f"The actions differ in their {name}, so give the new one's.")
            stated[name] = [*values, settings.get(name, values[0])]
        return self.replace(actions=[*self.actions, label], **stated)

    def _is_per_action(self, argument: str) -> bool:
        return argument != "actions"


class IndependentArms(Bandit):
    """Arms that succeed (outcome 1) or fail, each at any rate in [low, high].

    A live agent may also be told any number between 0 and 1, as that share of a success.

    actions: how many arms there are, or their labels.
    low, high: one number, or one per arm.
    prior: Beta parameters (successes, failures) for the Bayesian rules: one pair, or one per
        arm. By default each rate is uniform on [low, high].
    payoff: what a success pays: one positive number, or one per arm.
    """

    low: Array
    high: Array
    payoff: Array
    takes_fractions = True
    outcomes = Distinct(("failure", "success"))

    def __init__(
        self,
        actions: int | Iterable[object],
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        *,
        prior: ArrayLike | None = None,
        payoff: ArrayLike = 1.0,
    ) -> None:
        axis = action_axis(actions)
        low, high = broadcast(low, "low", [axis]), broadcast(high, "high", [axis])
        checks.require_probabilities(low, "low", [axis])
        checks.require_probabilities(high, "high", [axis])
        fault = f"{{}} is not below high by at least {LEAST_RANGE:g}"
        checks.refuse_where(high - low < 0.999 * LEAST_RANGE, low, "low", [axis], fault)
        if prior is not None:
            axes = [axis, Axis("parameter", ("successes", "failures"))]
            prior = bounded(prior, "prior", axes, *PSEUDO_COUNTS)
        payoff = bounded(payoff, "payoff", [axis], 1e-12, 1e12)
        self.__setstate__(
            {
                "actions": axis.labels,
                "payoffs": np.column_stack([0 * payoff, payoff]),
                "payoff": payoff,
                "low": low,
                "high": high,
                "prior": prior,
                "reward_range": float((payoff * high).max() - (payoff * low).min()),
            }
        )

    @property
    def size(self) -> str:
        return f"{len(self.actions):,} independent arms"

    @functools.cached_property
    def beta_prior(self) -> Array:
        """(K, 2): `prior`, or the Beta with the mean and variance of a uniform on [low, high]."""
        uniform = np.column_stack(beta_like_uniform(self.low, self.high))
        return frozen(uniform) if self.prior is None else self.prior

    def draw_means(self, generator: np.random.Generator) -> Array:
        """Rates, (K,), from the prior restricted to [low, high]."""
        if self.prior is None:
            return generator.uniform(self.low, self.high)
        from scipy.special import betainc, betaincinv

        levels = generator.uniform(*betainc(*self.prior.T, [self.low, self.high]))
        return np.clip(betaincinv(*self.prior.T, levels), self.low, self.high)

    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("actions", "low", "high", "prior", "payoff")}

    def __repr__(self) -> str:
        rates = f"rates {self.low.min():.4g} to {self.high.max():.4g}"
        return f"<IndependentArms: {len(self.actions)} arms, {rates}>"


@in_both
def beta_like_uniform(low: Any, high: Any) -> tuple[Any, Any]:
    """The parameters of the Beta with the mean and variance of a uniform on [low, high]."""
    mean = (low + high) / 2
    trials = 12 * mean * (1 - mean) / (high - low) ** 2 - 1
    return mean * trials, (1 - mean) * trials


def action_axis(actions: int | Iterable[object]) -> Axis:
    """The actions of a bandit, from their count or their labels."""
    if isinstance(actions, numbers.Number | str) or not isinstance(actions, Iterable):
        labels, count = None, checks.whole(actions, "The number of arms")
    else:
        labels = listed(actions, "The arms")
        count = checks.whole(len(labels), "The number of arms")
        if all(isinstance(label, float | np.floating) and 0 <= label <= 1 for label in labels):
            raise InputError(
                "The arms are given by their number or their labels, and these look like their "
                "means. True means go in truth=air.Means(...); if they are labels, use strings."
            )
    if count > MAX_ARMS:
        raise InputError(f"{count:,} arms are too many; the limit is {MAX_ARMS:,}.")
    return labelled(labels, count, "action")


def bounded(values: Any, name: str, axes: Sequence[Axis], least: float, most: float) -> Array:
    """As `broadcast`, for numbers from `least` to `most`."""
    array = broadcast(values, name, axes)
    fault = f"{{}} is not from {least:g} to {most:g}"
    checks.refuse_where((array < least) | (array > most), array, name, axes, fault)
    return array


def broadcast(values: Any, name: str, axes: Sequence[Axis]) -> Array:
    """Finite numbers shaped as `axes` says; without the first axis, they are repeated along it."""
    if dimensions(values) == len(axes) - 1:
        one = checks.shaped(values, name, axes[1:])
        values = np.broadcast_to(one, (len(axes[0].labels), *one.shape))
    return checks.finite(values, name, axes)
