"""Telling an agent what a table of results holds."""

from typing import Any

import numpy as np

from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.results.table import Results
from air_solver.files.tables import cells
from air_solver.labels import Axis
from air_solver.live.agent import Agent


def read_outcomes(results: Results, agent: Agent) -> tuple[list[int], list[Any]]:
    """Ids and outcomes, from the columns id or key, and outcome.

    Columns of the action, the batch and the context must agree with the log, which catches the
    results of another experiment.
    """
    table, models = results.table, agent.models
    if results.has("key") and not results.has("id"):
        ids = table.each(results.column("key"), lambda text: _only_id(agent, cells.label(text)))
    else:
        ids = table.whole_numbers(results.column("id")).tolist()
    outcomes = results.outcomes(models)
    named = (
        {"action": models.axes.action}
        if table.find({"action", "arm", "variant"}) is not None
        else {}
    )
    if models.contexts and results.has("context"):
        named["context"] = Axis("context", models.contexts)
    with source.blaming(table.name):
        records = agent.log(ids) if named or "batch" in table.keys else []
    if (j := table.find({"batch"})) is not None:
        results.require_same(j, [record.batch for record in records], "the log")
    for role, axis in named.items():
        for i, position in enumerate(results.labels(role, axis)[1].tolist()):
            if (logged := getattr(records[i], role)) != (written := axis.labels[position]):
                fault = f'decision {ids[i]} was "{logged}", not "{written}".'
                table.refuse(i, results.column(role), fault)
    return ids, [models.outcomes[x] if isinstance(x, int) else x for x in outcomes]


def _only_id(agent: Agent, key: str) -> int:
    if hasattr(found := agent.find(key), "ids"):
        raise InputError(f'"{key}" is the key of a batch; tell its counts, with --key.')
    return found.id


def read_counts(results: Results, agent: Agent, batch: int) -> dict[str, Any]:
    """A batch's counts, from the columns action and successes, or action, outcome and count.

    Columns of visitors, of failures and of the batch must agree with the log.
    """
    table, models, sizes = results.table, agent.models, agent.sizes(batch)
    actions = [models.actions[a] for a in results.labels("action", models.axes.action)[1]]
    by_outcome = results.has("count") and not results.counted
    keys: list[Any] = actions
    if by_outcome:
        keys = list(zip(actions, map(int, results.outcomes(models)), strict=True))
    counts: dict[Any, int] = {}
    numbers = table.whole_numbers(results.column("count" if by_outcome else "outcome"))
    for i, count in enumerate(numbers.tolist()):
        if keys[i] in counts:
            table.refuse(i, None, "an earlier row counts the same thing; give one total.")
        counts[keys[i]] = count
    played = np.array([sizes.get(action, 0) for action in actions])
    if results.has("visitors"):
        results.require_same("visitors", played, f"batch {batch}")
    if results.has("failures") and not by_outcome:
        results.require_same("failures", played - numbers, f"batch {batch}")
    if (j := table.find({"batch"})) is not None:
        results.require_same(j, batch, "--batch")
    if not by_outcome:
        return counts
    nested: dict[str, Any] = {}
    for (action, outcome), count in counts.items():
        nested.setdefault(action, {})[models.outcomes[outcome]] = count
    return nested
