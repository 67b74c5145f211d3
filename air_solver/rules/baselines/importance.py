"""Exp3 and Tsallis-INF: follow the regularised leader, on importance-weighted losses.

Each outcome adds loss / probability to the action played, which is unbiased for every action.
The two differ in their regulariser: Shannon entropy, or Tsallis entropy with power 1/2.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple, assign, normalise_weights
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
    reduced: bool
    excess: Array  # (K,), scratch
    baselines: Array  # (K,): the loss that each action is charged in advance, in the latest plan
    floor: Floor

    @property
    def memo_size(self) -> int:
        return len(self.estimates) * self.reduced

    def plan(self, round: Round, policy: Array) -> None:
        estimates, t = self.estimates, self.observations[0] + 1
        least = estimates[best_allowed(estimates, round.allowed, -1.0)]
        for a in range(len(policy)):
            self.excess[a] = estimates[a] - least if round.allowed[a] else math.inf
        if self.tsallis:
            _tsallis_weights(self.excess, t / 4 if self.reduced else t, policy)
        else:
            eta = math.sqrt(math.log(len(policy)) / (len(policy) * t))
            for a in range(len(policy)):
                policy[a] = math.exp(-eta * self.excess[a])
        normalise_weights(policy)
        self.floor.mix(round.allowed, policy)
        for a in range(len(policy) if self.reduced else 0):
            self.baselines[a] = 0.5 if policy[a] >= 16 / t else 0.0

    def remember(self, action: int, repeats: float, memo: Array) -> None:
        assign(memo, self.baselines)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        loss = self.losses[feedback.action, int(feedback.outcome)]
        if self.reduced:
            add_multiple(self.estimates, feedback.repeats, memo)
            loss -= memo[feedback.action]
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
        estimates, excess, baselines = np.zeros((3, len(models.actions)))
        losses, tsallis = unit_losses(models, self.name), isinstance(self, TsallisINF)
        reduced, floor = bool(getattr(self, "reduced_variance", False)), self.floor_on(models)
        return ImportanceState(
            estimates, np.zeros(1), losses, tsallis, reduced, excess, baselines, floor
        )

    def memo_gaps(self, state: ImportanceState) -> list[tuple[int, float]]:
        return [(len(state.estimates), 0.0)] * state.reduced

    def welcome(self, state: ImportanceState) -> None:
        """With no losses it would take every decision, so it starts level with the leader."""
        state.estimates[-1] = state.estimates[:-1].min()

    @property
    def guarantee(self) -> Guarantee:
        return self._unless_floored("adversarial")


@dataclass(frozen=True)
class Exp3(_ImportanceWeighted):
    """Exponential weights, with the anytime learning rate sqrt(log K / (K t))."""


@dataclass(frozen=True)
class TsallisINF(_ImportanceWeighted):
    """Zimmert and Seldin's rule for stochastic and adversarial bandits.

    reduced_variance: weigh only a loss's distance from 1/2, wherever an action's chance is at least
        the square of the learning rate, 4 / sqrt t. Otherwise weigh all of it, at half that rate.
    """

    reduced_variance: bool = True

    @property
    def name(self) -> str:
        return self._named("Tsallis-INF")
