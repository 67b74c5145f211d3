"""Checks of late conversions. Like those of other news, they change nothing."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.labels import position_of
from air_solver.live.log import COUNTED, PENDING, Log
from air_solver.live.news import News, NewsReader


class Revision(NamedTuple):
    """Outcomes that replace others, and those of decisions that turn out to be pending still."""

    ids: Any
    outcomes: Any
    groups: dict[tuple[int, int, int, float, float, float], int]  # as `News`'s, and the old outcome
    fresh: News


class Reviser:
    """A revision must pay more than what it replaces, so a stale one can undo nothing."""

    def __init__(self, models: Models, reader: NewsReader) -> None:
        self._models, self._reader = models, reader

    def singly(self, log: Log, asked: int, pairs: Any) -> Revision:
        found: dict[int, float] = {}
        groups: Counter[Any] = Counter()
        waiting = []
        for given, told in pairs:
            id, row, outcome = self._reader.pair(log, asked, given, told)
            if row[5] == COUNTED:
                raise InputError(
                    f"Decision {id} was told in a count; raise that of batch {row[0]}."
                )
            if found.get(id, outcome) != outcome:
                raise InputError(f"Decision {id} is given two outcomes.")
            if row[5] == PENDING:
                waiting.append((id, told))
            elif outcome != row[6] and id not in found:
                self._require_gain(f"Decision {id}", row[1], row[2], row[6], outcome)
                found[id] = outcome
                groups[(*row[:4], outcome, row[6])] += 1
        fresh = self._reader.singly(log, asked, waiting)
        return Revision(list(found), list(found.values()), groups, fresh)

    def counted(self, log: Log, asked: int, report: tuple[Any, Any]) -> Revision:
        rows, changes = self._reader.batch(log, asked, report[0]), []
        first, context = rows.item(0)[:2]
        groups: Counter[Any] = Counter()
        waiting, labels, told = {}, self._models.actions, dict(self._by_action(report[1]))
        for action, places, beyond in self._reader.beyond(rows, report[1], lowers=True):
            where = f'Batch {first}, action "{labels[action]}"'
            if (rows["stage"][places] == PENDING).any():
                waiting[labels[action]] = told[action]
                continue
            for old, new, count in self._moves(context, action, beyond):
                self._require_gain(where, context, action, old, new)
                chosen = _spread_over(rows, places[rows["outcome"][places] == old], count)
                rows["outcome"][chosen] = new
                changes.append(chosen)
                groups[first, context, action, rows["probability"].item(places[0]), new, old] += (
                    count
                )
        changed = np.sort(np.hstack([np.zeros(0, np.int64), *changes]))
        fresh = self._reader.counted(log, asked, (first, waiting))
        return Revision(first + changed, rows["outcome"][changed], groups, fresh)

    def _by_action(self, counts: Any) -> list[tuple[int, Any]]:
        items = counts.items() if hasattr(counts, "items") else ()
        return [(position_of(key, self._reader.actions), told) for key, told in items]

    def _moves(self, context: int, action: int, beyond: Array) -> list[tuple[int, int, int]]:
        """(from, to, how many), pairing the outcomes that fall and rise in order of their pay."""
        order = np.argsort(self._pays(context, action, np.arange(len(beyond))), kind="stable")
        sides = (order.repeat((sign * beyond[order]).clip(0)).tolist() for sign in (-1, 1))
        return [(*pair, count) for pair, count in Counter(zip(*sides, strict=True)).items()]  # type: ignore[misc]

    def _pays(self, context: int, action: int, outcomes: Array) -> Array:
        """What orders the outcomes; NaN where they do not show what they pay."""
        member = self._models.in_context(context)
        if member.takes_fractions or not member.outcomes:
            return outcomes
        return (
            np.nan * outcomes
            if member.payoffs is None
            else member.payoffs[action, outcomes.astype(int)]
        )

    def _require_gain(self, where: str, context: int, action: int, old: float, new: float) -> None:
        before, after = self._pays(context, action, np.array([old, new]))
        was, member = repr(self._reader.shown(old)), self._models.in_context(context)
        if after < before:
            raise InputError(
                f"{where}: a revision can only raise an outcome, and {self._reader.shown(new)!r} "
                f"pays less than {was}."
            )
        if member.hypotheses and not member.likelihood[:, action, int(old)].all():  # type: ignore[attr-defined]
            raise InputError(
                f"{where}: {was} ruled some hypotheses out for good, so it cannot be revised. On "
                "this class, leave a decision pending until its outcome is final."
            )


def _spread_over(rows: Array, places: Array, count: int) -> Array:
    """So many of the places, evenly, and from those that came in a count if there are enough."""
    counted = places[rows["stage"][places] == COUNTED]
    places = counted if len(counted) >= count else places
    return places[(2 * np.arange(count) + 1) * len(places) // (2 * count)]
