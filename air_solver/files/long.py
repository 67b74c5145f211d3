"""The long table: a row per hypothesis, action and outcome."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeAlias

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.tables.header import NAME_HEADINGS
from air_solver.files.tables.summaries import average_among, names_a_weight
from air_solver.files.tables.table import Table, as_list
from air_solver.files.wide import PRIOR_HEADINGS
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import Axis

Factor: TypeAlias = tuple[list[str], Array]

_HEADINGS = {
    "action": {"action", "actions", "arm"},
    "outcome": {"outcome", "outcomes"},
    "probability": {"probability", "probabilities", "prob", "likelihood"},
    "reward": {"reward", "rewards", "payoff", "payoffs"},
    "mean reward": {"mean reward", "expected reward"},
    "prior": PRIOR_HEADINGS,
}
_REQUIRED = ("action", "outcome", "probability")


def is_long(table: Table) -> bool:
    """Whether the headings are those of a long table, give or take a missing one."""
    keys = {table.keys[j] for j in table.columns}
    return sum(bool(keys & _HEADINGS[name]) for name in _REQUIRED) >= 2


def read_long(table: Table, skip_rows: Iterable[str] | None) -> ModelClass:
    """Any finite class. Outcomes that are not listed have probability zero."""
    column = _columns(table)
    table.name_column = column["hypothesis"]
    if skipped := as_list(skip_rows):
        table = table.take(~table.matching(column["hypothesis"], skipped))
    if not len(table):
        raise InputError(f"{table.name} has no rows left.")
    factors = [_factor(table, column[name]) for name in ("hypothesis", "action", "outcome")]
    (hypotheses, m), (actions, a), (outcomes, o) = _merge_letter_cases(factors)
    if outcomes == ["1", "0"] and "reward" in column:  # so that position 1 is the success
        outcomes, o = ["0", "1"], 1 - o
    shape = (len(hypotheses), len(actions), len(outcomes))
    checks.require_memory(48.0 * np.prod(shape, dtype=float), f"{table.name}, of shape {shape},")
    cell = np.ravel_multi_index((m, a, o), shape)
    _refuse_repeats(table, cell)
    likelihood = np.zeros(shape)
    likelihood.ravel()[cell] = table.probabilities(column["probability"])
    axes = list(map(Axis, ("hypothesis", "action"), (hypotheses, actions)))
    with source.blaming(table.name):
        axes.append(Axis("outcome", outcomes))
        likelihood = checks.distributions(likelihood, "probability", axes)
    if (average := average_among(hypotheses, likelihood)) is not None:
        fault = "this is the average of the others. Leave it out with skip_rows= or --skip-row."
        table.refuse(int(np.argmax(m == average)), None, fault)

    pair, event = m * shape[1] + a, a * shape[2] + o
    rewards = payoffs = prior = None
    if "reward" in column:
        paid = table.numbers(column["reward"])
        payoffs = _payoffs(paid, event, shape[1:])
        rewards = _mean_rewards(paid, payoffs, likelihood, cell, pair)
    if "mean reward" in column:
        rewards = _per_group(table, column["mean reward"], pair).reshape(shape[:2])
    if "prior" in column:
        prior = _per_group(table, column["prior"], m)
    assert rewards is not None
    labels = {"hypotheses": hypotheses, "actions": actions, "outcomes": outcomes}
    with source.blaming(table.name):
        return ModelClass(likelihood, rewards, prior=prior, payoffs=payoffs, **labels)


def _columns(table: Table) -> dict[str, int]:
    found = {name: table.find(headings) for name, headings in _HEADINGS.items()}
    found["hypothesis"] = table.find({"hypothesis"})
    if found["hypothesis"] is None:
        found["hypothesis"] = table.find(NAME_HEADINGS)
    if found["hypothesis"] is None and table.columns[0] not in found.values():
        found["hypothesis"] = table.columns[0]
    column = {name: j for name, j in found.items() if j is not None}
    for name in ("hypothesis", *_REQUIRED, "mean reward" if "mean reward" in column else "reward"):
        if name not in column:
            raise InputError(
                f'{table.name}, row {table.header_row}: there is no column "{name}". A long table '
                "has the columns hypothesis, action, outcome, probability and reward."
            )
    for j in sorted(set(table.columns) - set(column.values())):
        if names_a_weight(table.keys[j]) and table.holds_numbers(j):
            raise InputError(
                f'{table.name}, column "{table.header[j]}": if this is the prior, head it "prior". '
                "If not, leave it out with skip_columns= or --skip-column."
            )
    return column


def _factor(table: Table, j: int) -> Factor:
    """A column's labels in order of appearance, and each row's position among them."""
    column = table.labels(j)
    labels = list(dict.fromkeys(column))
    position = dict(zip(labels, itertools.count()))
    return labels, np.fromiter(map(position.__getitem__, column), np.intp, len(column))


def _merge_letter_cases(factors: list[Factor]) -> list[Factor]:
    """Take "Drama" for "drama", in its commonest spelling, unless rows tell the two apart."""
    for axis, (labels, codes) in enumerate(factors):
        keys = list(map(str.casefold, labels))
        if len(set(keys)) == len(keys):
            continue
        spelling = dict.fromkeys(keys, "")
        spelling |= {keys[i]: labels[i] for i in np.argsort(np.bincount(codes), kind="stable")}
        position = dict(zip(spelling, itertools.count()))
        merged = factors.copy()
        merged[axis] = list(spelling.values()), np.array([position[key] for key in keys])[codes]
        if np.unique([codes for _, codes in merged], axis=1).shape[1] == len(codes):
            factors = merged
    return factors


def _refuse_repeats(table: Table, cell: Array) -> None:
    repeated = np.flatnonzero(np.bincount(cell) > 1)
    if len(repeated):
        first, second = np.flatnonzero(cell == repeated[0])[:2].tolist()
        fault = f"row {table.row_number(first)} has the same hypothesis, action and outcome."
        table.refuse(second, None, f"{fault} To keep one kind of row, use where= or --where.")


def _spread(values: Array, group: Array, size: int) -> tuple[Array, Array]:
    """Each group's first value, NaN if it has none; and which rows differ from it."""
    first = np.full(size, np.nan)
    first[group[::-1]] = values[::-1]
    return first, first[group] != values


