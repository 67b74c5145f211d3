"""What the text of one cell means, as a label, a heading or a number."""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from air_solver.arrays import Array
from air_solver.output.csv import unguard

CURRENCY = (
    r"(?:(?:US|CA|AU|NZ|HK|[ACRS])?\$|[£¥€₹₩₽₺₪฿]|zł|kr\.?|"
    r"USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|dollars?|euros?|pounds?)"
)
"""A pattern for the sign or the name of a currency."""

_NUMBER = re.compile(
    rf"([-+]?) ?(?:{CURRENCY} ?)?(-?)"
    rf"(?=[.,]?\d)([\d.,' ]*[\d.])(e[-+]?\d{{1,3}})? ?(%|{CURRENCY})?",
    re.IGNORECASE,
)
_LOOKALIKES = str.maketrans("\u2212\uff0e\uff0c\uff05\xa0\u202f\u2019", "-.,%  '")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*")
_ROUGH = r"[~≈<>≤≥=(\[ ]*\d[\d.,]*( ?(/|in|of|to|[-–±]) ?[\d.,]+%?)?[*?+)\] ]*$(?<!\d{4})"
_MISSING = {"", "-", "–", "?", "na", "n/a", "nan", "null", "none", "tbd", "missing"}


def label(cell: str) -> str:
    """A name as it looks: without stray spaces, and with accents in one form."""
    return unicodedata.normalize("NFC", unguard(cell.replace("\xa0", " ").strip()))


def labels(column: list[str]) -> list[str]:
    """`label` of every cell. Most columns need only their spaces stripped, which is quicker."""
    text = "".join(column)
    simple = "'" not in text and "\xa0" not in text and unicodedata.is_normalized("NFC", text)
    return list(map(str.strip if simple else label, column))


def heading(cell: str) -> str:
    """A name for matching, whatever its case and spacing: "Mean_Reward " is "mean reward"."""
    return " ".join(unicodedata.normalize("NFKC", label(cell)).casefold().replace("_", " ").split())


def stands_for_number(cell: str) -> bool:
    """Whether text is a placeholder, a spreadsheet's error or a figure such as "about 0.3"."""
    figure = r"#[A-Z/0]+[!?]?$|\D{0,14}((?<![^\W\d])0?[.,]\d|[\d.,]+ ?(%|per ?cent|pct))|" + _ROUGH
    return heading(cell) in _MISSING or bool(re.match(figure, cell.strip()))


def is_number(cell: str) -> bool:
    """Whether a cell is a number under one convention or another."""
    return _parts(cell) is not None


def is_fraction(cell: str) -> bool:
    """Whether a cell is a number strictly between 0 and 1, as a probability usually is."""
    return is_number(cell) and 0 < number(cell, ".") < 1


def are_iso_dates(names: Iterable[str]) -> bool:
    """Whether they begin as 2024-03-01 does, and so sort as text."""
    return all(name[4:8:3] == "--" for name in names)


def number(cell: str, decimal: str | None) -> float:
    """A cell such as 0.5, 0,5, 50%, $1,200.50 or 1 200,50 €; a `ValueError` says why it is none.

    `decimal` is the table's decimal mark, if known. It only settles the likes of 1,200.
    """
    parts = _parts(cell)
    if parts is None:
        text = cell.strip()
        raise ValueError(f'"{text}" is not a number.' if text else "the cell is empty.")
    sign, whole, mark, fraction, exponent = parts
    if _may_be_thousands(whole, mark, fraction):
        if mark == "," and decimal is None:
            raise ValueError(
                f"{cell.strip()} may mean {whole}{fraction} or {whole}.{fraction}. Write it so, "
                'or name the decimal mark: decimal="," or --decimal ,.'
            )
        if mark != (decimal or "."):
            whole, fraction = whole + fraction, ""
    digits = "".join(filter(str.isdecimal, whole))
    value = float(f"{sign}{digits}.{fraction}e{exponent}")
    if not math.isfinite(value):
        raise ValueError(f"{cell.strip()} is too large a number.")
    return value


def plain_numbers(column: Sequence[str], decimal: str | None) -> Array | None:
    """`number` of every cell, many times quicker, if `float` can do the work."""
    text = "\0".join(column)
    if "_" in text or (decimal == "," and "." in text):
        return None
    if decimal == "," or "%" in text:
        text = text.replace(",", ".") if decimal == "," else text
        size, column = len(column), text.replace("%", "e-2 ").split("\0")
        if len(column) != size:
            return None
    try:
        values = np.fromiter(map(float, column), float, len(column))
    except ValueError:
        return None
    return values if np.isfinite(values).all() else None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that these cells agree on, counting only those where it cannot mean thousands."""
    found = filter(None, map(_parts, set(cells)))
    marks = {parts[2] for parts in found if parts[2] and not _may_be_thousands(*parts[1:4])}
    return marks.pop() if len(marks) == 1 else None


def decimal_mark_beside(counts: Sequence[str]) -> str | None:
    """A count has no fraction, so 4,100 in one says that the decimal mark is the other."""
    text = "".join(counts)
    if ("," in text) == ("." in text):
        return None
    parts = [x[1:4] for x in map(_parts, set(counts)) if x]
    marked = [x for x in parts if x[1]]
    if all(x[2] == "000" for x in parts) or not all(_may_be_thousands(*x) for x in marked):
        return None
    return {",": ".", ".": ","}[marked[0][1]] if marked else None


def _may_be_thousands(whole: str, mark: str, fraction: str) -> bool:
    return (
        whole.isdecimal()
        and len(fraction) == 3
        and bool(_GROUPED.fullmatch(whole + mark + fraction))
    )


@functools.lru_cache(4096)  # the top rows are looked at several times
def _parts(cell: str) -> tuple[str, str, str, str, int] | None:
    """The sign, whole part, decimal mark, fraction and power of ten."""
    found = _NUMBER.fullmatch(cell.translate(_LOOKALIKES).strip())
    if found is None or (found[1] and found[2]):
        return None
    whole, mark, fraction = found[3], "", ""
    split = re.fullmatch(r"(.*)([.,])(\d*)", whole)
    if split and split[2] not in split[1]:
        whole, mark, fraction = split.groups()
    if whole and not (whole.isdecimal() or _GROUPED.fullmatch(whole)):
        return None
    # A percentage shifts the exponent, so that 66.6% is the same float as 0.666.
    exponent = int((found[4] or "e0")[1:]) - 2 * (found[5] == "%")
    return found[1] or found[2], whole, mark, fraction, exponent
