"""Estimation to decisions: play the DEC's policy, with the Bayes mixture as its reference."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import assign
from air_solver.arrays import Array
from air_solver.bayes.listed import ListedPosterior
from air_solver.bayes.posterior import Feedback, Forecast, Round
from air_solver.games.dec import DEC, HELLINGER, diverge
from air_solver.games.game import Pairs, best_allowed, game_on, matrix_pairs
from air_solver.games.solution import ListedSolution, Solution
from air_solver.hypotheses.base import Models, expect
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.floor import Floor, FlooredRule
from air_solver.rules.games.saddle import Saddle
from air_solver.rules.ledger import Ledger
from air_solver.rules.reference import Reference
from air_solver.rules.rule import Guarantee, compiled_state
from air_solver.solvers.newton import Newton


@compiled_state
class E2DState(NamedTuple):
    """A hypothesis scores gamma log(its likelihood / the mixture's).

    The mean of that is gamma KL, which is at least the DEC's penalty, so the ledger's bound holds.
    """

    posterior: ListedPosterior
    ledger: Ledger
    reference: Reference
    pairs: Pairs
    saddle: Saddle
    floor: Floor
    forecast: Forecast
    gaps: Array  # (N, K)
    in_game: Array  # all zero: each hypothesis is credited with every round

    @property
    def memo_size(self) -> int:
        return self.forecast.likelihood.shape[1] + 1

    def plan(self, round: Round, policy: Array) -> None:
        eta, payoff = self.reference.learning_rate(self.ledger), self.pairs.gaps
        likelihood, rewards = self.posterior.likelihood, self.posterior.leaders.rewards
        self.posterior.look_ahead(round)
        self.posterior.forecast(self.forecast)
        diverge(HELLINGER, likelihood, rewards, self.forecast.likelihood, policy, payoff)
        assign(self.pairs.allowed, round.allowed)
        for m in range(len(rewards)):
            best = rewards[m, best_allowed(rewards[m], round.allowed, 1.0)]
            for a in range(len(policy)):
                payoff[m, a] = best - rewards[m, a] - payoff[m, a] / eta
        floor, ledger = self.floor.scratch, self.ledger
        self.floor.write(round.allowed, floor)
        game = game_on(self.pairs, self.in_game[:1], 0.0, floor)
        bracket = self.saddle.find(game, ledger.tolerance(), policy)
        ledger.note(eta, bracket, self.saddle.regret_of(floor, self.gaps, self.pairs.comparator))
        ledger.wagers.open(policy)
        for m in range(len(rewards)):
            for a in range(len(policy)):
                ratio = 0.0
                for o, expected in enumerate(self.forecast.likelihood[a]):
                    ratio = max(ratio, likelihood[m, a, o] / (expected + 1e-300))
                if ratio - 1 > eta * ledger.wagers.caps[0]:
                    ledger.wagers.exceed(ledger.wagers.excess[m], policy[a], math.log(ratio) / eta)

    def remember(self, action: int, repeats: float, memo: Array) -> None:
        self.ledger.book(self.in_game, repeats)
        for o in range(self.forecast.likelihood.shape[1]):
            memo[o] = math.log(self.forecast.likelihood[action, o] + 1e-300)
        memo[-1] = 1 / self.ledger.latest[0].eta

    def update(self, feedback: Feedback, memo: Array) -> bool:
        """An outcome that the posterior rules out is scored too: the truth's prior may be zero."""
        outcome, scores = int(feedback.outcome), self.ledger.scored
        logs = self.posterior.log_likelihood[feedback.action, outcome]
        for m in range(len(scores)):
            scores[m] = memo[-1] * (logs[m] - memo[outcome])
        self.ledger.credit(feedback.repeats)
        return self.posterior.condition(feedback)

    def certificate(self) -> float:
        return self.ledger.certificate()


@dataclass(frozen=True)
class E2D(FlooredRule):
    """Estimation to decisions, for one fixed hypothesis m that the prior does not rule out:

        E[regret] <= the sum of the DECs + gamma log(1 / prior[m]).

    gamma: the weight on squared Hellinger distance, in reward units. By default it grows as
        (reward range + the sum of the positive DECs so far) / log N, and no horizon is needed.
    tol, floor: as for `AMS`.
    """

    gamma: float | None = None
    tol: float | None = None

    pools_outcomes = learns_across_contexts = True

    def __post_init__(self) -> None:
        self._check_positive("gamma", "tol")
        super().__post_init__()

    @property
    def name(self) -> str:
        return self._named("E2D", f"gamma={self.gamma:g}" if self.gamma else None)

    @property
    def guarantee(self) -> Guarantee:
        return "stochastic"

    def start(self, models: Models) -> Any:
        listed, solver = expect(models, ModelClass, "E2D"), Newton()
        (hypotheses, actions, _), eta = listed.shape, self.gamma and 1 / self.gamma
        pairs = matrix_pairs(listed.rewards, np.ones(actions, np.bool_))
        span = listed.reward_range
        ledger = Ledger.empty(hypotheses, hypotheses, solver, self.tol, span)
        reference = Reference.even(eta, 0, hypotheses, span, damped=False)
        game = pairs, Saddle.of(solver, pairs), self.floor_on(models), Forecast.empty(models)
        parts = ListedPosterior.of(listed, None), ledger, reference, *game
        return E2DState(*parts, listed.gaps, np.zeros(hypotheses))

    def weights(self, state: E2DState) -> tuple[str, Array]:
        return state.posterior.summary()

    def solution(self, models: Models, state: E2DState) -> Solution:
        gamma, listed = 1 / state.ledger.latest[0].eta, expect(models, ModelClass, "E2D")
        problem = DEC(
            listed,
            gamma,
            state.forecast.likelihood,
            allowed=state.pairs.allowed,
            floor=state.floor.least,
        )
        return ListedSolution(problem, state.saddle.strategies)
