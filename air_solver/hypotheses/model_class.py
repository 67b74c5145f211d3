"""A finite list of hypotheses about what each action yields."""

import functools
import math
from collections.abc import Iterable
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array, frozen
from air_solver.errors import InputError
from air_solver.hypotheses import demand, families
from air_solver.hypotheses.base import Axes, Models
from air_solver.labels import success_of

Labels: TypeAlias = Iterable[object] | None


class ModelClass(Models):
    """N hypotheses over K actions and O outcomes. Immutable.

    likelihood: (N, K, O), the chance of each outcome of each action under each hypothesis.
    rewards: (N, K), mean rewards in your own units. They need not be observed.
    hypotheses, actions, outcomes: distinct labels; by default "0", "1", ...
    prior: (N,) weights, rescaled to sum to 1; by default equal.
    payoffs: (K, O), what each outcome of each action pays, if the outcomes reveal the rewards.
    `reward_range` is the largest mean reward less the smallest, or 1 if they are all equal.
    """

    likelihood: Array
    rewards: Array
    prior: Array

    def __init__(
        self,
        likelihood: ArrayLike,
        rewards: ArrayLike,
        *,
        hypotheses: Labels = None,
        actions: Labels = None,
        outcomes: Labels = None,
        prior: ArrayLike | None = None,
        payoffs: ArrayLike | None = None,
    ) -> None:
        if isinstance(likelihood, np.ndarray):
            checks.require_memory(16.0 * likelihood.size, f"A class of shape {likelihood.shape}")
        names = dict(zip(Axes._fields, (hypotheses, actions, outcomes), strict=True))
        likelihood, found = checks.table(likelihood, "likelihood", **names)
        axes, shape = Axes(*found), likelihood.shape
        fields = vars(self)
        fields["hypotheses"], fields["actions"], fields["outcomes"] = (x.labels for x in axes)
        fields["likelihood"] = checks.distributions(likelihood, "likelihood", axes)
        fields["rewards"] = checks.finite(rewards, "rewards", axes[:2])
        fields["reward_range"] = float(np.ptp(self.rewards)) or 1.0
        prior = np.ones(shape[0]) if prior is None else prior
        fields["prior"] = checks.weights(prior, "prior", axes.hypothesis)
        fields["payoffs"] = None if payoffs is None else checks.finite(payoffs, "payoffs", axes[1:])
        if self.payoffs is not None:
            fault = "{} is not the mean of the payoffs"
            checks.refuse_where(self._misfit(self.payoffs), self.rewards, "rewards", axes, fault)
        self.__setstate__(fields)

    bernoulli = classmethod(families.bernoulli)
    categorical = classmethod(families.categorical)
    linear = classmethod(families.linear)
    pricing = classmethod(families.pricing)
    demand_curves = classmethod(demand.demand_curves)
    partial_monitoring = classmethod(families.partial_monitoring)
    feedback_graph = classmethod(families.feedback_graph)
    one_sparse = classmethod(families.one_sparse)
    two_arms = classmethod(families.two_arms)

    @property
    def shape(self) -> tuple[int, int, int]:
        """(N, K, O)."""
        return len(self.hypotheses), len(self.actions), len(self.outcomes)

    @property
    def size(self) -> str:
        return "{:,} hypotheses × {:,} actions".format(*self.shape)

    @functools.cached_property
    def gaps(self) -> Array:
        """(N, K): what each action loses against each hypothesis's best."""
        return frozen(self.rewards.max(1, keepdims=True) - self.rewards)

    @property
    def has_prior(self) -> bool:
        return bool((self.prior != 1 / len(self.prior)).any())

    @functools.cached_property
    def possible(self) -> Array:
        return self.likelihood.max(0) > 0

    @functools.cached_property
    def revealed_payoffs(self) -> Array | None:
        """(K, O) payoffs whose means are the rewards, given or inferred; None if none exist."""
        if self.payoffs is not None:
            return self.payoffs
        # Scaling by a power of two is exact, so the fit scales exactly with the rewards.
        unit = math.ldexp(1, math.frexp(self.reward_range)[1])
        centre = self.rewards.mean(0)
        targets = ((self.rewards - centre) / unit).T
        tables = self.likelihood.swapaxes(0, 1)
        fits = [np.linalg.lstsq(*system)[0] for system in zip(tables, targets, strict=True)]
        payoffs = frozen(np.array(fits) * unit + centre[:, None])
        return None if self._misfit(payoffs).any() else payoffs

    def _misfit(self, payoffs: Array) -> Array:
        error = families.mean_payoffs(self.likelihood, payoffs)
        error -= self.rewards
        return np.abs(error, out=error) > 1e-9 * max(self.rewards.max(), -self.rewards.min())

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        if changes.keys() & {"likelihood", "rewards"}:
            changes.setdefault("payoffs", None)
        return super().replace(**changes)

    def with_action(self, label: str, **settings: Any) -> Self:
        """`settings` hold one action's part of the arguments of `bernoulli` or the constructor.

        means (N,) and payoff; or likelihood (N, O), and payoffs (O,) or rewards (N,).
        """
        (hypothesis, _, outcome), success = self.axes, success_of(self.outcomes)
        if "means" in settings and success is not None:
            means = checks.finite(settings.pop("means"), "means", [hypothesis])
            settings["likelihood"] = np.column_stack([1 - means, means][:: 2 * success - 1])
        if "payoff" in settings and success is not None:
            settings["payoffs"] = [0, settings.pop("payoff")][:: 2 * success - 1]
        if self.payoffs is not None and not np.ptp(self.payoffs, axis=0).any():
            settings.setdefault("payoffs", self.payoffs[0])
        paid = "rewards" if self.payoffs is None else "payoffs"
        if settings.keys() != {"likelihood", paid}:
            raise InputError(
                f"A new action needs its likelihood under each hypothesis and its {paid}, and no "
                "more. With two outcomes, means and payoff will do."
            )
        chances = checks.finite(settings["likelihood"], "likelihood", [hypothesis, outcome])
        given = checks.finite(settings[paid], paid, [hypothesis if paid == "rewards" else outcome])
        return self.replace(
            actions=[*self.actions, label],
            likelihood=np.hstack([self.likelihood, chances[:, None]]),
            rewards=np.column_stack(
                [self.rewards, given if paid == "rewards" else chances @ given]
            ),
            payoffs=None if self.payoffs is None else np.vstack([self.payoffs, given]),
        )

    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments: `ModelClass(**models.arguments()) == models`."""
        names = ("likelihood", "rewards", "hypotheses", "actions", "outcomes", "prior", "payoffs")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return (
            "<ModelClass: {} hypotheses × {} actions × {} outcomes, ".format(*self.shape)
            + f"rewards {self.rewards.min():.4g} to {self.rewards.max():.4g}>"
        )
