"""The even split of a classical experiment."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.checks import Array
from air_solver.rules.rule import Rule, compiled_state


class UniformMemory(NamedTuple):
    observations: Array  # (1,)


@compiled_state
class UniformState(NamedTuple):
    memory: UniformMemory

    def plan(self, allowed: Array, policy: Array) -> None:
        count = 0
        for a in range(len(policy)):
            count += allowed[a]
        for a in range(len(policy)):
            policy[a] = allowed[a] / count

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        self.memory.observations[0] += 1
        return True


@dataclass(frozen=True)
class Uniform(Rule):
    """Play every allowed action with the same probability, whatever has been seen."""

    @property
    def uses_prior(self) -> bool:
        return False

    def start(self, models: Any) -> Any:
        return UniformState(UniformMemory(np.zeros(1)))
