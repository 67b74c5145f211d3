"""Information-directed sampling: the belief is the posterior, and the policy is optimised."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from air_solver.algebra.vectors import dot
from air_solver.arrays import Array
from air_solver.bayes.catalogue import posterior_of
from air_solver.bayes.information import minimise_ratio
from air_solver.bayes.posterior import Feedback, Posterior, Round, Standings
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.rules.floor import Floor
from air_solver.rules.payoffs import revealed_payoffs
from air_solver.rules.rule import compiled_state
from air_solver.rules.thompson import BayesianRule


@compiled_state
class IDSState(NamedTuple):
    posterior: Posterior
    standings: Standings
    floor: Floor
    spreads: bool

    def plan(self, round: Round, policy: Array) -> None:
        self.posterior.look_ahead(round)
        self.posterior.weigh(round, self.standings)
        minimise_ratio(self.standings.regret, self.standings.information, round.allowed, policy)
        if self.spreads and round.size + round.waiting > 1:
            self._spread(round, policy)
        self.floor.mix(round.allowed, policy)

    def _spread(self, round: Round, policy: Array) -> None:
        """Lean to Thompson's policy, as far as the decisions in flight would settle who is best.

        Two actions would use them up to no purpose, and leave the rest to be compared across time.
        """
        best, _, information = self.standings
        self.posterior.rank(round, best)
        nats = (round.size + round.waiting - 1) * dot(policy, information) / 2
        share = nats / (nats + max(1 - dot(best, best), 1e-12))
        for a in range(len(policy)):
            policy[a] += share * (best[a] - policy[a])

    def update(self, feedback: Feedback, memo: Array) -> bool:
        return self.posterior.condition(feedback)


@dataclass(frozen=True)
class IDS(BayesianRule):
    """Play the policy with the least (expected regret)² / (information about the best action).

    variance: measure information by the variance of an action's mean reward given the best
    action, which is cheaper than mutual information but needs rewards that are observed.
    On a Gaussian bandit it is always measured so.
    drift, floor: as for `Thompson`. With drift, a large batch is spread over more actions.
    """

    variance: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.variance, bool):
            raise InputError(f"variance must be True or False, not {self.variance!r}.")
        super().__post_init__()

    def start(self, models: Models) -> Any:
        if self.variance:
            revealed_payoffs(models, self.name)
        posterior = posterior_of(models, "variance" if self.variance else "gain", self.drift)
        return IDSState(
            posterior, Standings.empty(len(models.actions)), self.floor_on(models), bool(self.drift)
        )

    @property
    def name(self) -> str:
        return self._named("IDS", "variance" if self.variance else None)
