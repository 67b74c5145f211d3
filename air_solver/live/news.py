"""Checks of what an agent is told. They change nothing, and return what is news."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.labels import (
    aligned,
    labelled,
    listed,
    outcome_position,
    own_labels,
    position_of,
    shown,
    success_of,
)
from air_solver.live.decisions import Record
from air_solver.live.log import COUNTED, DROPPED, PAGE, PENDING, Log


class News(NamedTuple):
    """Pending decisions and their outcomes.

    groups: how many there are of each (batch, context, action, its probability, outcome).
    """

    ids: Any
    outcomes: Any
    groups: dict[tuple[int, int, int, float, float], int]


def as_pairs(ids: Any, outcomes: Any) -> list[tuple[Any, Any]]:
    """(id, outcome) pairs from one of each, from two lists, or from a mapping alone."""
    if outcomes is None:
        if not hasattr(ids, "items"):
            raise InputError("tell needs an id and an outcome, {id: outcome}, or a batch's counts.")
        return list(ids.items())
    if type(ids) is int or _is_single(ids):
        return [(ids, outcomes)]
    owned, outcomes = own_labels(outcomes)[0], None if _is_single(outcomes) else outcomes
    if owned is not None:
        # Two columns of one table share its index; otherwise the outcomes' labels must be the ids.
        shared = own_labels(ids)[0] if hasattr(outcomes, "iloc") else None
        keys = shared or [getattr(id, "id", id) for id in ids]
        if len(set(owned)) < len(owned) and owned != keys:
            raise InputError("The outcomes' labels repeat, and are not those of the ids.")
        if owned != keys:
            by_id = {str(key): outcome for key, outcome in outcomes.items()}
            outcomes = aligned(by_id, "outcomes", [labelled(keys, len(keys), "decision")])
    outcomes = list(outcomes.values()) if isinstance(outcomes, Mapping) else outcomes
    ids, outcomes = listed(ids, "The ids"), None if outcomes is None else list(outcomes)
    if outcomes is None or len(ids) != len(outcomes):
        raise InputError(f"{len(ids):,} ids need a list of {len(ids):,} outcomes.")
    return list(zip(ids, outcomes, strict=True))


def as_ids(ids: Any) -> list[Any]:
    return [ids] if _is_single(ids) else list(ids)


def _is_single(value: Any) -> bool:
    return isinstance(value, int | str) or not np.iterable(value) or isinstance(value, Record)


class NewsReader:
    """Reads outcomes against one class."""

    def __init__(self, models: Models) -> None:
        self.actions, self.outcomes = models.axes.action, models.axes.outcome
        # The ints that can only be positions, which need no second look.
        labels = self.outcomes.labels
        self._plain = range(0 if any(x[-1:].isdigit() for x in labels) else len(labels))
        self._possible, self._fractions = models.flat.possible.tolist(), models.takes_fractions

    def known(self, asked: int, id: Any) -> int:
        """An id, or a decision's, if there is such a decision."""
        if type(id) is not int:
            id = checks.whole(getattr(id, "id", id), "A decision's id", least=0)
        if not 1 <= id <= asked:
            known = f"ids run from 1 to {asked}" if asked else "none has been asked for"
            raise InputError(f"There is no decision {shown(id)}; {known}.")
        return id

    def batch(self, log: Log, asked: int, id: Any) -> Array:
        """The rows of a batch."""
        first = self.known(asked, id)
        if (owner := log.get(first)[0]) != first:
            raise InputError(f"There is no batch {first}; that id is in batch {owner}.")
        return log.rows(log.batch(first, asked))

    def pair(self, log: Log, asked: int, given: Any, told: Any) -> tuple[int, Any, float]:
        """A decision's id and row, and the outcome that it is told."""
        row = log.get(id := self.known(asked, given))
        try:
            outcome = self.outcome(row[1], row[2], told)
        except InputError as error:
            raise InputError(f"Decision {id}: {error}") from None
        if row[5] == DROPPED:
            raise InputError(f"Decision {id} was dropped, so it takes no outcome.")
        return id, row, outcome

    def singly(self, log: Log, asked: int, pairs: Iterable[tuple[Any, Any]]) -> News:
        """The news in (id, outcome) pairs."""
        news: dict[int, float] = {}
        groups: dict[Any, int] = {}
        for given, told in pairs:
            id, row, outcome = self.pair(log, asked, given, told)
            stage, known = row[5:]
            if stage == PENDING and id not in news:
                news[id], group = outcome, (*row[:4], outcome)
                groups[group] = groups.get(group, 0) + 1
            elif (known := news.get(id, known)) != outcome:
                how = ", from its batch's counts" if stage == COUNTED else ""
                raise InputError(
                    f"Decision {id} already has the outcome {self.shown(known)!r}{how}, "
                    f"so it cannot have {self.shown(outcome)!r}. For a late conversion, revise it."
                )
        return News(list(news), list(news.values()), groups)

    def overdue(self, log: Log, asked: int, before: float, told: Any) -> News:
        """One outcome for every decision that has been pending since before a time."""
        if told is None:
            if (success := success_of(self.outcomes.labels)) is None and self.outcomes.labels:
                raise InputError("This class has no failure, so give the outcome to settle with.")
            told = 0.0 if success is None else self.outcomes.labels[1 - success]
        checks.outcome(told, self.outcomes, self._fractions)
        pages = [ids for ids in log.pending(asked, before) if len(ids)]
        groups: Counter[Any] = Counter()
        for ids in pages:
            rows = log.page((ids.item(0) - 1) // PAGE)[(ids - 1) % PAGE]
            groups.update(rows[["batch", "context", "action", "probability"]].tolist())
        outcomes = {group: self.outcome(group[1], group[2], told) for group in groups}
        ids = np.hstack([np.zeros(0, np.int64), *pages])
        same = np.full(len(ids), next(iter(outcomes.values()), 0))
        told = {(*group, outcomes[group]): count for group, count in groups.items()}
        return News(ids, same, told)

    def counted(self, log: Log, asked: int, report: tuple[Any, Any]) -> News:
        """The news in a batch and its counts, {action: {outcome: count}} or {action: successes}.

        An action's counts are its totals in the batch, which is what makes a repeat harmless.
        """
        rows = self.batch(log, asked, report[0])
        first, context = rows.item(0)[:2]
        found = np.full(len(rows), -1)
        groups: dict[Any, int] = {}
        for action, places, new in self.beyond(rows, report[1], lowers=False):
            # Outcomes are interleaved, so that no rule sees a run of them that never happened.
            turns = np.concatenate([(np.arange(n) + 0.5) / max(n, 1) for n in new])
            outcomes = np.repeat(np.arange(len(new)), new)[turns.argsort(kind="stable")]
            found[places[rows["stage"][places] == PENDING]] = outcomes
            for o in np.flatnonzero(new).tolist():
                groups[first, context, action, rows["probability"].item(places[0]), o] = new.item(o)
        return News(first + np.flatnonzero(found >= 0), found[found >= 0], groups)

    def beyond(self, rows: Array, counts: Any, lowers: bool) -> Iterator[tuple[int, Array, Array]]:
        """Each action counted, its places in the batch, and its outcomes beyond the rows' own."""
        if not self.outcomes.labels:
            raise InputError("Outcomes that are real numbers cannot be told as counts.")
        if not hasattr(counts, "items"):
            raise InputError("counts must be {action: {outcome: count}} or {action: successes}.")
        order = np.argsort(rows["action"], kind="stable")
        ends = np.searchsorted(rows["action"][order], np.arange(len(self.actions.labels) + 1))
        totals = {position_of(key, self.actions): told for key, told in counts.items()}
        if len(totals) < len(counts):
            raise InputError("counts names an action twice.")
        first, context = rows.item(0)[:2]
        for action, told in sorted(totals.items()):
            places = order[ends[action] : ends[action + 1]]
            own = rows["stage"][places], rows["outcome"][places]
            try:
                yield action, places, self._shared_out(context, action, *own, told, lowers)
            except InputError as error:
                where = f'Batch {first}, action "{self.actions.labels[action]}"'
                raise InputError(f"{where}: {error}") from None

    def _shared_out(
        self, context: int, action: int, stages: Array, known: Array, told: Any, lowers: bool
    ) -> Array:
        size, labels = np.count_nonzero(stages != DROPPED), self.outcomes.labels
        if not hasattr(told, "items"):
            if (success := success_of(labels)) is None:
                raise InputError(f"give a count for each of {', '.join(labels)}.")
            successes = checks.whole(told, "the number of successes", least=0)
            told = {labels[1 - success]: max(size - successes, 0), labels[success]: successes}
        counts = [0] * len(labels)
        for key, count in told.items():
            outcome = outcome_position(key, self.outcomes)
            if checks.whole(count, "a count", least=0):
                counts[int(self.outcome(context, action, labels[outcome]))] += int(count)
        if sum(counts) != size:
            raise InputError(
                f"the counts cover {sum(counts):,} decisions, but there are {size:,}. "
                "Count all of them, with those already told and without those dropped."
            )
        settled = known[~np.isnan(known)]
        if (settled % 1).any():
            raise InputError("it has been told a fraction, so tell the rest one by one too.")
        new = counts - np.bincount(settled.astype(np.int64), minlength=len(labels))
        if new.min() < 0 and not lowers:
            outcome = int(new.argmin())
            raise InputError(
                f"{labels[outcome]!r} has been told {counts[outcome] - new.min():,} times, "
                f"so its count cannot be {counts[outcome]:,}. For late conversions, revise it."
            )
        return new

    def outcome(self, context: int, action: int, told: Any) -> float:
        """A position, or a number, that this action can have."""
        if type(told) is not int or told not in self._plain:
            told = checks.outcome(told, self.outcomes, self._fractions)
        column = context * len(self.actions.labels) + action
        if self.outcomes.labels and not self._possible[column][int(told)]:
            label = self.actions.labels[action]
            raise InputError(
                f'under no hypothesis does action "{label}" have the '
                f'outcome "{self.outcomes.labels[told]}".'
            )
        return told

    def shown(self, outcome: float) -> str | float | None:
        """An outcome as users know it; None for NaN."""
        if outcome != outcome:
            return None
        return (
            self.outcomes.labels[int(outcome)]
            if self.outcomes.labels and not outcome % 1
            else outcome
        )
