"""The even split of a classical experiment."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import assign, normalise_weights
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.parts import Kept
from air_solver.hypotheses.base import Models
from air_solver.rules.floor import Floor, FlooredRule
from air_solver.rules.rule import compiled_state


@compiled_state
class UniformState(NamedTuple):
    observations: Kept[Array]  # (1,)
    floor: Floor

    def plan(self, round: Round, policy: Array) -> None:
        assign(policy, round.allowed)
        normalise_weights(policy)
        self.floor.mix(round.allowed, policy)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        self.observations[0] += feedback.repeats
        return True


@dataclass(frozen=True)
class Uniform(FlooredRule):
    """Play every allowed action with the same probability, whatever has been seen."""

    uses_prior, pools_outcomes = False, True

    def start(self, models: Models) -> Any:
        return UniformState(np.zeros(1), self.floor_on(models))
