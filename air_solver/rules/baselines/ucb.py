"""Rules that play the action with the highest average reward, plus a bonus or not."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.bayes.moments import Moments, Scales, learn_scales, observe
from air_solver.checks import Array
from air_solver.compiling.decorators import step
from air_solver.rules.payoffs import revealed_payoffs
from air_solver.rules.rule import Guarantee, Rule, compiled_state


@compiled_state
class AveragesState(NamedTuple):
    memory: Moments
    payoffs: Array  # (K, O); O is 0 if the outcome is itself the reward
    exploration: float
    scales: Scales
    noise: Array  # (K,) variances

    def plan(self, allowed: Array, policy: Array) -> None:
        counts, totals, _ = self.memory
        if self.scales.open_noise:
            learn_scales(self.memory, self.scales, self.noise)
        t = 1.0
        for count in counts:
            t += count
        log_t = math.log(t)
        for a, count in enumerate(counts):
            bonus = 2 * math.sqrt(self.exploration * self.noise[a] * log_t / count)
            policy[a] = totals[a] / count + bonus if count else math.inf
        _split_among_highest(allowed, policy)

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        reward = self.payoffs[action, int(outcome)] if self.payoffs.shape[1] else outcome
        observe(self.memory, action, reward)
        return True


@step
def _split_among_highest(allowed: Array, values: Array) -> None:
    """Turn values, in place, into an even split among the allowed actions with the highest."""
    highest, ties = -math.inf, 0
    for a in range(len(values)):
        if allowed[a] and values[a] >= highest:
            highest, ties = values[a], 1 if values[a] > highest else ties + 1
    for a in range(len(values)):
        values[a] = 1 / ties if allowed[a] and values[a] == highest else 0.0


def _start(models: Any, rule: str, exploration: float) -> Any:
    actions = len(models.actions)
    if hasattr(models, "outcomes"):
        payoffs = np.array(revealed_payoffs(models, rule))
        # Hoeffding's inequality treats a range as Gaussian noise of half that deviation.
        noise = np.ptp(payoffs, axis=1) ** 2 / 4
        scales = Scales.stated(noise)
    else:
        payoffs, scales = np.empty((actions, 0)), Scales.of(models)
    moments = Moments.empty(actions)
    return AveragesState(moments, payoffs, float(exploration), scales, scales.noise.copy())


@dataclass(frozen=True)
class UCB(Rule):
    """Try each action, then play the highest average + range * sqrt(exploration * log t / count).

    The range is that of the action's own payoffs. The default is UCB1; the regret bound needs
    an `exploration` above 1/2.
    """

    exploration: float = 2.0

    def __post_init__(self) -> None:
        checks.positive(self.exploration, "exploration")

    @property
    def uses_prior(self) -> bool:
        return False

    def start(self, models: Any) -> Any:
        return _start(models, self.name, self.exploration)

    @property
    def guarantee(self) -> Guarantee:
        return "stochastic" if self.exploration > 0.5 else "none"

    @property
    def uses_hypotheses(self) -> bool:
        return False


@dataclass(frozen=True)
class Greedy(Rule):
    """Try each action once, then play the one with the highest average reward so far."""

    @property
    def uses_prior(self) -> bool:
        return False

    def start(self, models: Any) -> Any:
        return _start(models, self.name, exploration=0.0)
