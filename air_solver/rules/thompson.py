"""Thompson sampling: the belief is the posterior, and the policy matches it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from air_solver.bayes.assess import chances_of_best, start_bandit
from air_solver.bayes.listed import (
    Posterior,
    PosteriorMemory,
    condition,
    list_pairs,
    posterior_weights,
    start_posterior,
)
from air_solver.checks import Array
from air_solver.hypotheses.arms import Bandit
from air_solver.rules.rule import Guarantee, Rule, compiled_state


@compiled_state
class ThompsonState(NamedTuple):
    memory: PosteriorMemory
    posterior: Posterior

    def plan(self, allowed: Array, policy: Array) -> None:
        belief = self.posterior.belief
        for a in range(len(policy)):
            policy[a] = 0.0
        for pair in range(list_pairs(self.posterior, self.memory.log_weights, allowed)):
            policy[belief.comparator[pair]] += belief.mass[pair]

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        log_likelihood = self.posterior.log_likelihood[action, int(outcome)]
        return condition(self.memory.log_weights, log_likelihood)


@dataclass(frozen=True)
class Thompson(Rule):
    """Play each action with the posterior probability that it is the best."""

    def start(self, models: Any) -> Any:
        if isinstance(models, Bandit):
            return start_bandit(models, directed=False)
        return ThompsonState(*start_posterior(models))

    @property
    def guarantee(self) -> Guarantee:
        return "bayesian"

    def weights(self, state: Any) -> tuple[str, Array] | None:
        if isinstance(state, ThompsonState):
            return "hypothesis", posterior_weights(state.memory)
        return "action", chances_of_best(state)
