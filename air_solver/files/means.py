"""A table of means per round, as a truth to simulate against."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from air_solver.episodes.environments import Means
from air_solver.errors import InputError
from air_solver.files import cells
from air_solver.files.table import Table, as_list, read_table

_ROUND_HEADINGS = {"round", "t", "time", "step", "period", "date", "day", "week", "month", ""}


def load_means(
    path: str | os.PathLike[str],
    models: Any = None,
    *,
    columns: Iterable[str] | None = None,
    **options: Any,
) -> Means:
    """A table with a row per round, in order, and a column per action. One row holds throughout.

    With `models`, each action's column is found by its label and the others are ignored.
    Without, the actions are `columns`, or else every column of numbers but the round's.
    `options` are `load`'s: sheet, encoding, decimal, where and skip_columns.
    """
    table = read_table(path, {"round"}, **options)
    if wanted := as_list(columns):
        chosen = [table.column(name) for name in wanted]
    elif models is not None:
        chosen = [table.column(name) for name in models.actions]
    else:
        chosen = _action_columns(table)
    chances = models is not None and len(models.axes.outcome.labels) == 2
    means = np.array([(table.probabilities if chances else table.numbers)(j) for j in chosen]).T
    return Means(means[0] if len(means) == 1 else means)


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
    return chosen
