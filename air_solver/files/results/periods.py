"""The order of a table's periods."""

import warnings
from typing import Any

import numpy as np

from air_solver.arrays import Array
from air_solver.files.tables import cells
from air_solver.files.tables.table import Table


def period_ranks(table: Table, columns: list[int]) -> Array:
    """Each row's period, counted from 0. The columns run from the coarsest to the finest."""
    ranks = np.zeros(len(table), np.int64)
    for j in columns:
        labels = table.labels(j)
        names = list(dict.fromkeys(labels))
        places = dict(zip(names, _ranks(_times(names, table.decimal)).tolist(), strict=True))
        ranks = _ranks(ranks * len(names) + np.fromiter(map(places.get, labels), np.int64))
    return ranks


def pooled(sizes: Array, least: float) -> Array:
    """For periods of these sizes, which longer one each falls in, of about `least` or more."""
    return _ranks((sizes.cumsum() - sizes) // max(least, 1))


def _ranks(values: Any) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _times(names: list[str], decimal: str | None) -> Any:
    """Numbers or dates to sort by. Where they do not say, the order in which they first came."""
    if (numbers := cells.plain_numbers(names, decimal)) is not None:
        return numbers
    if cells.are_iso_dates(names):
        return names
    import pandas as pd

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the format that it infers
        found = [
            pd.to_datetime(names, errors="coerce", dayfirst=x, utc=True) for x in (False, True)
        ]
    # Of the two readings of 01/02/2024, a test's dates lie closer together under the right one.
    spans = {(x.max() - x.min(), i): x for i, x in enumerate(found) if not x.hasnans}
    return spans[min(spans)].asi8 if spans else np.arange(len(names))
