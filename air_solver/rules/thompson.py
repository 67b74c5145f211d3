"""Thompson sampling: the belief is the posterior, and the policy matches it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.catalogue import posterior_of
from air_solver.bayes.drift import Drift, as_drift
from air_solver.bayes.posterior import Feedback, Posterior, Round
from air_solver.hypotheses.base import Models
from air_solver.rules.floor import Floor, FlooredRule
from air_solver.rules.rule import Guarantee, compiled_state


@compiled_state
class ThompsonState(NamedTuple):
    posterior: Posterior
    floor: Floor

    def plan(self, round: Round, policy: Array) -> None:
        self.posterior.look_ahead(round)
        self.posterior.rank(round, policy)
        self.floor.mix(round.allowed, policy)

    def draw(self, round: Round, generator: np.random.Generator) -> int:
        return -1 if self.floor.active else self.posterior.sample(round, generator)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        return self.posterior.condition(feedback)


@dataclass(frozen=True, kw_only=True)
class BayesianRule(FlooredRule):
    """A rule whose state is a `posterior`, and little else."""

    drift: Drift = 0.0

    pools_outcomes = learns_across_contexts = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "drift", as_drift(self.drift))
        super().__post_init__()

    def _named(self, name: str, *notes: str | None) -> str:
        drift = "drift=auto" if self.drift == "auto" else f"drift={self.drift:g}"
        return super()._named(name, *notes, drift if self.drift else None)

    @property
    def guarantee(self) -> Guarantee:
        return "none" if self.drift else self._unless_floored("bayesian")

    def weights(self, state: Any) -> tuple[str, Array]:
        return state.posterior.summary()


@dataclass(frozen=True)
class Thompson(BayesianRule):
    """Play each action with the posterior probability that it is the best.

    drift: the chance, per decision, that the truth is drawn afresh; or "auto", to learn that.
    floor: the least probability of each allowed action: one number, or one per action.
    """

    def start(self, models: Models) -> Any:
        return ThompsonState(posterior_of(models, None, self.drift), self.floor_on(models))
