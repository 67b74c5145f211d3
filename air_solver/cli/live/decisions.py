"""`live ask`, and the commands that settle what was asked."""

import functools
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from air_solver.cli.common import (
    MOST_ROWS,
    json_option,
    say,
    show_json,
    show_table,
    stacked,
)
from air_solver.cli.file_options import RESULTS, file_options, refuse_unread
from air_solver.cli.live.words import (
    SHOWN_DECISIONS,
    allow_option,
    allowed_actions,
    assignments,
    context_of,
    context_option,
    experiment_argument,
    typed_value,
    whole_number,
)
from air_solver.files import source
from air_solver.files.results.table import load_results
from air_solver.files.results.typed import typed_label, typed_outcome
from air_solver.live.agent import Agent
from air_solver.live.results import read_counts, read_outcomes
from air_solver.output.csv import write_csv

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}


@click.command()
@experiment_argument
@click.option("--batch", type=click.IntRange(min=1), help="Draw this many from one policy.")
@allow_option
@context_option
@click.option("--key", help="Your own name for it. Asking again with that gives the same.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, with a column for the outcomes.")
@json_option
def ask(
    experiment: Path,
    batch: int | None,
    allow: tuple[str, ...],
    context: str | None,
    key: str | None,
    as_csv: bool,
    as_json: bool,
) -> None:
    """Draw an action, and log it with its probability."""
    if as_csv and as_json:
        raise click.UsageError("Choose one of --csv and --json.")
    agent = Agent.load(experiment)
    allowed, context = allowed_actions(allow, agent.models.axes.action), context_of(context, agent)
    decisions = agent.ask(allowed, batch=batch or 1, context=context, key=key)
    columns = ("id", "action", "probability")
    listed = as_csv or as_json or len(decisions) <= SHOWN_DECISIONS
    rows = [(x.id, x.action, x.probability) for x in decisions] if listed else []
    if as_csv:
        write_csv(sys.stdout, [(*columns, "outcome"), *((*row, None) for row in rows)])
    elif as_json:
        named = [dict(zip(columns, row, strict=True)) for row in rows]
        whole = {"batch": decisions.id, "sizes": decisions.sizes, "decisions": named}
        policy = dict(zip(agent.models.actions, decisions[0].policy, strict=False))
        shared = {"policy": policy, "time": decisions.time, "key": decisions.key}
        show_json((whole if batch else named[0]) | shared)
    elif len(decisions) <= SHOWN_DECISIONS:
        show_table(columns, rows, text_columns=2)
    else:
        say(f"Batch {decisions.id}: decisions {decisions.id} to {decisions[-1].id}.")
        chances = dict(zip(agent.models.actions, decisions[0].policy.tolist(), strict=False))
        sizes = [(action, chances[action], n) for action, n in decisions.sizes.items()]
        show_table(("action", "probability", "times"), sizes[:MOST_ROWS])
        if len(sizes) > MOST_ROWS:
            say(f"These are the commonest of {len(sizes):,} actions drawn.")
        say("`air-solver live export --pending` lists them one by one.")


_results_command = stacked(
    click.command(context_settings={"ignore_unknown_options": True}),  # a reward may be negative
    experiment_argument,
    click.argument("results", nargs=-1, metavar="[ID OUTCOME]... | FILE"),
    click.option("--csv", "file", type=click.Path(dir_okay=False), help="The same as FILE."),
    click.option("--key", help="In place of ID or --batch: the key that it was asked with."),
    click.option("--batch", type=int, help="The batch that counts are for: its first id."),
    click.option(
        "--count",
        "counts",
        multiple=True,
        metavar="ACTION=SUCCESSES",
        help="With --batch: an action's total; repeat.",
    ),
    functools.partial(file_options, names=RESULTS),
    json_option,
)


@_results_command
def tell(**options: Any) -> None:
    """Report outcomes: all of them or, if one is wrong, none. A repeat changes nothing.

    FILE is a table with the columns id, or key, and outcome. With --batch it holds counts: the
    columns action and successes, or action, outcome and count.
    """
    _settle(Agent.tell, **options)


