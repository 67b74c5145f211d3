"""Rows and columns that summarise a table, and would pass for part of it."""

import re

import numpy as np

from air_solver.arrays import Array
from air_solver.files.tables import cells
from air_solver.files.tables.table import Table

_TOTALS = (
    r"(grand |sub-?|column |row )?totals?|sum|overall|count|"
    r"std\.?( ?dev\w*)?|st\.? ?dev\w*|sd|standard (deviation|error)|variance"
)
_MONEY = r"(gross |net |unit )?(margins?|costs?|profits?|revenues?)( per \w+)?"
_CENTRES = r"(weighted |overall |column |row )?(averages?|avg\.?|means?|median)"
_EXTREMES = r"min(imum)?\.?|max(imum)?\.?"
_WEIGHTS = r"probabilit(y|ies)|prob\.?|chances?|likelihood|belief|credence|share|weight(s|ing)?"


def _named(words: str) -> re.Pattern[str]:
    return re.compile(rf"({words})( ?\(.*\))?:?", re.IGNORECASE)


_NO_ROW, _CENTRE, _EXTREME = _named(f"{_TOTALS}|{_MONEY}"), _named(_CENTRES), _named(_EXTREMES)
_ANY_ROW = _named(f"{_TOTALS}|{_MONEY}|{_CENTRES}|{_EXTREMES}")
_NO_COLUMN = _named(f"{_TOTALS}|{_MONEY}|{_CENTRES}|{_EXTREMES}|best|range|rank|id|index")
_WEIGHT = re.compile(rf"\b({_WEIGHTS}|priors?)\b")


def refuse_summary_rows(table: Table, names: list[str], columns: list[int], advice: str) -> None:
    """`names` are the rows'. A scenario may well be called "average", between "low" and "high"."""
    suspects = [i for i, x in enumerate(names) if not x[-1:].isdigit() and _ANY_ROW.fullmatch(x)]
    last = [i for k, i in enumerate(suspects) if i - k == len(names) - len(suspects)]
    for i in suspects if len(suspects) < len(names) else ():
        central = _CENTRE.fullmatch(names[i]) and (
            i in last or (i == 0 and _heads(table, names, columns))
        )
        extreme = _EXTREME.fullmatch(names[i]) and i in last and len(last) > 1
        if central or extreme or _NO_ROW.fullmatch(names[i]):
            kind = "totals" if "total" in names[i].lower() else "summary figures"
            table.refuse(i, None, f"this looks like a row of {kind}. {advice}")


def _heads(table: Table, names: list[str], columns: list[int]) -> bool:
    return (
        bool(columns)
        and average_among(names, np.transpose([table.numbers(j) for j in columns])) == 0
    )


def average_among(names: list[str], values: Array) -> int | None:
    """The first or last of three or more rows, if it is called their average and is, roughly."""
    for i in (0, len(names) - 1) if len(names) > 2 else ():
        if _CENTRE.fullmatch(names[i]):
            others = np.delete(values, i, 0).mean(0)
            if np.allclose(values[i], others, rtol=0.02, atol=0.005):
                return i
    return None


def summary_column(table: Table, columns: list[int]) -> tuple[str, bool] | None:
    """The heading of a column that is no action, and whether it looks like a prior."""
    weights = [j for j in columns if names_a_weight(table.keys[j]) or _is_p(table, j)]
    others = [j for j in columns if _NO_COLUMN.fullmatch(table.keys[j])]
    # Where most headings say "chance", as in "chance of A", they are the actions.
    for found in (weights, others):
        if found and 2 * len(found) <= len(columns):
            return table.header[found[0]], found is weights
    return None


def names_a_weight(key: str) -> bool:
    return bool(_WEIGHT.search(key))


def _is_p(table: Table, j: int) -> bool:
    """ "P" is an action among "O" and "Q", and a prior if it sums to 1."""
    values = cells.plain_numbers(table.text(j), table.decimal) if table.keys[j] == "p" else None
    return values is not None and abs(values.sum() - 1) < 0.011
