"""A past test's counts, as a truth to simulate against."""

import numpy as np

from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.files.results.table import Results
from air_solver.files.results.tallies import Tallies, tally_results
from air_solver.labels import Axis
from air_solver.simulation.truths import Means


def replay_of(results: Results, actions: Axis | None) -> Means:
    """Each period holds its rates for as many rounds as it had visitors."""
    tallies, axis, _ = tally_results(results, None, actions)
    rates, sizes = _rates(results, tallies, tallies.period, axis)
    if not results.has("period"):
        return Means.headed(rates[0], list(axis.labels), renames=False)
    return Means.headed(rates[sizes > 0], list(axis.labels), False, sizes[sizes > 0])


def rates_by_segment(results: Results, actions: Axis | None) -> tuple[Axis, Axis, Array, Array]:
    """The contexts, the actions, their rates over all periods, and each context's visitors."""
    results.column("context")
    tallies, axis, contexts = tally_results(results, None, actions)
    assert contexts is not None
    return contexts, axis, *_rates(results, tallies, tallies.context, axis)


def _rates(results: Results, tallies: Tallies, rows: Array, axis: Axis) -> tuple[Array, Array]:
    """Where an action had no visitors, it keeps its usual ratio to those that had."""
    known, count = ~np.isnan(tallies.outcome), len(axis.labels)
    plays = tallies.summed(rows, known, count)
    totals = tallies.summed(rows, np.where(known, tallies.outcome, 0), count)
    for a in np.flatnonzero(plays.sum(0) == 0)[:1]:
        raise InputError(f'{results.table.name} has no visitors for the action "{axis.labels[a]}".')
    usual = totals.sum(0) / plays.sum(0)
    filled = usual * ((totals.sum(1) + 1e-9) / (plays @ usual + 1e-9))[:, None]
    rates = np.where(plays > 0, totals / plays.clip(1), filled.clip(None, max(usual.max(), 1)))
    return rates, plays.sum(1).astype(np.int64)
