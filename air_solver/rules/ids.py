"""Information-directed sampling: the belief is the posterior, and the policy is optimised."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from air_solver.bayes.assess import chances_of_best, start_bandit
from air_solver.bayes.information import Profile, empty_profile, measure, minimise_ratio
from air_solver.bayes.listed import (
    Posterior,
    PosteriorMemory,
    condition,
    list_pairs,
    posterior_weights,
    start_posterior,
)
from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.hypotheses.arms import Bandit
from air_solver.rules.payoffs import revealed_payoffs
from air_solver.rules.rule import Guarantee, Rule, compiled_state


@compiled_state
class IDSState(NamedTuple):
    memory: PosteriorMemory
    posterior: Posterior
    profile: Profile

    def plan(self, allowed: Array, policy: Array) -> None:
        count = list_pairs(self.posterior, self.memory.log_weights, allowed)
        measure(self.profile, self.posterior.belief, count)
        minimise_ratio(self.profile.regret, self.profile.information, allowed, policy)

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        log_likelihood = self.posterior.log_likelihood[action, int(outcome)]
        return condition(self.memory.log_weights, log_likelihood)


@dataclass(frozen=True)
class IDS(Rule):
    """Play the policy with the least (expected regret)² / (information about the best action).

    variance: measure information by the variance of an action's mean reward given the best
    action, which is cheaper than mutual information but needs rewards that are observed.
    On a Gaussian bandit it is always measured so.
    """

    variance: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.variance, bool):
            raise InputError(f"variance must be True or False, not {self.variance!r}.")

    def start(self, models: Any) -> Any:
        if isinstance(models, Bandit):
            return start_bandit(models, directed=True, by_variance=self.variance)
        if self.variance:
            revealed_payoffs(models, self.name)
        return IDSState(*start_posterior(models), empty_profile(models, self.variance))

    @property
    def name(self) -> str:
        return "IDS (variance)" if self.variance else "IDS"

    @property
    def guarantee(self) -> Guarantee:
        return "bayesian"

    def weights(self, state: Any) -> tuple[str, Array] | None:
        if isinstance(state, IDSState):
            return "hypothesis", posterior_weights(state.memory)
        return "action", chances_of_best(state)
