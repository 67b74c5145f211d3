"""`live status`, `report` and `export`: the commands that change nothing."""

import math
import sys
from collections.abc import Iterable
from pathlib import Path

import click

from air_solver.cli.common import (
    MOST_ROWS,
    check_outputs,
    json_option,
    likeliest,
    public_fields,
    say,
    show_json,
    show_table,
)
from air_solver.cli.live.words import (
    SHOWN_DECISIONS,
    allow_option,
    allowed_actions,
    context_of,
    context_option,
    experiment_argument,
)
from air_solver.cli.report import report_document, report_options, show_report
from air_solver.live.agent import Agent
from air_solver.live.status import Status


@click.command()
@experiment_argument
@allow_option
@context_option
@json_option
def status(experiment: Path, allow: tuple[str, ...], context: str | None, as_json: bool) -> None:
    """Show the policy, the weights, what is pending and the certificate."""
    agent = Agent.load(experiment)
    now = agent.status(
        allowed_actions(allow, agent.models.axes.action), context=context_of(context, agent)
    )
    oldest = [record.id for record in agent.pending(SHOWN_DECISIONS)]
    if as_json:
        fields = public_fields(now)
        show_json(fields | {"regret_bound_95": now.regret_bound(), "oldest_pending": oldest})
    else:
        _show_status(now, oldest)


@click.command()
@experiment_argument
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


@click.command()
@experiment_argument
@context_option
@click.option("--since", type=click.IntRange(min=1), default=1, help="The first decision to count.")
@report_options
def report(
    experiment: Path,
    context: str | None,
    since: int,
    confidence: float,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Say which action wins, if any does yet. It holds however often you look."""
    check_outputs(plot, None, [str(experiment)])
    agent = Agent.load(experiment)
    if context is not None or plot or not agent.models.contexts:
        found = agent.report(confidence, context=context_of(context, agent), since=since)
        show_report(found, plot, as_json)
        return
    each = {x: agent.report(confidence, context=x, since=since) for x in agent.models.contexts}
    if as_json:
        show_json({name: report_document(found) for name, found in each.items()})
    for name, found in () if as_json else each.items():
        say(f"Context {name}", style="bold")
        show_report(found, None, False)


def _show_status(now: Status, oldest: list[int]) -> None:
    say(now.headline, style="bold")
    columns: dict[str, Iterable[object]] = {
        "action": now.actions,
        "policy": map("{:.1%}".format, now.policy),
        "plays": map("{:,}".format, now.plays),
    }
    if not all(map(math.isnan, now.mean_rewards)):
        columns["mean reward"] = ("" if math.isnan(x) else x for x in now.mean_rewards.tolist())
    if now.weights_over == "action":
        columns["weight"] = map("{:.1%}".format, now.weights.values())
    rows = list(zip(*columns.values(), strict=True))
    show_table(list(columns), [rows[a] for a in likeliest(now.policy)])
    if len(rows) > MOST_ROWS:
        say(f"These are the likeliest of {len(rows):,} actions; --json has them all.")
    if len(now.policies) > 1:
        rows = [(x, now.actions[p.argmax()], f"{p.max():.1%}") for x, p in now.policies.items()]
        show_table(("context", "likeliest action", "policy"), rows[:MOST_ROWS], text_columns=2)
    if now.weights_over == "hypothesis":
        leaders = [(label, f"{weight:.1%}") for label, weight in now.leaders()]
        show_table(("leading hypothesis", "weight"), leaders)
    if oldest:
        say(f"Pending: {', '.join(map(str, oldest))}{', ...' if now.pending > len(oldest) else ''}")
    for note in now.notes:
        say(note)
    for warning in now.warnings:
        say(f"Warning: {warning}", style="yellow")
