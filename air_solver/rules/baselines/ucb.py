"""Rules that play the action with the highest average reward, plus a bonus or not."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.bayes.moments import Moments, Scales, learn_scales, observe, scales_of
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.parts import Kept
from air_solver.games.game import share_among_best
from air_solver.hypotheses.base import Models
from air_solver.rules.floor import Floor, FlooredRule
from air_solver.rules.payoffs import revealed_payoffs
from air_solver.rules.rule import Guarantee, compiled_state


@compiled_state
class AveragesState(NamedTuple):
    moments: Kept[Moments]
    payoffs: Array  # (K, O); O is 0 if the outcome is itself the reward
    exploration: float
    scales: Scales
    noise: Array  # (K,) variances
    hopes: Array  # (K,), scratch
    floor: Floor

    def plan(self, round: Round, policy: Array) -> None:
        counts, totals, _ = self.moments
        if self.scales.open_noise:
            learn_scales(self.moments, self.scales, self.noise)
        width = 4 * self.exploration * math.log(1 + counts.sum())
        for a, count in enumerate(counts):
            hope = (totals[a] + math.sqrt(width * self.noise[a] * count)) / count
            self.hopes[a], policy[a] = hope if count else math.inf, 0.0
        share_among_best(self.hopes, round.allowed, 1.0, policy)
        self.floor.mix(round.allowed, policy)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        action, outcome = feedback.action, feedback.outcome
        reward = self.payoffs[action, int(outcome)] if self.payoffs.shape[1] else outcome
        observe(self.moments, action, reward, feedback.repeats)
        return True


class _ByAverages(FlooredRule):
    uses_prior, uses_hypotheses, pools_outcomes = False, False, True
    exploration: float = 0.0

    def start(self, models: Models) -> Any:
        payoffs, count = np.array(revealed_payoffs(models, self.name)), len(models.actions)
        scales = scales_of(models)
        scratch = scales.noise.copy(), np.zeros(count), self.floor_on(models)
        return AveragesState(
            Moments.empty(count), payoffs, float(self.exploration), scales, *scratch
        )

    def inform(self, state: AveragesState, lessons: Sequence[Feedback]) -> int:
        for lesson in lessons:
            state.update(lesson, np.zeros(0))
        return 0


@dataclass(frozen=True)
class UCB(_ByAverages):
    """Try each action, then play the highest average + range * sqrt(exploration * log t / count).

    The range is that of the action's own payoffs. The default is UCB1; the regret bound needs
    an `exploration` above 1/2.
    """

    exploration: float = 2.0

    def __post_init__(self) -> None:
        checks.positive(self.exploration, "exploration")
        super().__post_init__()

    @property
    def guarantee(self) -> Guarantee:
        return self._unless_floored("stochastic") if self.exploration > 0.5 else "none"


@dataclass(frozen=True)
class Greedy(_ByAverages):
    """Try each action once, then play the one with the highest average reward so far."""
