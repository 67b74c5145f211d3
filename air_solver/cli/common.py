"""What the commands share: the PROBLEM argument, tables, JSON and the progress bar."""

import contextlib
import datetime
import functools
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from air_solver.arrays import top_in_order
from air_solver.cli.file_options import file_options, refuse_unread
from air_solver.compiling.progress import WATCH
from air_solver.errors import InputError, plain
from air_solver.files.load import open_problem
from air_solver.hypotheses.base import Models
from air_solver.output.whole import require_replaceable

Command = Callable[..., Any]

MOST_ROWS = 50
"""A table of actions stops here; the JSON has them all."""

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")


def stacked(*options: Command) -> Command:
    """One decorator that adds these options, in this order."""
    return lambda command: functools.reduce(lambda x, option: option(x), options[::-1], command)


def problem_argument(required: bool = True) -> Callable[[Command], Command]:
    """Add the PROBLEM argument. The command receives it loaded, as `models`, or else None.

    If PROBLEM has contexts, that is the class of the one that `--context` picks.
    """

    def decorate(command: Command) -> Command:
        @click.option("--context", metavar="NAME", help="If PROBLEM has contexts: which.")
        @click.argument("problem", required=required)
        @file_options
        @functools.wraps(command)
        def with_models(
            problem: str | None, context: str | None, reading: dict[str, Any], **options: Any
        ) -> Any:
            if problem is None:
                refuse_unread(reading, "a PROBLEM")
            models = None if problem is None else open_problem(problem, **reading)
            return command(models=_narrowed(models, context), **options)

        return with_models

    return decorate


def _narrowed(models: Models | None, context: str | None) -> Models | None:
    if models is None and context is not None:
        raise click.UsageError("--context picks one of a PROBLEM's, and there is none.")
    position = models.context_position(context) if models else 0
    return getattr(models, "classes", [models])[position]


def check_outputs(plot: Path | None, csv: Path | None, inputs: Sequence[str | None]) -> None:
    """Refuse before the work what could not be saved after it."""
    if plot and csv and plot.resolve() == csv.resolve():
        raise InputError(f"--plot and --csv both name {plot}; give each its own file.")
    for path in (x.expanduser() for x in (plot, csv) if x):
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise InputError(f"Cannot write {path}: {path.parent} is not a writable folder.")
        require_replaceable(path)
        if path.exists() and any(x and os.path.exists(x) and path.samefile(x) for x in inputs):
            raise InputError(f"Saving to {path} would overwrite an input; choose another name.")
    if plot is not None:
        from air_solver.output.figures import require_image_path

        require_image_path(plot)


def _console(stderr: bool = False) -> Console:
    """A file or a pipe has no edge to wrap at."""
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 1000
    return console


def say(text: str = "", style: str | None = None) -> None:
    """Print a line, or a paragraph that wraps, exactly as typed."""
    console = _console()
    console.print(plain(text), style=style, soft_wrap=not console.is_terminal)


def show_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1
) -> None:
    """Print a table: `text_columns` aligned left, and the rest right. Floats get four digits."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for i, column in enumerate(columns):
        table.add_column(
            plain(column), justify="left" if i < text_columns else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(number(cell) if isinstance(cell, float) else plain(cell) for cell in row))
    _console().print(table)


def public_fields(value: object) -> dict[str, Any]:
    return {name: x for name, x in vars(value).items() if not name.startswith("_")}


def likeliest(policy: Sequence[float] | np.ndarray) -> list[int]:
    """The `MOST_ROWS` actions that a policy plays most, in their own order."""
    return top_in_order(policy, MOST_ROWS)


def number(value: float) -> str:
    """Four significant digits, without an exponent for everyday sizes."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e12 else f"{value:.4g}"


def show_json(document: Any) -> None:
    """Print strict JSON: arrays become lists, and NaN and the infinities null."""
    click.echo(json.dumps(_strict(document), indent=2, allow_nan=False))


def _strict(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextlib.contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float, float], None]]:
    """A bar on a terminal's stderr. It yields the `progress(done, total)` that long jobs take."""
    from rich.progress import Progress

    console = _console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=None)
        usual = WATCH.display
        if console.is_terminal:
            WATCH.display = lambda line: bar.update(task, description=line or description)
        try:
            yield lambda done, total: bar.update(task, completed=done, total=total)
        finally:
            WATCH.display = usual
