"""What a posterior is, and what it is told of a round."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from air_solver.arrays import Array
from air_solver.compiling.parts import part
from air_solver.hypotheses.base import Models


class Round(NamedTuple):
    """What is known when a plan is made."""

    allowed: Array  # (K,) bools
    size: int = 1  # how many decisions will be drawn from the plan
    waiting: int = 0  # earlier decisions whose outcome has not come
    clock: int = 0  # all earlier decisions
    context: int = 0  # its position


class Feedback(NamedTuple):
    """An outcome that came `repeats` times, of decisions drawn from one plan. It may be late.

    For a rule that is `amendable`, negative `repeats` take an outcome back.
    """

    action: int
    outcome: float  # its position, or on a Gaussian bandit the reward
    repeats: float = 1.0
    probability: float = 1.0  # that the action had when it was played
    clock: int = 0  # that of the plan's `Round`


@part
class Standings(NamedTuple):
    """For each action, (K,): the chance that it is best, its expected regret, its information."""

    best: Array
    regret: Array
    information: Array

    @classmethod
    def empty(cls, count: int) -> "Standings":
        return cls(*np.zeros((3, count)))


@part
class Forecast(NamedTuple):
    """What a posterior expects of each action."""

    likelihood: Array  # (K, O)
    rewards: Array  # (K,)

    @classmethod
    def empty(cls, models: Models) -> "Forecast":
        return cls(np.zeros(models.possible.shape), np.zeros(len(models.actions)))


class Posterior(Protocol):
    """A part. "Best" means best among the round's allowed actions."""

    def condition(self, feedback: Feedback) -> bool:
        """False, with nothing changed, if the outcome contradicts every remaining hypothesis."""

    def look_ahead(self, round: Round) -> None:
        """Work out what holds in this round. All below but `sample` read that."""

    def forecast(self, forecast: Forecast) -> None:
        """Only a posterior over finitely many outcomes has one."""

    def rank(self, round: Round, best: Array) -> None:
        """Write each action's chance of being the best."""

    def sample(self, round: Round, generator: np.random.Generator) -> int:
        """Draw an action with those chances, or return -1 if `rank` is as quick."""

    def weigh(self, round: Round, standings: Standings) -> None:
        """Write each action's regret, and what its outcome tells of the best action."""

    def summary(self) -> tuple[str, Array]:
        """In Python: ("hypothesis", their weights), or ("action", each one's chance to be best)."""


def condition_on(posterior: Posterior, lessons: Sequence[Feedback]) -> int:
    """Take in one period of a history. Returns how many outcomes contradicted every hypothesis."""
    skipped = sum(round(x.repeats) for x in lessons if not posterior.condition(x))
    posterior.look_ahead(Round(np.ones(0, np.bool_), clock=lessons[0].clock))
    return skipped


def summary_by_action(posterior: Any, allowed: Array) -> tuple[str, Array]:
    best = np.empty(len(allowed))
    posterior.rank(Round(allowed), best)
    return "action", best
