"""The CSV writer. No label that it writes is a formula to a spreadsheet."""

import csv
import io
import os
import re
import sys
from collections.abc import Iterable
from typing import Any, TextIO, TypeAlias

from air_solver.errors import plain
from air_solver.output.whole import FilePath, whole_file

Destination: TypeAlias = FilePath | TextIO

_UTF8: dict[str, Any] = {"encoding": "utf-8", "errors": "backslashreplace", "newline": ""}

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
    """Write rows, the header first, to an open text file, or as UTF-8 to a path or stdout.

    Strings are guarded, floats keep every digit, and None and NaN are empty cells.
    """
    if isinstance(destination, str | os.PathLike):
        with whole_file(destination) as draft, draft.open("w", **_UTF8) as file:
            write_csv(file, rows, delimiter)
    elif destination is sys.stdout and hasattr(destination, "buffer"):
        if destination.isatty():
            rows = ((plain(x) if isinstance(x, str) else x for x in row) for row in rows)
        destination.flush()
        text = io.TextIOWrapper(destination.buffer, **_UTF8)
        try:
            write_csv(text, rows, delimiter)
        finally:
            text.detach()
    else:
        csv.writer(destination, delimiter=delimiter).writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return guard(value)
    return None if value != value else value
