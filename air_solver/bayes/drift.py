"""How fast the truth may change: `drift` is the chance, per decision, that it is drawn afresh."""

import math
from typing import Any, Literal, TypeAlias

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula
from air_solver.errors import InputError
from air_solver.labels import shown

Drift: TypeAlias = float | Literal["auto"]

AUTO_RATES = np.array([0, 1e-5, 1e-4, 1e-3, 1e-2])
STILL = 0.5
"""What "auto" weighs side by side, and the share of its prior that it gives to the rate 0."""


def as_drift(drift: Any) -> Drift:
    if isinstance(drift, str) and drift == "auto":
        return "auto"
    try:
        return checks.fraction(drift, "drift")
    except InputError:
        raise InputError(
            f'drift must be "auto" or a rate from 0 to 1, not {shown(drift)}.'
        ) from None


def rates_for(drift: Drift) -> tuple[Array, Array]:
    """For each rate, the logs of the chance that a decision changes nothing, and of its prior."""
    rates = AUTO_RATES if drift == "auto" else np.array([drift], float)
    prior = np.where(rates == 0, STILL, (1 - STILL) / max(len(rates) - 1, 1))
    return np.log1p(-np.minimum(rates, 1 - 1e-16)), np.log(prior / prior.max())


@formula
def least_log_weight(clock: float) -> float:
    """A rate keeps this much beside the leader, since a long calm may end."""
    return -math.log(1000 + 10 * clock)
