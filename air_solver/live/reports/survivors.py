"""What the outcomes say of a class's listed hypotheses, if one of them holds throughout."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.hypotheses.model_class import ModelClass
from air_solver.live.fit import log_mixture
from air_solver.live.reports.trials import Trial


class Survivors(NamedTuple):
    weights: Array  # (N,), the posterior
    kept: Array  # (N,): the confidence set
    best: int | None  # the action that is the one best under all of those


def survivors(trial: Trial, models: ModelClass, delta: float) -> Survivors:
    """A hypothesis goes once a mixture makes the outcomes 1 / delta times as likely as it does.

    Half of that mixture is free to give each action any rates, so a wrong class empties the set.
    """
    tallies, (_, actions, outcomes) = trial.tallies, models.shape
    seen = np.transpose([tallies.totals(tallies.outcome == o, actions) for o in range(outcomes)])
    with np.errstate(divide="ignore"):
        fits = np.log(models.likelihood[:, seen > 0]) @ seen[seen > 0]
        joint = fits + np.log(models.prior)
    listed = np.logaddexp.reduce(joint)
    mixture = np.logaddexp(listed, log_mixture(seen, models.possible).sum()) - math.log(2)
    kept = fits > mixture + math.log(delta)
    rewards = np.where(trial.active, models.rewards[kept], -np.inf)
    leaders = np.flatnonzero((rewards == rewards.max(1, keepdims=True)).any(0))
    weights = np.exp(joint - listed) if listed > -math.inf else models.prior
    return Survivors(weights, kept, int(leaders[0]) if len(leaders) == 1 else None)
