"""The wide table: a row per hypothesis, a column per action, success probabilities between."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.files import source
from air_solver.files.tables import cells
from air_solver.files.tables.header import NAME_HEADINGS
from air_solver.files.tables.summaries import refuse_summary_rows, summary_column
from air_solver.files.tables.table import Table, as_list
from air_solver.hypotheses.model_class import ModelClass

PRIOR_HEADINGS = {"prior", "priors", "prior weight", "prior probability", "weight", "weights"}

_PAYOFF_ROW = re.compile(r"(pay-?offs?|prices?)( ?\(.*\))?:?", re.IGNORECASE)
_IN_PERCENT = re.compile(r"[(\[]%[)\]]|\bin (%|percent)", re.IGNORECASE)
_PRICE_WORD = re.compile(r"^price[ _:=]*", re.IGNORECASE)
_MONEY = re.compile(
    rf"(?<![a-z]){cells.CURRENCY} ?\d|\d ?{cells.CURRENCY}|price\W*\d", re.IGNORECASE
)
_DISCOUNT = re.compile(r"\b(off|discount|coupon)\b", re.IGNORECASE)
_SKIP_COLUMN = " If the column is no action, leave it out with skip_columns= or --skip-column."
_SKIP_ROW = (
    "Leave it out with skip_rows= or --skip-row. If it says what a success pays, name it "
    '"payoff"; if it is a hypothesis, give it another name.'
)


def read_wide(
    table: Table, columns: Iterable[str] | None, skip_rows: Iterable[str] | None, payoff: Any
) -> ModelClass:
    """A class of Bernoulli hypotheses. The arguments are `load`'s."""
    named = table.name_column = _name_column(table)
    if skipped := as_list(skip_rows):
        table = table.take(~table.matching(named, skipped))
    prior = table.without({named}).find(PRIOR_HEADINGS)
    if wanted := as_list(columns):
        actions = [table.column(name) for name in wanted]
        if named in actions or prior in actions:
            raise InputError(f"{table.name}: the columns of names and of the prior are no actions.")
    else:
        headed = [j for j in table.columns if table.header[j] and j != named]
        actions = list(filter(table.holds_numbers, headed))
    actions = [j for j in actions if j not in (named, prior)]
    _check_headings(table, named, actions)
    if not wanted:
        _refuse_summary_column(table, actions)
    names = table.labels(named)
    if payoff is None and _has_row_per_price(table, named, actions):
        return _read_by_price(table, named, actions, names)
    _refuse_turned(table, named, actions)
    payoff_rows = _payoff_rows(names)
    if payoff_rows[1:]:
        table.refuse(payoff_rows[1], None, "a second row of payoffs; keep one.")
    if payoff_rows:
        written = [table.take(np.array(payoff_rows)).numbers(j)[0] for j in actions]
        if payoff is not None:
            fault = (
                "the table has its payoffs, so leave out the option, or this row with skip_rows=."
            )
            table.refuse(payoff_rows[0], None, fault)
        payoff = written
        table = table.take(np.arange(len(table)) != payoff_rows[0])
        del names[payoff_rows[0]]
    if not names:
        raise InputError(f"{table.name} has no row that is a hypothesis.")
    refuse_summary_rows(table, names, actions, _SKIP_ROW)
    means = np.array([table.probabilities(j, _skipping_advice) for j in actions]).T
    weights = None if prior is None else table.numbers(prior)
    if payoff is None or isinstance(payoff, str):
        payoff = _payoff_from_headings(table, actions, payoff)
    labels = [table.header[j] for j in actions]
    try:
        with source.blaming(table.name):
            return _bernoulli(means, payoff, labels, hypotheses=names, prior=weights)
    except InputError:
        _refuse_repeats(table, names)
        raise


def _bernoulli(means: Array, payoff: Any, actions: list[str], **keywords: Any) -> ModelClass:
    """`ModelClass.bernoulli`, without its further check of every name and number."""
    first = ModelClass.bernoulli(means[:1], payoff=payoff, actions=actions)
    assert first.payoffs is not None
    likelihood = np.empty((*means.shape, 2))
    likelihood[..., 1] = means
    np.subtract(1, likelihood[..., 1], out=likelihood[..., 0])
    rewards = likelihood[..., 1] * first.payoffs[:, 1]
    return first.replace(likelihood=likelihood, rewards=rewards, payoffs=first.payoffs, **keywords)


