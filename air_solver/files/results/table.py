"""The one reader of results: for a history, a report, a replay and `live tell`."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.files.results.periods import period_ranks
from air_solver.files.results.roles import (
    KNOWN,
    PRICE_HEADINGS,
    SUCCESS_HEADINGS,
    core_of,
    find_roles,
)
from air_solver.files.results.typed import (
    amount,
    typed_label,
    typed_number,
    typed_outcome,
    yes_or_no,
)
from air_solver.files.tables import cells
from air_solver.files.tables.summaries import refuse_summary_rows
from air_solver.files.tables.table import Table, read_table
from air_solver.hypotheses.base import Models
from air_solver.labels import Axis, labelled, success_of

_LAYOUTS = (
    "Results have a row per visitor, such as variant,converted, or counts, such as "
    "day,variant,visitors,conversions."
)


PAYS_ITS_PRICE = "A sale is taken to pay its price; with costs, give the payoff of each."


class Entries(NamedTuple):
    """Each is so many of one outcome, from one row of the table.

    An outcome is its position in a class. With no class it is a number, a success being 1.
    """

    row: Array
    outcome: Array  # NaN if the row's status says that it never came
    times: Array


class Results:
    """A table of results, whose columns are read as each is needed."""

    def __init__(self, table: Table, headings: Mapping[str, str] | None = None) -> None:
        self.table, self._named = table, set(headings or ())
        self._roles, self._used = find_roles(table, headings), set[int]()

    def has(self, role: str) -> bool:
        return bool(self._roles[role])

    def column(self, role: str) -> int:
        """The one column with this role."""
        table, found = self.table, self._roles[role]
        how = f'headings={{"{role}": NAME}}, or --heading {role}=NAME'
        if not found:
            raise InputError(
                f"{table.name}, row {table.header_row}: the column of the {role} is missing. "
                f"{_LAYOUTS} If it is there, name it: {how}."
            )
        if len(found) > 1:
            both = " and ".join(f'"{table.header[j]}"' for j in found[:2])
            raise InputError(f"{table.name}: {both} could each be the {role}. Say which: {how}.")
        self._used.add(found[0])
        return found[0]

    @property
    def reading(self) -> str:
        """Which columns have been read, and which not, in a sentence."""
        used, rest = (
            ", ".join(
                f'"{self.table.header[j]}"' for j in self.table.columns if (j in self._used) == x
            )
            for x in (True, False)
        )
        return f"Columns read: {used}." + (f" Left out: {rest}." if rest else "")

    def pooling(self, advice: str) -> list[str]:
        """A sentence, for a job that does not tell the table's contexts apart."""
        names = [self.table.header[j] for j in self._roles["context"]]
        return [f'The rows of every "{name}" are taken together; {advice}.' for name in names[:1]]

    @property
    def priced(self) -> bool:
        return core_of(self.table.keys[self.column("action")]) in PRICE_HEADINGS

    def prices(self, actions: Axis) -> list[float] | None:
        """The actions as numbers, if their column says that they are prices."""
        if not self.priced:
            return None
        read = functools.partial(typed_number, decimal=self.table.decimal or ".")
        self.table.each(self.column("action"), read)  # so that a fault is given its place
        return list(map(read, actions.labels))

    def labels(self, role: str, known: Axis | None = None) -> tuple[Axis, Array]:
        """The actions or the contexts, and each row's position among them.

        If none are `known`, spellings that differ only in case, or as 9.9 and 9.90, are one.
        """
        self._narrow(role, known)
        table, j = self.table, self.column(role)
        if known is None:
            names = table.labels(j)
            refuse_summary_rows(table, names, [], f"It is no {role}; delete it.")
            firsts: dict[Any, str] = {}
            spelt = {x: firsts.setdefault(self._meaning(x), x) for x in dict.fromkeys(names)}
            self._refuse_near_twins(role, names, firsts)
            order = sorted(firsts) if all(isinstance(x, float) for x in firsts) else firsts
            places = {firsts[meaning]: i for i, meaning in enumerate(order)}
            found = np.fromiter(map(places.get, map(spelt.get, names)), np.int64)  # type: ignore[arg-type]
            return labelled(list(places), len(places), role), found
        axis, positions = known, {label: i for i, label in enumerate(known.labels)}
        return axis, np.array(table.each(j, lambda text: positions[typed_label(text, axis)]))

    def _refuse_near_twins(self, role: str, names: list[str], firsts: dict[Any, str]) -> None:
        for meaning, name in () if role in self._named else firsts.items():
            if isinstance(meaning, str) and meaning.endswith(".") and meaning[:-1] in firsts:
                self.table.refuse(
                    names.index(name),
                    self.column(role),
                    f'"{name}" may be a slip for "{firsts[meaning[:-1]]}". If they do differ, name '
                    f'this column: headings={{"{role}": NAME}}, or --heading {role}=NAME.',
                )

    def _meaning(self, name: str) -> float | str:
        return (
            cells.number(name, self.table.decimal or ".") if cells.is_number(name) else amount(name)
        )

    def _narrow(self, role: str, known: Axis | None) -> None:
        """Of several candidates, keep those that hold the known labels, or one if they agree."""
        found, text = self._roles[role], self.table.text
        if len(found) > 1 and known:
            meanings = set(map(amount, known.labels))
            found = [j for j in found if amount(text(j)[0]) in meanings] or found
        if len(found) > 1:
            sizes = {len(set(x)) for x in (*map(text, found), zip(*map(text, found), strict=True))}
            found = found[:1] if len(sizes) == 1 else found
        self._roles[role] = found

    @functools.cached_property
    def periods(self) -> Array:
        """Each row's, in order from 0. A table that has none is one period."""
        self._used.update(self._roles["period"])
        for j in self._roles["period"]:
            refuse_summary_rows(self.table, self.table.labels(j), [], "It is no period; delete it.")
        return period_ranks(self.table, self._roles["period"])

    @functools.cached_property
    def counted(self) -> bool:
        """Whether the column of outcomes holds numbers of successes."""
        if self._holds_words:
            return False
        if self.has("count"):
            return self._successes_exceed_one
        return self.has("visitors") or self.has("failures")

    @property
    def _holds_words(self) -> bool:
        return not any(cells.is_number(row[self.column("outcome")]) for row in self.table.sample)

    @property
    def _successes_exceed_one(self) -> bool:
        j = self.column("outcome")
        plain = core_of(self.table.keys[j]) in ("outcome", "result", "reward", "rating", "response")
        return not plain and self.table.numbers(j).max() > 1

    def outcomes(self, models: Models | None, table: Table | None = None) -> list[float]:
        """Each row's one outcome."""
        table = table or self.table

        def read(text: str) -> float:
            if models is None:
                return typed_number(text, table.decimal)
            found = typed_outcome(text, models, table.decimal)
            return checks.outcome(found, models.axes.outcome, models.takes_fractions)

        return table.each(self.column("outcome"), read)

    def entries(self, models: Models | None = None) -> Entries:
        table, rows = self.table, np.arange(len(self.table))
        if self.counted:
            return self._counts(models)
        told, outcomes = np.ones(len(rows), np.bool_), np.full(len(rows), np.nan)
        if self.has("status") and self.has("id"):
            stages = table.text(self.column("status"))
            told = ~np.isin(stages, ["pending", "dropped"])
        if models is None or success_of(models.outcomes) is not None:
            self._refuse_bare_counts(table.take(told))
        outcomes[told] = self.outcomes(models, table.take(told))
        role = next(filter(self.has, ["count", "visitors"]), None)
        counts = table.whole_numbers(self.column(role)) if role else np.ones(len(rows), np.int64)
        if role == "visitors":
            self._require_distinct(counts, outcomes)
        return Entries(rows, outcomes, counts)

    def _refuse_bare_counts(self, table: Table) -> None:
        j = self.column("outcome")
        core = core_of(table.keys[j])
        if core in SUCCESS_HEADINGS and "outcome" not in self._named:
            for text in filter(cells.is_number, dict.fromkeys(table.text(j))):
                if yes_or_no(text) is None and (core[-1] == "s" or not cells.is_fraction(text)):
                    i = table.text(j).index(text)
                    fault = f"{text.strip()} looks like a count, which needs a column of visitors."
                    table.refuse(i, j, f"{fault} {_LAYOUTS}")

    def _counts(self, models: Models | None) -> Entries:
        table, j = self.table, self.column("outcome")
        success = 1 if models is None else success_of(models.outcomes)
        if success is None:
            raise InputError(
                f"{table.name} counts successes, and this class has none. Give a row per visitor, "
                "or the columns action, outcome and count."
            )
        wins = table.whole_numbers(j)
        role = next(filter(self.has, ["visitors", "failures", "count"]))
        sizes = table.whole_numbers(k := self.column(role)) + wins * (role == "failures")
        for i in np.flatnonzero(wins > sizes)[:1].tolist():
            table.refuse(i, j, f'{wins[i]:,} is more than the {sizes[i]:,} "{table.header[k]}".')
        if role == "visitors" and self.has("failures"):
            self.require_same("failures", sizes - wins, f'"{table.header[k]}" less the successes')
        if wins.max() <= 1:
            self._require_distinct(sizes, 0 * wins)
        self._refuse_running_totals(sizes, wins, k)
        rows, outcomes = np.arange(len(table)), np.repeat([success, 1.0 - success], len(table))
        return Entries(np.tile(rows, 2), outcomes, np.r_[wins, sizes - wins])

    def _require_distinct(self, sizes: Array, outcomes: Array) -> None:
        """Beside a yes or a no, a column such as "sessions" need not count visitors."""
        keys = [self.periods, self.labels("action")[1], outcomes]
        keys += [self.labels("context")[1]] if self.has("context") else []
        repeats = np.unique(keys, axis=1).shape[1] < len(sizes)
        if (
            repeats
            and (sizes != 1).any()
            and self.has("visitors")
            and "visitors" not in self._named
        ):
            raise InputError(
                f'{self.table.name}: "{self.table.header[self.column("visitors")]}" may say how '
                'many visitors each row stands for, or not. If it does, rename it "count"; if not, '
                "leave it out with skip_columns= or --skip-column."
            )

    def _refuse_running_totals(self, sizes: Array, wins: Array, k: int) -> None:
        if "visitors" in self._named or self.periods.max() < 4:
            return
        actions = self.labels("action")[1]
        order = np.lexsort([self.periods, actions])
        same, periods = np.diff(actions[order]) == 0, self.periods.max() + 1
        rising = (np.diff(sizes[order]) > 0) & (np.diff(wins[order]) >= 0)
        if same.any() and rising[same].all() and sizes.max() > sizes.min() * periods / 2:
            raise InputError(
                f'{self.table.name}: "{self.table.header[k]}" rises in every period, as a running '
                "total does. Give each period's own counts or, if these are, name that column: "
                'headings={"visitors": NAME}, or --heading visitors=NAME.'
            )

    def require_same(self, role: str | int, expected: Any, source: str) -> None:
        """Refuse a column of whole numbers that disagrees with what is known."""
        j = self.column(role) if isinstance(role, str) else role
        written = self.table.whole_numbers(j)
        for i in np.flatnonzero(written != expected)[:1].tolist():
            known = np.broadcast_to(expected, written.shape)[i]
            self.table.refuse(i, j, f"it says {written[i]:,}, where {source} has {known:,}.")

    def __repr__(self) -> str:
        return f"<Results: {len(self.table):,} rows of {self.table.name}>"


def load_results(
    table: Any, *, headings: Mapping[str, str] | None = None, **options: Any
) -> Results:
    """A file or a DataFrame of results, for `Agent`'s history or for `report`.

    headings: the column of any role whose heading is unusual, as in {"action": "Banner"}. The
        roles are action, outcome, visitors, failures, count, period and context.
    `options` are `load`'s: sheet, encoding, decimal, where and skip_columns.
    """
    if isinstance(table, Results) and not (headings or options):
        return table
    named = map(cells.heading, map(str, headings.values())) if isinstance(headings, Mapping) else ()
    return Results(read_table(table, KNOWN.union(named), **options), headings)
