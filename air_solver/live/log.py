"""What a live experiment keeps: its events in order, and where each decision stands."""

import collections
import copy
import datetime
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
        ("context", "<i4"),
        ("action", "<i4"),
        ("probability", "<f8"),
        ("time", "<f8"),
        ("stage", "i1"),
        ("outcome", "<f8"),
    ]
)
"""One decision. Its context, its action, and its outcome unless that is a real number, are
positions. Its time is in seconds since 1970, UTC. NaN stands for what is not known."""

PAGE = 256
"""Decisions are kept, and stored, this many at a time."""


REVISABLE_NUMBERS = 2**22
"""Settled decisions keep their memos, and so can be revised, until newer ones fill this many."""


def as_datetime(seconds: float | None) -> datetime.datetime | None:
    known = seconds is not None and seconds == seconds
    return datetime.datetime.fromtimestamp(seconds or 0, datetime.UTC) if known else None


class Event(NamedTuple):
    """One call that changed the experiment. None stands for what was not recorded.

    kind: "asked", the stage that the decisions reached, "revised", "added" or "retired".
        "migrated" stands for all that an older format was told, in an order that it did not keep.
    time: a datetime, in UTC.
    policy, allowed: one entry per action at the time, of the plan behind the decisions.
    outcomes: positions or rewards, one per id.
    label: the key that was asked with, or the action that was added or retired.
    """

    kind: str
    time: Any  # within the log, in seconds
    ids: Sequence[int]
    policy: Array | None = None
    allowed: Array | None = None
    outcomes: Sequence[float] | None = None
    label: str | None = None

    def published(self) -> "Event":
        ids = self.ids if isinstance(self.ids, range) else np.asarray(self.ids).tolist()
        outcomes = None if self.outcomes is None else np.asarray(self.outcomes).tolist()
        policy, allowed = copy.deepcopy(self[3:5])
        return Event(self.kind, as_datetime(self.time), ids, policy, allowed, outcomes, self.label)


class Memos:
    """What a rule needs to learn from one batch. Each action keeps only its differences."""

    __slots__ = ("changes", "closed", "shared", "waiting")

    def __init__(self, shared: Array, waiting: int) -> None:
        self.shared, self.waiting = shared, waiting
        self.closed = 0  # how many batches had been settled when this one was, itself included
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

    def widen(self, gaps: Sequence[tuple[int, float]]) -> None:
        """Insert each value before its place."""
        places, values = np.transpose(gaps)
        self.shared = np.insert(self.shared, places.astype(int), values)
        for action, (own, changed) in self.changes.items():
            self.changes[action] = own + places.searchsorted(own, "right"), changed


