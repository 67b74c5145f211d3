"""Regret over time, and one run's policy and weights over time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.lines import Line2D

from air_solver.arrays import Array
from air_solver.hypotheses.base import Models
from air_solver.output.figures import COLOURS, FilePath, Plot, finish, literal, panels

if TYPE_CHECKING:
    from air_solver.simulation.runs import History, Runs

PANELS_PER_ROW = 3
MOST_POINTS = 1000
OFF_SCALE = 2.5
"""A curve this many times as high as every other leaves the frame, and does not flatten them."""


def plot_regret(results: Mapping[tuple[str, str], Runs], path: FilePath | None) -> Plot:
    """A colour per rule, from runs keyed by (rule, truth).

    A truth that changes has a panel of dynamic regret, and another of the regret that is certified.
    """
    rules, truths = (list(dict.fromkeys(names)) for names in zip(*results, strict=True))
    views = []
    for truth in truths:
        changes = results[rules[0], truth].changes
        views.append((truth, rules, changes, "dynamic regret" if changes else "regret"))
        if changes and (
            certified := [rule for rule in rules if _is_certified(results[rule, truth])]
        ):
            views.append((truth, certified, False, "regret against one action"))
    columns = min(len(views), PANELS_PER_ROW)
    rows = -(-len(views) // columns)
    figure, axes = panels(rows, columns, (2.9 + 3.9 * columns, 0.3 + 3.4 * rows))
    styles: dict[str, dict[str, Any]] = {
        rule: {"color": COLOURS[i % len(COLOURS)], "lw": (1.8, 0.9)[i // len(COLOURS) % 2]}
        for i, rule in enumerate(rules)
    }
    for panel, (truth, shown, dynamic, label) in zip(axes, views, strict=False):
        _draw_panel(panel, [(results[rule, truth], styles[rule]) for rule in shown], dynamic)
        panel.set(title=literal(f"Truth: {truth}"), xlabel="round", ylabel=f"mean {label}")
    for panel in axes[len(views) :]:
        panel.remove()
    keys = [Line2D([], [], label=literal(rule), **styles[rule]) for rule in rules]
    keys += _explanations(list(results.values()))
    figure.legend(handles=keys, loc="outside right center", frameon=False, fontsize=9)
    return finish(figure, path)


def _is_certified(runs: Runs) -> bool:
    """Outside its guarantee a certificate bounds nothing, and would only mislead."""
    return runs.certificate is not None and runs.within_guarantee


def _draw_panel(panel: Any, entries: Sequence[tuple[Runs, dict[str, Any]]], dynamic: bool) -> None:
    heights = []
    for runs, style in entries:
        curve = runs.curve(MOST_POINTS)
        heights.append(
            _draw_regret(panel, (curve.round, *curve[4:]) if dynamic else curve[:3], style)
        )
        if _is_certified(runs) and not dynamic:
            marker = "_" if runs.delay else None
            panel.plot(curve.round, curve.certificate, "--", marker=marker, ms=14, **style)
            heights[-1] = max(heights[-1], np.nanmax(curve.certificate))
    heights.sort()
    if len(heights) > 2 and heights[-1] > OFF_SCALE * heights[-2] > 0:
        top = 1.25 * heights[-2]
        panel.set_ylim(min(panel.dataLim.y0, 0) - 0.03 * top, top)
    panel.set_xlim(0, entries[0][0].horizon)
    panel.grid(alpha=0.25, lw=0.5)


def _draw_regret(panel: Any, curve: Sequence[Array], style: dict[str, Any]) -> float:
    rounds, regret, error = (np.r_[0, values] for values in curve)
    panel.plot(rounds, regret, **style)
    band = regret - error, regret + error
    panel.fill_between(rounds, *band, color=style["color"], alpha=0.16, lw=0)
    return float(regret.max())


def _explanations(results: Sequence[Runs]) -> list[Line2D]:
    keys = []
    if len(results[0]) > 1:
        label = f"± 1 standard error\n({len(results[0]):,} runs)"
        keys.append(Line2D([], [], color="black", alpha=0.16, lw=7, label=label))
    if any(map(_is_certified, results)):
        label = "certificate: bounds\nexpected regret against\na fixed action"
        keys.append(Line2D([], [], color="black", ls="--", label=label))
    return keys


def plot_history(history: History, models: Models, title: str, path: FilePath | None) -> Plot:
    """Stacked probabilities by round: the policy and, below it, the rule's weights."""
    layers = [("policy", "action", history.policy)]
    if history.weights is not None:
        layers.append((f"weight on each {history.over}", history.over, history.weights))
    figure, axes = panels(len(layers), 1, (8, 0.8 + 2.6 * len(layers)))
    palettes: dict[str, Array] = {}
    for panel, (name, noun, shares) in zip(axes, layers, strict=True):
        labels = models.actions if noun == "action" else models.hypotheses
        # An action has the same colour in both panels.
        shown = palettes.setdefault(noun, np.sort(np.argsort(-shares.sum(0))[: len(COLOURS)]))
        _draw_shares(panel, history.round, shares, shown, labels)
        panel.legend(title=noun, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
        panel.set(ylabel=name, ylim=(0, 1))
        panel.margins(x=0)
    axes[0].set_title(literal(title))
    axes[-1].set_xlabel("round")
    return finish(figure, path)


def _draw_shares(
    panel: Any, rounds: Array, shares: Array, shown: Array, labels: Sequence[str]
) -> None:
    bands, names = list(shares[:, shown].T), [literal(labels[i]) for i in shown]
    colours = list(COLOURS[: len(shown)])
    if len(shown) < len(labels):
        bands.append(np.delete(shares, shown, axis=1).sum(1))
        names.append("the others")
        colours.append("#DDDDDD")
    panel.stackplot(rounds, bands, labels=names, colors=colours, lw=0)
