"""Exp3 and Tsallis-INF: follow the regularised leader, on importance-weighted losses.

Each outcome adds loss / probability to the action played, which is unbiased for every action.
The two differ in their regulariser: Shannon entropy, or Tsallis entropy with power 1/2.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import normalise_weights
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.decorators import step
from air_solver.compiling.parts import Kept
from air_solver.games.game import best_allowed
from air_solver.hypotheses.base import Models
from air_solver.rules.floor import Floor, FlooredRule
from air_solver.rules.payoffs import unit_losses
from air_solver.rules.rule import Guarantee, compiled_state

MAX_NEWTON_STEPS = 50


@compiled_state
class ImportanceState(NamedTuple):
    estimates: Kept[Array]  # (K,) total losses
    observations: Kept[Array]  # (1,)
    losses: Array  # (K, O)
    tsallis: bool
    excess: Array  # (K,), scratch
    floor: Floor

    def plan(self, round: Round, policy: Array) -> None:
        estimates, t = self.estimates, self.observations[0] + 1
        least = estimates[best_allowed(estimates, round.allowed, -1.0)]
        for a in range(len(policy)):
            self.excess[a] = estimates[a] - least if round.allowed[a] else math.inf
        if self.tsallis:
            _tsallis_weights(self.excess, t, policy)
        else:
            eta = math.sqrt(math.log(len(policy)) / (len(policy) * t))
            for a in range(len(policy)):
                policy[a] = math.exp(-eta * self.excess[a])
        normalise_weights(policy)
        self.floor.mix(round.allowed, policy)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        loss = self.losses[feedback.action, int(feedback.outcome)]
        self.estimates[feedback.action] += feedback.repeats * loss / feedback.probability
        self.observations[0] += feedback.repeats
        return True


@step
def _tsallis_weights(excess: Array, t: float, weights: Array) -> None:
    """Write 1 / (x + excess / sqrt t)², with the x at which they sum to 1.

    total^(-1/2) is concave and nearly linear in x, so Newton's method on it climbs from x = 1
    to the root in a few steps.
    """
    x, rate = 1.0, 1 / math.sqrt(t)
    for _ in range(MAX_NEWTON_STEPS):
        total = cubes = 0.0
        for a in range(len(excess)):
            root = 1 / (x + rate * excess[a])
            weights[a] = root * root
            total += weights[a]
            cubes += weights[a] * root
        if total < 1 + 1e-12:
            break
        x += total * (math.sqrt(total) - 1) / cubes


class _ImportanceWeighted(FlooredRule):
    uses_prior, uses_hypotheses, pools_outcomes = False, False, True

    def start(self, models: Models) -> Any:
        estimates, excess = np.zeros((2, len(models.actions)))
        losses, tsallis = unit_losses(models, self.name), isinstance(self, TsallisINF)
        return ImportanceState(
            estimates, np.zeros(1), losses, tsallis, excess, self.floor_on(models)
        )

    @property
    def guarantee(self) -> Guarantee:
        return self._unless_floored("adversarial")


@dataclass(frozen=True)
class Exp3(_ImportanceWeighted):
    """Exponential weights, with the anytime learning rate sqrt(log K / (K t))."""


@dataclass(frozen=True)
class TsallisINF(_ImportanceWeighted):
    """Zimmert and Seldin's rule for stochastic and adversarial bandits, at the rate 2 / sqrt t."""

    @property
    def name(self) -> str:
        return self._named("Tsallis-INF")
