"""What a live agent hands out."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from air_solver.episodes.log import Stage
from air_solver.hypotheses.checks import Array


@dataclass(slots=True, unsafe_hash=True)
class Decision:
    """An action to take, and the probability with which it was drawn from `policy`, (K,)."""

    id: int
    action: str
    probability: float
    policy: Array = field(compare=False)

    def __repr__(self) -> str:
        return f"<Decision {self.id}: {self.action!r}, probability {self.probability:.4g}>"


class Batch(tuple[Decision, ...]):
    """Decisions drawn independently from one policy."""

    @property
    def id(self) -> int:
        """The id of the first decision, which names the batch."""
        return self[0].id

    @property
    def ids(self) -> range:
        return range(self.id, self.id + len(self))

    @property
    def sizes(self) -> dict[str, int]:
        """How many times each action is to be taken."""
        return dict(Counter(decision.action for decision in self).most_common())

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
