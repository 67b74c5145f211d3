"""Rewards as seen by the rules that learn from them directly."""

from typing import Any

from air_solver.errors import InputError
from air_solver.hypotheses.checks import Array


def revealed_payoffs(models: Any, rule: str) -> Array:
    """What each outcome of each action pays, (K, O); refuses a class that hides its rewards."""
    payoffs = models.revealed_payoffs
    if payoffs is None:
        raise InputError(
            f"{rule} needs to see rewards, but this class's outcomes do not reveal them. "
            "Use a rule that learns from the likelihood, such as AMS, IDS or Thompson."
        )
    return payoffs
