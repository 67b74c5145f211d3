"""The state behind AMS and APS on independent arms. A round costs O(K)."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.bayes.ranges import Ranges, review, watch
from air_solver.checks import Array
from air_solver.games.arms.game import OTHER, OWN, ArmsGame, ArmsStrategies
from air_solver.games.arms.solution import ArmsAIR, ArmsSolution
from air_solver.hypotheses.arms import IndependentArms
from air_solver.rules import ledger
from air_solver.rules.ledger import ETA, LOWER, UPPER, Tuning
from air_solver.rules.rule import compiled_state
from air_solver.solvers.arms.driver import find_strategies
from air_solver.solvers.arms.point import ArmsPoint
from air_solver.solvers.arms.system import ArmsSystem


class ArmsMemory(NamedTuple):
    scores: Array
    uppers: Array
    totals: Array
    ceilings: Array
    spells: Array
    plays: Array
    # The latest solution, from which the next solve starts.
    warm_primal: Array
    warm_drift: Array
    warm_log_reference: Array


@compiled_state
class ArmsState(NamedTuple):
    memory: ArmsMemory
    tuning: Tuning
    pinned: bool
    game: ArmsGame
    max_steps: int
    system: ArmsSystem
    strategies: ArmsStrategies
    latest: Array

    def plan(self, allowed: Array, policy: Array) -> None:
        game, memory, strategies, latest = self.game, self.memory, self.strategies, self.latest
        review(Ranges(memory.ceilings, memory.spells, memory.plays))
        for a in range(len(allowed)):
            game.low[a], game.high[a] = 1 - memory.ceilings[0, a], memory.ceilings[1, a]
            game.allowed[a] = allowed[a]
            game.log_reference[a] = 0.0 if allowed[a] else -math.inf
        latest[ETA] = eta = ledger.learning_rate(self.tuning, memory)
        ledger.tilt_reference(memory.scores, eta, game.log_reference[:-1])
        if self.pinned:
            for a in range(len(allowed)):
                game.floor[a] = math.exp(game.log_reference[a])
        point = ArmsPoint(memory.warm_primal, memory.warm_drift, memory.warm_log_reference)
        latest[LOWER], latest[UPPER], _ = find_strategies(
            game, eta, self.tuning.tol, self.max_steps, point, self.system, strategies
        )
        for a in range(len(allowed)):
            policy[a] = strategies.policy[a]

    def remember(self, action: int, memo: Array) -> None:
        """Book the round, and keep the score of each outcome for each comparator."""
        allowed, eta = self.game.allowed, self.latest[ETA]
        ledger.book(self.tuning, self.memory, self.latest, self.game.log_reference[:-1])
        _, drift, _, tilt, _, values = self.strategies
        for o in range(2):
            for c in range(len(allowed)):
                own = tilt[action, o, OWN] if c == action else 0.0
                score = (drift[c] + tilt[action, o, OTHER] + own) / eta
                slack = self.latest[UPPER] - values[c]
                memo[o * len(allowed) + c] = score - slack if allowed[c] else 0.0

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        memory = self.memory
        ledger.add_scores(memory, outcome, memo)
        watch(Ranges(memory.ceilings, memory.spells, memory.plays), action, int(outcome), 1.0)
        return True

    def certificate(self) -> float:
        return ledger.regret_certificate(self.memory)

    @property
    def log_reference(self) -> Array:
        return self.game.log_reference[:-1]


def start_arms(
    arms: IndependentArms, pinned: bool, eta: float | None, tol: float, max_steps: int
) -> ArmsState:
    count, ranges = len(arms.actions), Ranges.of(arms.low, arms.high)
    memory = ArmsMemory(*ledger.new_accounts(count), *ranges, *ArmsPoint.cold(count))
    tuning = ledger.new_tuning(eta, count, arms.reward_range, tol, damped=False)
    scratch = ArmsSystem.empty(count), ArmsStrategies.empty(count), np.zeros(3)
    game = ArmsGame.open(arms.low, arms.high)
    return ArmsState(memory, tuning, pinned, game, max_steps, *scratch)


def latest_solution(arms: Any, state: ArmsState) -> ArmsSolution:
    """The solution behind the latest plan."""
    memory, _, pinned, game, _, _, strategies, latest = copy.deepcopy(state)
    eta, lower, upper = latest[[ETA, LOWER, UPPER]].tolist()
    problem = ArmsAIR(
        arms.replace(low=game.low, high=game.high),
        eta,
        log_reference=game.log_reference[:-1],
        allowed=game.allowed,
        policy=strategies.policy if pinned else None,
    )
    point = ArmsPoint(memory.warm_primal, memory.warm_drift, memory.warm_log_reference)
    return ArmsSolution(problem, strategies, point, lower, upper, tight=True)
