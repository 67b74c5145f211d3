"""Starting an experiment from earlier results."""

import numpy as np

from air_solver.bayes.posterior import Feedback
from air_solver.errors import InputError
from air_solver.files.results.periods import pooled
from air_solver.files.results.table import Results
from air_solver.files.results.tallies import tally_results
from air_solver.live.experiment import Experiment

MOST_PERIODS = 200
"""Enough for a posterior to see how the rates have moved."""


def take_history(experiment: Experiment, results: Results) -> str | None:
    """Inform the rule, a period at a time. Returns a warning, if any of it could not be used."""
    (period, context, action, outcome, count), *_ = tally_results(results, experiment.models)
    count = np.where(np.isnan(outcome), 0, count)
    period = pooled(np.bincount(period, count), count.sum() / MOST_PERIODS)[period]
    clocks = np.bincount(period, count).cumsum().astype(np.int64)
    kinds, which = np.unique(
        np.array([period, context, action, outcome])[:, count > 0], axis=1, return_inverse=True
    )
    spells: dict[tuple[int, int], list[Feedback]] = {}
    for (*place, seen), repeats in zip(
        kinds.T.tolist(), np.bincount(which, count[count > 0]), strict=True
    ):
        t, c, a = map(int, place)
        try:
            experiment.reader.outcome(c, a, experiment.reader.shown(seen))
        except InputError as error:
            raise InputError(f"{results.table.name}: {error}") from None
        spells.setdefault((t, c), []).append(Feedback(a, seen, float(repeats), 1.0, clocks.item(t)))
    skipped = [experiment.learner.inform(c, lessons) for (_, c), lessons in spells.items()]
    if None in skipped:
        name = experiment.rule.name
        return f"{name} keeps no posterior, so the history is not used; Guarded would use it."
    experiment.tally.history = clocks.item(-1)
    if ignored := sum(filter(None, skipped)):
        return f"{ignored:,} results in the history contradict every hypothesis, and are not used."
    return None
