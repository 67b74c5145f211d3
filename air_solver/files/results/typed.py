"""Labels and outcomes, as people type them."""

from air_solver import checks
from air_solver.errors import InputError
from air_solver.files.tables import cells
from air_solver.hypotheses.base import Models
from air_solver.labels import Axis, answer, position_of, success_of

_WORDS = (
    "converted",
    "bought",
    "purchased",
    "clicked",
    "sold",
    "accepted",
    "conversion",
    "purchase",
)
_SAID = (
    dict.fromkeys([*_WORDS, "t", "click"], True)
    | {f"{no} {word}": False for word in (*_WORDS, "click") for no in ("no", "not")}
    | dict.fromkeys(["f", "declined", "rejected"], False)
)


def typed_label(text: str, axis: Axis) -> str:
    """The label that `text` spells: exactly, or else in any letter case or as the same number."""
    if text in axis.labels:
        return text
    for key in (cells.label, cells.heading, amount):
        found = [label for label in axis.labels if key(label) == key(text)]
        if len(found) == 1:
            return found[0]
    return axis.labels[position_of(cells.label(text), axis)]


def amount(text: str) -> float | str:
    """A spreadsheet saves the label 9.90 as 9.9, or as 9,9."""
    try:
        return cells.number(text, None)
    except ValueError:
        return cells.heading(text)


def yes_or_no(text: str) -> bool | None:
    meaning = amount(text)
    if isinstance(meaning, float):
        return {0.0: False, 1.0: True}.get(meaning)
    return _SAID.get(meaning, answer(meaning))


def typed_number(text: str, decimal: str | None) -> float:
    """Yes and no are 1 and 0."""
    if (said := yes_or_no(text)) is not None:
        return float(said)
    try:
        return checks.outcome(cells.number(text, decimal), Axis("outcome", ()))
    except ValueError as error:
        raise InputError(str(error)) from None


def typed_outcome(text: str, models: Models, decimal: str | None = None) -> str | float:
    """An outcome's label, for which yes and no or 1 and 0 may stand; or a number."""
    axis = models.axes.outcome
    if (success := success_of(axis.labels)) is not None and (said := yes_or_no(text)) is not None:
        return axis.labels[success if said else 1 - success]
    if not axis.labels or (models.takes_fractions and cells.is_number(text)):
        return checks.outcome(typed_number(text, decimal), axis, models.takes_fractions)
    return typed_label(text, axis)
