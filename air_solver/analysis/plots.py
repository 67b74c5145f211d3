"""Complexity curves, and the bounds on regret over the horizon."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from air_solver.output.figures import COLOURS, FilePath, Plot, finish, literal, panels

if TYPE_CHECKING:
    from air_solver.analysis.complexity.curves import Curve
    from air_solver.analysis.regret.horizons import RegretBounds

_TITLES = {"AIR": "Worst-case AIR", "DEC": "Worst-case DEC over the convex hull"}


def plot_curves(curves: Sequence[Curve], path: FilePath | None) -> Plot:
    """A panel per curve."""
    figure, axes = panels(1, len(curves), (0.6 + 4.4 * len(curves), 3.7))
    for panel, curve in zip(axes, curves, strict=True):
        panel.plot(curve.points, curve.values, "o-", color=COLOURS[0], label="lower estimate")
        panel.set(
            xscale="log", xlabel=curve.parameter, ylabel=curve.name, title=_TITLES[curve.name]
        )
        if not np.isnan(curve.exponent):
            _draw_fit(panel, curve)
        panel.grid(alpha=0.25, lw=0.5)
        panel.legend(frameon=False, fontsize=9)
    return finish(figure, path)


def _draw_fit(panel: Any, curve: Curve) -> None:
    etas = curve.points if curve.parameter == "eta" else 1 / curve.points
    shape = etas**curve.exponent
    level = np.exp(np.log(curve.values[-curve.fitted :] / shape[-curve.fitted :]).mean())
    label = f"exponent {curve.exponent:.2f}: regret about $T^{{{curve.rate:.2f}}}$"
    panel.plot(curve.points, level * shape, "--", color=COLOURS[2], label=label)
    # A decade at least, or a level curve would show only its rounding.
    panel.set(yscale="log", ylim=(curve.values[-curve.fitted :].min() / 3, curve.values.max() * 4))


def plot_bounds(bounds: RegretBounds, path: FilePath | None) -> Plot:
    """A line per figure, with the legend in the order of the lines."""
    figure, (panel,) = panels(1, 1, (6, 3.9))
    styles = (":", COLOURS[4]), ("o-", COLOURS[7]), ("o-", COLOURS[0]), ("--", COLOURS[0])
    for (label, values), (line, colour) in zip(bounds.series.items(), styles, strict=False):
        panel.plot(bounds.horizons, values, line, color=colour, ms=4, label=literal(label))
    panel.set(xlabel="horizon T", ylabel="expected regret", ylim=(0, None))
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.grid(alpha=0.25, lw=0.5)
    panel.legend(frameon=False, fontsize=9, reverse=True)
    return finish(figure, path)
