"""Running totals over an experiment's log, so that no call has to go through it."""

from dataclasses import dataclass, field
from typing import Self

from air_solver.arrays import Array
from air_solver.hypotheses.base import Models


@dataclass(slots=True)
class Tally:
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
    history: int = 0  # earlier results that the rule started from
    added: list[str] = field(default_factory=list)
    retired: list[int] = field(default_factory=list)
    rescaled: bool = False  # whether an added action widened the range of the rewards
    unrecorded: int = 0  # the first decisions, of which an older format kept no plans

    @classmethod
    def empty(cls, models: Models) -> Self:
        columns = len(models.axes.outcome.labels) or 3
        return cls([0] * len(models.actions), [[0] * columns for _ in models.actions])

    def note_decisions(self, sizes: dict[int, int], mask: Array, offset: int) -> None:
        for action, size in sizes.items():
            self.plays[offset + action] += size
            self.asked += size
        allowed = mask.tobytes().hex()
        self.first_allowed = self.first_allowed or allowed
        self.allowed_varied |= allowed != self.first_allowed

    def note_addition(self, label: str, actions: int) -> None:
        """Make room after each context's `actions`."""
        for end in range(len(self.plays), 0, -actions):
            self.plays.insert(end, 0)
            self.seen.insert(end, [0] * len(self.seen[0]))
        self.added.append(label)

    def note_outcome(self, action: int, outcome: float, repeats: int, finite: bool) -> None:
        """Count a position or a fraction of a success, or else take in a real number."""
        self.answered += repeats
        if finite:
            seen, share = self.seen[action], outcome % 1
            seen[int(outcome)] += repeats - repeats * share
            if share:
                seen[1] += repeats * share
            return
        # Welford's update, which loses no digits to a large mean.
        count, mean, squares = self.seen[action]
        shifted = mean + (outcome - mean) * repeats / (count + repeats)
        squares += repeats * (outcome - mean) * (outcome - shifted)
        self.seen[action] = [count + repeats, shifted, max(squares, 0.0)]
