"""Writing a class to a file that loads back equal."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from air_solver import checks
from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.contexts import contextual_rows
from air_solver.files.load import load
from air_solver.files.long import long_rows
from air_solver.files.settings import write_npz, write_toml
from air_solver.files.wide import wide_rows
from air_solver.hypotheses.base import Models, expect
from air_solver.hypotheses.catalogue import describe_class
from air_solver.hypotheses.contextual import Contextual
from air_solver.hypotheses.model_class import ModelClass
from air_solver.output.csv import guard, write_csv
from air_solver.output.whole import whole_file

Rows = Iterable[Iterable[object]]

_SHEET_ROWS, _SHEET_COLUMNS = 2**20, 2**14


def save(models: Models, path: str | os.PathLike[str]) -> None:
    """Write a class as .csv, .tsv, .xlsx, .toml or .npz, so that `load(path) == models`.

    A table is wide if that can hold the class, and long otherwise. The file is read back before
    it replaces one of the same name; a class that it would not hold exactly is refused.
    """
    describe_class(models)
    path = Path(path).expanduser()
    suffix = checks.choice(path.suffix.lower(), f"The extension of {path}", _SUFFIXES)
    with whole_file(path) as draft:
        reason = ""
        for write in _writers(models, suffix):
            try:
                write(draft)
                if (loaded := load(draft)) == models:
                    return
                reason = _difference(models, loaded)
            except InputError as error:
                reason = str(error).replace(str(draft), str(path))
        others = " or ".join(other for other in (".toml", ".npz") if other != suffix)
        raise InputError(f"{path} was not written: it would not load back. {reason} Try {others}.")


def _writers(models: Models, suffix: str) -> Iterator[Callable[[Path], None]]:
    """The ways to write a class, the most readable first."""
    if suffix not in _TABLE_WRITERS:
        yield lambda path: (write_toml if suffix == ".toml" else write_npz)(models, path)
        return
    if isinstance(models, Contextual):
        members = [expect(x, ModelClass, "Unlike .toml and .npz, a table") for x in models.classes]
        rows_of = wide_rows if all(wide_rows(x) is not None for x in members) else long_rows
        yield lambda path: _TABLE_WRITERS[suffix](path, contextual_rows(models, rows_of))
        return
    table = expect(models, ModelClass, "Unlike .toml and .npz, a table")
    source.require_cells("The class", table.rewards.size)
    if (rows := wide_rows(table)) is not None:
        yield lambda path: _TABLE_WRITERS[suffix](path, rows)
    source.require_cells("The class, as a long table,", 5 * table.likelihood.size)
    yield lambda path: _TABLE_WRITERS[suffix](path, long_rows(table))


def _difference(models: Models, loaded: Models) -> str:
    for name in ("hypotheses", "actions", "outcomes"):
        for ours, theirs in zip(getattr(models, name), getattr(loaded, name), strict=False):
            if ours != theirs:
                return f"Among the {name}, {ours!r} would become {theirs!r}."
    return "Its numbers would change."


def _write_workbook(path: Path, rows: Rows) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("hypotheses")

    def cell(value: object) -> Any:
        # A number goes in as its text, as openpyxl would round it to 16 digits.
        text = guard(value) if isinstance(value, str) else repr(value)
        made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("\ufffd", text))
        made.data_type = "s" if isinstance(value, str) else "n"
        return made

    try:
        for number, row in enumerate(rows, 1):
            made = list(map(cell, row))
            if number > _SHEET_ROWS or len(made) > _SHEET_COLUMNS:
                raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows by {_SHEET_COLUMNS:,}.")
            sheet.append(made)
    finally:
        book.save(path)  # which also closes the library's temporary files


_TABLE_WRITERS: dict[str, Callable[[Path, Rows], None]] = {
    ".csv": write_csv,
    ".tsv": lambda path, rows: write_csv(path, rows, delimiter="\t"),
    ".xlsx": _write_workbook,
}
_SUFFIXES = (*_TABLE_WRITERS, ".toml", ".npz")
