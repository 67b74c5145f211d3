"""A table of means per round, as a truth to simulate against."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.contexts import context_column, rates_by_context
from air_solver.files.results.replay import rates_by_segment, replay_of
from air_solver.files.results.roles import looks_like_results
from air_solver.files.results.table import PAYS_ITS_PRICE, Results
from air_solver.files.results.tallies import are_amounts
from air_solver.files.results.typed import typed_number
from air_solver.files.tables import cells
from air_solver.files.tables.header import SIZE_HEADINGS
from air_solver.files.tables.summaries import refuse_summary_rows, summary_column
from air_solver.files.tables.table import Table, as_list, read_table
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.contextual import Contextual
from air_solver.labels import Axis
from air_solver.simulation.truths import Means

_ROUND_HEADINGS = {"round", "t", "time", "step", "period", "date", "day", "week", "month", ""}
_ACTION_HEADINGS = {"action", "arm", "variant", "variation", "treatment", "group"}
_COUNT_HEADINGS = {"visitors", "trials", "impressions", "conversions", "successes", "clicks"}


def load_means(
    path: Any,
    models: Models | None = None,
    *,
    columns: Iterable[str] | None = None,
    context: str | None = None,
    headings: Mapping[str, str] | None = None,
    **options: Any,
) -> Means:
    """A table with a row per round, in order, and a column per action. One row holds throughout.

    With `models`, each action's column is found by its label and the others are ignored.
    Without, the actions are every column of numbers but the round's, and are matched by their
    headings to the class that they are played on. `columns` picks them, in the class's order.
    A table of results serves too: each period's rates hold for as many rounds as it had visitors.
    With a column of contexts, there is a row for each: see `load_segments`.
    `headings` is as for `load_results`, and `options` are `load`'s.
    """
    return read_truth(path, models, columns, context, headings, **options).truth


class TruthTable(NamedTuple):
    """A truth, with what else its table says."""

    truth: Means
    actions: Sequence[str]
    results: Results | None = None
    contexts: Sequence[str] = ()
    weights: Any = None

    def arms(self, payoff: Any = None) -> tuple[Models, list[str]]:
        """Independent arms to play the truth on, and a sentence if their payoffs are prices."""
        if self.results and are_amounts(self.truth.means):
            raise InputError(
                f"{self.results.table.name} holds amounts, whose spread a replay of their means "
                "does not know. Give a PROBLEM too: Gaussian arms, with their noise."
            )
        prices = self.results and self.results.prices(Axis("action", tuple(self.actions)))
        if payoff == "headings":
            payoff = [typed_number(label, ".") for label in self.actions]
        pays = (prices or 1) if payoff is None else payoff
        arms: Models = IndependentArms(self.actions, payoff=pays)
        if self.contexts:
            arms = Contextual(dict.fromkeys(self.contexts, arms), self.weights)
        return arms, [PAYS_ITS_PRICE] if prices and payoff is None else []


def read_truth(
    path: Any,
    models: Models | None = None,
    columns: Any = None,
    context: str | None = None,
    headings: Mapping[str, str] | None = None,
    *,
    segmented: bool = False,
    for_arms: bool = False,
    **options: Any,
) -> TruthTable:
    """As `load_means`.

    segmented: it has contexts, even if their column is not named.
    for_arms: with no class, its means must be rates.
    """
    table = read_table(path, {"round", "variant", "arm", "context"}, **options)
    is_results = bool(headings) or (looks_like_results(table) and not columns)
    if segmented or context is not None or (models is not None and models.contexts):
        names = columns or (models.actions if models else None)
        if not is_results:
            return _segments(table, context, names)
        results = Results(table, {**(headings or {}), **({"context": context} if context else {})})
        known = Axis("action", names) if names else None
        contexts, axis, rates, sizes = rates_by_segment(results, known)
        return _by_context(table, contexts.labels, axis.labels, rates, sizes, results)
    if is_results:
        results = Results(table, headings)
        truth = replay_of(results, models.axes.action if models else None)
        return TruthTable(truth, truth.actions or (), results)
    if wanted := as_list(columns):
        chosen = [table.column(name) for name in wanted]
    elif models is not None:
        chosen = [table.column(name) for name in models.actions]
    else:
        chosen = _action_columns(table)
    _check_rounds(table, chosen)
    chances = for_arms if models is None else len(models.axes.outcome.labels) == 2
    means = np.array([(table.probabilities if chances else table.numbers)(j) for j in chosen]).T
    names = [table.header[j] for j in chosen]
    if models is not None:
        same = len(chosen) == len(models.actions) and set(names) != set(models.actions)
        names = list(models.actions) if same else names
    renames = bool(wanted) and models is None
    return TruthTable(Means.headed(means[0] if len(means) == 1 else means, names, renames), names)


def load_segments(
    path: str | os.PathLike[str], context: str | None = None, **options: Any
) -> tuple[Contextual, Means]:
    """Independent arms in each context, and their truth, from a table with a row per context.

    It holds rates or, beside a column such as "visitors", counts. That column then also says how
    often each context arrives. A table of results with a column of contexts serves too.
    """
    found = read_truth(path, context=context, segmented=True, **options)
    with source.blaming(str(path)):
        return found.arms()[0], found.truth  # type: ignore[return-value]


def _segments(table: Table, context: str | None, names: Any) -> TruthTable:
    if (j := context_column(table, context)) is None:
        raise InputError(f'{table.name} has no column "context". Name the column of contexts.')
    others = (k for k in table.columns if k != j and table.keys[k] not in SIZE_HEADINGS)
    chosen = list(map(table.column, as_list(names))) or list(filter(table.holds_numbers, others))
    if not chosen or (not names and summary_column(table, chosen)):
        raise InputError(f"{table.name} needs a column of numbers for each action, and no summary.")
    actions = as_list(names) or [table.header[k] for k in chosen]
    labels, rates, sizes = rates_by_context(table, j, chosen)
    return _by_context(table, labels, list(map(str, actions)), rates, sizes)


def _by_context(
    table: Table,
    labels: Sequence[str],
    actions: Sequence[str],
    rates: Any,
    sizes: Any,
    results: Results | None = None,
) -> TruthTable:
    rows = {x: dict(zip(actions, row, strict=True)) for x, row in zip(labels, rates, strict=True)}
    with source.blaming(table.name):
        return TruthTable(Means(rows), actions, results, labels, sizes)  # type: ignore[arg-type]


def _action_columns(table: Table) -> list[int]:
    chosen = [
        j for j in table.columns if table.keys[j] not in _ROUND_HEADINGS and table.holds_numbers(j)
    ]
    # "T" names the rounds only at the table's edge; among "S" and "U" it is an action.
    inner = [j for j in table.columns[1:-1] if table.keys[j] == "t"]
    chosen = sorted(chosen + inner)
    header = f"{table.name}, row {table.header_row}"
    if not chosen:
        raise InputError(f"{header}: there is no column of means.")
    if all(cells.is_fraction(table.header[j]) for j in chosen):
        raise InputError(
            f"{header} looks like means, not like the actions' names. Add a header or, if this "
            "is it, name the actions with columns=."
        )
    marks = [j for j in table.columns if table.keys[j] in _ACTION_HEADINGS | _COUNT_HEADINGS]
    if found := (table.header[marks[0]], False) if marks else summary_column(table, chosen):
        raise InputError(
            f'{header}: "{found[0]}" is no action\'s name. A table of means has a column per '
            "action and a row per round. If this is one, name the actions with columns=."
        )
    return chosen


def _check_rounds(table: Table, actions: list[int]) -> None:
    """The rows are played from the top, so a column of rounds must not say otherwise."""
    for j in table.columns[:1] if table.columns[0] not in actions else ():
        names = cells.labels(table.text(j))
        refuse_summary_rows(table, names, actions, "It is no round; delete it.")
        rounds = cells.plain_numbers(names, table.decimal)
        if rounds is None and cells.are_iso_dates(names):
            rounds = np.array(names)
        if rounds is not None and table.keys[j] in _ROUND_HEADINGS:
            for i in np.flatnonzero(rounds[1:] < rounds[:-1])[:1].tolist():
                advice = "Sort the rows or, if they are in order, pass skip_columns=."
                table.refuse(i + 1, j, f"it comes before the row above. {advice}")