class Log:
    """The log, in memory. Ids count from 1, and a batch has the id of its first decision."""

    def __init__(self, keeps_memos: bool = True) -> None:
        self.keeps_memos = keeps_memos  # False for a rule that needs none
        self.pages: dict[int, Array] = {}
        self.memos: dict[int, Memos] = {}  # by batch
        self.recorded: list[Any] = []  # events as plain tuples, which cost the collector nothing
        self.closed = 0  # batches with nothing pending
        self._keyed: dict[str, Event] = {}
        self._keys: dict[int, str] = {}
        self._revisable: collections.deque[int] = collections.deque()

    def page(self, number: int) -> Array:
        if number not in self.pages:
            self.pages[number] = np.zeros(PAGE, ROW)
        return self.pages[number]

    def memos_of(self, batch: int) -> Memos:
        return self.memos[batch]

    def kept_memos(self, batch: int) -> Memos | None:
        """Those of a batch that may have been settled long ago."""
        return self.memos.get(batch)

    def all_memos(self) -> dict[int, Memos]:
        return self.memos

    def asked_with(self, key: str) -> Event | None:
        return self._keyed.get(key)

    def key_of(self, batch: int) -> str | None:
        return self._keys.get(batch)

    def copy(self, asked: int) -> "Log":
        """All of it, in memory."""
        log = Log(self.keeps_memos)
        log.put(range(1, asked + 1), self.rows(range(1, asked + 1)))
        log.memos, log.closed = copy.deepcopy(self.all_memos()), self.closed
        settled = sorted((x.closed, batch) for batch, x in log.memos.items() if x.closed)
        log._revisable.extend(batch for _, batch in settled)
        for event in self.events():
            log.record(event)
        return log

    def record(self, event: Event) -> None:
        self.recorded.append(event[:])
        if event.label is not None and event.kind == "asked":
            self._keyed[event.label], self._keys[event.ids[0]] = event, event.label

    def events(self) -> Iterable[Event]:
        return map(Event._make, self.recorded)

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

    def pending(self, asked: int, before: float = np.inf) -> Iterator[Array]:
        """The ids, a page at a time, of those that were not asked for after a given time."""
        for number in self.waiting_pages():
            rows = self.page(number)[: max(asked - number * PAGE, 0)]
            waits = (rows["stage"] == PENDING) & ~(rows["time"] > before)
            yield np.flatnonzero(waits) + number * PAGE + 1

    def add(self, asked: Event, context: int, actions: Any, memos: Any) -> None:
        """Enter the decisions drawn from one plan."""
        now, ids, policy = asked.time, asked.ids, asked.policy
        assert policy is not None
        first = ids[0]
        if len(ids) == 1:
            row = first, context, actions[0], policy[actions[0]], now, PENDING, np.nan
            self.page((first - 1) // PAGE)[(first - 1) % PAGE] = row
        else:
            blank = np.full(PAGE, np.array((first, context, 0, 0, now, PENDING, np.nan), ROW))
            for view, start in self._views(range(first, first + len(ids))):
                view[:], drawn = blank[: len(view)], actions[start : start + len(view)]
                view["action"], view["probability"] = drawn, policy[drawn]
        if self.keeps_memos:
            self.memos[first] = memos
        self.record(asked)

    def settle(self, stage: int, ids: Any, outcomes: Any) -> None:
        """End the wait of some pending decisions. Those that are dropped have no `outcomes`."""
        batches = self._mark(STAGES[stage], stage, ids, outcomes)
        for batch, count in batches if self.keeps_memos else ():
            memos = self.memos_of(batch)
            memos.waiting -= count
            if not memos.waiting:
                memos.closed = self.closed = self.closed + 1
                self._revisable.append(batch)
                self._forget(max(REVISABLE_NUMBERS // (len(memos.shared) + 32), 100))

    def revise(self, stage: int, ids: Any, outcomes: Any) -> None:
        self._mark("revised", stage, ids, outcomes)

    def _mark(self, kind: str, stage: int, ids: Any, outcomes: Any) -> Any:
        """Write stages and outcomes. Returns each batch that they are in, and how many it has."""
        if not len(ids):
            return []
        if len(ids) == 1:
            told = None if outcomes is None else (outcomes[0],)
            self.recorded.append((kind, time.time(), (ids[0],), None, None, told, None))
            page, slot = self.page((ids[0] - 1) // PAGE), (ids[0] - 1) % PAGE
            page["stage"][slot], page["outcome"][slot] = stage, told[0] if told else np.nan
            return [(page["batch"].item(slot), 1)]
        self.recorded.append((kind, time.time(), ids, None, None, outcomes, None))
        numbers, slots = np.divmod(np.subtract(ids, 1), PAGE)
        values = np.full(len(ids), np.nan) if outcomes is None else np.asarray(outcomes)
        order, batches = np.argsort(numbers, kind="stable"), []
        for run in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1):
            page, places = self.page(numbers.item(run[0])), slots[run]
            page["stage"][places], page["outcome"][places] = stage, values[run]
            batches.append(page["batch"][places])
        return np.transpose(np.unique_counts(np.hstack(batches))).tolist()

    def _forget(self, kept: int) -> None:
        while len(self._revisable) > kept:
            del self.memos[self._revisable.popleft()]
