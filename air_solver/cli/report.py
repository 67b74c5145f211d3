"""`air-solver report`: the verdict on a finished test."""

import functools
from pathlib import Path
from typing import Any

import click

from air_solver.cli.common import (
    check_outputs,
    json_option,
    public_fields,
    say,
    show_json,
    show_table,
    stacked,
)
from air_solver.cli.file_options import RESULTS, file_options
from air_solver.files.results.typed import typed_number
from air_solver.live.reports import report as reports

_LEVEL = click.FloatRange(0, 1, min_open=True, max_open=True)
_PLOT = click.Path(dir_okay=False, path_type=Path)

report_options = stacked(
    click.option("--confidence", type=_LEVEL, default=0.95, show_default=True),
    click.option("--plot", type=_PLOT, help="Save the rates and the traffic over time."),
    json_option,
)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False))
@click.option(
    "--payoff", "pays", multiple=True, metavar="ACTION=NUMBER", help="What a success pays; repeat."
)
@report_options
@functools.partial(file_options, names=RESULTS)
def report(
    file: str,
    pays: tuple[str, ...],
    confidence: float,
    plot: Path | None,
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Say which action won a test, from its table of results.

    FILE has a row per visitor, such as variant,converted, or counts, such as
    day,variant,visitors,conversions. For a live experiment, use `air-solver live report`.
    """
    check_outputs(plot, None, [file])
    pairs = (text.rpartition("=") for text in pays)
    payoff = {action: typed_number(number, ".") for action, _, number in pairs} or None
    if len(payoff or ()) < len(pays):
        raise click.UsageError("--payoff names an action twice.")
    show_report(reports.report(file, confidence, payoff=payoff, **reading), plot, as_json)


def report_document(found: reports.Report) -> dict[str, Any]:
    return {"verdict": found.verdict} | public_fields(found)


def show_report(found: reports.Report, plot: Path | None, as_json: bool) -> None:
    if plot is not None:
        found.plot(plot)
    if as_json:
        show_json(report_document(found))
        return
    header, *rows = found.table()
    show_table(header, rows)
    if len(rows) < len(found.actions):
        say(f"These are the likeliest of {len(found.actions):,} actions; --json has them all.")
    say(found.verdict, style="bold")
    for note in (*found.notes, *[f"Saved {plot}"] * (plot is not None)):
        say(note)
