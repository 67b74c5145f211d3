"""`air-solver live`: an experiment kept in one file."""

import functools
import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from air_solver.cli.common import (
    MOST_ROWS,
    json_option,
    problem_argument,
    say,
    show_json,
    show_table,
)
from air_solver.cli.file_options import file_options, refuse_unread
from air_solver.cli.status import show_status
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.contextual import Contextual
from air_solver.labels import Axis, labelled
from air_solver.live.agent import Agent
from air_solver.live.results import read_counts, tell_results, typed_label, typed_outcome
from air_solver.output.csv import write_csv
from air_solver.rules.catalogue import default_rule, make_rule, rule_names

SHOWN_DECISIONS = 20

_experiment = click.argument("experiment", type=click.Path(dir_okay=False, path_type=Path))
_allow = click.option(
    "--allow", multiple=True, metavar="ACTIONS", help="Only these actions, as in --allow A,B."
)
_context = click.option("--context", metavar="NAME", help="If the experiment has contexts: which.")


@click.group()
def live() -> None:
    """Run a real experiment: ask for decisions, and tell their outcomes later.

    EXPERIMENT is one SQLite file. Any number of processes may use it at once.
    """


@live.command()
@_experiment
@problem_argument(required=False)
@click.option("--arms", metavar="COUNT|A,B,...", help="No PROBLEM: arms that succeed or fail.")
@click.option("--contexts", metavar="A,B,...", help="With --arms: learn in each of these alone.")
@click.option("--low", type=float, help="With --arms: no success rate is below this.")
@click.option("--high", type=float, help="With --arms: no success rate is above this.")
@click.option("--rule", help=f"{', '.join(rule_names())}.  [default: guarded, or else ids-drift]")
@click.option("--set", "settings", multiple=True, metavar="NAME=VALUE", help="A rule's setting.")
@click.option("--seed", type=click.IntRange(min=0), help="By default one is picked.")
@json_option
def start(
    experiment: Path,
    models: Models,
    arms: str | None,
    contexts: str | None,
    rule: str | None,
    settings: tuple[str, ...],
    seed: int | None,
    as_json: bool,
    **limits: float | None,
) -> None:
    """Create EXPERIMENT, for a PROBLEM or for --arms. It never overwrites a file."""
    given: dict[str, Any] = {name: x for name, x in limits.items() if x is not None}
    if (models is None) == (arms is None) or ((given or contexts) and arms is None):
        raise click.UsageError(
            "Give either a PROBLEM or --arms; --low, --high and --contexts go with --arms."
        )
    if arms is not None:
        models = IndependentArms(_whole(arms) if arms.isdecimal() else _split(arms), **given)
    if contexts is not None:
        names = labelled(_split(contexts), len(_split(contexts)), "context").labels
        models = Contextual(dict.fromkeys(names, models))
    fields = {name: _value(text) for name, text in _assignments(settings, "--set NAME=VALUE")}
    if len(fields) < len(settings):
        raise click.UsageError("--set names a setting twice.")
    agent = Agent(make_rule(rule or default_rule(models), fields), models, seed, experiment)
    if as_json:
        document = {"experiment": str(experiment), "rule": agent.rule.name, "seed": agent.seed}
        show_json(document | {"actions": models.actions, "outcomes": models.axes.outcome.labels})
        return
    outcomes = " or ".join(f'"{label}"' for label in models.axes.outcome.labels[:8]) or "a number"
    say(f"Started {experiment}: {agent.rule.name} on {len(models.actions):,} actions.")
    say(f"An outcome is {outcomes}{', ...' if models.axes.outcome.labels[8:] else '.'}")


