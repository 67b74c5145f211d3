"""A class for each context, where a context is seen before the decision."""

import copy
import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.gaussian import GaussianArms
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import labelled, shown

_SHARED = "hypotheses", "actions", "outcomes", "takes_fractions"


class Contextual(Models):
    """One class per context, of one kind and over the same actions. Immutable.

    classes: by the contexts' labels. Lists of hypotheses must name the same ones, with the same
        prior: each speaks for every context. Arms are learnt in each context alone.
    weights: how often each context arrives; by default equally.
    """

    classes: tuple[Any, ...]
    weights: Array

    def __init__(self, classes: Mapping[Any, Models], weights: ArrayLike | None = None) -> None:
        if not (isinstance(classes, Mapping) and classes):
            raise InputError(
                f"Contextual takes a dict from contexts to classes, not {shown(classes)}."
            )
        axis = labelled(list(classes), len(classes), "context")
        members = tuple(classes.values())
        for label, member in zip(axis.labels, members, strict=True):
            _require_alike(member, members[0], label, axis.labels[0])
        given = np.ones(len(members)) if weights is None else weights
        shared = {name: getattr(members[0], name) for name in _SHARED}
        self.__setstate__(
            shared
            | {
                "contexts": axis.labels,
                "classes": members,
                "weights": checks.weights(given, "weights", axis),
                "prior": members[0].prior,
                "payoffs": None,
                "reward_range": max(member.reward_range for member in members),
            }
        )

    def in_context(self, position: int) -> Models:
        """It takes the whole's `reward_range`, so that learning rates agree across contexts."""
        member = self.classes[position]
        if self.hypotheses:
            member = copy.copy(member)
            vars(member)["reward_range"] = self.reward_range
        return member

    @functools.cached_property
    def flat(self) -> Models:
        first = self.classes[0]
        actions = [f"{a} in {context}" for context in self.contexts for a in self.actions]
        labels: Any = actions if len(set(actions)) == len(actions) else range(len(actions))

        def joined(name: str, axis: int = 0) -> Any:
            tables = [getattr(member, name) for member in self.classes]
            return None if any(x is None for x in tables) else np.concatenate(tables, axis)

        if isinstance(first, ModelClass):
            tables = {name: joined(name, 1) for name in ("likelihood", "rewards")}
            return first.replace(**tables, actions=labels, payoffs=joined("payoffs"))
        stated = {
            name for x in self.classes for name, value in x.arguments().items() if value is not None
        }
        sources = {name: "beta_prior" if name == "prior" else name for name in stated - {"actions"}}
        return type(first)(labels, **{name: joined(x) for name, x in sources.items()})

    @functools.cached_property
    def maps(self) -> Array:
        """(S, C): the distinct best maps of the hypotheses, from contexts to actions' positions."""
        if not self.hypotheses:
            return np.empty((0, len(self.contexts)), np.int64)
        return np.unique(np.transpose([x.rewards.argmax(1) for x in self.classes]), axis=0)

    @property
    def revealed_payoffs(self) -> Array | None:
        return self.flat.revealed_payoffs

    @property
    def has_prior(self) -> bool:
        return any(member.has_prior for member in self.classes)

    @property
    def size(self) -> str:
        return f"{len(self.contexts):,} contexts, {self.classes[0].size}"

    def with_action(self, label: str, **settings: Any) -> "Contextual":
        if self.hypotheses:
            raise InputError("A new action would change the maps that this class's rules weigh.")
        members = (member.with_action(label, **settings) for member in self.classes)
        return Contextual(dict(zip(self.contexts, members, strict=True)), self.weights)

    def arguments(self) -> dict[str, Any]:
        return {
            "classes": dict(zip(self.contexts, self.classes, strict=True)),
            "weights": self.weights,
        }

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Contextual):
            return NotImplemented
        same = (self.contexts, self.classes) == (other.contexts, other.classes)
        return same and np.array_equal(self.weights, other.weights)

    __hash__ = Models.__hash__

    def __repr__(self) -> str:
        return f"<Contextual: {self.size}>"


def _require_alike(member: Any, first: Any, label: str, first_label: str) -> None:
    if type(member) not in (ModelClass, IndependentArms, GaussianArms):
        kinds = "a ModelClass, IndependentArms or GaussianArms"
        raise InputError(f'The context "{label}" needs {kinds}, not {type(member).__name__}.')
    both = f'The contexts "{first_label}" and "{label}"'
    if type(member) is not type(first):
        raise InputError(f"{both} have classes of different kinds.")
    for name in ("actions", "outcomes", "hypotheses"):
        if getattr(member, name) != getattr(first, name):
            raise InputError(f"{both} must have the same {name}, in the same order.")
    if first.hypotheses and not np.allclose(member.prior, first.prior, rtol=1e-9, atol=0):
        raise InputError(f"{both} must have the same prior, as a hypothesis speaks for both.")
