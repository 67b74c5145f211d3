"""Xu and Zeevi's closed-form simplification of adaptive posterior sampling."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.algebra.vectors import normalise_weights
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.parts import Kept
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, expect
from air_solver.rules.floor import Floor, FlooredRule
from air_solver.rules.rule import compiled_state


@compiled_state
class XuZeeviState(NamedTuple):
    weights: Kept[Array]  # (K,), a distribution
    eta: float
    mixing: float
    floor: Floor

    def plan(self, round: Round, policy: Array) -> None:
        for a in range(len(policy)):
            # Without mixing, every allowed weight may have underflowed.
            policy[a] = max(self.weights[a], 1e-300) if round.allowed[a] else 0.0
        normalise_weights(policy)
        self.floor.mix(round.allowed, policy)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        """Move the arm's odds as the closed form moves those with which it was played."""
        weights, eta, chance = self.weights, self.eta, feedback.probability
        if chance < 1:
            shift = eta * (1 - chance) / chance
            # The posterior odds, with the common factor 1 - exp(-eta / p) cancelled.
            own, rest = -math.expm1(-eta), -math.expm1(-shift)
            log_odds = math.log(own * (1 - chance) / (rest * chance))
            log_odds += eta * feedback.outcome - shift * (1 - feedback.outcome)
            weights[feedback.action] *= math.exp(min(feedback.repeats * log_odds, 600.0))
            weights[feedback.action] = max(weights[feedback.action], 1e-300)
            normalise_weights(weights)
            for a in range(len(weights)):
                weights[a] = (1 - self.mixing) * weights[a] + self.mixing / len(weights)
        return True


@dataclass(frozen=True)
class XuZeevi(FlooredRule):
    """Play by weights, and set the played arm's weight p to a closed form, rescaling the rest:

        (1 - e^-eta) / (1 - e^(-eta/p)) on a success,    (e^eta - 1) / (e^(eta/p) - 1) on a failure.

    mixing: the share of the weight that is then spread evenly. The rule is not exact `APS` and has
    no certificate: without mixing, its regret can be linear once the best arm changes.
    """

    eta: float = 0.2
    mixing: float = 0.001

    uses_prior = False

    def __post_init__(self) -> None:
        checks.positive(self.eta, "eta")
        checks.fraction(self.mixing, "mixing")
        super().__post_init__()

    def start(self, models: Models) -> Any:
        count = len(expect(models, IndependentArms, f"Unlike APS, {self.name}").actions)
        settings = float(self.eta), float(self.mixing), self.floor_on(models)
        return XuZeeviState(np.full(count, 1 / count), *settings)

    @property
    def name(self) -> str:
        return self._named("Xu-Zeevi")

    def welcome(self, state: XuZeeviState) -> None:
        state.weights[:] /= state.weights.sum()

    def weights(self, state: Any) -> tuple[str, Array] | None:
        return "action", state.weights.copy()
