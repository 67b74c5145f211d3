"""`air-solver run`."""

from typing import Any

import click

from air_solver.cli.common import problem_argument
from air_solver.cli.study import report, study_options
from air_solver.hypotheses.base import Models
from air_solver.rules.catalogue import make_rule

TRUTHS = ("fixed",)
GAMES = {
    "adversarial": ("ams", "allows any mixture of the hypotheses, changing from round to round"),
    "stochastic": ("ams-stochastic", "assumes that one hypothesis holds throughout"),
    "model": ("mams", "assumes that one hypothesis holds throughout, and learns which"),
}


@click.command()
@problem_argument()
@click.option(
    "--environment",
    "games",
    multiple=True,
    type=click.Choice(list(GAMES), case_sensitive=False),
    help="The game to play; model is that of MAIR.  [default: adversarial, stochastic]",
)
@click.option("--eta", type=float, help="A fixed learning rate.  [default: it tunes itself]")
@study_options(TRUTHS)
def run(models: Models, games: tuple[str, ...], eta: float | None, **options: Any) -> None:
    """Simulate adaptive minimax sampling, and report its regret and certificate."""
    both = ("adversarial", "stochastic") if models.hypotheses else ("adversarial",)
    chosen = [GAMES[game] for game in dict.fromkeys(games or both)]
    rules = [make_rule(name, {"eta": eta}) for name, _ in chosen]
    remarks = [f"{rule.name} {line}." for rule, (_, line) in zip(rules, chosen, strict=True)]
    report(rules, models, TRUTHS, remarks, **options)
