"""`air-solver classify`: the regime of a problem as a partial-monitoring game."""

import dataclasses

import click

from air_solver.analysis.complexity import classification
from air_solver.cli.common import json_option, problem_argument, say, show_json
from air_solver.hypotheses.model_class import ModelClass


@click.command()
@problem_argument()
@json_option
def classify(models: ModelClass, as_json: bool) -> None:
    """Say whether PROBLEM is trivial, easy, hard or hopeless, and why.

    The regime is that of the adversarial game, in which each round may bring any mixture of the
    hypotheses. If one hypothesis holds throughout, the problem can only be easier.
    """
    result = classification.classify(models)
    if as_json:
        show_json(dataclasses.asdict(result) | {"rate": result.rate, "reason": result.reason})
        return
    say(f"{result.regime.capitalize()}: minimax regret of order {result.rate}", style="bold")
    say(result.reason)
    say()
    groups = {
        "Best on some open set of mixtures": result.pareto,
        "Best only where they tie (degenerate)": result.degenerate,
        "Never best (dominated)": result.dominated,
        "Equal in reward (duplicates)": [" = ".join(group) for group in result.duplicates],
    }
    for title, actions in groups.items():
        if actions:
            more = f" and {len(actions) - 30:,} more" if len(actions) > 30 else ""
            say(f"{title}: {', '.join(actions[:30])}{more}")
