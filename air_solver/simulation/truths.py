"""The truths that a rule can be played against."""

import functools
import numbers
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.labels import (
    Axis,
    Key,
    aligned,
    dimensions,
    labelled,
    listed,
    own_labels,
    position_of,
)
from air_solver.simulation.sources import Source, round_axes
from air_solver.simulation.worlds import Possibilities, World, adversarial, scheduled

Worlds: TypeAlias = Callable[[np.random.Generator], World]


class Environment(ABC):
    """What really happens, in each run and round."""

    name: str
    """Its label in tables and plots."""

    rounds: int | None = None
    """How many rounds it has, if it is given round by round."""

    reacts = False

    def on(self, models: Models) -> "Environment":
        """The same truth, read against the class."""
        return self

    def reaction(self, source: Source, world: World) -> Any:
        """For a truth that `reacts`, what rewrites one run's world each round."""
        return None

    @abstractmethod
    def worlds(self, source: Source, horizon: int) -> Worlds:
        """Check the truth against the class, and return what makes each run's world."""

    def changes(self, source: Source, horizon: int) -> bool:
        """Whether the truth may differ from one round to the next."""
        return False

    def inside(self, source: Source, horizon: int, mixtures: bool) -> bool:
        """Whether each round's truth is a hypothesis or, with `mixtures`, a mixture of them."""
        return True

    def ruled_out(self, source: Source, horizon: int) -> bool:
        """Of a truth that is one hypothesis throughout: whether its prior is zero."""
        world = self.worlds(source, horizon)(np.random.default_rng(0))
        return source.excludes(world.table.rows(world.schedule[:1]))


@dataclass(frozen=True)
class FromPrior(Environment):
    """One hypothesis throughout, drawn from the prior for each run."""

    name = "fixed"

    def worlds(self, source: Source, horizon: int) -> Worlds:
        return lambda generator: scheduled(source.whole, *source.draw(generator))


@dataclass(frozen=True)
class Fixed(Environment):
    """The same hypothesis in every run."""

    hypothesis: Key

    @property
    def name(self) -> str:  # type: ignore[override]
        named = isinstance(self.hypothesis, str)
        return str(self.hypothesis) if named else f"hypothesis {self.hypothesis}"

    def worlds(self, source: Source, horizon: int) -> Worlds:
        table, labels = source.listed()
        world = scheduled(source.whole, table, [position_of(self.hypothesis, labels)])
        return lambda generator: world


@dataclass(frozen=True)
class Switch(Environment):
    """A draw from the prior, replaced after the fraction `at` of the rounds by a second draw.

    The second has a different best action, if the prior allows one.
    """

    at: float = 0.25
    name = "switching"

    def __post_init__(self) -> None:
        if checks.positive(self.at, "at") >= 1:
            raise InputError(f"at is a fraction of the horizon, between 0 and 1, not {self.at!r}.")

    def worlds(self, source: Source, horizon: int) -> Worlds:
        last_before = round(self.at * horizon) - 1
        return lambda generator: scheduled(
            source.whole, *source.draw_switch(generator), last_before
        )

    def changes(self, source: Source, horizon: int) -> bool:
        return True


@dataclass(frozen=True)
class Seasons(Environment):
    """So many spells of equal length, in each of which a fresh draw from the prior holds."""

    count: int = 5

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", checks.whole(self.count, "count", most=1_000_000))

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"{self.count:,} season{'s' * (self.count > 1)}"

    def worlds(self, source: Source, horizon: int) -> Worlds:
        if self.count > horizon:
            raise InputError(f"{self.name} do not fit in a horizon of {horizon:,} rounds.")
        checks.require_memory(32.0 * self.count * len(source.actions.labels), self.name)
        pace = self.count, horizon
        return lambda generator: scheduled(
            source.whole, *source.draw(generator, self.count), 0, pace
        )

    def changes(self, source: Source, horizon: int) -> bool:
        return self.count > 1

    def ruled_out(self, source: Source, horizon: int) -> bool:
        return False


