"""`live start`, `add` and `retire`: what an experiment chooses among."""

import functools
from pathlib import Path
from typing import Any

import click

from air_solver.cli.common import (
    json_option,
    say,
    show_json,
)
from air_solver.cli.file_options import RESULTS, file_options, refuse_unread, typed_payoff
from air_solver.cli.live.words import (
    comma_list,
    experiment_argument,
    settings_of,
    whole_number,
)
from air_solver.files.load import open_problem
from air_solver.files.results.table import Results, load_results
from air_solver.files.results.tallies import are_amounts
from air_solver.files.results.typed import typed_label, typed_number
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.contextual import Contextual
from air_solver.hypotheses.gaussian import GaussianArms
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import labelled
from air_solver.live.agent import Agent
from air_solver.rules.catalogue import default_rule, make_rule, rule_names


@click.command()
@experiment_argument
@click.argument("problem", required=False)
@click.option("--arms", metavar="COUNT|A,B,...", help="No PROBLEM: arms that succeed or fail.")
@click.option(
    "--prices", metavar="P,Q,...", help="No PROBLEM: prices, under falling demand curves."
)
@click.option("--history", type=click.Path(dir_okay=False), help="A table of earlier results.")
@click.option("--contexts", metavar="A,B,...", help="No PROBLEM: learn in each of these alone.")
@click.option("--low", type=float, help="With --arms: no success rate is below this.")
@click.option("--high", type=float, help="With --arms: no success rate is above this.")
@click.option(
    "--payoff", metavar="X,Y,...", help="What a success pays: one number, or one per arm."
)
@click.option("--cost", type=float, help="With --prices: what each sale costs.")
@click.option("--rule", help=f"{', '.join(rule_names())}.  [default: guarded, or else ids-drift]")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="A rule's setting.")
@click.option("--seed", type=click.IntRange(min=0), help="By default one is picked.")
@json_option
@functools.partial(file_options, names=("columns", "skip_rows", *RESULTS))
def start(
    experiment: Path,
    problem: str | None,
    history: str | None,
    rule: str | None,
    settings: tuple[str, ...],
    seed: int | None,
    reading: dict[str, Any],
    as_json: bool,
    **described: Any,
) -> None:
    """Create EXPERIMENT, for a PROBLEM, --arms or --prices. It never overwrites a file.

    A --history alone gives the actions too. Options for reading a file go to the PROBLEM if there
    is one, and otherwise to the history.
    """
    given = {name: x for name, x in described.items() if x is not None}
    own = {
        name: reading.pop(name)
        for name in list(reading)
        if history and (name == "headings" or (name in RESULTS and not problem))
    }
    if problem is None or "headings" in reading:
        refuse_unread(
            {"headings": None} if problem else reading, "a --history" if problem else "a PROBLEM"
        )
    results = None if history is None else load_results(history, **own)
    if problem is not None and "payoff" in given:
        reading["payoff"] = typed_payoff(None, None, given.pop("payoff"))
    if problem is not None and given:
        raise click.UsageError(f"Give either a PROBLEM or --{next(iter(given))}, not both.")
    models = open_problem(problem, **reading) if problem else _described(given, results)
    chosen = make_rule(rule or default_rule(models), settings_of(settings))
    agent = Agent(chosen, models, seed, experiment, history=results)
    if as_json:
        document = {"experiment": str(experiment), "rule": agent.rule.name, "seed": agent.seed}
        show_json(document | {"actions": models.actions, "outcomes": models.axes.outcome.labels})
        return
    outcomes = " or ".join(f'"{label}"' for label in models.axes.outcome.labels[:8]) or "a number"
    say(f"Started {experiment}: {agent.rule.name} on {len(models.actions):,} actions.")
    say(f"An outcome is {outcomes}{', ...' if models.axes.outcome.labels[8:] else '.'}")
    if results is not None:
        say(f"History: {len(results.table):,} rows. {results.reading}")
        for note in results.pooling("--contexts A,B,... learns each") * (not models.contexts):
            say(note)


def _described(given: dict[str, Any], results: Results | None) -> Models:
    """The class that the options describe, or else the history's own actions."""
    listed = {
        name: comma_list(given[name]) for name in ("arms", "prices", "contexts") if name in given
    }
    if results is not None and not listed.keys() & {"arms", "prices"}:
        labels = list(results.labels("action")[0].labels)
        listed["prices" if results.priced else "arms"] = labels
        if "context" in results.table.keys and "contexts" not in listed:
            listed["contexts"] = list(results.labels("context")[0].labels)
    if ("arms" in listed) == ("prices" in listed):
        raise click.UsageError("Give either a PROBLEM or --arms, --prices or --history.")
    kind = "arms" if "arms" in listed else "prices"
    for name in sorted(given.keys() & ({"cost"} if kind == "arms" else {"low", "high", "payoff"})):
        raise click.UsageError(f"--{name} does not go with {kind}.")
    models: Models
    if results and given.keys() <= {"contexts"} and are_amounts(results.entries().outcome):
        models = GaussianArms(listed.get("arms") or listed["prices"])
    elif kind == "arms":
        count = given.get("arms", "")
        limits = {name: given[name] for name in ("low", "high") if name in given}
        pays = [typed_number(x, ".") for x in comma_list(given.get("payoff", "1"))]
        actions = whole_number(count) if count.isdecimal() else listed["arms"]
        models = IndependentArms(actions, **limits, payoff=pays if len(pays) != 1 else pays[0])
    else:
        own = results and "prices" not in given and results.prices(results.labels("action")[0])
        prices = own or [typed_number(x, ".") for x in listed["prices"]]
        if "contexts" in listed:  # one curve cannot speak for all of them
            models = IndependentArms(
                listed["prices"], payoff=[x - given.get("cost", 0) for x in prices]
            )
        else:
            models = ModelClass.demand_curves(
                prices, given.get("cost", 0), actions=listed["prices"]
            )
    if "contexts" in listed:
        names = labelled(listed["contexts"], len(listed["contexts"]), "context").labels
        models = Contextual(dict.fromkeys(names, models))
    return models


@click.command()
@experiment_argument
@click.argument("action")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="As in payoff=12.")
@json_option
def add(experiment: Path, action: str, settings: tuple[str, ...], as_json: bool) -> None:
    """Add an action, or bring back a retired one. All that was learnt is kept."""
    Agent.load(experiment).add(action, **settings_of(settings))
    if as_json:
        show_json({"added": action})
    else:
        say(f'Added "{action}". A certificate covers it from now on, and the others as before.')


@click.command()
@experiment_argument
@click.argument("action")
@json_option
def retire(experiment: Path, action: str, as_json: bool) -> None:
    """Never draw an action again. Its pending decisions still take their outcomes."""
    agent = Agent.load(experiment)
    agent.retire(label := typed_label(action, agent.models.axes.action))
    if as_json:
        show_json({"retired": label})
    else:
        say(f'Retired "{label}". A certificate covers it up to now, and the others as before.')
