"""The state behind AMS and APS on independent arms. A round costs O(K)."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.checks import Array
from air_solver.objectives.arms import ArmsGame, ArmsStrategies, arm_score
from air_solver.objectives.arms_problem import ArmsAIR, ArmsSolution
from air_solver.rules import ledger
from air_solver.rules.ledger import ETA, LOWER, UPPER, Tuning
from air_solver.rules.rule import compiled_state
from air_solver.solvers.arms import find_strategies
from air_solver.solvers.arms_saddle import Iterate


class ArmsMemory(NamedTuple):
    scores: Array
    uppers: Array
    totals: Array
    # The latest solution, from which the next solve starts.
    warm_coupling: Array
    warm_arms: Array
    warm_drift: Array


@compiled_state
class ArmsState(NamedTuple):
    memory: ArmsMemory
    tuning: Tuning
    pinned: bool
    game: ArmsGame
    strategies: ArmsStrategies  # its drift is the memory's
    latest: Array

    def plan(self, allowed: Array, policy: Array) -> None:
        game, memory, strategies, latest = self.game, self.memory, self.strategies, self.latest
        for a in range(len(allowed)):
            game.allowed[a] = allowed[a]
            game.log_reference[a] = 0.0 if allowed[a] else -math.inf
        latest[ETA] = eta = ledger.learning_rate(self.tuning, memory)
        ledger.tilt_reference(memory.scores, eta, game.log_reference)
        if self.pinned:
            for a in range(len(allowed)):
                strategies.policy[a] = math.exp(game.log_reference[a])
        iterate = Iterate(memory.warm_coupling, memory.warm_arms)
        latest[LOWER], latest[UPPER], _ = find_strategies(
            game, eta, self.pinned, self.tuning.tol, iterate, strategies
        )
        for a in range(len(allowed)):
            policy[a] = strategies.policy[a]

    def remember(self, action: int, memo: Array) -> None:
        """Book the round, and keep the score of each outcome for each comparator."""
        allowed, eta = self.game.allowed, self.latest[ETA]
        ledger.book(self.tuning, self.memory, self.latest, self.game.log_reference)
        for o in range(2):
            for c in range(len(allowed)):
                score = arm_score(self.strategies, eta, c, action, o) if allowed[c] else 0.0
                memo[o * len(allowed) + c] = score

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        ledger.add_scores(self.memory, outcome, memo)
        return True

    def certificate(self) -> float:
        return ledger.regret_certificate(self.memory)

    @property
    def log_reference(self) -> Array:
        return self.game.log_reference


def start_arms(arms: IndependentArms, pinned: bool, eta: float | None, tol: float) -> ArmsState:
    count = len(arms.actions)
    strategies = ArmsStrategies.empty(count)
    memory = ArmsMemory(*ledger.new_accounts(count), *Iterate.cold(count), strategies.drift)
    tuning = ledger.new_tuning(eta, count, arms.reward_range, tol, damped=False)
    game = ArmsGame(arms.low, arms.high, np.ones(count, np.bool_), np.zeros(count))
    return ArmsState(memory, tuning, pinned, game, strategies, np.zeros(3))


def latest_solution(arms: Any, state: ArmsState) -> ArmsSolution:
    """The solution behind the latest plan."""
    memory, _, pinned, game, strategies, latest = copy.deepcopy(state)
    eta, lower, upper = latest[[ETA, LOWER, UPPER]].tolist()
    policy = strategies.policy if pinned else None
    problem = ArmsAIR(
        arms, eta, log_reference=game.log_reference, allowed=game.allowed, policy=policy
    )
    iterate = Iterate(memory.warm_coupling, memory.warm_arms)
    return ArmsSolution(problem, strategies, iterate, lower, upper)
