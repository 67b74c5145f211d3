"""Problems by path or by name."""

import functools
import os
from collections.abc import Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.errors import InputError
from air_solver.files.contexts import context_column, read_contextual
from air_solver.files.long import is_long, read_long
from air_solver.files.results.roles import looks_like_results
from air_solver.files.settings import read_npz, read_toml
from air_solver.files.tables.table import read_table
from air_solver.files.wide import read_wide

EXAMPLES = {
    "pricing": "Ten prices in dollars, under logistic demand curves",
    "segments": "Five prices for three kinds of customer, as contexts",
    "headlines": "Click rates of five headlines, with a prior",
    "ratings": "Three-level ratings of films, as a long table",
    "dose-finding": "Find the dose nearest 25% toxicity; the reward is never seen",
    "apple-tasting": "An easy partial-monitoring game",
    "spam-filter": "A hard partial-monitoring game: information has to be bought",
    "feedback-graph": "Each action also shows its neighbours' rewards",
    "one-sparse": "Assortments, where binary search beats Thompson sampling",
    "two-arms": "A known arm against an unknown one",
}
"""What each example shows, by name."""


def example_file(name: str) -> Path:
    """Where an example is installed."""
    folder = Path(str(resources.files("air_solver.examples")))
    return next(folder.glob(f"{checks.choice(name, 'An example', EXAMPLES)}.*"))


def load(
    path: str | os.PathLike[str],
    *,
    payoff: ArrayLike | str | None = None,
    columns: Iterable[str] | None = None,
    skip_columns: Iterable[str] | None = None,
    where: Mapping[str, object] | None = None,
    skip_rows: Iterable[str] | None = None,
    context: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
) -> Any:
    """The class in a CSV, TSV, xlsx, TOML or npz file: a `ModelClass`, unless it names a bandit.

    payoff: what a success pays in a wide table: a number, one per action, or "headings".
    columns: the columns of a wide table that are actions; by default, all that hold numbers.
    skip_columns, skip_rows: the names of columns, and of hypotheses, to leave out.
    where: keep only the rows with these values, as in {"Rate": "DLT"}.
    context: the column of contexts, if it is not headed "context". It gives a `Contextual`.
    sheet: the title of a workbook's sheet, if several hold tables.
    encoding: a text file's, if it is not UTF-8, UTF-16 or Windows-1252.
    decimal: "." or ",", where the table does not show what 1,200 means.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not {path!r}.")
    path = Path(path).expanduser()
    reading = {"sheet": sheet, "decimal": decimal, "where": where, "skip_columns": skip_columns}
    wide_only = {"payoff": payoff, "columns": columns}
    if path.suffix.lower() in (".toml", ".npz"):
        _refuse_options(
            path, "a table", reading | wide_only | {"skip_rows": skip_rows, "context": context}
        )
        if path.suffix.lower() == ".toml":
            return read_toml(path, encoding)
        _refuse_options(path, "a text file", {"encoding": encoding})
        return read_npz(path)
    table = read_table(path, {"hypothesis", "outcome"}, encoding=encoding, **reading)  # type: ignore[arg-type]
    if looks_like_results(table) and not columns:
        raise InputError(
            f"{path} looks like a log of results, and a problem is a list of hypotheses. To judge "
            "a finished test, use air.report or `air-solver report`; to start from it, history= "
            "or `air-solver live start --history`; to replay it, air.load_means or --means."
        )
    read = functools.partial(read_wide, columns=columns, skip_rows=skip_rows, payoff=payoff)
    if is_long(table):
        _refuse_options(path, "a wide table", wide_only)
        read = functools.partial(read_long, skip_rows=skip_rows)
    column = context_column(table, context)
    return read(table) if column is None else read_contextual(table, column, read)


def _refuse_options(path: Path, kind: str, options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"The option {name} is for {kind}, which {path} is not.")


def example(name: str) -> Any:
    """One of the built-in problems, which `air-solver examples` lists."""
    return load(example_file(name))


def open_problem(source: str, **options: Any) -> Any:
    """A file or, where there is no such file, an example's name. `options` are `load`'s."""
    if source in EXAMPLES and not os.path.isfile(source):
        return load(example_file(source), **options)
    if not os.path.exists(os.path.expanduser(source)):
        raise InputError(f'"{source}" is neither a file nor an example ({", ".join(EXAMPLES)}).')
    return load(source, **options)
