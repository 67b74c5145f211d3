"""The CSV writer. No label that it writes is a formula to a spreadsheet."""

import csv
import os
import re
from collections.abc import Iterable
from typing import Any, TextIO, TypeAlias

from air_solver.errors import InputError

Destination: TypeAlias = str | os.PathLike[str] | TextIO

# Leading apostrophes count too, so that `unguard` can tell ours from the label's own.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[-=+@＝＋－＠])")  # noqa: RUF001
_NUMBER = re.compile(r"[-+](?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?")


def guard(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run. A signed number needs none."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguard(text: str) -> str:
    """The inverse of `guard`."""
    return text[1:] if text.startswith("'") and guard(text[1:]) == text else text


def write_csv(
    destination: Destination, rows: Iterable[Iterable[Any]], delimiter: str = ","
) -> None:
    """Write rows, the header first, to a path (as UTF-8) or an open text file.

    Strings are guarded, floats keep every digit, and None and NaN are empty cells.
    """
    if not isinstance(destination, str | os.PathLike):
        csv.writer(destination, delimiter=delimiter).writerows(map(_cell, row) for row in rows)
        return
    try:
        with open(destination, "w", encoding="utf-8", newline="") as file:
            write_csv(file, rows, delimiter)
    except OSError as error:
        raise InputError(f"Cannot write {os.fspath(destination)}: {error.strerror}.") from None


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return guard(value)
    return None if value != value else value
