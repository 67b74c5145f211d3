"""Indices of your own: a comparator, and the hypotheses that the adversary may pair with it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.contextual import Contextual
from air_solver.labels import (
    Axis,
    aligned,
    as_plain,
    dimensions,
    listed,
    position_of,
    shown,
    sparse,
)


@dataclass(frozen=True)
class Index:
    """Something to measure regret against, and to learn about.

    comparator: an action, or a distribution over the actions: (K,), or a dict by label.
        On a `Contextual` class it may be a dict from each context to one of those.
    hypotheses: those under which it has to be matched; by default all.
    """

    comparator: Any
    hypotheses: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "comparator", as_plain(self.comparator, "An Index's comparator"))
        if self.hypotheses is not None:
            given = self.hypotheses if dimensions(self.hypotheses) else [self.hypotheses]
            keys = as_plain(listed(given, "An Index's hypotheses"), "An Index's hypotheses")
            if not keys:
                raise InputError("An Index needs at least one hypothesis; for all, give None.")
            object.__setattr__(self, "hypotheses", keys)


class Listing(NamedTuple):
    """S indices, of which E have a distribution as their comparator."""

    comparator: Array  # (S,): an action, or K plus a row of `mixtures`
    mixtures: Array  # (E, K)
    lists: Array  # (S, 2): where each index's hypotheses start and end in `members`
    members: Array  # it starts with the hypotheses in order, for the indices that have them all
    full: int  # how many those are

    @classmethod
    def by_action(cls, hypotheses: int, actions: int) -> "Listing":
        """The adversarial game's: each action, with every hypothesis."""
        lists, none = np.tile([0, hypotheses], (actions, 1)), np.zeros((0, actions))
        return cls(np.arange(actions), none, lists, np.arange(hypotheses), hypotheses)

    def with_forecast(self) -> "Listing":
        """One more index, whose one pair is a hypothesis and a comparator that come last."""
        (count, actions), end = self.mixtures.shape, len(self.members)
        return Listing(
            np.append(self.comparator, actions + count),
            np.vstack([self.mixtures, np.zeros(actions)]),
            np.vstack([self.lists, [end, end + 1]]),
            np.append(self.members, self.full),
            self.full,
        )


def as_indices(indices: Iterable[Index]) -> tuple[Index, ...]:
    found = listed(indices, "indices")
    if not found:
        raise InputError("indices is empty; give at least one air.Index.")
    for number, index in enumerate(found):
        if not isinstance(index, Index):
            raise InputError(f"indices[{number}] must be an air.Index, not {shown(index)}.")
    return found


def read_indices(indices: Iterable[Index], models: Models) -> Listing:
    """A user's indices, checked against a class that lists its hypotheses."""
    (hypothesis, action, _), count = models.axes, len(models.hypotheses)
    mixtures: list[Array] = []
    comparators, lists, members, end = [], [], [np.arange(count)], count
    for number, index in enumerate(as_indices(indices)):
        try:
            if dimensions(index.comparator):
                comparators.append(len(action.labels) + len(mixtures))
                weights = sparse(index.comparator, "comparator", action)
                mixtures.append(checks.distributions(weights, "comparator", [action]))
            else:
                comparators.append(position_of(index.comparator, action))
            own = sorted({position_of(key, hypothesis) for key in index.hypotheses or ()})
        except InputError as error:
            raise InputError(f"indices[{number}]: {error}") from None
        lists.append((end, end + len(own)) if 0 < len(own) < count else (0, count))
        if 0 < len(own) < count:
            members.append(np.array(own))
            end += len(own)
    table = np.reshape(mixtures, (-1, len(action.labels))).astype(float)
    return Listing(np.array(comparators), table, np.array(lists), np.hstack(members), count)


def indices_of(listing: Listing, models: Models) -> list[Index]:
    """The inverse of `read_indices`."""
    comparators, hypotheses = (
        [*models.actions, *listing.mixtures],
        np.array(models.hypotheses, object),
    )
    return [
        Index(comparators[c], hypotheses[listing.members[start:end]].tolist())
        for c, (start, end) in zip(listing.comparator, listing.lists, strict=True)
    ]


def map_indices(
    models: Contextual, indices: Iterable[Index] | None, stochastic: bool = False
) -> list[tuple[Index, ...]]:
    """For each context, what the indices come to there. By default they are the class's maps.

    A comparator that is a dict by context is a map, and any other is the same in every context.
    """
    if indices is not None:
        given, axis = as_indices(indices), Axis("context", models.contexts)
        maps = [
            aligned(x.comparator, f"indices[{number}]", [axis])
            if isinstance(x.comparator, dict) and not set(x.comparator) <= set(models.actions)
            else [x.comparator] * len(models.contexts)
            for number, x in enumerate(given)
        ]
        lists = [index.hypotheses for index in given]
    else:
        maps, lists = (
            np.array(models.actions, object)[models.maps].tolist(),
            [None] * len(models.maps),
        )
        if stochastic:
            best = np.transpose([member.rewards.argmax(1) for member in models.classes])
            labels = np.array(models.hypotheses, object)
            lists = [labels[(best == row).all(1)].tolist() for row in models.maps]
    return [tuple(map(Index, column, lists)) for column in zip(*maps, strict=True)]


def index_axis(count: int) -> Axis:
    return Axis("index", tuple(map(str, range(count))))
