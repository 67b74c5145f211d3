"""The cells under a header."""

import functools

import numpy as np

from air_solver.errors import InputError
from air_solver.files import cells, source
from air_solver.files.sheets import Sheet
from air_solver.hypotheses.checks import Array

UNHEADED = (
    "a number stands under no heading. Name its column or, if a comma in a cell pushed it "
    "there, put that cell in quotes."
)


class Body:
    """The rows under a header, by column.

    A large, regular file's columns come from pandas. Its text is then only gone through for
    what those cannot give: a message, or the spelling of a number.
    """

    def __init__(self, sheet: Sheet, above: int, numeric: list[bool], decimal: str) -> None:
        self.sheet, self.above, self.width = sheet, above, len(numeric)
        self.bulk = _without_blank_rows(sheet.bulk(above, numeric, decimal))

    def __len__(self) -> int:
        return len(self.bulk[0] if self.bulk else self.grid[0])

    @functools.cached_property
    def grid(self) -> tuple[list[int], Array]:
        """The rows' numbers, and their cells as a (rows, width) array."""
        numbers: list[int] = []
        flat: list[str] = []
        for number, row in self.sheet.rows():
            if number <= self.above:
                continue
            if len(row) != self.width:
                if any(map(cells.is_number, row[self.width :])):
                    raise InputError(f"{self.sheet.name}, row {number}: {UNHEADED}")
                row = (row + [""] * self.width)[: self.width]
                source.require_cells(self.sheet.name, len(flat))
            numbers.append(number)
            flat += row
        source.require_cells(self.sheet.name, len(flat))
        grid = np.array(flat, dtype=object).reshape(-1, self.width)
        count = _before_footnotes(numbers, grid)
        return numbers[:count], grid[:count]

    def text(self, j: int) -> Array:
        return self.bulk[j] if self.bulk and self.bulk[j].dtype == object else self.grid[1][:, j]

    def floats(self, j: int) -> Array | None:
        return self.bulk[j] if self.bulk and self.bulk[j].dtype == float else None


def _without_blank_rows(columns: list[Array] | None) -> list[Array] | None:
    """The rows that `Body.grid` would keep; None if that takes a look at the text."""
    if columns is None:
        return None
    gaps = [np.isnan(x) for x in columns if x.dtype == float] or [columns[-1] == ""]
    bare = np.logical_and.reduce(gaps)
    if not bare.any():
        return columns
    if any(cell.strip() for x in columns if x.dtype == object for cell in x[bare]):
        return None
    return [column[~bare] for column in columns]


def _before_footnotes(numbers: list[int], grid: Array) -> int:
    """How many rows there are above any lone cells of text that a blank row sets apart."""
    count = len(numbers)
    for i in range(count - 1, 0, -1):
        filled = [cell for cell in grid[i] if cell.strip()]
        if len(filled) > 1 or cells.is_number(filled[0] if filled else ""):
            break
        if numbers[i] > numbers[i - 1] + 1:
            count = i
    return count if grid.shape[1] > 1 else len(numbers)
