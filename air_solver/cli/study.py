"""`air-solver run` and `air-solver compare`: simulations, and their report."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, cast

import click

from air_solver.cli.common import (
    Command,
    check_outputs,
    json_option,
    progress_bar,
    say,
    show_json,
    stacked,
)
from air_solver.cli.comparisons import comparison_document, show_comparison
from air_solver.cli.compile import compile_aside
from air_solver.cli.file_options import EVERY, file_options, refuse_unread
from air_solver.files.load import open_problem
from air_solver.files.means import read_truth
from air_solver.hypotheses.base import Models
from air_solver.labels import Axis, position_of
from air_solver.rules.catalogue import make_rule, rule_names
from air_solver.rules.rule import Rule
from air_solver.simulation import compare as comparing
from air_solver.simulation.reacting import Truth
from air_solver.simulation.truths import Adversary, Seasons, Switch

TRUTHS: dict[str, tuple[Truth, str]] = {
    "fixed": (None, "each run draws its truth from the prior, and keeps it"),
    "switching": (Switch(), "a quarter of the way through, the best action changes"),
    "seasons": (Seasons(), "five equal spells, in each of which a fresh draw holds"),
    "adversary": (Adversary(), "each round brings the hypothesis that is worst for the policy"),
}

_OUTPUT = click.Path(dir_okay=False, writable=True, readable=False, path_type=Path)
_COUNT = click.IntRange(min=1)


class Subject(NamedTuple):
    """The class to play on; and the path and the truth of --means, with how it was read."""

    models: Models
    means: str | None = None
    truth: Truth = None
    notes: Sequence[str] = ()


def study_options(default_truths: Sequence[str]) -> Command:
    """Add the options that `report` takes."""
    return stacked(
        click.argument("problem", required=False),
        click.option(
            "--truth",
            "truths",
            multiple=True,
            help=f"A hypothesis's name, or one of: {', '.join(TRUTHS)}. May be repeated. "
            f"[default: {', '.join(default_truths)}]",
        ),
        click.option(
            "--means",
            type=click.Path(),
            help="A truth from a table: a past test's results, or success rates with a column per "
            "action and a row per round. With no PROBLEM, the actions are independent arms.",
        ),
        click.option(
            "--horizon", type=_COUNT, help="Rounds per run.  [default: those of --means, or 1000]"
        ),
        click.option("--runs", type=_COUNT, default=comparing.DEFAULT_RUNS, show_default=True),
        click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True),
        click.option(
            "--delay", type=click.IntRange(min=0), default=0, help="Rounds by which feedback lags."
        ),
        click.option("--batch", type=_COUNT, default=1, help="Decisions drawn from each policy."),
        click.option(
            "--context",
            metavar="COLUMN",
            help="The column of --means that names each row's context. With no PROBLEM, each "
            "context has independent arms.",
        ),
        click.option("--jobs", type=_COUNT, help="Cores to use.  [default: all]"),
        click.option("--plot", type=_OUTPUT, help="Save the regret plot: .png, .pdf or .svg."),
        click.option("--csv", type=_OUTPUT, help="Save the regret curves as a table."),
        json_option,
        functools.partial(file_options, names=EVERY),
    )


def report(
    rules: Sequence[Rule],
    subject: Subject,
    default_truths: Sequence[str],
    remarks: Sequence[str] = (),
    *,
    truths: Sequence[str],
    jobs: int | None,
    plot: Path | None,
    csv: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Simulate, print the table with `remarks` under it, and save what was asked for."""
    models, means, tabled, notes = subject
    check_outputs(plot, csv, [click.get_current_context().params["problem"], means])
    named = {name: _truth(name, models) for name in truths or (() if means else default_truths)}
    if means:
        named[means if Path(means).name in named else Path(means).name] = tabled
    with progress_bar("Simulating") as progress:
        result = comparing.compare(
            rules, models, named, n_jobs=jobs or -1, progress=progress, **settings
        )
    if as_json:
        show_json(comparison_document(result))
    else:
        built_in = [name for name, truth in named.items() if not isinstance(truth, str)]
        meanings = [f"Truth {name}: {TRUTHS[name][1]}." for name in built_in if name in TRUTHS]
        show_comparison(result, [*remarks, *notes, *meanings])
    for path, save in ((csv, result.to_csv), (plot, result.plot)):
        if path is not None:
            save(path)
            if not as_json:
                say(f"Saved {path}")


