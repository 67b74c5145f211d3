"""The short way to write a rule of your own, in plain Python."""

import copy
from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.hypotheses.base import Models
from air_solver.rules.rule import Rule, State


class CustomRule(Rule):
    """Subclass this, and write `begin`, `policy` and `learn`.

    Each run works on its own copy of your object, so keep what you learn in its attributes.
    The simulator draws the action: a policy that uses no randomness is reproduced by the seed.
    """

    def begin(self, models: Models) -> None:
        """Set up for a new run."""

    @abstractmethod
    def policy(self) -> ArrayLike:
        """The probability of playing each action now, (K,)."""

    @abstractmethod
    def learn(self, action: int, outcome: Any, probability: float) -> None:
        """Take in an outcome, which may be late, and the probability that its action had.

        The outcome is a position, or on a Gaussian bandit the reward observed. On independent arms
        it may be a fraction.
        """

    def start(self, models: Models) -> Any:
        return CustomState(copy.deepcopy(self), models)


class _Attributes(NamedTuple):
    rule: Array  # of one object


class CustomState(State):
    """Plays a `CustomRule`, and checks its policies."""

    def __init__(self, rule: CustomRule, models: Models) -> None:
        self.memory, self._axes = _Attributes(np.empty(1, object)), models.axes
        self.memory.rule[0] = rule
        rule.begin(models)

    def plan(self, round: Round, policy: Array) -> None:
        (rule,), allowed = self.memory.rule, round.allowed
        chances = checks.distributions(rule.policy(), f"{rule.name}.policy()", [self._axes.action])
        if not allowed.all():
            chances = chances * allowed if chances[allowed].any() else allowed * 1.0
            chances /= chances.sum()
        policy[:] = chances

    def update(self, feedback: Feedback, memo: Array) -> bool:
        whole = self._axes.outcome.labels and feedback.outcome % 1 == 0
        outcome = int(feedback.outcome) if whole else float(feedback.outcome)
        self.memory.rule[0].learn(int(feedback.action), outcome, float(feedback.probability))
        return True