@_results_command
def revise(**options: Any) -> None:
    """As tell, for late conversions: turn a failure into a success, or raise a count."""
    _settle(Agent.revise, **options)


def _settle(
    method: Any,
    experiment: Path,
    results: tuple[str, ...],
    file: str | None,
    key: str | None,
    batch: int | None,
    counts: tuple[str, ...],
    reading: dict[str, Any],
    as_json: bool,
) -> None:
    agent = Agent.load(experiment)
    if key is not None and batch is None:
        found = agent.find(key)
        whole = hasattr(found, "ids") or counts or file
        batch, results = (found.id, results) if whole else (None, (str(found.id), *results))
    elif key is not None:
        raise click.UsageError("Give --key or --batch, not both.")
    if file is None and len(results) == 1 and not results[0].isdecimal():
        file, results = results[0], ()
    sources = sum(map(bool, (results, file, counts)))
    pairs = len(results) % 2 == 0 and all(map(str.isdecimal, results[::2]))
    if sources != 1 or not pairs or (counts if batch is None else results):
        raise click.UsageError("Give ID OUTCOME pairs, a FILE, or --batch with --count or a FILE.")
    if file is None:  # a reward that is typed may have a decimal comma
        typed = {"decimal"} if results and not agent.models.axes.outcome.labels else set()
        refuse_unread({name: x for name, x in reading.items() if name not in typed}, "FILE")
    table = None if file is None else load_results(file, **reading)
    if batch is not None:
        totals = read_counts(table, agent, batch) if table else _counts(counts, agent)
        new, repeated = method(agent, batch, counts=totals), None
    elif table:
        ids, outcomes = read_outcomes(table, agent)
        with source.blaming(table.table.name):
            new = method(agent, ids, outcomes)
        repeated = len(ids) - new
    else:
        outcomes = [typed_outcome(x, agent.models, reading.get("decimal")) for x in results[1::2]]
        new = method(agent, map(whole_number, results[::2]), outcomes)
        repeated = len(outcomes) - new
    if as_json:
        show_json({"recorded": new})
    else:
        say(f"Outcomes recorded: {new:,}." + (f" Known already: {repeated:,}." if repeated else ""))


@click.command()
@experiment_argument
@click.option(
    "--older-than", "age", required=True, metavar="AGE", help="As in 90s, 30m, 12h, 2d or 1w."
)
@click.option("--outcome", help="In place of a failure.")
@json_option
def expire(experiment: Path, age: str, outcome: str | None, as_json: bool) -> None:
    """Settle, as failures, the decisions that have been pending for longer than AGE."""
    if not (found := re.fullmatch(r"(\d{1,12}(?:\.\d+)?) ?([smhdw])", age.strip())):
        raise click.UsageError(
            "--older-than is a number and a unit, as in 90s, 30m, 12h, 2d or 1w."
        )
    agent = Agent.load(experiment)
    told = None if outcome is None else typed_outcome(outcome, agent.models)
    expired = agent.expire(float(found[1]) * _SECONDS[found[2]], told)
    if as_json:
        show_json({"expired": expired})
    else:
        say(f"Decisions settled: {expired:,}.")


@click.command()
@experiment_argument
@click.argument("ids", nargs=-1, type=int, required=True)
@json_option
def drop(experiment: Path, ids: tuple[int, ...], as_json: bool) -> None:
    """Give up on pending decisions, for good. This ends the regret guarantee."""
    dropped = Agent.load(experiment).drop(ids)
    if as_json:
        show_json({"dropped": dropped})
    else:
        say(f"Decisions dropped: {dropped:,}.")


def _counts(texts: Sequence[str], agent: Agent) -> dict[str, Any]:
    pairs = assignments(texts, "--count ACTION=SUCCESSES")
    counts = {
        typed_label(name, agent.models.axes.action): typed_value(text) for name, text in pairs
    }
    if len(counts) < len(pairs):
        raise click.UsageError("--count names an action twice; give one total for each.")
    return counts
