"""`air-solver verify`: the regret bounds and identities, checked numerically."""

import dataclasses
from typing import Any

import click

from air_solver.analysis.theorems import verify as theorems
from air_solver.analysis.theorems.setting import CONSTANTS
from air_solver.cli.common import json_option, problem_argument, progress_bar, say, show_json
from air_solver.cli.compile import compile_aside
from air_solver.hypotheses.base import Models

STYLES = {"": "bold", "holds": None, "refuted": None, "violated": "bold red"}

_NEEDED_LATER = (
    *("drive:thompson:listed", "drive:ids:listed", "simulate:thompson:listed"),
    *("simulate:thompson:linear", "simulate:guarded:listed", "drive:guarded:listed"),
    *("drive:e2d:listed", "simulate:ams:listed", "drive:ams:listed"),
    "drive:ams:contexts",
)


@click.command()
@problem_argument(required=False)
@click.option("--horizon", type=int, help="Of the exact checks.  [default: as long as is quick]")
@click.option(
    "--constant",
    "constants",
    type=(click.Choice(list(CONSTANTS), case_sensitive=False), float),
    multiple=True,
    metavar="NAME VALUE",
    help=f"Try another factor in a bound: {', '.join(CONSTANTS)}.",
)
@click.option("--seed", default=0, show_default=True, help="Of the searches and simulations.")
@json_option
def verify(
    models: Models, constants: tuple[tuple[str, float], ...], as_json: bool, **options: Any
) -> None:
    """Check every bound on PROBLEM, or on a built-in suite. Exit with 1 on a violation.

    The results are those of "Adversarial Extensions to Information Directed Sampling: A Primer".
    Those that are false as printed are shown with counterexamples.
    """
    compile_aside(*_NEEDED_LATER)
    with progress_bar("Checking") as progress:
        result = theorems.verify(models, constants=dict(constants), progress=progress, **options)
    if as_json:
        checks = [
            dataclasses.asdict(check) | {"slack": check.slack, "tightness": check.tightness}
            for check in result
        ]
        show_json({"passed": result.passed, "checks": checks})
    else:
        for status, line in result.lines():
            say(line, style=STYLES.get(status, "dim"))
        say()
        say(result.summary, style="bold")
    if not result.passed:
        click.get_current_context().exit(1)
