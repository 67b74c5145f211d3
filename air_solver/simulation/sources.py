"""What environments need to know about each kind of class."""

import functools
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.arms import Bandit, IndependentArms
from air_solver.hypotheses.base import Models, unsuited
from air_solver.hypotheses.contextual import Contextual
from air_solver.hypotheses.gaussian import GaussianArms, GaussianBandit, LinearGaussian
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import Axis, success_of
from air_solver.rules.sampling import draw_actions, sample
from air_solver.simulation.worlds import Possibilities

MEMBERSHIP_TOLERANCE = 1e-8
"""How far a truth may be from a class, in probability or in reward ranges, and count as in it."""


class Source(ABC):
    """A class, as a source of truths. `models` is the `whole` class with its contexts flattened."""

    def __init__(self, models: Models) -> None:
        self.models = self.whole = models
        self.actions: Axis = models.axes.action

    def listed(self) -> tuple[Possibilities, Axis]:
        """Every hypothesis, and their labels."""
        raise InputError(
            f"{type(self.models).__name__} has no list of hypotheses to name a truth from. "
            "Give air.Means(...), or None for a draw from the prior."
        )

    @abstractmethod
    def draw(self, generator: np.random.Generator, count: int = 1) -> tuple[Possibilities, Any]:
        """So many draws from the prior: a table, and the row of each."""

    @abstractmethod
    def draw_switch(self, generator: np.random.Generator) -> tuple[Possibilities, Any]:
        """Two draws, of which the second has another best action if the prior allows one."""

    @abstractmethod
    def tabulate(self, means: Array, rewards: Array | None) -> Possibilities:
        """The rows that `Means` stands for. Both arrays are (T, K) and finite."""

    def reward(self, likelihood: Array, rewards: Array | None) -> Possibilities:
        """The rows that `Outcomes` stands for."""
        raise InputError("Outcomes is a truth for a ModelClass; here, give air.Means(...).")

    @abstractmethod
    def extremes(self, comparator: Array) -> Possibilities:
        """The rows among which an adversary committed to these columns chooses."""

    @abstractmethod
    def holds(self, table: Possibilities, mixtures: bool) -> bool:
        """Whether every row is a hypothesis or, with `mixtures`, a mixture of hypotheses."""

    def excludes(self, table: Possibilities) -> bool:
        """Whether the one row of `table` is a hypothesis that the prior rules out."""
        return False

    def learns_noise(self) -> bool:
        return False

    @abstractmethod
    def largest_gap(self) -> float:
        """The most regret that one round can bring, within the class."""


class FiniteSource(Source):
    models: ModelClass

    def listed(self) -> tuple[Possibilities, Axis]:
        return Possibilities(self.models.likelihood, self.models.rewards), self.models.axes[0]

    def draw(self, generator: np.random.Generator, count: int = 1) -> tuple[Possibilities, Any]:
        return self.listed()[0], draw_actions(self.models.prior, generator, count)[0]

    def draw_switch(self, generator: np.random.Generator) -> tuple[Possibilities, Any]:
        table, (first,) = self.draw(generator)
        gaps, prior = self.models.gaps, self.models.prior
        weights = prior * (gaps[:, gaps[first] == 0].min(1) > 0)
        weights = weights / weights.sum() if weights.any() else prior
        return table, [first, sample(weights, generator.random())]

    def tabulate(self, means: Array, rewards: Array | None) -> Possibilities:
        if len(self.models.outcomes) != 2:
            raise InputError(
                f"Means are chances of success, but this class has {len(self.models.outcomes)} "
                "outcomes. Give the chance of each with air.Outcomes(...)."
            )
        checks.require_probabilities(means, "means", round_axes(len(means), self.actions))
        chances = [1 - means, means][:: -1 if success_of(self.models.outcomes) == 0 else 1]
        return self.reward(np.stack(chances, axis=-1), rewards)

    def reward(self, likelihood: Array, rewards: Array | None) -> Possibilities:
        """Rows with this likelihood, (T, K, O), and by default the rewards that it earns."""
        if rewards is not None:
            return Possibilities(likelihood, rewards)
        payoffs = self.models.revealed_payoffs
        if payoffs is None or not self._determines_payoffs():
            raise InputError(
                "This class does not say what its outcomes pay, so a truth outside it needs its "
                "own mean rewards: give rewards=."
            )
        return Possibilities(likelihood, np.einsum("tao,ao->ta", likelihood, payoffs))

    def _determines_payoffs(self) -> bool:
        if self.models.payoffs is not None:
            return True
        ranks = np.linalg.matrix_rank(self.models.likelihood.swapaxes(0, 1))
        return bool((ranks == len(self.models.outcomes)).all())

    def extremes(self, comparator: Array) -> Possibilities:
        return self.listed()[0]

    def holds(self, table: Possibilities, mixtures: bool) -> bool:
        from scipy.optimize import nnls

        hypotheses = self._points(self.listed()[0])
        for point in np.unique(self._points(table), axis=0):
            distance = np.abs(hypotheses - point).max(1).min()
            if mixtures and distance > MEMBERSHIP_TOLERANCE:
                # Likelihoods sum to 1, so the weights of an exact fit do too.
                distance = nnls(hypotheses.T, point, maxiter=30 * sum(hypotheses.shape))[1]
            if distance > MEMBERSHIP_TOLERANCE:
                return False
        return True

    def excludes(self, table: Possibilities) -> bool:
        distances = np.abs(self._points(self.listed()[0]) - self._points(table)).max(1)
        return not self.models.prior[distances <= MEMBERSHIP_TOLERANCE].any()

    def _points(self, table: Possibilities) -> Array:
        rewards = (table.rewards - self.models.rewards.min()) / self.models.reward_range
        return np.hstack([table.likelihood.reshape(len(rewards), -1), rewards])

    def largest_gap(self) -> float:
        return float(np.ptp(self.models.rewards.reshape(-1, len(self.whole.actions)), axis=1).max())