def _has_row_per_price(table: Table, named: int, others: list[int]) -> bool:
    """Whether the demand curves run down the columns, beside a column of prices."""
    if any(cells.is_number(_PRICE_WORD.sub("", table.header[j])) for j in others):
        return False
    if table.keys[named] in NAME_HEADINGS:
        return False
    names = [row[named] for row in table.sample if cells.heading(row[named]) not in PRIOR_HEADINGS]
    if not names:
        return False
    money = all(cells.is_number(name) and _MONEY.search(name) for name in names)
    return money or (table.keys[named].startswith("price") and cells.is_number(names[0]))


def _read_by_price(table: Table, named: int, curves: list[int], names: list[str]) -> ModelClass:
    weights = None
    weighting = np.array([cells.heading(name) in PRIOR_HEADINGS for name in names])
    if weighting.sum() > 1:
        table.refuse(np.flatnonzero(weighting)[1], None, "a second row of weights; keep one.")
    if weighting.any():
        weights = [table.take(weighting).numbers(j)[0] for j in curves]
        table = table.take(~weighting)
    refuse_summary_rows(table, table.labels(named), curves, "Leave it out with skip_rows=.")
    prices, means = table.numbers(named), np.array([table.probabilities(j) for j in curves])
    with source.blaming(table.name):
        labels = {"hypotheses": [table.header[j] for j in curves], "actions": table.labels(named)}
        return ModelClass.bernoulli(means, payoff=prices, prior=weights, **labels)


def _refuse_turned(table: Table, named: int, actions: list[int]) -> None:
    """Refuse what has the marks of a row per action and a column per hypothesis."""
    marks = [table.header[j] for j in actions if table.keys[j] in ("payoff", "payoffs")]
    marks += [table.header[named]] * (table.keys[named] in ("action", "actions", "arm", "arms"))
    marks += [
        name for name in table.take(np.array([0, -1])).labels(named) if name.lower() == "prior"
    ]
    if marks:
        raise InputError(
            f'{table.name}: "{marks[0]}" suggests that the rows are actions. Transpose the table '
            "so that each row is a hypothesis, with the prior in a column and payoffs in a row."
        )


def _payoff_rows(names: list[str]) -> list[int]:
    text = "".join(names).lower()
    if "pay" not in text and "price" not in text:
        return []
    return [i for i, name in enumerate(names) if name[0] in "pP" and _PAYOFF_ROW.fullmatch(name)]


def _name_column(table: Table) -> int:
    """The column headed "hypothesis" or the like, or else the first."""
    for headings in ({"hypothesis"}, NAME_HEADINGS):
        found = [j for j in table.columns if table.keys[j] in headings]
        if found and (headings == {"hypothesis"} or not _mostly_fractions(table, found[0])):
            return found[0]
    if not table.columns:
        raise InputError(f"{table.name} has no columns left.")
    first = table.columns[0]
    if not table.header[first]:
        return first
    if not _mostly_fractions(table, first) and table.keys[first] not in PRIOR_HEADINGS:
        return first
    text = [j for j in table.columns if not table.holds_numbers(j)]
    if len(text) == 1:
        return text[0]
    raise InputError(
        f'{table.name}, column "{table.header[first]}": the first column holds numbers where the '
        "hypotheses' names belong. Add a column of names or, if these are they, "
        'head it "hypothesis".'
    )


def _mostly_fractions(table: Table, j: int) -> bool:
    return 2 * sum(cells.is_fraction(row[j]) for row in table.sample) >= len(table.sample)


def _skipping_advice(table: Table, j: int) -> str:
    return "" if _mostly_fractions(table, j) else _SKIP_COLUMN


