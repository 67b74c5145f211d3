"""`air-solver curve`: how hard a problem is, from its complexity curves."""

import dataclasses
from pathlib import Path

import click

from air_solver.analysis.complexity.classification import classify
from air_solver.analysis.complexity.curves import air_curve, dec_curve
from air_solver.cli.common import (
    check_outputs,
    json_option,
    problem_argument,
    progress_bar,
    say,
    show_json,
    show_table,
)
from air_solver.hypotheses.model_class import ModelClass


@click.command()
@problem_argument()
@click.option("--only", type=click.Choice(["air", "dec"], False), help="Trace one curve, not both.")
@click.option(
    "--eta", "etas", type=float, multiple=True, help="A point of the AIR curve; repeat it."
)
@click.option("--gamma", "gammas", type=float, multiple=True, help="A point of the DEC curve.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Save a plot (.png, .pdf or .svg).",
)
@json_option
def curve(
    models: ModelClass,
    only: str | None,
    etas: tuple[float, ...],
    gammas: tuple[float, ...],
    plot: Path | None,
    as_json: bool,
) -> None:
    """Trace the worst-case AIR against eta, and the worst-case DEC against gamma.

    The DEC is taken over the convex hull of the hypotheses. Each curve's exponent suggests how
    regret grows when every round may bring any mixture of them.
    """
    check_outputs(plot, None, [click.get_current_context().params["problem"]])
    if (only == "air" and gammas) or (only == "dec" and etas):
        raise click.UsageError("--eta is for the AIR curve, and --gamma for the DEC curve.")
    curves = []
    for name, trace, points in (("air", air_curve, etas), ("dec", dec_curve, gammas)):
        if only in (None, name):
            with progress_bar(f"Worst-case {name.upper()}") as progress:
                curves.append(trace(models, points or None, progress))
    regime = classify(models)
    if as_json:
        fits = {
            x.name.lower(): dataclasses.asdict(x) | {"exponent": x.exponent, "rate": x.rate}
            for x in curves
        }
        show_json({"estimate": "lower", "regime": regime.regime} | fits)
    else:
        for x in curves:
            rows = zip(x.points, x.values, strict=True)
            show_table([x.parameter, f"worst-case {x.name}"], rows, text_columns=0)
            say(x.summary)
        say()
        say("Each value is a lower estimate: the worst reference is searched for.")
        say(f"The exact regime is {regime.regime}, with minimax regret of order {regime.rate}.")
    if plot:
        from air_solver.analysis.plots import plot_curves

        plot_curves(curves, plot)