class BanditSource(Source):
    """A bandit whose truth is a vector of mean rewards."""

    models: Bandit

    RIVAL_DRAWS = 200
    """A prior that repeats its best arm this often is taken to allow no other."""

    @abstractmethod
    def _rows(self, means: Array) -> Possibilities:
        """The rows with these (T, K) means."""

    def draw(self, generator: np.random.Generator, count: int = 1) -> tuple[Possibilities, Any]:
        means = [self.models.draw_means(generator) for _ in range(count)]
        return self._rows(np.array(means)), range(count)

    def draw_switch(self, generator: np.random.Generator) -> tuple[Possibilities, Any]:
        first = self.models.draw_means(generator)
        for _ in range(self.RIVAL_DRAWS):
            second = self.models.draw_means(generator)
            if second[first == first.max()].max() < second.max():
                break
        return self._rows(np.array([first, second])), [0, 1]

    def tabulate(self, means: Array, rewards: Array | None) -> Possibilities:
        if rewards is not None:
            raise InputError("A bandit's means settle its mean rewards; leave out rewards=.")
        return self._rows(means)


class BernoulliSource(BanditSource):
    models: IndependentArms

    def _rows(self, means: Array) -> Possibilities:
        return Possibilities(np.stack([1 - means, means], axis=-1), means * self.models.payoff)

    def tabulate(self, means: Array, rewards: Array | None) -> Possibilities:
        checks.require_probabilities(means, "means", round_axes(len(means), self.actions))
        return super().tabulate(means, rewards)

    def extremes(self, comparator: Array) -> Possibilities:
        """One corner is the worst for every policy: the comparator high and the rest low."""
        means = self.models.low.copy()
        means[comparator] = self.models.high[comparator]
        return self._rows(means[None])

    def holds(self, table: Possibilities, mixtures: bool) -> bool:
        rates = table.likelihood[..., 1]
        nearest = rates.clip(self.models.low, self.models.high)
        return bool(np.abs(rates - nearest).max() <= MEMBERSHIP_TOLERANCE)

    def largest_gap(self) -> float:
        return self.models.reward_range


class GaussianSource(BanditSource):
    models: GaussianBandit

    def _rows(self, means: Array) -> Possibilities:
        return Possibilities(np.empty((*means.shape, 0)), means, self.models.noise)

    def extremes(self, comparator: Array) -> Possibilities:
        raise InputError("Gaussian means are unbounded, so no truth is an Adversary's worst.")

    def holds(self, table: Possibilities, mixtures: bool) -> bool:
        return True

    def learns_noise(self) -> bool:
        return self.models.unstated[2]

    def largest_gap(self) -> float:
        return np.inf


class LinearSource(GaussianSource):
    models: LinearGaussian

    def holds(self, table: Possibilities, mixtures: bool) -> bool:
        features, means = self.models.features, table.rewards.T
        misfit = features @ np.linalg.lstsq(features, means)[0] - means
        return bool(np.abs(misfit).max() <= MEMBERSHIP_TOLERANCE * self.models.reward_range)


@functools.singledispatch
def source_of(models: Models) -> Source:
    raise unsuited(models, "A simulation", "a model class")


source_of.register(ModelClass, FiniteSource)
source_of.register(IndependentArms, BernoulliSource)
source_of.register(GaussianArms, GaussianSource)
source_of.register(LinearGaussian, LinearSource)


@source_of.register
def _(models: Contextual) -> Source:
    source = source_of(models.flat)
    source.whole = models
    return source


def round_axes(rounds: int, *others: Axis) -> list[Axis]:
    """Axes for messages about an array with a row per round."""
    return [Axis("round", range(rounds)), *others]  # type: ignore[arg-type]
