"""The results of a live experiment, as people type them or keep them in a table."""

import os
from typing import Any

import numpy as np

from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.tables import cells
from air_solver.files.tables.header import SIZE_HEADINGS
from air_solver.files.tables.table import Table, read_table
from air_solver.hypotheses.base import Models
from air_solver.labels import Axis, answer, position_of, success_of
from air_solver.live.agent import Agent

_IDS = {"id", "decision", "decision id"}
_OUTCOMES = {"outcome", "result"}


def typed_label(text: str, axis: Axis) -> str:
    """The label that `text` spells: exactly, or else in any letter case or as the same number."""
    if text in axis.labels:
        return text
    for key in (cells.label, cells.heading, _amount):
        found = [label for label in axis.labels if key(label) == key(text)]
        if len(found) == 1:
            return found[0]
    return axis.labels[position_of(cells.label(text), axis)]


def _amount(text: str) -> float | str:
    """A spreadsheet saves the label 9.90 as 9.9, or as 9,9."""
    try:
        return cells.number(text, None)
    except ValueError:
        return text


def typed_outcome(text: str, models: Models, decimal: str | None = None) -> str | float:
    """An outcome's label, for which yes and no or 1 and 0 may stand; or a Gaussian reward."""
    axis = models.axes.outcome
    if not axis.labels:
        try:
            return cells.number(text, decimal)
        except ValueError as error:
            raise InputError(str(error)) from None
    if (success := success_of(axis.labels)) is not None:
        said = {0.0: False, 1.0: True}.get(_amount(text), answer(cells.heading(text)))  # type: ignore[arg-type]
        if said is not None:
            return axis.labels[success if said else 1 - success]
    return typed_label(text, axis)


def tell_results(agent: Agent, path: str | os.PathLike[str], **options: Any) -> tuple[int, int]:
    """Tell all of a table with the columns id and outcome, or none of it.

    Returns how many rows it has and how many were news. An action column must agree with the
    log, which catches the results of another experiment. `options` are `read_table`'s.
    """
    table = read_table(path, _IDS | _OUTCOMES, **options)
    layout = "Results need the columns id and outcome."
    ids = _whole_numbers(table, _column(table, _IDS, layout))
    outcomes = _outcomes(table, _column(table, _OUTCOMES, layout), agent.models)
    with source.blaming(table.name):
        records = agent.log(ids) if {"action", "batch", "context"} & set(table.keys) else []
    if (j := table.find({"batch"})) is not None:
        _require_same(table, j, [record.batch for record in records], "the log")
    if (j := table.find({"action"})) is not None:
        for i, action in enumerate(_actions(table, j, agent.models)):
            if action != records[i].action:
                table.refuse(i, j, f'decision {ids[i]} was "{records[i].action}", not "{action}".')
    if agent.models.contexts and (j := table.find({"context"})) is not None:
        axis = Axis("context", agent.models.contexts)
        for i, context in enumerate(_each(table, j, lambda text: typed_label(text, axis))):
            if context != (logged := records[i][-1]):
                table.refuse(i, j, f'decision {ids[i]} was in "{logged}", not "{context}".')
    with source.blaming(table.name):
        return len(ids), agent.tell(ids, outcomes)


def read_counts(
    path: str | os.PathLike[str], agent: Agent, batch: int, **options: Any
) -> dict[str, Any]:
    """A batch's counts, from the columns action and successes, or action, outcome and count.

    Columns of visitors, of failures and of the batch must agree with the log.
    """
    table, models = read_table(path, {"action"}, **options), agent.models
    layout = "Counts need the columns action and successes, or action, outcome and count."
    actions = _actions(table, _column(table, {"action"}, layout), models)
    outcome = table.find(_OUTCOMES)
    keys: list[Any] = actions
    if outcome is not None:
        keys = list(zip(actions, _outcomes(table, outcome, models), strict=True))
    headings = {"successes", "sales"} if outcome is None else {"count", "counts"}
    counts: dict[Any, int] = {}
    for i, count in enumerate(_whole_numbers(table, _column(table, headings, layout))):
        if keys[i] in counts:
            table.refuse(i, None, "an earlier row counts the same thing; give one total.")
        counts[keys[i]] = count
    sizes = agent.sizes(batch)
    played = [sizes.get(action, 0) for action in actions]
    for j in table.columns:
        if table.keys[j] in SIZE_HEADINGS:
            _require_same(table, j, played, f"batch {batch}")
        elif table.keys[j] == "failures" and outcome is None:
            _require_same(table, j, np.subtract(played, list(counts.values())), f"batch {batch}")
        elif table.keys[j] == "batch":
            _require_same(table, j, [batch] * len(table), "--batch")
    if outcome is None:
        return counts
    nested: dict[str, Any] = {}
    for (action, label), count in counts.items():
        nested.setdefault(action, {})[label] = count
    return nested


def _require_same(table: Table, j: int, expected: Any, source: str) -> None:
    for i, (written, known) in enumerate(zip(_whole_numbers(table, j), expected, strict=True)):
        if written != known:
            table.refuse(i, j, f"it says {written:,}, where {source} has {known:,}.")


def _column(table: Table, headings: set[str], layout: str) -> int:
    found = table.find(headings)
    if found is None:
        raise InputError(f"{table.name}, row {table.header_row}: a column is missing. {layout}")
    return found


def _whole_numbers(table: Table, j: int) -> list[int]:
    values = table.numbers(j)
    wrong = (values != np.floor(values)) | (values < 0) | (values > 2**53)
    if wrong.any():
        i = int(wrong.argmax())
        table.refuse(i, j, f"{table.text(j)[i].strip()} is not a whole number from 0 up.")
    return values.astype(np.int64).tolist()


def _actions(table: Table, j: int, models: Models) -> list[str]:
    return _each(table, j, lambda text: typed_label(text, models.axes.action))


def _outcomes(table: Table, j: int, models: Models) -> list[Any]:
    return _each(table, j, lambda text: typed_outcome(text, models, table.decimal))


def _each(table: Table, j: int, read: Any) -> list[Any]:
    column = table.text(j)
    meanings = dict.fromkeys(column)
    for text in meanings:
        try:
            if not text.strip():
                raise InputError("the cell is empty. Leave out the rows that have no result yet.")
            meanings[text] = read(text)
        except InputError as error:
            table.refuse(column.index(text), j, str(error))
    return [meanings[text] for text in column]
