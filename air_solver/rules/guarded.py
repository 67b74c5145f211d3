"""`Guarded`: follow any rule's advice, and keep the certificate of adaptive minimax sampling.

It plays the adversarial game with one more index, the forecast. That index starts with nearly all
of the reference. Its one pair is what the posterior expects, with the advice as its comparator.
The policy follows the advice with that index's weight, and the game decides the rest. The actions
are a standing doubt, which takes over if they outscore the advice.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.algebra.vectors import normalise_weights
from air_solver.arrays import Array
from air_solver.bayes.catalogue import posterior_of
from air_solver.bayes.posterior import Feedback, Forecast, Posterior, Round, condition_on
from air_solver.compiling.many import sharing
from air_solver.compiling.parts import Kept, kept_fields, memory_of, part
from air_solver.games.game import ADVERSARIAL
from air_solver.games.index import Index, map_indices
from air_solver.games.solution import Solution
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.contextual import Contextual
from air_solver.rules.floor import FlooredRule
from air_solver.rules.games.catalogue import game_of
from air_solver.rules.games.game import Brief
from air_solver.rules.ids import IDS
from air_solver.rules.ledger import Ledger
from air_solver.rules.minimax import MinimaxState
from air_solver.rules.reference import Reference
from air_solver.rules.rule import Guarantee, as_rule, compiled_state
from air_solver.rules.thompson import BayesianRule
from air_solver.solvers.solve import choose_solver
from air_solver.solvers.solver import Solver

RELUCTANCE = 20.0
"""The guard's learning rate is this many times below the one that would balance its certificate."""

SWING, LEEWAY = 0.6, 1.3
"""How far the outcomes in flight may move an action's log reference. Eta may be off by the second
factor, and rises by no more than that from one plan to the next."""

_DEFAULT = IDS(drift="auto")


@part
class BayesianAdviser(NamedTuple):
    """A rule's state, whose own posterior gives the forecast."""

    state: Any

    def advise(self, round: Round, advice: Array, forecast: Forecast) -> None:
        self.state.plan(round, advice)
        self.state.posterior.forecast(forecast)

    def update(self, feedback: Feedback, weight: float, memo: Array) -> bool:
        return self.state.update(feedback, memo)


@part
class PlainAdviser(NamedTuple):
    """Any other rule's state, beside a posterior that is kept for the forecast."""

    state: Any
    posterior: Posterior
    on_policy: bool

    def advise(self, round: Round, advice: Array, forecast: Forecast) -> None:
        self.state.plan(round, advice)
        self.posterior.look_ahead(round)
        self.posterior.forecast(forecast)

    def update(self, feedback: Feedback, weight: float, memo: Array) -> bool:
        """`weight` is the action's chance in the advice, over that with which it was played."""
        self.posterior.condition(feedback)
        action, outcome, repeats, probability, clock = feedback
        repeats *= weight if self.on_policy else 1.0
        told = Feedback(action, outcome, repeats, probability, clock)
        return self.state.update(told, memo) if repeats != 0 else True


@compiled_state
class GuardedState(NamedTuple):
    """A memo is the guard's, then the action's chance in the advice, then the adviser's."""

    adviser: Any
    guard: MinimaxState
    ceiling: Kept[Array]  # (1,): on eta, while several decisions are in flight
    advice: Array
    forecast: Forecast
    split: int

    @property
    def memo_size(self) -> int:
        return self.split + 1 + self.adviser.state.memo_size

    @property
    def memory(self) -> Any:
        return kept_fields(self) if memory_of(self.adviser.state) else ()

    @property
    def ledger(self) -> Ledger:
        return self.guard.ledger

    def plan(self, round: Round, policy: Array) -> None:
        """One large batch could overturn the reference, so eta falls until it cannot."""
        guard, in_flight = self.guard, round.size + round.waiting
        self.adviser.advise(round, self.advice, self.forecast)
        for a in range(len(policy)):
            self.advice[a] = self.advice[a] if round.allowed[a] and self.advice[a] > 0 else 0.0
        normalise_weights(self.advice)
        guard.game.pose(round)
        guard.game.foresee(self.forecast, self.advice)
        eta = guard.reference.learning_rate(guard.ledger)
        eta, excess = min(eta, self.ceiling[0]) if in_flight > 1 else eta, 1.0
        for _ in range(20):
            eta /= excess
            guard.solve(round, eta, policy)
            upper = guard.ledger.latest[0].upper
            swing = guard.game.swing(eta, upper, float(in_flight)) if in_flight > 1 else 0.0
            excess = swing / SWING if swing < 100 else 100.0
            if excess <= LEEWAY:
                break
        self.ceiling[0] = eta / max(excess, 1 / LEEWAY)

    def remember(self, action: int, repeats: float, memo: Array) -> None:
        self.guard.remember(action, repeats, memo[: self.split])
        memo[self.split] = self.advice[action]
        self.adviser.state.remember(action, repeats, memo[self.split + 1 :])

    def update(self, feedback: Feedback, memo: Array) -> bool:
        weight = memo[self.split] / feedback.probability
        learnt = self.adviser.update(feedback, weight, memo[self.split + 1 :])
        self.guard.update(feedback, memo[: self.split])
        return learnt

    def certificate(self) -> float:
        return self.guard.certificate()


