"""A sheet as headed columns of labels and numbers, with messages that name the cell."""

import copy
import functools
import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.files.tables import cells
from air_solver.files.tables.body import UNHEADED, Body
from air_solver.files.tables.header import NAME_HEADINGS, counts_people, find_header
from air_solver.files.tables.sheets import Sheet, TextSheet, frame_sheet, worksheet
from air_solver.labels import choices, shown

WORKBOOKS = (".xlsx", ".xlsm")
TEXT_TABLES = (".csv", ".tsv", ".tab", ".txt", "")

_REMARKS = ("note", "comment", "remark", "source", "description")


class Table:
    """Headed columns, which keep their positions in the sheet when others are selected away.

    header: each column's label. keys: the same, for matching. columns: the positions in use.
    titles: the cells above the header. sample: the first rows under it.
    """

    def __init__(self, sheet: Sheet, known: Container[str], decimal: str | None) -> None:
        if not sheet.top:
            raise InputError(f"{sheet.name} is empty.")
        at = find_header(sheet.top, known)
        width = max(len(row) for _, row in sheet.top[at:])
        header, *self.sample = (row + [""] * (width - len(row)) for _, row in sheet.top[at:])
        self.name, self.header_row = sheet.name, sheet.top[at][0]
        self.titles = [cell for _, row in sheet.top[:at] for cell in row]
        self.header = list(map(cells.label, header))
        self.keys = list(map(cells.heading, header))
        sizes = [j for j, key in enumerate(self.keys) if counts_people(key)]
        counts = [row[j] for row in self.sample for j in sizes]
        self.decimal = decimal or sheet.decimal_mark(counts)
        self.name_column: int | None = None
        first = min(j for row in (header, *self.sample) for j in range(width) if row[j].strip())
        self.columns = [j for j in range(first, width) if self.header[j] or j == first]
        numeric = [j > first and self._is_plain(j) for j in range(width)]
        self._body = Body(sheet, self.header_row, numeric, self.decimal)
        self._rows: Array | None = None
        for j in sorted(set(range(first, width)) - set(self.columns)):
            self._refuse_numbers(j)

    def _is_plain(self, j: int) -> bool:
        if self.keys[j] in NAME_HEADINGS | {"", "action", "outcome"}:
            return False
        return cells.plain_numbers([row[j] for row in self.sample], self.decimal) is not None

    def _refuse_numbers(self, j: int) -> None:
        column = self.text(j)
        for cell in filter(cells.is_number, dict.fromkeys(column)):
            self.refuse(column.index(cell), j, UNHEADED)

    def __len__(self) -> int:
        return len(self._body.numbers if self._rows is None else self._rows)

    def find(self, headings: Container[str]) -> int | None:
        """The column with one of these headings, if there is one."""
        return self._only([j for j in self.columns if self.keys[j] in headings])

    def _only(self, found: list[int]) -> int | None:
        if len(found) > 1:
            first, second = (f'"{self.header[j]}"' for j in found[:2])
            raise InputError(
                f"{self.name}: the columns {first} and {second} mean the same. "
                "Rename one, or leave it out with skip_columns= or --skip-column."
            )
        return found[0] if found else None

    def column(self, name: object) -> int:
        """The column that a user names: exactly, or else in any letter case."""
        alike = self._by_key.get(cells.heading(str(name)), [])
        exact = [j for j in alike if self.header[j] == cells.label(str(name))]
        found = exact[0] if exact else self._only(alike)
        if found is None:
            known = choices([self.header[j] for j in self.columns])
            raise InputError(f'{self.name} has no column "{name}"; it has {known}.')
        return found

    @functools.cached_property
    def _by_key(self) -> dict[str, list[int]]:
        columns = defaultdict(list)
        for j in self.columns:
            columns[self.keys[j]].append(j)
        return columns

    def without(self, columns: Container[int]) -> Self:
        """The table less some columns."""
        table = copy.copy(self)
        table.columns = [j for j in self.columns if j not in columns]
        vars(table).pop("_by_key", None)
        return table

    def take(self, rows: Array) -> Self:
        """The table of some rows, given as positions or as one bool per row."""
        table = copy.copy(self)
        table._rows = (np.arange(len(self)) if self._rows is None else self._rows)[rows]
        return table

    def matching(self, j: int, values: object) -> Array:
        """Which rows hold one of `values` in column j. Each value must occur."""
        column = self.text(j)
        keys = {cell: cells.heading(cell) for cell in set(column)}
        wanted = {cells.heading(str(value)): value for value in as_list(values)}
        for key in wanted.keys() - keys.values():
            raise InputError(
                f'{self.name}, column "{self.header[j]}": no row holds "{wanted[key]}".'
            )
        return np.array([keys[cell] in wanted for cell in column], dtype=bool)

    def text(self, j: int) -> list[str]:
        """A column's cells, as they are written."""
        column = self._body.text(j)
        return column if self._rows is None else list(map(column.__getitem__, self._rows.tolist()))

    def labels(self, j: int) -> list[str]:
        """A column of names, none of them empty."""
        column = self.text(j)
        labels = cells.labels(column)
        if not all(labels):
            self.refuse(labels.index(""), j, "the cell is empty; it needs a name.")
        return labels

    def filled(self, j: int) -> Array:
        """Which of a column's cells are not empty."""
        if j in self._body.floats:
            return np.ones(len(self), np.bool_)
        return np.array([bool(cell.strip()) for cell in self.text(j)])

    def holds_numbers(self, j: int) -> bool:
        """False for a column of remarks: text that neither is nor stands for numbers."""
        if any(cells.is_number(row[j]) for row in self.sample):
            return True
        if self.keys[j].removesuffix("s") in _REMARKS:
            return False
        written = {cell for cell in self.text(j) if cell.strip()}
        # With one row there is too little to tell remarks from a slip.
        if len(self._body.numbers) == 1 or cells.is_number(self.header[j]):
            return True
        figures = sum(map(cells.stands_for_number, written))
        return 2 * figures >= len(written) or any(map(cells.is_number, written))

    def numbers(self, j: int) -> Array:
        """A column of finite numbers."""
        if (values := self._body.floats.get(j)) is not None:
            return values if self._rows is None else values[self._rows]
        column = self.text(j)
        if (values := cells.plain_numbers(column, self.decimal)) is not None:
            return values
        parsed = dict.fromkeys(column, 0.0)
        for cell in parsed:
            try:
                parsed[cell] = cells.number(cell, self.decimal)
            except ValueError as error:
                self.refuse(column.index(cell), j, str(error))
        return np.fromiter(map(parsed.__getitem__, column), float, len(column))

    def whole_numbers(self, j: int) -> Array:
        """A column of counts or ids."""
        values = self.numbers(j)
        wrong = (values != np.floor(values)) | (values < 0) | (values > 2**53)
        if wrong.any():
            i = int(wrong.argmax())
            self.refuse(i, j, f"{self.text(j)[i].strip()} is not a whole number from 0 up.")
        return values.astype(np.int64)

    def each(self, j: int, read: Callable[[str], Any]) -> list[Any]:
        """What `read` makes of each cell, of which none may be empty. It sees a spelling once."""
        column = self.text(j)
        meanings = dict.fromkeys(column)
        for text in meanings:
            try:
                if not text.strip():
                    raise InputError("the cell is empty. Fill it in, or leave out the row.")
                meanings[text] = read(text)
            except InputError as error:
                self.refuse(column.index(text), j, str(error))
        return list(map(meanings.__getitem__, column))

    def probabilities(self, j: int, advice: Callable[[Self, int], str] | None = None) -> Array:
        """A column of numbers from 0 to 1. If it is not one, `advice` adds to the message."""
        values = self.numbers(j)
        if values.min() < 0 or values.max() > 1:
            i = int(np.argmax((values < 0) | (values > 1)))
            cell = self.text(j)[i].strip()
            percent = 1 < values[i] <= 100 and cell[0].isdecimal() and cell[-1].isdecimal()
            hint = f" For a percentage write {cell}%." if percent else ""
            hint += advice(self, j) if advice else ""
            self.refuse(i, j, f"{cell} is not a probability.{hint}")
        return values

    def row_number(self, i: int) -> int:
        """The number that a spreadsheet shows beside row i."""
        return self._body.numbers[i if self._rows is None else self._rows[i]]

    def place(self, i: int, j: int | None = None) -> str:
        """A row or a cell in words: 'demand.csv, row 3 ("bargain"), column "24"'."""
        name = "" if self.name_column is None else cells.label(self.text(self.name_column)[i])
        row = f"{self.name}, row {self.row_number(i)}" + (f' ("{name}")' if name else "")
        if j is None:
            return row
        return f'{row}, column "{self.header[j]}"' if self.header[j] else f"{row}, column {j + 1}"

    def refuse(self, i: int, j: int | None, fault: str) -> NoReturn:
        """Raise for row i, or for its cell in column j."""
        raise InputError(f"{self.place(i, j)}: {fault}") from None


