"""Tables with a column of contexts: a class, or a truth, for each."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from air_solver.arrays import Array
from air_solver.files import source
from air_solver.files.tables import cells
from air_solver.files.tables.header import SIZE_HEADINGS
from air_solver.files.tables.summaries import refuse_summary_rows
from air_solver.files.tables.table import Table
from air_solver.hypotheses.contextual import Contextual
from air_solver.hypotheses.model_class import ModelClass

CONTEXT_HEADINGS = {"context", "contexts"}
_WEIGHT_HEADINGS = {"context weight", "context share"}


def context_column(table: Table, name: str | None) -> int | None:
    return table.find(CONTEXT_HEADINGS) if name is None else table.column(name)


def read_contextual(table: Table, j: int, read: Callable[[Table], ModelClass]) -> Contextual:
    """Each context's rows are read as a table of their own. A row with no context is in all."""
    labels, weighing = cells.labels(table.text(j)), table.find(_WEIGHT_HEADINGS)
    rows: dict[str, list[int]] = {}
    for i, label in enumerate(labels):
        rows.setdefault(label, []).append(i)
    common, rest = rows.pop("", []), table.without({j} if weighing is None else {j, weighing})
    for i in common:
        if not any(
            cells.heading(rest.text(k)[i]).startswith(("pay", "price")) for k in rest.columns
        ):
            table.refuse(i, j, "the cell is empty; only a row of payoffs needs no context.")
    if not rows:
        table.refuse(0, j, "the cell is empty; it needs a name.")
    classes = {label: read(rest.take(np.array(own + common))) for label, own in rows.items()}
    weights = None if weighing is None else [_weight(table, weighing, own) for own in rows.values()]
    with source.blaming(table.name):
        first = next(iter(classes.values()))
        return Contextual({label: _ordered(x, first) for label, x in classes.items()}, weights)


def _weight(table: Table, j: int, rows: list[int]) -> float:
    """Written once or repeated."""
    own = table.take(np.array(rows))
    own = own.take(own.filled(j)) if own.filled(j).any() else own
    values = own.numbers(j)
    if np.ptp(values):
        own.refuse(int(np.argmax(values != values[0])), j, "this context has another weight above.")
    return values[0]


def _ordered(models: ModelClass, like: ModelClass) -> ModelClass:
    """With its labels in the order of another's, if they are the same."""
    names = "hypotheses", "actions", "outcomes"
    pairs = [(getattr(models, name), getattr(like, name)) for name in names]
    if any(set(ours) != set(theirs) for ours, theirs in pairs):
        return models
    m, a, o = ([ours.positions[label] for label in theirs] for ours, theirs in pairs)
    return like.replace(
        likelihood=models.likelihood[np.ix_(m, a, o)],
        rewards=models.rewards[np.ix_(m, a)],
        prior=models.prior[m],
        payoffs=None if models.payoffs is None else models.payoffs[np.ix_(a, o)],
    )


def contextual_rows(
    models: Contextual, rows_of: Callable[[ModelClass], Any]
) -> Iterator[list[object]]:
    """Each context's table in turn, under one header."""
    for c, member in enumerate(models.classes):
        header, *rows = rows_of(member)
        if c == 0:
            yield ["context", *header, "context weight"]
        yield from ([models.contexts[c], *row, models.weights.item(c)] for row in rows)


def rates_by_context(
    table: Table, j: int, actions: list[int]
) -> tuple[list[str], Array, Array | None]:
    """The contexts and their (C, K) rates. Beside a column of sizes the cells are counts, and the
    sizes are returned too."""
    table.name_column, labels = j, table.labels(j)
    refuse_summary_rows(table, labels, actions, "It is no context; delete it.")
    seen: dict[str, int] = {}
    for i, label in enumerate(labels):
        if seen.setdefault(label, i) != i:
            table.refuse(i, j, "an earlier row has this context; give one row for each.")
    values = np.transpose([table.numbers(k) for k in actions])
    if (size := table.without(actions).find(SIZE_HEADINGS)) is None:
        return labels, values, None
    sizes = table.numbers(size)
    if (values == values.round()).all():
        wrong = (values > sizes[:, None]) | (values < 0) | (sizes[:, None] <= 0)
        for i, k in np.argwhere(wrong)[:1]:
            fault = f'it is no count out of {sizes[i]:g} "{table.header[size]}".'
            table.refuse(i, actions[k], fault)
        values = values / sizes[:, None]
    return labels, values, sizes
