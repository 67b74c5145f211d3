"""What a live agent hands out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.live.log import Stage


@dataclass(slots=True, unsafe_hash=True)
class Decision:
    """An action to take, and the probability with which it was drawn from `policy`, (K,)."""

    id: int
    action: str
    probability: float
    policy: Array = field(compare=False)

    def __repr__(self) -> str:
        return f"<Decision {self.id}: {self.action!r}, probability {self.probability:.4g}>"


class Batch(Sequence[Decision]):
    """Decisions drawn independently from one policy.

    id: that of the first decision, which names the batch. ids: those of all.
    """

    def __init__(self, id: int, actions: Array, policy: Array, labels: Sequence[str]) -> None:
        self.id, self.ids = id, range(id, id + len(actions))
        self._actions, self._policy, self._labels = actions, policy, labels

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(map(self._decision, self.ids[index], self._actions[index].tolist()))
        return self._decision(self.ids[index], self._actions.item(index))

    def __iter__(self) -> Iterator[Decision]:
        return map(self._decision, self.ids, self._actions.tolist())

    def _decision(self, id: int, action: int) -> Decision:
        return Decision(id, self._labels[action], self._policy.item(action), self._policy)

    @property
    def sizes(self) -> dict[str, int]:
        """How many times each action is to be taken, the commonest first."""
        counts = np.bincount(self._actions)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return {self._labels[a]: counts.item(a) for a in order.tolist()}

    def __repr__(self) -> str:
        return f"<Batch {self.id}: {len(self):,} decisions, {self.sizes}>"


class Record(NamedTuple):
    """A row of the log. The outcome is a label or, on a Gaussian bandit, the reward."""

    id: int
    batch: int
    action: str
    probability: float
    status: Stage
    outcome: str | float | None


class ContextRecord(NamedTuple):
    """A `Record` of an experiment with contexts."""

    id: int
    batch: int
    action: str
    probability: float
    status: Stage
    outcome: str | float | None
    context: str
