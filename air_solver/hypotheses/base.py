"""What every class of hypotheses is, whether it lists them or describes them."""

import functools
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.labels import Axis, choices, position_of, shown

Kind = TypeVar("Kind", bound="Models")


class Axes(NamedTuple):
    hypothesis: Axis
    action: Axis
    outcome: Axis


class Models(ABC):
    """Immutable, and determined by its constructor's arguments.

    A class that lists no hypotheses has no labels for them, nor has one whose outcomes are the
    rewards themselves any for those. `payoffs` is (K, O), or None if the class does not say.
    """

    contexts: tuple[str, ...] = ()
    hypotheses: tuple[str, ...] = ()
    actions: tuple[str, ...]
    outcomes: tuple[str, ...] = ()
    prior: Array | None = None
    payoffs: Array | None
    reward_range: float
    takes_fractions = False  # whether an outcome may lie between a failure and a success

    @functools.cached_property
    def axes(self) -> Axes:
        return Axes(*map(Axis, Axes._fields, (self.hypotheses, self.actions, self.outcomes)))

    @property
    def flat(self) -> "Models":
        """The class whose actions are each context's in turn."""
        return self

    def in_context(self, position: int) -> "Models":
        return self

    def context_position(self, context: object) -> int:
        """Where a context stands; 0 for None, on a class that has no contexts."""
        if not self.contexts and context is not None:
            raise InputError(f"This class has no contexts, so it cannot take {shown(context)}.")
        if self.contexts and context is None:
            known = choices(self.contexts)
            raise InputError(f"A context is needed; choose from {known}.")
        return position_of(context, Axis("context", self.contexts)) if self.contexts else 0

    @property
    def revealed_payoffs(self) -> Array | None:
        """(K, O) payoffs whose means are the rewards; None if there are none."""
        return self.payoffs

    @property
    def has_prior(self) -> bool:
        """Whether it was given a prior other than the even one."""
        return self.prior is not None

    @property
    def possible(self) -> Array:
        """(K, O): whether an action can have an outcome."""
        return np.ones((len(self.actions), len(self.outcomes)), np.bool_)

    @property
    def size(self) -> str:
        """In words."""
        return f"{len(self.actions):,} actions"

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments: `type(models)(**models.arguments()) == models`."""

    @abstractmethod
    def with_action(self, label: str, **settings: Any) -> "Models":
        """The class with one more action, at the end."""

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        return type(self)(**(self.arguments() | changes))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return all(
            ours == theirs if isinstance(ours, tuple) else np.array_equal(ours, theirs)
            for ours, theirs in zip(
                self.arguments().values(), other.arguments().values(), strict=True
            )
        )

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __hash__(self) -> int:
        return hash(self.actions)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; use .replace({name}=...).")

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """Freeze the arrays, in a copy sent to a worker too."""
        vars(self).update(fields)
        for value in fields.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False


class UnsuitedError(InputError):
    """A job is not defined on this kind of class."""


def expect(models: object, kind: type[Kind], job: str) -> Kind:
    """`models`, if it is of the kind that a job needs."""
    if not isinstance(models, kind):
        raise unsuited(models, job, "a model class" if kind is Models else f"a {kind.__name__}")
    return models


def unsuited(models: object, job: str, needed: str) -> InputError:
    advice = "" if isinstance(models, Models) else " air.load and air.ModelClass make one."
    advice = " Give it one context's class." if getattr(models, "contexts", ()) else advice
    return UnsuitedError(f"{job} needs {needed}, not {type(models).__name__}.{advice}")
