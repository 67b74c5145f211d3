"""Xu and Zeevi's closed-form simplification of adaptive posterior sampling."""

import math
import numbers
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.hypotheses.arms import IndependentArms
from air_solver.labels import shown
from air_solver.rules.rule import Rule, compiled_state


class XuZeeviMemory(NamedTuple):
    weights: Array  # (K,), a distribution


@compiled_state
class XuZeeviState(NamedTuple):
    memory: XuZeeviMemory
    eta: float
    mixing: float
    played: Array  # (K,): the latest policy

    def plan(self, allowed: Array, policy: Array) -> None:
        total = 0.0
        for a in range(len(policy)):
            # Without mixing, every allowed weight may have underflowed.
            policy[a] = max(self.memory.weights[a], 1e-300) if allowed[a] else 0.0
            total += policy[a]
        for a in range(len(policy)):
            policy[a] = self.played[a] = policy[a] / total

    def remember(self, action: int, memo: Array) -> None:
        memo[0] = self.played[action]

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        """Move the arm's odds as the closed form moves those with which it was played."""
        weights, eta, chance = self.memory.weights, self.eta, memo[0]
        if chance < 1:
            shift = eta * (1 - chance) / chance
            # The posterior odds, with the common factor 1 - exp(-eta / p) cancelled.
            own, rest = -math.expm1(-eta), -math.expm1(-shift)
            if outcome:
                rest *= math.exp(-eta)
            else:
                own *= math.exp(-shift)
            total = 0.0
            for a in range(len(weights)):
                weights[a] *= own / chance if a == action else rest / (1 - chance)
                weights[a] = max(weights[a], 1e-300)
                total += weights[a]
            for a in range(len(weights)):
                weights[a] = (1 - self.mixing) * weights[a] / total + self.mixing / len(weights)
        return True


@dataclass(frozen=True)
class XuZeevi(Rule):
    """Play by weights, and set the played arm's weight p to a closed form, rescaling the rest:

        (1 - e^-eta) / (1 - e^(-eta/p)) on a success,    (e^eta - 1) / (e^(eta/p) - 1) on a failure.

    mixing: the share of the weight that is then spread evenly. The rule is not exact `APS` and has
    no certificate: without mixing, its regret can be linear once the best arm changes.
    """

    eta: float = 0.2
    mixing: float = 0.001

    def __post_init__(self) -> None:
        checks.positive(self.eta, "eta")
        if not (isinstance(self.mixing, numbers.Real) and 0 <= self.mixing <= 1):
            raise InputError(f"mixing must be a number from 0 to 1, not {shown(self.mixing)}.")

    @property
    def uses_prior(self) -> bool:
        return False

    def start(self, models: Any) -> Any:
        if not isinstance(models, IndependentArms):
            raise InputError(f"{self.name} plays IndependentArms only; on {models!r} use APS.")
        count = len(models.actions)
        memory = XuZeeviMemory(np.full(count, 1 / count))
        return XuZeeviState(memory, float(self.eta), float(self.mixing), np.zeros(count))

    @property
    def name(self) -> str:
        return "Xu-Zeevi"

    def memo_size(self, models: Any) -> int:
        return 1

    def weights(self, state: Any) -> tuple[str, Array] | None:
        return "action", state.memory.weights.copy()
