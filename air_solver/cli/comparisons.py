"""A `Comparison` on the terminal, and as JSON."""

from collections.abc import Sequence
from typing import Any

from air_solver.cli.common import MOST_ROWS, say, show_table
from air_solver.simulation.comparison import Comparison
from air_solver.simulation.runs import CERTIFICATE_MEANING, Runs


def show_comparison(result: Comparison, remarks: Sequence[str]) -> None:
    say(result.caption)
    header, *rows = result.table()
    show_table(header, rows, text_columns=2)
    first = next(iter(result.values()))
    if first.models.contexts:
        _show_contexts(result)
    for line in (*remarks, *result.notes):
        say(line)


def _show_contexts(result: Comparison) -> None:
    """For a truth that is the same in every run and round: what each rule played most."""
    for truth in dict.fromkeys(truth for _, truth in result):
        found = {rule: runs for (rule, name), runs in result.items() if name == truth}
        first = next(iter(found.values()))
        if first.changes or len({spells[0].best for spells in first.truths}) > 1:
            continue
        actions, columns = first.models.actions, [first.models.contexts, first.truths[0][0].best]
        for plays in (runs.plays_by_context.sum(0) for runs in found.values()):
            columns.append(
                [f"{actions[x.argmax()]} {x.max() / x.sum():.0%}" if x.any() else "" for x in plays]
            )
        say(f"Truth {truth}: the action that each rule played most.")
        rows = list(zip(*columns, strict=True))[:MOST_ROWS]
        show_table(["context", "best", *found], rows, text_columns=2)


def _plays(runs: Runs) -> dict[str, Any]:
    shares = [dict(zip(runs.models.actions, x, strict=True)) for x in runs.plays_by_context.mean(0)]
    return (
        {"plays": dict(zip(runs.models.contexts, shares, strict=True))}
        if runs.models.contexts
        else {}
    )


def comparison_document(result: Comparison) -> dict[str, Any]:
    first = next(iter(result.values()))
    results = [
        record | {"notes": runs.notes} | _plays(runs)
        for record, runs in zip(result.records(), result.values(), strict=True)
    ]
    return {
        "horizon": first.horizon,
        "runs": len(first),
        "seed": first.seed,
        "delay": first.delay,
        "batch": first.batch,
        "results": results,
        "certificate_meaning": CERTIFICATE_MEANING,
    }
