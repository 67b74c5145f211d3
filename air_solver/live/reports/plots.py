"""A test's rates and traffic over time."""

import textwrap

import numpy as np
from matplotlib.ticker import PercentFormatter, StrMethodFormatter

from air_solver.arrays import Array, top_in_order
from air_solver.live.reports.trials import Trial
from air_solver.output.figures import COLOURS, FilePath, Plot, finish, literal, panels

STRETCHES = 30
FEWEST_PLAYS = 20
"""A rate from fewer would show only its noise."""


def plot_trial(
    trial: Trial, values: Array | None, of_success: bool, title: str, path: FilePath | None
) -> Plot:
    """With no `values`, the rewards were not seen, and only the traffic is drawn."""
    tallies, count = trial.tallies, len(trial.active)
    rows, told = trial.coarse(tallies.times.sum() / STRETCHES), ~np.isnan(tallies.outcome)
    plays = tallies.summed(rows, told, count)
    edges = np.r_[0, plays.sum(1).cumsum()]
    shown = top_in_order(plays.sum(0), len(COLOURS))
    figure, axes = panels(1 if values is None else 2, 1, (8, 5.5))
    lines = (literal(line) for line in textwrap.wrap(title, 44))
    figure.suptitle(textwrap.fill(" ".join(lines), 90), fontsize="medium")
    shares, below = plays / plays.sum(1, keepdims=True).clip(1), np.zeros(len(plays))
    for a, colour in zip(shown, COLOURS, strict=False):
        label = literal(trial.models.actions[a])
        axes[-1].stairs(
            below + shares[:, a], edges, baseline=below, fill=True, color=colour, label=label
        )
        below = below + shares[:, a]
    axes[-1].set(xlabel="Decisions", ylabel="Share of the traffic", ylim=(0, 1))
    axes[-1].yaxis.set_major_formatter(PercentFormatter(1))
    if values is not None:
        rates = tallies.summed(rows, values * told, count) / np.where(
            plays < FEWEST_PLAYS, np.nan, plays
        )
        for a, colour in zip(shown, COLOURS, strict=False):
            axes[0].plot(
                (edges[1:] + edges[:-1]) / 2, rates[:, a], "o-", color=colour, markersize=3
            )
        axes[0].set(ylabel="Success rate" if of_success else "Mean reward")
        if of_success:
            axes[0].yaxis.set_major_formatter(PercentFormatter(1))
    for panel in axes:
        panel.set_xlim(0, max(edges[-1], 1))
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    figure.legend(loc="outside right center", frameon=False, reverse=True)
    return finish(figure, path)
