"""`air-solver compare`."""

from typing import Any

import click

from air_solver.cli.common import problem_argument
from air_solver.cli.study import report, study_options
from air_solver.hypotheses.base import Models
from air_solver.rules.catalogue import make_rule, rule_names
from air_solver.simulation.compare import default_rules

TRUTHS = ("fixed", "switching")


@click.command()
@problem_argument()
@click.option(
    "--rule",
    "names",
    multiple=True,
    type=click.Choice(rule_names(), case_sensitive=False),
    help="May be repeated.  [default: ams, ams-stochastic, ids, thompson, uniform]",
)
@study_options(TRUTHS)
def compare(models: Models, names: tuple[str, ...], **options: Any) -> None:
    """Compare the regret of decision rules, by simulation.

    Every rule meets the same truths and the same luck. By default the truth is fixed in one half
    of the table and switches in the other, which shows what robustness costs and what it buys.
    """
    rules = [make_rule(name) for name in dict.fromkeys(names)] or default_rules(models)
    report(rules, models, TRUTHS, **options)
