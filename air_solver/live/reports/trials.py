"""What a report is made from, whether it comes from a live experiment or from a table."""

from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.files.results.periods import pooled
from air_solver.files.results.table import PAYS_ITS_PRICE, Results
from air_solver.files.results.tallies import Tallies, are_amounts, tally_results
from air_solver.hypotheses.arms import IndependentArms, broadcast
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.gaussian import GaussianArms
from air_solver.live.experiment import Experiment
from air_solver.live.log import COUNTED, PENDING

_STEADY = (
    "The table has no periods, so steady traffic is assumed: the split between the actions did not "
    "change while the rates did."
)


class Trial(NamedTuple):
    """Outcomes in periods, within each of which the traffic was split in one way."""

    models: Models
    tallies: Tallies  # in order of period
    shares: Array  # (P, K): each action's chance in each period
    active: Array  # (K,): those that have not been retired
    notes: list[str]

    def coarse(self, least: float) -> Array:
        """For each entry, its row among periods that are pooled to about `least` visitors."""
        period = self.tallies.period
        return pooled(np.bincount(period, self.tallies.times), least)[period]


def trial_of(experiment: Experiment, context: Any, since: int) -> Trial:
    """The decisions up to the first that is pending. A later one may be known for being quick."""
    log, tally, position = (
        experiment.log,
        experiment.tally,
        experiment.models.context_position(context),
    )
    first = max(checks.whole(since, "since"), tally.unrecorded + 1)
    rows = log.rows(range(first, max(tally.asked + 1, first)))
    rows = rows[rows["context"] == position]
    settled, notes = rows, []
    for end in np.flatnonzero(rows["stage"] == PENDING)[:1]:
        own = rows["batch"] == rows["batch"][end]
        settled = rows[: own.argmax() if (rows["stage"][own] == COUNTED).any() else end]
        notes.append(
            f"It leaves out the last {len(rows) - len(settled):,} decisions, as the first of them "
            "is still pending. Tell or expire it."
        )
    if tally.unrecorded >= since:
        notes.append(
            f"It leaves out the first {tally.unrecorded:,} decisions, which kept no policy."
        )
    if tally.history:
        notes.append("The history is not in it.")
    batches, period = np.unique(settled["batch"], return_inverse=True)
    models, wanted = experiment.models.in_context(position), set(batches.tolist())
    checks.require_memory(16.0 * len(batches) * len(models.actions), "The policies of this report")
    shares = np.zeros((len(batches), len(models.actions)))
    plans: Any = (x.policy for x in log.events() if x.kind == "asked" and x.ids[0] in wanted)
    for row, policy in zip(shares, plans, strict=True):
        row[: len(policy)] = policy
    tallies = _merged(
        Tallies(period, 0 * period, settled["action"], settled["outcome"], 1 + 0 * period)
    )
    return Trial(models, _without_lost_batches(tallies), shares, experiment.mask(None), notes)


def _without_lost_batches(tallies: Tallies) -> Tallies:
    """A batch that was dropped whole favours no action."""
    period, told = tallies.period, ~np.isnan(tallies.outcome)
    lost = (np.bincount(period, told) == 0) & (np.bincount(period, tallies.times) > 1)
    return Tallies(*(column[~lost[period]] for column in tallies))


def _merged(tallies: Tallies) -> Tallies:
    """In order, with one entry for all that are alike."""
    keys = np.array([np.nan_to_num(tallies.outcome, nan=np.inf), tallies.action, tallies.period])
    order = np.lexsort(keys)
    starts = np.flatnonzero(
        np.r_[True, (keys[:, order[1:]] != keys[:, order[:-1]]).any(0)][: len(order)]
    )
    counts = np.add.reduceat(tallies.times[order], starts) if len(order) else tallies.times
    return Tallies(*(column[order[starts]] for column in tallies[:4]), counts)  # type: ignore[call-arg]


def trial_from(results: Results, payoff: Any) -> Trial:
    """An action's chance in a period is its share of that period's visitors, in each context."""
    tallies, axis, _ = tally_results(results)
    if len(axis.labels) < 2:
        raise InputError(
            f'{results.table.name} has only the action "{axis.labels[0]}"; a test needs two.'
        )
    notes = [results.reading] + [_STEADY] * (not results.has("period"))
    models: Models = GaussianArms(axis.labels)
    if not are_amounts(tallies.outcome):
        if payoff is None and (payoff := results.prices(axis)):
            notes.append(PAYS_ITS_PRICE)
        pays = broadcast(1 if payoff is None else payoff, "payoff", [axis])
        models = IndependentArms(axis.labels, payoff=pays)
    elif payoff is not None:
        raise InputError(
            f"{results.table.name} holds the rewards themselves, so it takes no payoff."
        )
    strata = tallies.period * (tallies.context.max() + 1) + tallies.context
    tallies = _merged(tallies._replace(period=np.unique(strata, return_inverse=True)[1]))
    shares = tallies.summed(tallies.period, 1.0, len(axis.labels))
    return Trial(models, tallies, shares, np.ones(len(axis.labels), np.bool_), notes)
