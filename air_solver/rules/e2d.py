"""Estimation to decisions: play the DEC's policy, with the Bayes mixture as its reference."""

import copy
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.bayes.listed import condition, posterior_weights, start_posterior
from air_solver.checks import Array
from air_solver.compiling.decorators import step
from air_solver.errors import InputError
from air_solver.games.certificate import bracket
from air_solver.games.dec import DEC, HELLINGER, diverge
from air_solver.games.game import FREE, Belief, Game, Pairs, Strategies, matrix_pairs
from air_solver.games.solution import Solution
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules import ledger
from air_solver.rules.ledger import ETA, LOWER, UNCERTIFIED, UPPER, Tuning
from air_solver.rules.rule import Guarantee, Rule, compiled_state
from air_solver.solvers.compiled import Link, search_by
from air_solver.solvers.newton import Newton

_SOLVER = Newton()


class E2DMemory(NamedTuple):
    scores: Array  # the sum of gamma * log(likelihood / the mixture's), for each hypothesis
    uppers: Array
    totals: Array
    log_weights: Array
    warm_policy: Array
    warm_starts: Array
    warm_hypotheses: Array
    warm_mass: Array


@compiled_state
class E2DState(NamedTuple):
    """Squared Hellinger distance is at most KL, the mean score, so the ledger's bound holds."""

    memory: E2DMemory
    tuning: Tuning
    link: Link
    likelihood: Array
    log_likelihood: Array  # (K, O, N)
    rewards: Array
    pairs: Pairs
    mixture: Array  # (K, O)
    in_game: Array  # all zero: each hypothesis is credited with every round
    latest: Array

    def plan(self, allowed: Array, policy: Array) -> None:
        memory, pairs = self.memory, self.pairs
        self.latest[ETA] = eta = ledger.learning_rate(self.tuning, memory)
        _mix(self.likelihood, memory.log_weights, self.mixture)
        diverge(HELLINGER, self.likelihood, self.rewards, self.mixture, policy, pairs.gaps)
        _turn_into_payoff(pairs, self.rewards, allowed, 1 / eta)
        game = Game(pairs, self.in_game[:1], 0.0, FREE)
        belief = Belief(memory.warm_starts, memory.warm_hypotheses, memory.warm_mass)
        strategies = Strategies(memory.warm_policy, belief, np.empty((1, 0)))
        search_by(self.link, game, strategies, self.tuning.tol, belief.starts[-1] > 0)
        self.latest[LOWER], self.latest[UPPER] = bracket(game, strategies)
        for a in range(len(policy)):
            policy[a] = strategies.policy[a]

    def remember(self, action: int, memo: Array) -> None:
        ledger.book(self.tuning, self.memory, self.latest, self.in_game)
        for o in range(self.mixture.shape[1]):
            memo[o] = math.log(self.mixture[action, o] + 1e-300)
        memo[-1] = 1 / self.latest[ETA]

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        log_likelihood, scores = self.log_likelihood[action, int(outcome)], self.memory.scores
        # The scores count even then: the truth may be a hypothesis with a prior of zero.
        possible = condition(self.memory.log_weights, log_likelihood)
        for m in range(len(scores)):
            scores[m] += memo[-1] * (log_likelihood[m] - memo[int(outcome)])
        return possible

    def certificate(self) -> float:
        return ledger.regret_certificate(self.memory)


@step
def _mix(likelihood: Array, log_weights: Array, mixture: Array) -> None:
    hypotheses, actions, outcomes = likelihood.shape
    total = 0.0
    for m in range(hypotheses):
        weight = math.exp(log_weights[m])
        total += weight
        for a in range(actions):
            for o in range(outcomes):
                mixture[a, o] = (mixture[a, o] if m else 0.0) + weight * likelihood[m, a, o]
    for a in range(actions):
        for o in range(outcomes):
            mixture[a, o] /= total


@step
def _turn_into_payoff(pairs: Pairs, rewards: Array, allowed: Array, gamma: float) -> None:
    """From the divergences in `pairs.gaps`, make gap - gamma * divergence."""
    for a in range(len(allowed)):
        pairs.allowed[a] = allowed[a]
    for m in range(len(rewards)):
        best = -math.inf
        for a in range(len(allowed)):
            best = max(best, rewards[m, a]) if allowed[a] else best
        for a in range(len(allowed)):
            pairs.gaps[m, a] = best - rewards[m, a] - gamma * pairs.gaps[m, a]


@dataclass(frozen=True)
class E2D(Rule):
    """Estimation to decisions, for one fixed hypothesis m that the prior does not rule out:

        E[regret] <= the sum of the DECs + gamma log(1 / prior[m]).

    gamma: the weight on squared Hellinger distance, in reward units. By default it grows as
        (reward range + the sum of the positive DECs so far) / log N, and no horizon is needed.
    tol: as for `solve`.
    """

    gamma: float | None = None
    tol: float | None = None

    def __post_init__(self) -> None:
        self._check_positive("gamma", "tol")

    @property
    def name(self) -> str:
        return "E2D" if self.gamma is None else f"E2D (gamma={self.gamma:g})"

    @property
    def guarantee(self) -> Guarantee:
        return "stochastic"

    def start(self, models: Any) -> Any:
        if not isinstance(models, ModelClass):
            raise InputError(f"E2D needs a ModelClass, not {type(models).__name__}.")
        hypotheses, actions, outcomes = models.shape
        pairs = matrix_pairs(models.rewards, np.ones(actions, np.bool_))
        policy, belief, _ = _SOLVER.allocate(pairs)
        (log_weights,), posterior = start_posterior(models)
        memory = E2DMemory(*ledger.new_accounts(hypotheses), log_weights, policy, *belief)
        tol = _SOLVER.tolerance(self.tol, models.reward_range)
        eta = None if self.gamma is None else 1 / self.gamma
        return E2DState(
            memory,
            ledger.new_tuning(eta, hypotheses, models.reward_range, tol, damped=False),
            _SOLVER.link(),
            models.likelihood,
            posterior.log_likelihood,
            models.rewards,
            pairs,
            np.empty((actions, outcomes)),
            np.zeros(hypotheses),
            np.zeros(3),
        )

    def memo_size(self, models: Any) -> int:
        return len(models.outcomes) + 1

    def uncertified(self, state: Any) -> int:
        return int(state.memory.totals[UNCERTIFIED])

    def weights(self, state: Any) -> tuple[str, Array] | None:
        return "hypothesis", posterior_weights(state.memory)

    def solution(self, models: Any, state: Any) -> Any:
        memory = state.memory
        belief = Belief(memory.warm_starts, memory.warm_hypotheses, memory.warm_mass)
        strategies = Strategies(memory.warm_policy, belief, np.empty((1, 0)))
        problem = DEC(models, 1 / state.latest[ETA], state.mixture, allowed=state.pairs.allowed)
        return Solution(problem, copy.deepcopy(strategies))
