"""The short way to write a rule of your own, in plain Python."""

import copy
import math
from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.rules.rule import Rule


class CustomRule(Rule):
    """Subclass this, and write `begin`, `policy` and `learn`.

    Each run works on its own copy of your object, so keep what you learn in its attributes.
    The simulator draws the action: a policy that uses no randomness is reproduced by the seed.
    """

    def begin(self, models: Any) -> None:
        """Set up for a new run."""

    @abstractmethod
    def policy(self) -> ArrayLike:
        """The probability of playing each action now, (K,)."""

    @abstractmethod
    def learn(self, action: int, outcome: Any, probability: float) -> None:
        """Take in an outcome, which may be late, and the probability that its action had.

        The outcome is a position, or on a Gaussian bandit the reward observed.
        """

    def start(self, models: Any) -> Any:
        return CustomState(copy.deepcopy(self), models)

    def memo_size(self, models: Any) -> int:
        return 1


class CustomState:
    """Gives a `CustomRule` the methods of a `State`, and checks its policies."""

    def __init__(self, rule: CustomRule, models: Any) -> None:
        self.rule = rule
        self._actions = models.axes.action
        self._outcome_type = int if hasattr(models, "outcomes") else float
        self._policy = np.zeros(len(models.actions))
        rule.begin(models)

    @property
    def memory(self) -> Any:
        raise InputError(
            f"{self.rule.name} keeps its state in a Python object, which cannot be stored or "
            "branched. For that, subclass Rule and give its state a `memory`."
        )

    def plan(self, allowed: Array, policy: Array) -> None:
        name = f"{self.rule.name}.policy()"
        chances = checks.distributions(self.rule.policy(), name, [self._actions])
        if not allowed.all():
            chances = chances * allowed if chances[allowed].any() else allowed * 1.0
            chances /= chances.sum()
        policy[:] = self._policy = chances

    def draw(self, allowed: Array, generator: np.random.Generator) -> int:
        return -1

    def remember(self, action: int, memo: Array) -> None:
        memo[0] = self._policy[action]

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        self.rule.learn(int(action), self._outcome_type(outcome), float(memo[0]))
        return True

    def certificate(self) -> float:
        return math.nan