@dataclass(frozen=True)
class Guarded(FlooredRule):
    """Play as `rule` advises for as long as that does well, with the certificate of `AMS`.

    rule: any rule; by default `IDS(drift="auto")`.
    doubt: the share of the reference that the actions start with.
    floor, tol, solver: as for `AMS`.
    """

    rule: Any = None
    doubt: float = 0.03
    tol: float | None = field(default=None, kw_only=True)
    solver: Solver | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "rule", _DEFAULT if self.rule is None else as_rule(self.rule))
        checks.proper_fraction(self.doubt, "doubt")
        choose_solver(self.solver)
        self._check_positive("doubt", "tol")
        super().__post_init__()

    @property
    def name(self) -> str:
        name = "Guarded" if self.rule == _DEFAULT else f"Guarded {self.rule.name}"
        return self._named(name, None if self.doubt == Guarded.doubt else f"doubt={self.doubt:g}")

    @property
    def guarantee(self) -> Guarantee:
        return "adversarial"

    @property
    def pools_outcomes(self) -> bool:  # type: ignore[override]
        return self.rule.pools_outcomes

    @property
    def amendable(self) -> bool:  # type: ignore[override]
        return self.rule.amendable

    def start(self, models: Models) -> Any:
        guard = self._guard(models)
        return self._join(guard, self.rule.start(models), self._forecaster(models), models)

    def start_each(self, models: Contextual) -> list[Any]:
        if not models.hypotheses:
            return super().start_each(models)
        members = list(map(models.in_context, range(len(models.contexts))))
        guards = sharing(list(map(self._guard, members, map_indices(models, None))))
        forecasters = sharing(list(map(self._forecaster, members)))
        return list(map(self._join, guards, self.rule.start_each(models), forecasters, members))

    def _guard(self, models: Models, indices: tuple[Index, ...] | None = None) -> MinimaxState:
        solver, span = choose_solver(self.solver), models.reward_range
        game = game_of(models, Brief("Guarded", ADVERSARIAL, solver, indices, forecast=True))
        count = len(game.log_reference) - 1
        ledger = Ledger.empty(count + 1, count, solver, self.tol, span)
        log_prior = np.log([*[self.doubt / count] * count, 1 - self.doubt])
        reference = Reference(0.0, -log_prior[0] / RELUCTANCE, log_prior, span, False)
        return MinimaxState(game, ledger, reference, self.floor_on(models), followed=count)

    def _forecaster(self, models: Models) -> Posterior | None:
        return None if isinstance(self.rule, BayesianRule) else posterior_of(models, None, "auto")

    def _join(self, guard: MinimaxState, inner: Any, forecaster: Any, models: Models) -> Any:
        adviser: Any = BayesianAdviser(inner)
        if forecaster is not None:
            adviser = PlainAdviser(inner, forecaster, self.rule.on_policy)
        scratch = np.zeros(len(models.actions)), Forecast.empty(models)
        return GuardedState(adviser, guard, np.full(1, math.inf), *scratch, guard.memo_size)

    def posterior(self, state: GuardedState) -> Any:
        return self.rule.posterior(state.adviser.state) or state.adviser.posterior

    def inform(self, state: GuardedState, lessons: Sequence[Feedback]) -> int | None:
        skipped = self.rule.inform(state.adviser.state, lessons) or 0
        if isinstance(state.adviser, PlainAdviser):
            skipped = condition_on(state.adviser.posterior, lessons)
        return skipped

    def memo_gaps(self, state: GuardedState) -> list[tuple[int, float]]:
        inner = self.rule.memo_gaps(state.adviser.state)
        return state.guard.game.memo_gaps() + [(state.split + 1 + at, x) for at, x in inner]

    def welcome(self, state: GuardedState) -> None:
        self.rule.welcome(state.adviser.state)

    def weights(self, state: GuardedState) -> tuple[str, Array]:
        return self.rule.weights(state.adviser.state) or state.adviser.posterior.summary()

    def remarks(self, state: GuardedState) -> list[str]:
        trust = math.exp(state.guard.game.log_reference[-1])
        return [f"The advice of {self.rule.name} has {trust:.1%} of the guard's weight."]

    def solution(self, models: Models, state: GuardedState) -> Solution:
        return state.guard.game.solution(models, *state.ledger.latest.item()[:3])