@dataclass(frozen=True)
class Adversary(Environment):
    """Commits to a comparator, and answers each policy with the hypothesis that is worst for it.

    It sees the policy but not the action drawn. Regret is measured against the comparator: the
    action named, or else for each run the best action of a draw from the prior.
    """

    comparator: Key | None = None
    name = "adversary"

    def worlds(self, source: Source, horizon: int) -> Worlds:
        key = self.comparator
        named = None if key is None else position_of(key, source.whole.axes.action)

        def world(generator: np.random.Generator) -> World:
            count = len(source.whole.actions)
            firsts = np.arange(0, len(source.actions.labels), count)
            comparators = np.full(len(firsts), named or 0)
            if named is None:
                table, (row,) = source.draw(generator)
                for c, rewards in enumerate(table.rewards[row].reshape(-1, count)):
                    best = np.flatnonzero(rewards == rewards.max())
                    comparators[c] = best[0] if source.whole.contexts else generator.choice(best)
            return adversarial(source.extremes(firsts + comparators), comparators)

        return world

    def changes(self, source: Source, horizon: int) -> bool:
        return True


class Schedule(Environment):
    """One hypothesis per round, by label or position."""

    name = "schedule"

    def __init__(self, hypotheses: Iterable[Key]) -> None:
        self.hypotheses = listed(hypotheses, "A Schedule's hypotheses, one per round,")
        self.rounds = len(self.hypotheses)
        for kind in set(map(type, self.hypotheses)):
            if not issubclass(kind, str | numbers.Integral):
                raise InputError(f"A Schedule holds labels or positions, not a {kind.__name__}.")

    def _world(self, source: Source, horizon: int) -> World:
        _require_rounds(len(self.hypotheses), horizon, "schedule")
        table, labels = source.listed()
        position = functools.lru_cache(None, typed=True)(lambda key: position_of(key, labels))
        return scheduled(source.whole, table, list(map(position, self.hypotheses[:horizon])))

    def worlds(self, source: Source, horizon: int) -> Worlds:
        world = self._world(source, horizon)
        return lambda generator: world

    def changes(self, source: Source, horizon: int) -> bool:
        return bool(np.ptp(self._world(source, horizon).schedule))

    def __repr__(self) -> str:
        return f"<Schedule: {self.rounds:,} rounds>"


class _Tabulated(Environment):
    """A truth given by numbers, for all rounds at once or for each, and not by the class."""

    _renames = False
    _lengths: Array | None = None  # how many rounds each row lasts, if not one

    def __init__(self, values: ArrayLike, rewards: ArrayLike | None, *nouns: str) -> None:
        lead = ["round"] if dimensions(values) > len(nouns) else []
        self.values, *self._labels = _with_labels(values, self.name, lead, nouns)
        self.rounds, self._row_labels = len(self.values) if lead else None, own_labels(values)[0]
        self.rewards, self._reward_labels = None, [None]
        if rewards is not None:
            self.rewards, *self._reward_labels = _with_labels(rewards, "rewards", lead, ["action"])

    def on(self, models: Models) -> Environment:
        """On a class with contexts, a table has a row for each, or one for all."""
        if not models.contexts:
            return self
        contexts, count = Axis("context", models.contexts), len(models.contexts)
        order = [0] * count
        if self.rounds is not None:
            order = list(range(self.rounds))
            if self._row_labels:
                order = aligned(
                    dict(zip(map(str, self._row_labels), order, strict=True)), self.name, [contexts]
                )
            if len(order) != count:
                raise InputError(
                    f"The {self.name} have {len(order):,} rows, for {count:,} contexts."
                )
        axes = models.axes[1 : self.values.ndim + (self.rounds is None)]
        values = self._rows(self.values, self.name, self.rounds or 1, *axes)[order]
        rewards = self._rows(self.rewards, "rewards", self.rounds or 1, axes[0])
        flat = values.reshape(-1, *values.shape[2:])
        return type(self)(flat, None if rewards is None else rewards[order].ravel())

    @abstractmethod
    def _table(self, source: Source, horizon: int) -> Possibilities:
        """One row, or one per round."""

    def _rows(self, values: Any, name: str, horizon: int, *axes: Axis) -> Any:
        if values is None:
            return None
        owned = self._reward_labels if name == "rewards" else self._labels
        for number, (own, axis) in enumerate(zip(owned, axes, strict=True), -len(axes)):
            # Where the class has no names, those of the table cannot disagree with it.
            if own and not ((self._renames or axis.unnamed) and set(own).isdisjoint(axis.labels)):
                order = aligned({label: i for i, label in enumerate(own)}, name, [axis])
                values = values.take(order, number)
        if self.rounds is None:
            return checks.finite(values, name, axes)[None]
        _require_rounds(self.rounds, horizon, f"table of {name}")
        used = (
            horizon if self._lengths is None else self._lengths.cumsum().searchsorted(horizon) + 1
        )
        return checks.finite(values[:used], name, round_axes(int(used), *axes))

    def worlds(self, source: Source, horizon: int) -> Worlds:
        table = self._table(source, horizon)
        schedule = np.arange(len(table.rewards))
        if self._lengths is not None:
            checks.require_memory(48.0 * horizon, f"A replay of {horizon:,} rounds")
            schedule = self._lengths.cumsum().searchsorted(np.arange(horizon), "right")
        world = scheduled(source.whole, table, schedule)
        return lambda generator: world

    def changes(self, source: Source, horizon: int) -> bool:
        table = self._table(source, horizon)
        return bool(np.ptp(table.likelihood, axis=0).any() or np.ptp(table.rewards, axis=0).any())

    def inside(self, source: Source, horizon: int, mixtures: bool) -> bool:
        return source.holds(self._table(source, horizon), mixtures)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {' × '.join(map(str, self.values.shape))}>"