def _payoffs(paid: Array, event: Array, shape: tuple[int, int]) -> Array | None:
    """(K, O) rewards, if they depend on the action and the outcome alone."""
    first, differs = _spread(paid, event, shape[0] * shape[1])
    if differs.any():
        return None
    payoffs = first.reshape(shape)
    # An outcome that never occurs must not widen an action's range of payoffs.
    return np.where(np.isnan(payoffs), np.nanmin(payoffs, axis=1, keepdims=True), payoffs)


def _mean_rewards(
    paid: Array, payoffs: Array | None, likelihood: Array, cell: Array, pair: Array
) -> Array:
    if payoffs is not None:
        return np.einsum("mao,ao->ma", likelihood, payoffs)
    first, differs = _spread(paid, pair, likelihood[..., 0].size)
    means = np.bincount(pair, likelihood.ravel()[cell] * paid) if differs.any() else first
    return means.reshape(likelihood.shape[:2])


def _per_group(table: Table, j: int, group: Array) -> Array:
    """The one value that column j holds for each group of rows, written once or repeated."""
    written = table.filled(j)
    unwritten = np.bincount(group, written)[group] == 0
    rows = written | unwritten  # the second kind, so that `numbers` names the first of them
    table, group = table.take(rows), group[rows]
    first, differs = _spread(table.numbers(j), group, int(group.max()) + 1)
    if differs.any():
        i = int(differs.argmax())
        earlier = table.row_number(int(np.argmax(group == group[i])))
        table.refuse(i, j, f"it differs from row {earlier}, which is about the same thing.")
    return first


def long_rows(models: ModelClass) -> Iterator[list[object]]:
    """The class as a long table, header first."""
    columns = {"probability": models.likelihood}
    means = None
    if models.payoffs is not None:
        columns["reward"] = models.payoffs
        means = np.einsum("mao,ao->ma", models.likelihood, models.payoffs)
    if means is None or not np.array_equal(means, models.rewards):
        columns["mean reward"] = models.rewards[..., None]
    if models.has_prior:
        columns["prior"] = models.prior[:, None, None]
    yield ["hypothesis", "action", "outcome", *columns]
    values = np.stack(np.broadcast_arrays(*columns.values()), axis=-1).reshape(-1, len(columns))
    names = itertools.product(models.hypotheses, models.actions, models.outcomes)
    for labels, row in zip(names, values, strict=True):
        yield [*labels, *row.tolist()]
