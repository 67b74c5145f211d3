"""Rows of text, from delimited files and workbooks alike."""

import csv
import datetime
import functools
import io
import itertools
import re
import warnings
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeAlias

from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.tables import cells

Row: TypeAlias = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""

SAMPLE_ROWS = 50
"""How many rows at the top decide the delimiter, the header and the kinds of the columns."""


class Sheet:
    """A grid of cells. `name` is what messages call it."""

    name: str

    def rows(self) -> Iterator[Row]:
        """The rows that are not blank."""
        raise NotImplementedError

    @functools.cached_property
    def top(self) -> list[Row]:
        return list(itertools.islice(self.rows(), SAMPLE_ROWS))

    def decimal_mark(self, counts: list[str]) -> str | None:
        """The mark that the numbers use, if they tell. `counts` are cells that must be whole."""
        return None


class TextSheet(Sheet):
    """A file whose cells are separated by commas, semicolons, tabs or bars."""

    def __init__(self, path: Path, encoding: str | None, data: bytes | None = None) -> None:
        self.path, self.name = path, str(path)
        self.data = data or source.read_bytes(path, "table")
        self.encoding = encoding or source.text_encoding(self.data)
        with source.decoding(path, self.encoding):
            lines = list(itertools.islice(self._lines(), SAMPLE_ROWS))
        if self.data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
            raise InputError(f"{path} is a workbook, not text; save it as .xlsx or as CSV.")
        # Commas come last: a tie means that they are decimal commas.
        self.delimiter = max("\t;|,", key=functools.partial(_fit, lines))

    def _lines(self) -> Iterator[str]:
        lines = io.TextIOWrapper(io.BytesIO(self.data), self.encoding, newline="")
        return itertools.chain([lines.readline().removeprefix("\ufeff")], lines)

    def rows(self) -> Iterator[Row]:
        number = 0
        try:
            with source.decoding(self.path, self.encoding):
                reader = csv.reader(
                    self._lines(), delimiter=self.delimiter, skipinitialspace=True, strict=True
                )
                for number, row in enumerate(reader, 1):
                    if row and (row[0].strip() or any(map(str.strip, row))):
                        yield number, row
        except csv.Error as error:
            raise InputError(
                f"{self.name}, row {number + 1}: {error}. Check that row's quotation marks."
            ) from None

    def decimal_mark(self, counts: list[str]) -> str | None:
        shown = cells.decimal_mark(cell for _, row in self.top for cell in row[:100])
        return shown or cells.decimal_mark_beside(counts)


def frame_sheet(frame: Any) -> TextSheet:
    """A DataFrame, as it would be saved. An index counts only if it has a name."""
    source.require_cells("The DataFrame", frame.size)
    named = any(name is not None for name in frame.index.names)
    text = frame.to_csv(sep="\t", index=named).encode(errors="backslashreplace")
    return TextSheet(Path("the DataFrame"), "utf-8", text)


def _fit(lines: list[str], delimiter: str) -> tuple[int, int]:
    """How many numbers, and then how many cells, a delimiter makes of some lines."""
    starts = (line[:2000] for line in lines if delimiter in line)
    rows = [next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) for line in starts]
    return sum(sum(map(cells.is_number, row)) for row in rows), sum(map(bool, rows))


class Worksheet(Sheet):
    """One sheet of a workbook, with each cell as the text that stands for its value."""

    def __init__(self, path: Path, sheet: Any) -> None:
        self.path, self.name, self.sheet = path, f'{path}, sheet "{sheet.title}"', sheet
        sheet.reset_dimensions()  # some programs declare the wrong ones

    def rows(self) -> Iterator[Row]:
        count = 0
        with source.unreadable_as(self.path, "a readable workbook file"):
            for number, row in enumerate(self.sheet.iter_rows(), 1):
                count += len(row) + 1
                source.require_cells(self.name, count)
                texts = list(map(_text, row))
                while texts and not texts[-1].strip():
                    texts.pop()
                if texts:
                    yield number, texts

    def holds_numbers(self) -> bool:
        """Whether half of the top rows have numbers beside other cells, as notes do not."""
        found = sum(len(row) > 1 and any(map(cells.is_number, row)) for _, row in self.top)
        return 2 * found >= len(self.top) > 1


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    unit = _unit(cell.number_format)
    if unit == "%":
        return f"{Decimal(repr(value)).scaleb(2):f}%"
    return unit + repr(value).removesuffix(".0")


@functools.lru_cache
def _unit(number_format: str) -> str:
    """ "%", a currency sign or nothing. In "[$€-407]" the dollar only opens the bracket."""
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        return "%"
    found = re.search(cells.CURRENCY, number_format.replace("[$", "["))
    return found[0] if found else ""


def worksheet(path: Path, title: str | None) -> Worksheet:
    """The sheet of that title; by default, the only visible one that holds a table."""
    import openpyxl

    archive = source.read_archive(path, "workbook")
    with source.unreadable_as(path, "a readable workbook file"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, none of which is read
        book = openpyxl.load_workbook(archive, read_only=True, data_only=True, keep_links=False)
    sheets = [Worksheet(path, sheet) for sheet in book.worksheets]
    if title is None:
        visible = [one for one in sheets if one.sheet.sheet_state == "visible" and one.top]
        matches = [one for one in visible if one.holds_numbers()] or visible[:1] or sheets[:1]
    else:
        matches = [x for x in sheets if cells.heading(x.sheet.title) == cells.heading(str(title))]
    if len(matches) == 1:
        return matches[0]
    titles = ", ".join(f'"{one.sheet.title}"' for one in matches or sheets)
    fault = "has several tables" if matches else f'has no sheet "{title}"'
    raise InputError(f"{path} {fault}. Choose from {titles} with sheet= or --sheet.")