class Means(_Tabulated):
    """The mean outcome of each action, (K,), or of each round and action, (T, K).

    With two outcomes that is the chance of success, as in `ModelClass.bernoulli`, and a success
    pays what it pays in the class. The means may lie outside the class. Give mean `rewards`, of
    the same shape, if the class's outcomes do not reveal them.
    """

    name = "means"

    def __init__(self, means: ArrayLike, rewards: ArrayLike | None = None) -> None:
        super().__init__(means, rewards, "action")

    @classmethod
    def headed(
        cls, means: Array, headings: list[str], renames: bool, lengths: Array | None = None
    ) -> "Means":
        """With a heading per action. If they may be `renames`, unknown ones go by position.

        With `lengths`, each row lasts for so many rounds.
        """
        truth = cls(means)
        truth._labels = [labelled(headings, len(headings), "action").labels]
        truth._renames, truth._lengths = renames, lengths
        truth.rounds = truth.rounds if lengths is None else int(lengths.sum())
        return truth

    @property
    def actions(self) -> tuple[str, ...] | None:
        """The labels that it came with, if any."""
        return self._labels[0]

    @property
    def means(self) -> Array:
        return self.values

    def _table(self, source: Source, horizon: int) -> Possibilities:
        means = self._rows(self.values, "means", horizon, source.actions)
        return source.tabulate(means, self._rows(self.rewards, "rewards", horizon, source.actions))


class Outcomes(_Tabulated):
    """`Means` for any number of outcomes: the chance of each, (K, O) or (T, K, O)."""

    name = "outcomes"

    def __init__(self, likelihood: ArrayLike, rewards: ArrayLike | None = None) -> None:
        super().__init__(likelihood, rewards, "action", "outcome")

    def _table(self, source: Source, horizon: int) -> Possibilities:
        axes = source.models.axes[1:]
        rows = self._rows(self.values, "likelihood", horizon, *axes)
        likelihood = checks.distributions(rows, "likelihood", round_axes(len(rows), *axes))
        return source.reward(likelihood, self._rows(self.rewards, "rewards", horizon, axes[0]))


def _with_labels(values: Any, name: str, lead: list[str], nouns: Sequence[str]) -> list[Any]:
    """A table as an array, and then the labels that it has for each of `nouns`, or None."""
    owned = (own_labels(values) + [None] * 3)[len(lead) :]
    rounds = [Axis("round", ())] * len(lead)
    axes = [labelled(x or (), len(x or ()), noun) for noun, x in zip(nouns, owned, strict=False)]
    array = checks.as_array(aligned(values, name, rounds + axes), name, *lead, *nouns)
    return [array, *(axis.labels or None for axis in axes)]


def _require_rounds(rounds: int, horizon: int, what: str) -> None:
    if rounds < horizon:
        raise InputError(f"The {what} has {rounds:,} rounds, but the horizon is {horizon:,}.")