def _check_headings(table: Table, named: int, actions: list[int]) -> None:
    header = f"{table.name}, row {table.header_row}"
    if not actions:
        raise InputError(
            f"{header}: no column of numbers stands beside the names. The table needs a row per "
            "hypothesis, a column per action and success probabilities in the cells."
        )
    headings = [table.header[j] for j in actions]
    percentages = any("%" in row[j] for row in table.sample for j in actions)
    like_data = sum(cells.is_fraction(x) and ("%" in x) == percentages for x in headings)
    if 2 * like_data >= len(actions) and table.keys[named] not in NAME_HEADINGS | {""}:
        raise InputError(
            f"{header} looks like probabilities, not like the actions' names. Add a header or, "
            'if this is it, head the column of names "hypothesis".'
        )
    for text in (*table.titles, table.header[named], *headings):
        if _IN_PERCENT.search(text) and not percentages:
            raise InputError(
                f'{table.name}: "{text}" says percent, but no cell has a % sign, so 0.5 may mean '
                "0.5% or a half. Add the sign to the cells, or take it out of the heading."
            )


def _refuse_summary_column(table: Table, actions: list[int]) -> None:
    if found := summary_column(table, actions):
        heading, weighs = found
        raise InputError(
            f'{table.name}, column "{heading}": this looks like '
            + ('a prior; if so, head it "prior".' if weighs else "a summary of the others.")
            + f"{_SKIP_COLUMN} If it is one, name every action with columns= or --column."
        )


def _refuse_repeats(table: Table, names: list[str]) -> None:
    first: dict[str, int] = {}
    for i, name in enumerate(names):
        if first.setdefault(name, i) != i:
            kinds = [
                j for j in table.columns if j != table.name_column and not table.holds_numbers(j)
            ]
            advice = "Give each hypothesis its own."
            if kinds:
                column, value = table.header[kinds[0]], cells.label(table.text(kinds[0])[0])
                advice = (
                    f'To keep one kind of row, use where={{"{column}": "{value}"}} '
                    f'or --where "{column}={value}".'
                )
            table.refuse(
                i, None, f"row {table.row_number(first[name])} has this name too. {advice}"
            )


def _payoff_from_headings(table: Table, actions: list[int], payoff: str | None) -> Array | None:
    """The prices that head the columns; None, for a payoff of 1, if they plainly are no prices."""
    headings = [table.header[j] for j in actions]
    amounts = [_PRICE_WORD.sub("", text) for text in headings]
    money = [
        bool(_MONEY.search(text.replace("_", " "))) and not _DISCOUNT.search(text)
        for text in headings
    ]
    numbers = [cells.is_number(text) and "%" not in text for text in amounts]
    if payoff is not None:
        checks.choice(payoff, "A payoff given as a word", ["headings"])
    elif headings == list(map(str, range(len(actions)))):
        return None
    elif not (all(numbers) and (any(money) or "price" in table.keys[table.columns[0]])):
        if 2 * sum(map(max, money, numbers)) <= len(actions):
            return None
        shown = ", ".join(f'"{text}"' for text in headings[:3]) + (", ..." if headings[3:] else "")
        raise InputError(
            f"{table.name}, row {table.header_row}: the columns {shown} may be prices, and no row "
            'says what a success pays. Add a row named "payoff". Or, if a sale earns the number '
            'at the top, use payoff="headings" or --payoff headings; if all successes count the '
            "same, payoff=1 or --payoff 1."
        )
    prices = []
    for text, amount in zip(headings, amounts, strict=True):
        try:
            prices.append(cells.number(amount, table.decimal))
        except ValueError as error:
            where = f'{table.name}, row {table.header_row}, column "{text}"'
            raise InputError(f"{where}: as a price, {error}") from None
    return np.array(prices)


def wide_rows(models: ModelClass) -> Iterator[list[object]] | None:
    """The class as a wide table, header first; None if it is not a plain Bernoulli class."""
    if models.outcomes != ("failure", "success") or models.payoffs is None:
        return None
    means, pays = models.likelihood[..., 1], models.payoffs[:, 1]
    exact = np.array_equal(models.likelihood[..., 0], 1 - means)
    if not exact or models.payoffs[:, 0].any() or not np.array_equal(models.rewards, means * pays):
        return None
    prior = models.has_prior
    table = np.column_stack([means, models.prior]) if prior else means

    def rows() -> Iterator[list[object]]:
        yield ["hypothesis", *models.actions, *["prior"] * prior]
        for name, row in zip(models.hypotheses, table, strict=True):
            yield [name, *row.tolist()]
        yield ["payoff", *pays.tolist(), *[""] * prior]

    return rows()
