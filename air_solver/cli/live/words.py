"""What the live commands share: their options, and the reading of what is typed."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from air_solver.files.results.typed import typed_label
from air_solver.labels import Axis
from air_solver.live.agent import Agent

SHOWN_DECISIONS = 20

experiment_argument = click.argument("experiment", type=click.Path(dir_okay=False, path_type=Path))
allow_option = click.option(
    "--allow", multiple=True, metavar="ACTIONS", help="Only these actions, as in --allow A,B."
)
context_option = click.option(
    "--context", metavar="NAME", help="If the experiment has contexts: which."
)


def whole_number(digits: str) -> int:
    if len(digits) > 18:
        raise click.UsageError(f"A number of {len(digits):,} digits is too large.")
    return int(digits)


def comma_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def allowed_actions(texts: Sequence[str], actions: Axis) -> list[str] | None:
    names = [
        name for text in texts for name in ([text] if text in actions.labels else comma_list(text))
    ]
    return [typed_label(name, actions) for name in names] if texts else None


def context_of(text: str | None, agent: Agent) -> str | None:
    known = Axis("context", agent.models.contexts)
    return typed_label(text, known) if text is not None and known.labels else text


def assignments(texts: Iterable[str], usage: str) -> list[tuple[str, str]]:
    parts = [text.rpartition("=") for text in texts]
    if not all(name for name, _, _ in parts):
        raise click.UsageError(f"Write it as {usage}.")
    return [(name, value) for name, _, value in parts]


def typed_value(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def settings_of(texts: Sequence[str]) -> dict[str, Any]:
    found = {name: typed_value(text) for name, text in assignments(texts, "--set NAME=VALUE")}
    if len(found) < len(texts):
        raise click.UsageError("--set names a setting twice.")
    return found
