"""Checks of what an agent is told. They change nothing, and return what is news."""

import numbers
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from air_solver.episodes.decisions import Record
from air_solver.episodes.log import Entry, Log
from air_solver.errors import InputError
from air_solver.hypotheses import checks
from air_solver.hypotheses.model_class import ModelClass

News: TypeAlias = list[tuple[Entry, float]]
"""Pending decisions, each with its outcome."""

LARGEST_REWARD = 1e100
"""Sums of squares of real outcomes must stay finite."""


def as_pairs(ids: Any, outcomes: Any) -> list[tuple[Any, Any]]:
    """(id, outcome) pairs from one of each, from two lists, or from a mapping alone."""
    if outcomes is None:
        if not hasattr(ids, "items"):
            raise InputError("tell needs an id and an outcome, {id: outcome}, or a batch's counts.")
        return list(ids.items())
    if type(ids) is int or _is_single(ids):
        return [(ids, outcomes)]
    ids, outcomes = list(ids), None if _is_single(outcomes) else list(outcomes)
    if outcomes is None or len(ids) != len(outcomes):
        raise InputError(f"{len(ids):,} ids need a list of {len(ids):,} outcomes.")
    return list(zip(ids, outcomes, strict=True))


def as_ids(ids: Any) -> list[Any]:
    return [ids] if _is_single(ids) else list(ids)


def _is_single(value: Any) -> bool:
    return isinstance(value, int | str) or not np.iterable(value) or isinstance(value, Record)


class Reports:
    """Reads outcomes against one class."""

    def __init__(self, models: Any) -> None:
        self.actions, self.outcomes = models.axes.action, models.axes.outcome
        self._possible = None
        if isinstance(models, ModelClass):
            self._possible = (models.likelihood.max(0) > 0).tolist()

    def find(self, log: Log, asked: int, id: Any) -> Entry:
        """The entry of an id, or of a decision."""
        if type(id) is not int:
            id = checks.whole(getattr(id, "id", id), "A decision's id", least=0)
        if not 1 <= id <= asked:
            known = f"ids run from 1 to {asked}" if asked else "none has been asked for"
            raise InputError(f"There is no decision {id}; {known}.")
        return log.get(id)

    def singly(self, log: Log, asked: int, pairs: Iterable[tuple[Any, Any]]) -> News:
        """The news in (id, outcome) pairs."""
        news: dict[int, tuple[Entry, float]] = {}
        for id, told in pairs:
            entry = self.find(log, asked, id)
            try:
                outcome = self._outcome(entry.action, told)
            except InputError as error:
                raise InputError(f"Decision {entry.id}: {error}") from None
            known = news[entry.id][1] if entry.id in news else entry.outcome
            if entry.stage == "dropped":
                raise InputError(f"Decision {entry.id} was dropped, so it takes no outcome.")
            if known is None:
                news[entry.id] = entry, outcome
            elif known != outcome:
                how = ", from its batch's counts" if entry.stage == "counted" else ""
                raise InputError(
                    f"Decision {entry.id} already has the outcome {self.shown(known)!r}{how}, "
                    f"so it cannot have {self.shown(outcome)!r}."
                )
        return list(news.values())

    def counted(self, log: Log, asked: int, report: tuple[Any, Any]) -> News:
        """The news in a batch and its counts, {action: {outcome: count}} or {action: successes}.

        An action's counts are its totals in the batch, which is what makes a repeat harmless.
        """
        batch, counts = report
        if not self.outcomes.labels:
            raise InputError("Outcomes that are real numbers cannot be told as counts.")
        if not hasattr(counts, "items"):
            raise InputError("counts must be {action: {outcome: count}} or {action: successes}.")
        first = self.find(log, asked, batch)
        if first.batch != first.id:
            raise InputError(f"There is no batch {first.id}; that id is in batch {first.batch}.")
        members = defaultdict(list)
        for id in range(first.id, asked + 1):
            if (entry := log.get(id)).batch != first.id:
                break
            if entry.stage != "dropped":
                members[entry.action].append(entry)
        totals = {checks.position(key, self.actions): told for key, told in counts.items()}
        if len(totals) < len(counts):
            raise InputError("counts names an action twice, by its label and by its position.")
        news = []
        for action, told in totals.items():
            try:
                news += self._shared_out(action, members[action], told)
            except InputError as error:
                where = f'Batch {first.id}, action "{self.actions.labels[action]}"'
                raise InputError(f"{where}: {error}") from None
        return sorted(news, key=lambda item: item[0].id)

    def _shared_out(self, action: int, entries: list[Entry], told: Any) -> News:
        """Give the pending entries the outcomes that the counts hold beyond those known."""
        if not isinstance(told, Mapping):
            if self.outcomes.labels not in SUCCESS_LAST:
                raise InputError(f"give a count for each of {', '.join(self.outcomes.labels)}.")
            successes = checks.whole(told, "the number of successes", least=0)
            told = {0: max(len(entries) - successes, 0), 1: successes}
        counts: Counter[float] = Counter()
        for key, count in told.items():
            if checks.whole(count, "a count", least=0):
                counts[self._outcome(action, key)] += int(count)
        if counts.total() != len(entries):
            raise InputError(
                f"the counts cover {counts.total():,} decisions, but there are {len(entries):,}. "
                "Count all of them, with those already told and without those dropped."
            )
        known = Counter(entry.outcome for entry in entries if entry.outcome is not None)
        for outcome, excess in (known - counts).items():
            raise InputError(
                f"{self.shown(outcome)!r} has been told {counts[outcome] + excess:,} times, "
                f"so its count cannot be {counts[outcome]:,}."
            )
        # Outcomes are interleaved, so that no rule sees a run of them that never happened.
        new = (counts - known).items()
        order = sorted(((i + 0.5) / n, outcome) for outcome, n in new for i in range(n))
        pending = [entry for entry in entries if entry.stage == "pending"]
        return [(entry, outcome) for entry, (_, outcome) in zip(pending, order, strict=True)]

    def _outcome(self, action: int, told: Any) -> float:
        if not self.outcomes.labels:
            if not isinstance(told, numbers.Real) or not abs(float(told)) < LARGEST_REWARD:
                raise InputError(f"the outcome must be the reward, a finite number, not {told!r}.")
            return float(told)
        if type(told) is not int or not 0 <= told < len(self.outcomes.labels):
            exact = isinstance(told, float) and told in (0, 1) and len(self.outcomes.labels) == 2
            told = checks.position(int(told) if exact else told, self.outcomes)
        if self._possible and not self._possible[action][told]:
            raise InputError(
                f'under no hypothesis does action "{self.actions.labels[action]}" have the '
                f'outcome "{self.outcomes.labels[told]}".'
            )
        return told

    def shown(self, outcome: float | None) -> str | float | None:
        """An outcome as users know it."""
        if outcome is None or not self.outcomes.labels:
            return outcome
        return self.outcomes.labels[int(outcome)]


SUCCESS_LAST = (("failure", "success"), ("no sale", "sale"), ("0", "1"))
"""The pairs of outcomes in which it is plain which one a success, a 1 or a "yes" means."""
