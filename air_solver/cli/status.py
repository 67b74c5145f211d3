"""A live `Status` on the terminal."""

import math
from collections.abc import Iterable

from air_solver.cli.common import MOST_ROWS, likeliest, say, show_table
from air_solver.live.status import Status


def show_status(now: Status, oldest: list[int]) -> None:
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
