"""What a live agent hands out."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.live.log import Event, Stage, as_datetime


@dataclass(slots=True, unsafe_hash=True)
class Decision:
    """An action to take, and the probability with which it was drawn from `policy`, (K,).

    time: when it was asked for, in UTC. key: the one that it was asked with, if any.
    """

    id: int
    action: str
    probability: float
    policy: Array = field(compare=False)
    key: str | None = field(default=None, compare=False)
    _seconds: float | None = field(default=None, compare=False)

    @property
    def time(self) -> datetime.datetime | None:
        return as_datetime(self._seconds)

    def __repr__(self) -> str:
        return f"<Decision {self.id}: {self.action!r}, probability {self.probability:.4g}>"


class Batch(Sequence[Decision]):
    """Decisions drawn independently from one policy.

    id: that of the first decision, which names the batch. ids: those of all.
    time, key: as for a `Decision`.
    """

    def __init__(self, asked: Event, actions: Array, labels: Sequence[str]) -> None:
        self.id, self.ids, self.key = asked.ids[0], asked.ids, asked.label
        self.time, self._seconds = as_datetime(asked.time), asked.time
        self._actions, self._policy, self._labels = actions, np.array(asked.policy), labels

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(map(self._decision, self.ids[index], self._actions[index].tolist()))
        return self._decision(self.ids[index], self._actions.item(index))

    def __iter__(self) -> Iterator[Decision]:
        return map(self._decision, self.ids, self._actions.tolist())

    def _decision(self, id: int, action: int) -> Decision:
        label, policy = self._labels[action], self._policy
        return Decision(id, label, policy.item(action), policy, self.key, self._seconds)

    @property
    def sizes(self) -> dict[str, int]:
        """How many times each action is to be taken, the commonest first."""
        counts = np.bincount(self._actions)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return {self._labels[a]: counts.item(a) for a in order.tolist()}

    def __repr__(self) -> str:
        return f"<Batch {self.id}: {len(self):,} decisions, {self.sizes}>"


class Record(NamedTuple):
    """A row of the log. The outcome is a label or a number.

    Like decisions, two records are equal whatever their times.
    """

    id: int
    batch: int
    action: str
    probability: float
    status: Stage
    outcome: str | float | None
    time: datetime.datetime | None
    key: str | None
    context: str | None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Record) and (self[:6], self[7:]) == (other[:6], other[7:])

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self[:6])
