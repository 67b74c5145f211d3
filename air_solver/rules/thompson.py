"""Thompson sampling: the belief is the posterior, and the policy matches it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.catalogue import posterior_of
from air_solver.bayes.posterior import Feedback, Posterior, Round
from air_solver.hypotheses.base import Models
from air_solver.rules.rule import Guarantee, Rule, compiled_state


@compiled_state
class ThompsonState(NamedTuple):
    posterior: Posterior

    def plan(self, round: Round, policy: Array) -> None:
        self.posterior.rank(round, policy)

    def draw(self, round: Round, generator: np.random.Generator) -> int:
        return self.posterior.sample(round, generator)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        return self.posterior.condition(feedback)


class BayesianRule(Rule):
    """A rule whose state is a `posterior`, and little else."""

    pools_outcomes = True

    @property
    def guarantee(self) -> Guarantee:
        return "bayesian"

    def weights(self, state: Any) -> tuple[str, Array]:
        return state.posterior.summary()


@dataclass(frozen=True)
class Thompson(BayesianRule):
    """Play each action with the posterior probability that it is the best."""

    def start(self, models: Models) -> Any:
        return ThompsonState(posterior_of(models))
