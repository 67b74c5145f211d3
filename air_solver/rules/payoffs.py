"""Rewards as seen by the rules that learn from them directly."""

import numpy as np

from air_solver.arrays import Array
from air_solver.hypotheses.base import Models, UnsuitedError


def revealed_payoffs(models: Models, rule: str) -> Array:
    """What each outcome of each action pays, (K, O); refuses a class that hides its rewards."""
    payoffs = models.revealed_payoffs
    if payoffs is None:
        raise UnsuitedError(
            f"{rule} needs to see rewards, but this class's outcomes do not reveal them. "
            "Use a rule that learns from the likelihood, such as AMS, IDS or Thompson."
        )
    return payoffs


def unit_losses(models: Models, rule: str) -> Array:
    """(K, O) losses in [0, 1]: 0 for the best payoff, and 1 for the worst."""
    if not models.outcomes:
        raise UnsuitedError(
            f"{rule} needs bounded rewards, and Gaussian ones are not. Use UCB, IDS or Thompson."
        )
    payoffs = revealed_payoffs(models, rule)
    return (payoffs.max() - payoffs) / (np.ptp(payoffs) or 1.0)
