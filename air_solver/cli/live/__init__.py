"""`air-solver live`: an experiment kept in one file."""

import click

from air_solver.cli.live.decisions import ask, drop, expire, revise, tell
from air_solver.cli.live.start import add, retire, start
from air_solver.cli.live.status import export, report, status


@click.group(commands=[start, ask, tell, revise, expire, drop, add, retire, status, report, export])
def live() -> None:
    """Run a real experiment: ask for decisions, and tell their outcomes later.

    EXPERIMENT is one SQLite file. Any number of processes may use it at once.
    """
