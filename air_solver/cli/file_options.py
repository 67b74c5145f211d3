"""The options that say how to read a file, which are `air.load`'s keywords."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import click

from air_solver.files.tables import cells

Command = Callable[..., Any]


def typed_payoff(context: object, option: object, text: str | None) -> Any:
    try:
        return cells.number(text, None) if text and cells.is_number(text) else text
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _where(context: click.Context, option: click.Parameter, pairs: Iterable[str]) -> Any:
    wanted: dict[str, list[str]] = {}
    for pair in pairs:
        column, equals, value = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"write it as COLUMN=VALUE, not {pair!r}.")
        wanted.setdefault(column, []).append(value)
    return wanted


def _headings(context: click.Context, option: click.Parameter, pairs: Iterable[str]) -> Any:
    return {role: names[-1] for role, names in _where(context, option, pairs).items()}


_HEADINGS = {"multiple": True, "callback": _headings}
_PAYOFF = "What a success pays, if the table has no payoff row."
_WHERE = {"multiple": True, "callback": _where}
_OPTIONS: dict[str, tuple[str, str, str, dict[str, Any]]] = {
    "payoff": ("--payoff", "NUMBER|headings", _PAYOFF, {"callback": typed_payoff}),
    "columns": ("--column", "NAME", "Use this column as an action; repeat.", {"multiple": True}),
    "skip_columns": ("--skip-column", "NAME", "Leave a column out; repeat.", {"multiple": True}),
    "skip_rows": ("--skip-row", "NAME", "Leave a hypothesis out; repeat.", {"multiple": True}),
    "where": ("--where", "COLUMN=VALUE", "Keep only such rows; repeat.", _WHERE),
    "headings": ("--heading", "ROLE=COLUMN", "As in action=Banner; repeat.", _HEADINGS),
    "sheet": ("--sheet", "TITLE", "The workbook's sheet.", {}),
    "encoding": ("--encoding", "NAME", "If not UTF-8, UTF-16 or Windows-1252.", {}),
    "decimal": ("--decimal", ".|,", "The file's decimal mark, if it does not show.", {}),
}


RESULTS = ("headings", "skip_columns", "where", "sheet", "encoding", "decimal")
"""Those that a table of results takes."""

EVERY = tuple(_OPTIONS)
_PROBLEM = tuple(name for name in EVERY if name != "headings")


def file_options(command: Command, names: Iterable[str] = _PROBLEM) -> Command:
    """Add the options. The command receives those that were given as one dict, `reading`."""

    @functools.wraps(command)
    def with_reading(**options: Any) -> Any:
        given = {name: options.pop(f"file_{name}") for name in names}
        reading = {name: x for name, x in given.items() if x not in (None, (), {})}
        return command(reading=reading, **options)

    added = []
    for name in names:
        flag, metavar, text, extras = _OPTIONS[name]
        added.append(click.Option([flag, f"file_{name}"], metavar=metavar, help=text, **extras))
    # Click reverses this list, so these come after the command's own options in its help.
    own = getattr(command, "__click_params__", [])
    with_reading.__click_params__ = [*reversed(added), *own]  # type: ignore[attr-defined]
    return with_reading


def refuse_unread(reading: dict[str, Any], argument: str) -> None:
    """Refuse options for reading a file, where none is given."""
    for name in reading:
        raise click.UsageError(
            f"{_OPTIONS[name][0]} says how to read {argument}, and there is none."
        )
