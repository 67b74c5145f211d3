"""Exp3 and Tsallis-INF: follow the regularised leader, on importance-weighted losses.

Each outcome adds loss / probability to the action played, which is unbiased for every action.
The two differ in their regulariser: Shannon entropy, or Tsallis entropy with power 1/2.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.checks import Array
from air_solver.compiling.decorators import step
from air_solver.rules.payoffs import unit_losses
from air_solver.rules.rule import Guarantee, Rule, compiled_state

MAX_NEWTON_STEPS = 50


class ImportanceMemory(NamedTuple):
    estimates: Array  # (K,) total losses
    observations: Array  # (1,)


@compiled_state
class ImportanceState(NamedTuple):
    memory: ImportanceMemory
    losses: Array  # (K, O)
    tsallis: bool
    weights: Array  # (K,) the latest policy

    def plan(self, allowed: Array, policy: Array) -> None:
        estimates, weights = self.memory.estimates, self.weights
        t, least = self.memory.observations[0] + 1, math.inf
        for a in range(len(policy)):
            if allowed[a]:
                least = min(least, estimates[a])
        for a in range(len(policy)):
            policy[a] = estimates[a] - least if allowed[a] else math.inf
        if self.tsallis:
            total = _tsallis_weights(policy, t, weights)
        else:
            total = _exponential_weights(policy, t, weights)
        for a in range(len(policy)):
            policy[a] = weights[a] = weights[a] / total

    def remember(self, action: int, memo: Array) -> None:
        memo[0] = self.weights[action]

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        self.memory.estimates[action] += self.losses[action, int(outcome)] / memo[0]
        self.memory.observations[0] += 1
        return True


@step
def _exponential_weights(excess: Array, t: float, weights: Array) -> float:
    """Write exp(-eta excess) at eta = sqrt(log K / (K t)), and return the total."""
    eta, total = math.sqrt(math.log(len(excess)) / (len(excess) * t)), 0.0
    for a in range(len(excess)):
        weights[a] = math.exp(-eta * excess[a])
        total += weights[a]
    return total


@step
def _tsallis_weights(excess: Array, t: float, weights: Array) -> float:
    """Write 1 / (x + excess / sqrt t)², with the x at which they sum to 1, and return the total.

    total^(-1/2) is concave and nearly linear in x, so Newton's method on it climbs from x = 1
    to the root in a few steps.
    """
    x, rate, total = 1.0, 1 / math.sqrt(t), 1.0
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
    return total


class _ImportanceWeighted(Rule):
    @property
    def uses_prior(self) -> bool:
        return False

    def start(self, models: Any) -> Any:
        actions = len(models.actions)
        memory = ImportanceMemory(np.zeros(actions), np.zeros(1))
        losses = unit_losses(models, self.name)
        return ImportanceState(memory, losses, isinstance(self, TsallisINF), np.zeros(actions))

    def memo_size(self, models: Any) -> int:
        return 1

    @property
    def guarantee(self) -> Guarantee:
        return "adversarial"

    @property
    def uses_hypotheses(self) -> bool:
        return False


@dataclass(frozen=True)
class Exp3(_ImportanceWeighted):
    """Exponential weights, with the anytime learning rate sqrt(log K / (K t))."""


@dataclass(frozen=True)
class TsallisINF(_ImportanceWeighted):
    """Zimmert and Seldin's rule for stochastic and adversarial bandits, at the rate 2 / sqrt t."""

    @property
    def name(self) -> str:
        return "Tsallis-INF"