def as_list(values: object) -> list[object]:
    """Several values, or a single one, as a list. None is no values."""
    if values is None:
        return []
    single = isinstance(values, str) or not isinstance(values, Iterable)
    return [values] if single else list(values)  # type: ignore[call-overload]


def read_table(
    path: Any,
    known: Container[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    where: Mapping[str, object] | None = None,
    skip_columns: Iterable[str] | None = None,
) -> Table:
    """The table in a text file, a workbook or a DataFrame. A `known` heading marks its header."""
    framed = hasattr(path, "to_csv")
    if not (framed or isinstance(path, str | os.PathLike)):
        raise InputError(f"Expected the path of a table, or a DataFrame, not {shown(path)}.")
    path = path if framed else Path(path).expanduser()
    if decimal is not None:
        checks.choice(decimal, "decimal", (".", ","))
    if not isinstance(where, Mapping | None):
        raise InputError(
            f'where must map columns to values, like {{"Rate": "DLT"}}, not {where!r}.'
        )
    if framed:
        if sheet or encoding:
            raise InputError("A DataFrame has no sheets, and no encoding to name.")
        table = Table(frame_sheet(path), known, decimal or ".")
    elif path.suffix.lower() in WORKBOOKS:
        if encoding is not None:
            raise InputError(f"{path} is a workbook, so it has no encoding to name.")
        table = Table(worksheet(path, sheet), known, decimal)
    elif path.suffix.lower() not in TEXT_TABLES:
        raise InputError(f"{path}: {path.suffix} files are not read; save it as CSV or as xlsx.")
    elif sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheets to choose from.")
    else:
        table = Table(TextSheet(path, encoding), known, decimal)
    for name, values in (where or {}).items():
        table = table.take(table.matching(table.column(name), values))
    if not len(table):
        raise InputError(f"{table.name} has no rows under its header, row {table.header_row}.")
    return table.without({table.column(name) for name in as_list(skip_columns)})
