"""What a live experiment keeps: its events in order, and where each decision stands."""

import copy
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from air_solver.arrays import Array

Stage = Literal["pending", "answered", "counted", "dropped"]
"""A "counted" outcome came in a count, so it may be that of a like decision in the same batch."""

STAGES: tuple[Stage, ...] = ("pending", "answered", "counted", "dropped")
PENDING, ANSWERED, COUNTED, DROPPED = range(4)

ROW = np.dtype(
    [
        ("batch", "<i8"),
        ("action", "<i4"),
        ("probability", "<f8"),
        ("stage", "i1"),
        ("outcome", "<f8"),
    ]
)
"""One decision. Its action, and its outcome unless that is a real number, are positions.

With contexts, the action's is among all their actions in turn."""

PAGE = 256
"""Decisions are kept, and stored, this many at a time."""


class Event(NamedTuple):
    """One call that changed the experiment. None stands for what was not recorded.

    kind: "asked", or the stage that the decisions reached. "migrated" stands for all that an
        older format was told, in an order that it did not keep.
    time: in seconds since 1970, UTC.
    policy, allowed: (K,) each, of the plan from which the decisions were drawn.
    outcomes: positions or rewards, one per id.
    """

    kind: str
    time: float | None
    ids: Sequence[int]
    policy: Array | None = None
    allowed: Array | None = None
    outcomes: Sequence[float] | None = None

    def copy(self) -> "Event":
        ids = self.ids if isinstance(self.ids, range) else np.asarray(self.ids).tolist()
        outcomes = None if self.outcomes is None else np.asarray(self.outcomes).tolist()
        policy, allowed = copy.deepcopy(self[3:5])
        return Event(self.kind, self.time, ids, policy, allowed, outcomes)


class Memos:
    """What a rule needs to learn from one batch. Each action keeps only its differences."""

    __slots__ = ("changes", "shared", "waiting")

    def __init__(self, shared: Array, waiting: int) -> None:
        self.shared, self.waiting = shared, waiting
        self.changes: dict[int, tuple[Array, Array]] = {}

    def put(self, action: int, memo: Array) -> None:
        if memo is not self.shared:
            places = np.flatnonzero(memo != self.shared)
            self.changes[action] = places, memo[places]

    def of(self, action: int) -> Array:
        if action not in self.changes:
            return self.shared
        (places, values), memo = self.changes[action], self.shared.copy()
        memo[places] = values
        return memo


class Log:
    """The log, in memory. Ids count from 1, and a batch has the id of its first decision."""

    def __init__(self) -> None:
        self.pages: dict[int, Array] = {}
        self.memos: dict[int, Memos] = {}  # by batch, while it has a decision pending
        self.recorded: list[Event] = []

    def page(self, number: int) -> Array:
        if number not in self.pages:
            self.pages[number] = np.zeros(PAGE, ROW)
        return self.pages[number]

    def memos_of(self, batch: int) -> Memos:
        return self.memos[batch]

    def events(self) -> Iterable[Event]:
        return self.recorded

    def waiting_pages(self) -> Iterable[int]:
        """In order, at least those that have a decision pending."""
        return sorted(self.pages)

    def get(self, id: int) -> Any:
        """A decision's row, as a tuple."""
        return self.page((id - 1) // PAGE).item((id - 1) % PAGE)

    def rows(self, ids: range) -> Array:
        """A copy of the rows of consecutive decisions."""
        return np.concatenate([np.zeros(0, ROW), *(view for view, _ in self._views(ids))])

    def put(self, ids: range, rows: Array) -> None:
        for view, start in self._views(ids):
            view[:] = rows[start : start + len(view)]

    def _views(self, ids: range) -> Iterator[tuple[Array, int]]:
        """The parts of pages that hold `ids`, and where among `ids` each starts."""
        for start in range((ids.start - 1) // PAGE * PAGE, ids.stop - 1, PAGE):
            skipped = max(ids.start - 1 - start, 0)
            view = self.page(start // PAGE)[skipped : ids.stop - 1 - start]
            yield view, start + skipped + 1 - ids.start

    def batch(self, first: int, asked: int) -> range:
        """The ids of the batch that starts at `first`."""
        stop = first
        for view, _ in self._views(range(first, asked + 1)):
            members = np.count_nonzero(view["batch"] == first)
            stop += int(members)
            if members < len(view):
                break
        return range(first, stop)

    def pending(self, asked: int) -> Iterator[int]:
        for number in self.waiting_pages():
            stages = self.page(number)["stage"][: max(asked - number * PAGE, 0)]
            yield from (np.flatnonzero(stages == PENDING) + number * PAGE + 1).tolist()

    def add(
        self, ids: range, policy: Array, allowed: Array, actions: Any, memos: Memos, offset: int
    ) -> None:
        """Enter the decisions drawn from one plan. Its context's actions start at `offset`."""
        first = ids.start
        if len(ids) == 1:
            row = first, offset + actions[0], policy[actions[0]], PENDING, np.nan
            self.page((first - 1) // PAGE)[(first - 1) % PAGE] = row
        else:
            rows = np.zeros(len(ids), ROW)
            rows["batch"], rows["action"], rows["outcome"] = first, offset + actions, np.nan
            rows["probability"] = policy[actions]
            self.put(ids, rows)
        self.memos[first] = memos
        self.recorded.append(Event("asked", time.time(), ids, policy, allowed))

    def settle(self, stage: int, ids: Any, outcomes: Any) -> None:
        """End the wait of some pending decisions. Those that are dropped have no `outcomes`."""
        if len(ids) == 1:
            page, slot = self.page((ids[0] - 1) // PAGE), (ids[0] - 1) % PAGE
            batch, *chosen, _, _ = page.item(slot)
            page[slot] = batch, *chosen, stage, np.nan if outcomes is None else outcomes[0]
            self._release(batch, 1)
        elif len(ids):
            numbers, slots = np.divmod(np.subtract(ids, 1), PAGE)
            values = np.full(len(ids), np.nan) if outcomes is None else np.asarray(outcomes)
            order, batches = np.argsort(numbers, kind="stable"), []
            for run in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
                page, places = self.page(numbers.item(run[0])), slots[run]
                page["stage"][places], page["outcome"][places] = stage, values[run]
                batches.append(page["batch"][places])
            for batch, count in np.transpose(np.unique_counts(np.hstack(batches))).tolist():
                self._release(batch, count)
        if len(ids):
            self.recorded.append(Event(STAGES[stage], time.time(), ids, None, None, outcomes))

    def _release(self, batch: int, count: int) -> None:
        memos = self.memos_of(batch)
        memos.waiting -= count
        if not memos.waiting:
            self.forget(batch)

    def forget(self, batch: int) -> None:
        del self.memos[batch]
