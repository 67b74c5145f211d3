"""A table of results, added up by period and action."""

from typing import NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.files.results.periods import pooled
from air_solver.files.results.table import Results
from air_solver.hypotheses.base import Models
from air_solver.labels import Axis

PERIOD_SIZE = 20
"""Periods with fewer visitors than this per action are pooled: one visitor shows no split."""


class Tallies(NamedTuple):
    """Entries, by positions. An outcome of NaN is unknown."""

    period: Array
    context: Array
    action: Array
    outcome: Array
    times: Array

    def summed(self, rows: Array, weights: Array | float, actions: int) -> Array:
        """(rows, K): each entry's count times its weight, in its row."""
        size = (int(rows.max(initial=0)) + 1) * actions
        checks.require_memory(64.0 * size, "A table of periods × actions")
        sums = np.bincount(rows * actions + self.action, self.times * weights, size)
        return sums.reshape(-1, actions).astype(float)

    def totals(self, weights: Array | float, actions: int) -> Array:
        """(K,): the same, over all the entries."""
        return self.summed(np.zeros_like(self.period), weights, actions)[0]


def tally_results(
    results: Results, models: Models | None = None, actions: Axis | None = None
) -> tuple[Tallies, Axis, Axis | None]:
    """Also returns the actions, and the contexts if there are any. A class fixes both."""
    actions, chosen = results.labels("action", models.axes.action if models else actions)
    contexts, where = None, np.zeros(len(chosen), np.int64)
    if models.contexts if models else results.has("context"):
        known = Axis("context", models.contexts) if models else None
        contexts, where = results.labels("context", known)
    rows, outcomes, counts = results.entries(models)
    if not counts[~np.isnan(outcomes)].any():
        raise InputError(f"{results.table.name} has no visitor with a result.")
    periods = results.periods[rows]
    if counts.max() == 1:
        periods = pooled(np.bincount(periods, counts), PERIOD_SIZE * len(actions.labels))[periods]
    return Tallies(periods, where[rows], chosen[rows], outcomes, counts), actions, contexts


def are_amounts(outcomes: Array) -> bool:
    """Whether outcomes that no class has read are rewards with no limits, such as revenue."""
    return bool(((outcomes < 0) | (outcomes > 1)).any())
