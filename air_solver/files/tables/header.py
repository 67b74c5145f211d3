"""Which row of a sheet holds the column headings."""

from collections import Counter
from collections.abc import Container

from air_solver.files.tables import cells
from air_solver.files.tables.sheets import Row

NAME_HEADINGS = frozenset(
    {"hypothesis", "hypotheses", "scenario", "scenarios", "model", "models", "name", "curve"}
)
"""What the column of hypotheses' names may be called, wherever it stands."""

SIZE_HEADINGS = frozenset(
    {"visitors", "trials", "impressions", "sessions", "users", "patients", "views", "plays"}
    | {"size", "n", "total", "visits", "sent", "shown", "offered", "asked", "exposures"}
    | {"recipients", "participants", "respondents", "sample size", "pageviews", "page views"}
)
"""What a column of how many there were in all may be called."""


def find_header(top: list[Row], known: Container[str]) -> int:
    """The header's position among the top rows of a sheet. Those above it are titles.

    It is the first row to span the columns of numbers, or an earlier one with a `known` heading.
    """
    filled = [{j for j, cell in enumerate(row) if cell.strip()} for _, row in top]
    numbers = [{j for j, cell in enumerate(row) if cells.is_number(cell)} for _, row in top]
    needed = _usual(numbers) - {min(_usual(filled), default=0)}
    spans = [len(needed & columns) if needed else min(len(columns) - 1, 1) for columns in filled]
    candidates = [i for i, span in enumerate(spans) if 2 * span > len(needed)]
    if not candidates:
        return 0
    for i, following in zip(candidates, [*candidates[1:], None], strict=True):
        if following is None or any(cells.heading(cell) in known for cell in top[i][1]):
            break
        # A title with commas in it can span a narrow table too, but a header then follows it.
        corner = cells.heading(top[following][1][0])
        gaps = any(cell.strip() and cells.stands_for_number(cell) for cell in top[following][1])
        looks_like_header = not (needed & numbers[following] or gaps) or corner in NAME_HEADINGS
        stands_apart = top[following][0] > top[i][0] + 1 or spans[following] > spans[i]
        named = any(cells.heading(cell) in known for cell in top[following][1])
        if not (named or (needed and looks_like_header and stands_apart)):
            break
    return i


def _usual(columns: list[set[int]]) -> set[int]:
    """The columns that occur in at least half of the lower rows that have any."""
    occupied = [row for row in columns if row]
    lower = occupied[len(occupied) // 2 :]
    counts = Counter(j for row in lower for j in row)
    return {j for j, count in counts.items() if 2 * count >= len(lower)}


def counts_people(key: str) -> bool:
    """Whether a heading surely stands over whole numbers, as "size" and "per user" need not."""
    *before, last = key.split() or [""]
    return last in SIZE_HEADINGS - {"size", "total"} and "per" not in before
