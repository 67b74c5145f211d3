"""What a live experiment keeps: a log of decisions, and running totals over it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

from air_solver.hypotheses.checks import Array

Stage = Literal["pending", "answered", "counted", "dropped"]
"""A "counted" outcome came in a count, so it may be that of a like decision in the same batch."""


@dataclass(slots=True)
class Entry:
    """One decision. Its action, and its outcome unless that is a real number, are positions."""

    id: int
    batch: int
    action: int
    probability: float
    memo: Any  # an array while it is pending, and then None
    stage: Stage = "pending"
    outcome: float | None = None


@dataclass(slots=True)
class Tally:
    """Totals, so that no call has to go through the log."""

    plays: list[int]
    # Per action: the count of each outcome or, if outcomes are real numbers, their count, their
    # mean and the sum of their squared deviations from it.
    seen: list[list[float]]
    asked: int = 0
    answered: int = 0
    dropped: int = 0
    skipped: int = 0
    first_allowed: str = ""  # two hex digits per action
    allowed_varied: bool = False

    @classmethod
    def empty(cls, models: Any) -> Self:
        columns = len(models.axes.outcome.labels) or 3
        return cls([0] * len(models.actions), [[0] * columns for _ in models.actions])

    def note_decisions(self, entries: list[Entry], mask: Array) -> None:
        for entry in entries:
            self.plays[entry.action] += 1
        self.asked += len(entries)
        allowed = mask.tobytes().hex()
        self.first_allowed = self.first_allowed or allowed
        self.allowed_varied |= allowed != self.first_allowed

    def note_outcome(self, action: int, outcome: float) -> None:
        """Count a position, which is an int, or take in a real number, which is a float."""
        self.answered += 1
        if isinstance(outcome, int):
            self.seen[action][outcome] += 1
            return
        # Welford's update, which loses no digits to a large mean.
        count, mean, squares = self.seen[action]
        shifted = mean + (outcome - mean) / (count + 1)
        self.seen[action] = [count + 1, shifted, squares + (outcome - mean) * (outcome - shifted)]


class Log:
    """The log, in memory. Ids count from 1, and a batch has the id of its first decision."""

    def __init__(self) -> None:
        self._entries: list[Entry] = []

    def get(self, id: int) -> Entry:
        return self._entries[id - 1]

    def add(self, entries: list[Entry]) -> None:
        self._entries += entries

    def settle(self, entry: Entry, stage: Stage, outcome: float | None) -> None:
        """End an entry's wait."""
        entry.stage, entry.outcome, entry.memo = stage, outcome, None

    def entries(self, pending: bool = False) -> Iterator[Entry]:
        return (entry for entry in self._entries if not pending or entry.stage == "pending")