def _truth(name: str, models: Models) -> Truth:
    hypotheses = models.hypotheses
    if name in hypotheses:
        return name
    if name.lower() not in TRUTHS:
        position_of(name, Axis("truth", (*TRUTHS, *hypotheses)))
    return TRUTHS[name.lower()][0]


def _subject(options: dict[str, Any]) -> Subject:
    """Takes its own out of `options`. Those for reading go to the PROBLEM, or else to --means."""
    problem, means, context, reading = map(options.pop, ("problem", "means", "context", "reading"))
    if problem is None and means is None:
        raise click.UsageError("Give a PROBLEM, or --means for independent arms.")
    own = {x: reading.pop(x) for x in list(reading) if means and (x == "headings" or not problem)}
    refuse_unread({"headings": None} if "headings" in reading else {}, "a table of --means")
    refuse_unread({"skip_rows": None} if "skip_rows" in own else {}, "a PROBLEM")
    models = None if problem is None else open_problem(problem, **reading)
    if context is not None and not (means and (models is None or models.contexts)):
        raise click.UsageError("--context names a column of --means, for a class with contexts.")
    if means is None:
        return Subject(cast(Models, models))
    payoff = own.pop("payoff", None)
    notes: list[str] = []
    table = read_truth(means, models, context=context, for_arms=True, **own)
    if models is None:
        models, notes = table.arms(payoff)
    if table.results is not None:
        pooled = [] if models.contexts else table.results.pooling("--context keeps them apart")
        notes += [table.results.reading, *pooled]
    return Subject(models, means, table.truth, notes)


GAMES = {
    "adversarial": ("ams", "allows any mixture of the hypotheses, changing from round to round"),
    "stochastic": ("ams-stochastic", "assumes that one hypothesis holds throughout"),
    "model": ("mams", "assumes that one hypothesis holds throughout, and learns which"),
}


@click.command()
@click.option(
    "--environment",
    "games",
    multiple=True,
    type=click.Choice(list(GAMES), case_sensitive=False),
    help="The game to play; model is that of MAIR.  [default: adversarial, stochastic]",
)
@click.option("--eta", type=float, help="A fixed learning rate.  [default: it tunes itself]")
@study_options(("fixed",))
def run(games: tuple[str, ...], eta: float | None, **options: Any) -> None:
    """Simulate adaptive minimax sampling, and report its regret and certificate."""
    subject = _subject(options)
    both = ("adversarial", "stochastic") if subject.models.hypotheses else ("adversarial",)
    chosen = [GAMES[game] for game in dict.fromkeys(games or both)]
    rules = [make_rule(name, {"eta": eta}) for name, _ in chosen]
    remarks = [f"{rule.name} {line}." for rule, (_, line) in zip(rules, chosen, strict=True)]
    report(rules, subject, ("fixed",), remarks, **options)


@click.command()
@click.option(
    "--rule",
    "names",
    multiple=True,
    type=click.Choice(rule_names(), case_sensitive=False),
    help=f"May be repeated.  [default: {', '.join(comparing.DEFAULT_RULES)}]",
)
@study_options(("fixed", "switching"))
def compare(names: tuple[str, ...], **options: Any) -> None:
    """Compare the regret of decision rules, by simulation.

    Every rule meets the same truths and the same luck. By default the truth is fixed in one half
    of the table and switches in the other, which shows what robustness costs and what it buys.
    """
    models = (subject := _subject(options)).models
    kind = "listed" if models.hypotheses else "arms"
    later = (
        (names or comparing.DEFAULT_RULES)[:0:-1] if models.outcomes and not models.contexts else ()
    )
    compile_aside(*(f"simulate:{name.lower()}:{kind}" for name in later))
    rules = [make_rule(name) for name in dict.fromkeys(names)] or comparing.default_rules(models)
    report(rules, subject, ("fixed", "switching"), **options)
