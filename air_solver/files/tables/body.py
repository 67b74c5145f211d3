"""The cells under a header."""

import functools
from collections.abc import Iterator

import numpy as np

from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.tables import cells
from air_solver.files.tables.sheets import Sheet

UNHEADED = (
    "a number stands under no heading. Name its column or, if a comma in a cell pushed it "
    "there, put that cell in quotes."
)
_CHUNK = 4096
"""Cells are turned into numbers so many at a time, while they are in the processor's cache."""


class Body:
    """The rows under a header, by column. `numbers` are those that a spreadsheet shows.

    A large table keeps only the values of a column of plain numbers. It is read again if their
    spelling is needed, as for a message.
    """

    def __init__(self, sheet: Sheet, above: int, numeric: list[bool], decimal: str | None) -> None:
        self._sheet, self._above, self._width = sheet, above, len(numeric)
        self.numbers: list[int] = []
        self._texts: dict[int, list[str]] = {j: [] for j in range(self._width) if not numeric[j]}
        parts: dict[int, list[Array]] = {j: [] for j in range(self._width) if numeric[j]}
        for count, (numbers, columns) in enumerate(self._chunks()):
            self.numbers += numbers
            if count == 0 and len(numbers) * self._width < _CHUNK:
                self._texts, parts = {j: [] for j in range(self._width)}, {}
            for j, text in self._texts.items():
                text += columns[j]
            for j in list(parts):
                if (values := cells.plain_numbers(columns[j], decimal)) is None:
                    del parts[j]
                else:
                    parts[j].append(values)
        self.floats = {j: np.concatenate(values) for j, values in parts.items() if values}

    def text(self, j: int) -> list[str]:
        return self._texts[j] if j in self._texts else self._every_text[j]

    @functools.cached_property
    def _every_text(self) -> list[list[str]]:
        chunks = [columns for _, columns in self._chunks()]
        return [[cell for x in chunks for cell in x[j]] for j in range(self._width)]

    def _chunks(self) -> Iterator[tuple[list[int], list[list[str]]]]:
        """Row numbers and columns, without the footnotes: lone cells of text below a blank row."""
        width, size = self._width, max(_CHUNK, 64 * self._width)
        numbers: list[int] = []
        flat: list[str] = []
        last = notes = count = 0
        for number, row in self._sheet.rows():
            if number <= self._above:
                continue
            if len(row) != width:
                if any(map(cells.is_number, row[width:])):
                    raise InputError(f"{self._sheet.name}, row {number}: {UNHEADED}")
                row = (row + [""] * width)[:width]
            if notes or 0 < last < number - 1:
                notes = notes + 1 if width > 1 and _is_lone_text(row) else 0
            numbers.append(last := number)
            flat += row
            if len(flat) >= size:
                source.require_cells(self._sheet.name, count + len(flat))
                if not notes:
                    yield numbers, [flat[j::width] for j in range(width)]
                    numbers, flat, count = [], [], count + len(flat)
        kept = len(numbers) - notes
        yield numbers[:kept], [flat[j : kept * width : width] for j in range(width)]


def _is_lone_text(row: list[str]) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return len(filled) <= 1 and not any(map(cells.is_number, filled))