@live.command()
@_experiment
@click.option("--batch", type=click.IntRange(min=1), help="Draw this many from one policy.")
@_allow
@_context
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with a column for the outcomes.")
@json_option
def ask(
    experiment: Path,
    batch: int | None,
    allow: tuple[str, ...],
    context: str | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Draw an action, and log it with its probability."""
    if as_csv and as_json:
        raise click.UsageError("Choose one of --csv and --json.")
    agent = Agent.load(experiment)
    allowed, context = _allowed(allow, agent.models.axes.action), _context_of(context, agent)
    decisions = agent.ask(allowed, batch=batch or 1, context=context)
    columns = ("id", "action", "probability")
    rows = [(x.id, x.action, x.probability) for x in decisions]
    if as_csv:
        write_csv(sys.stdout, [(*columns, "outcome"), *((*row, None) for row in rows)])
    elif as_json:
        named = [dict(zip(columns, row, strict=True)) for row in rows]
        whole = {"batch": decisions.id, "sizes": decisions.sizes, "decisions": named}
        policy = dict(zip(agent.models.actions, decisions[0].policy, strict=True))
        show_json((whole if batch else named[0]) | {"policy": policy})
    elif len(decisions) <= SHOWN_DECISIONS:
        show_table(columns, rows, text_columns=2)
    else:
        say(f"Batch {decisions.id}: decisions {decisions.id} to {decisions[-1].id}.")
        sizes = Counter(row[1:] for row in rows).most_common()
        show_table(("action", "probability", "times"), ((*key, n) for key, n in sizes[:MOST_ROWS]))
        if len(sizes) > MOST_ROWS:
            say(f"These are the commonest of {len(sizes):,} actions drawn.")
        say("`air-solver live export --pending` lists them one by one.")


@live.command(context_settings={"ignore_unknown_options": True})  # a reward may be negative
@_experiment
@click.argument("results", nargs=-1, metavar="[ID OUTCOME]... | FILE")
@click.option("--csv", "file", type=click.Path(dir_okay=False), help="The same as FILE.")
@click.option("--batch", type=int, help="The batch that counts are for: its first decision's id.")
@click.option(
    "--count",
    "counts",
    multiple=True,
    metavar="ACTION=SUCCESSES",
    help="With --batch: an action's total; repeat.",
)
@functools.partial(file_options, names=("where", "sheet", "encoding", "decimal"))
@json_option
def tell(
    experiment: Path,
    results: tuple[str, ...],
    file: str | None,
    batch: int | None,
    counts: tuple[str, ...],
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    """Report outcomes: all of them or, if one is wrong, none. A repeat changes nothing.

    FILE is a table with the columns id and outcome. With --batch it holds counts: the columns
    action and successes, or action, outcome and count.
    """
    if file is None and len(results) == 1 and not results[0].isdecimal():
        file, results = results[0], ()
    sources = sum(map(bool, (results, file, counts)))
    pairs = len(results) % 2 == 0 and all(map(str.isdecimal, results[::2]))
    if sources != 1 or not pairs or (counts if batch is None else results):
        raise click.UsageError("Give ID OUTCOME pairs, a FILE, or --batch with --count or a FILE.")
    agent = Agent.load(experiment)
    if file is None:  # a reward that is typed may have a decimal comma
        typed = {"decimal"} if results and not agent.models.axes.outcome.labels else set()
        refuse_unread({name: x for name, x in reading.items() if name not in typed}, "FILE")
    if batch is not None:
        totals = read_counts(file, agent, batch, **reading) if file else _counts(counts, agent)
        new, repeated = agent.tell(batch, counts=totals), None
    elif file:
        told, new = tell_results(agent, file, **reading)
        repeated = told - new
    else:
        outcomes = [typed_outcome(x, agent.models, reading.get("decimal")) for x in results[1::2]]
        new = agent.tell(map(_whole, results[::2]), outcomes)
        repeated = len(outcomes) - new
    if as_json:
        show_json({"recorded": new})
    else:
        say(f"Outcomes recorded: {new:,}." + (f" Known already: {repeated:,}." if repeated else ""))


@live.command()
@_experiment
@click.argument("ids", nargs=-1, type=int, required=True)
@json_option
def drop(experiment: Path, ids: tuple[int, ...], as_json: bool) -> None:
    """Give up on pending decisions, for good. This ends the regret guarantee."""
    dropped = Agent.load(experiment).drop(ids)
    if as_json:
        show_json({"dropped": dropped})
    else:
        say(f"Decisions dropped: {dropped:,}.")


@live.command()
@_experiment
@_allow
@_context
@json_option
def status(experiment: Path, allow: tuple[str, ...], context: str | None, as_json: bool) -> None:
    """Show the policy, the weights, what is pending and the certificate."""
    agent = Agent.load(experiment)
    now = agent.status(
        _allowed(allow, agent.models.axes.action), context=_context_of(context, agent)
    )
    oldest = [record.id for record in agent.pending(SHOWN_DECISIONS)]
    if as_json:
        fields = {name: x for name, x in vars(now).items() if not name.startswith("_")}
        show_json(fields | {"regret_bound_95": now.regret_bound(), "oldest_pending": oldest})
    else:
        show_status(now, oldest)


@live.command()
@_experiment
@click.argument("output", required=False, type=click.Path(dir_okay=False))
@click.option("--events", is_flag=True, help="With --json: every call in order, with its policy.")
@click.option("--pending", is_flag=True, help="Only the decisions that wait for an outcome.")
@json_option
def export(
    experiment: Path, output: str | None, events: bool, pending: bool, as_json: bool
) -> None:
    """Print the log of decisions as CSV, or write it to OUTPUT."""
    if as_json and output:
        raise click.UsageError("--json prints the log; leave out OUTPUT, or redirect it.")
    if events and (pending or not as_json):
        raise click.UsageError("--events goes with --json alone.")
    agent = Agent.load(experiment)
    if events:
        show_json([event._asdict() | {"ids": list(event.ids)} for event in agent.events()])
    elif as_json:
        show_json([record._asdict() for record in (agent.pending() if pending else agent.log())])
    else:
        agent.export(output or sys.stdout, pending=pending)


def _whole(digits: str) -> int:
    if len(digits) > 18:
        raise click.UsageError(f"A number of {len(digits):,} digits is too large.")
    return int(digits)


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _allowed(texts: Sequence[str], actions: Axis) -> list[str] | None:
    names = [
        name for text in texts for name in ([text] if text in actions.labels else _split(text))
    ]
    return [typed_label(name, actions) for name in names] if texts else None


def _context_of(text: str | None, agent: Agent) -> str | None:
    known = Axis("context", agent.models.contexts)
    return typed_label(text, known) if text is not None and known.labels else text


def _assignments(texts: Iterable[str], usage: str) -> list[tuple[str, str]]:
    parts = [text.rpartition("=") for text in texts]
    if not all(name for name, _, _ in parts):
        raise click.UsageError(f"Write it as {usage}.")
    return [(name, value) for name, _, value in parts]


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _counts(texts: Sequence[str], agent: Agent) -> dict[str, Any]:
    pairs = _assignments(texts, "--count ACTION=SUCCESSES")
    counts = {typed_label(name, agent.models.axes.action): _value(text) for name, text in pairs}
    if len(counts) < len(pairs):
        raise click.UsageError("--count names an action twice; give one total for each.")
    return counts
