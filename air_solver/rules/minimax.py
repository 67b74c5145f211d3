"""Adaptive minimax sampling and adaptive posterior sampling, by comparator and by hypothesis."""

import copy
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from air_solver import checks
from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.games import game as games
from air_solver.games.air import AIR, ENVIRONMENTS, MAIR
from air_solver.games.arms.solution import require_adversarial
from air_solver.games.game import Belief, Strategies
from air_solver.games.solution import Solution
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.games.arms import ArmsState, latest_solution, start_arms
from air_solver.rules.games.listed import start_saddle
from air_solver.rules.ledger import ETA, UNCERTIFIED
from air_solver.rules.rule import Guarantee, Rule
from air_solver.solvers.arms.solve import require_newton
from air_solver.solvers.solve import choose_solver
from air_solver.solvers.solver import Solver


@dataclass(frozen=True, kw_only=True)
class SaddleRule(Rule):
    """Each round, solve the game at the reference q ∝ exp(eta G), G being the scores so far.

    eta: a fixed learning rate. By default it tunes itself, and no horizon is needed.
    tol, solver: as for `solve`.
    """

    eta: float | None = None
    tol: float | None = None
    solver: Solver | None = None

    pinned: ClassVar[int] = games.FREE

    def __post_init__(self) -> None:
        choose_solver(self.solver)
        self._check_positive("eta", "tol")

    @property
    def kind(self) -> int:
        return games.BY_MODEL

    @property
    def name(self) -> str:
        notes = ["stochastic"] * (self.kind == games.STOCHASTIC)
        notes += [] if self.eta is None else [f"eta={self.eta:g}"]
        return type(self).__name__ + (f" ({', '.join(notes)})" if notes else "")

    @property
    def guarantee(self) -> Guarantee:
        return "adversarial" if self.kind == games.ADVERSARIAL else "stochastic"

    @property
    def uses_prior(self) -> bool:
        return False

    def start(self, models: Any) -> Any:
        if not isinstance(models, ModelClass | IndependentArms):
            raise InputError(f"{self.name} needs a ModelClass, not {type(models).__name__}.")
        solver = choose_solver(self.solver)
        tol = solver.tolerance(self.tol, models.reward_range)
        if isinstance(models, IndependentArms):
            require_adversarial(self.kind, self.name)
            steps = require_newton(solver).max_steps
            return start_arms(models, self.pinned == games.POLICY_PINNED, self.eta, tol, steps)
        return start_saddle(models, self.kind, self.pinned, self.eta, tol, solver)

    def memo_size(self, models: Any) -> int:
        if not isinstance(models, ModelClass):
            return 2 * len(models.actions)
        hypotheses, actions, outcomes = models.shape
        return outcomes * (hypotheses if self.kind == games.BY_MODEL else actions)

    def uncertified(self, state: Any) -> int:
        return int(state.memory.totals[UNCERTIFIED])

    def weights(self, state: Any) -> tuple[str, Array] | None:
        """The reference of the latest plan."""
        noun = "hypothesis" if self.kind == games.BY_MODEL else "action"
        weights = np.exp(state.log_reference)
        return noun, weights / weights.sum()

    def solution(self, models: Any, state: Any) -> Any:
        if isinstance(state, ArmsState):
            return latest_solution(models, state)
        memory = state.memory
        belief = Belief(memory.warm_starts, memory.warm_hypotheses, memory.warm_mass)
        strategies = copy.deepcopy(Strategies(memory.warm_policy, belief, state.log_posterior))
        problem = self._problem(
            models,
            eta=float(state.latest[ETA]),
            log_reference=state.log_reference,
            allowed=state.pairs.allowed,
            policy=strategies.policy if self.pinned == games.POLICY_PINNED else None,
        )
        return Solution(problem, strategies)

    def _problem(self, models: ModelClass, **settings: Any) -> AIR | MAIR:
        return MAIR(models, **settings)


@dataclass(frozen=True)
class ComparatorRule(SaddleRule):
    """A `SaddleRule` on `AIR`, in its "adversarial" or its "stochastic" environment."""

    environment: str = "adversarial"

    def __post_init__(self) -> None:
        checks.choice(self.environment, "environment", ENVIRONMENTS)
        super().__post_init__()

    @property
    def kind(self) -> int:
        return ENVIRONMENTS[self.environment]

    def _problem(self, models: ModelClass, **settings: Any) -> AIR | MAIR:
        return AIR(models, environment=self.environment, **settings)


class AMS(ComparatorRule):
    """Adaptive minimax sampling: play the saddle point of `AIR`.

    environment: "adversarial" allows any mixture of hypotheses in each round. "stochastic"
        assumes that one holds throughout, and learns faster for it.
    eta: a fixed learning rate. By default it tunes itself, and no horizon is needed.
    tol, solver: as for `solve`.
    """


class APS(ComparatorRule):
    """Adaptive posterior sampling: play the reference, and update by the worst belief for it.

    Its settings are those of `AMS`.
    """

    pinned = games.POLICY_PINNED


class MAMS(SaddleRule):
    """`AMS` on `MAIR`: it weighs hypotheses, and assumes that one holds throughout."""


class MAPS(SaddleRule):
    """`APS` on `MAIR`: draw a hypothesis from the reference, and play its best action."""

    pinned = games.POLICY_PINNED
