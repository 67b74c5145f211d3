"""A round's game on independent arms, at a cost of O(K)."""

import copy
import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import assign
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.bayes.ranges import Ranges
from air_solver.compiling.parts import Kept, in_python, part
from air_solver.games.air import AIR
from air_solver.games.arms.game import OTHER, OWN, ArmsGame, ArmsStrategies
from air_solver.games.arms.solution import ArmsSolution
from air_solver.games.solution import Solution
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models
from air_solver.solvers.arms.driver import find_strategies
from air_solver.solvers.arms.point import ArmsPoint
from air_solver.solvers.arms.system import ArmsSystem


@part
class ArmsRound(NamedTuple):
    """A memo holds each index's drift, and then the action's tilts: they alone vary in a batch."""

    ranges: Ranges
    game: ArmsGame  # its `low`, `high` and `log_reference` are this part's own arrays
    log_reference: Array
    warm_point: Kept[ArmsPoint]
    system: ArmsSystem
    strategies: ArmsStrategies
    max_steps: int

    @classmethod
    def of(cls, arms: IndependentArms, max_steps: int) -> "ArmsRound":
        count, ranges = len(arms.actions), Ranges.of(arms.low, arms.high)
        game = ArmsGame.open(arms.low, arms.high)._replace(low=ranges.low, high=ranges.high)
        work = ArmsPoint.cold(count), ArmsSystem.empty(count), ArmsStrategies.empty(count)
        return cls(ranges, game, game.log_reference, *work, max_steps)

    @property
    def memo_size(self) -> int:
        return len(self.log_reference) + 6

    @property
    def paired(self) -> int:
        return len(self.game.low)

    @property
    def damped(self) -> bool:
        return False

    def pose(self, round: Round) -> None:
        self.ranges.review()
        for a in range(len(round.allowed)):
            self.game.allowed[a] = round.allowed[a]
            self.log_reference[a] = 0.0 if round.allowed[a] else -math.inf

    def solve(self, eta: float, pinned: bool, tol: float, policy: Array) -> tuple[float, float]:
        for a in range(len(policy) if pinned else 0):
            self.game.floor[a] = math.exp(self.log_reference[a])
        lower, upper, _ = find_strategies(
            self.game, eta, tol, self.max_steps, self.warm_point, self.system, self.strategies
        )
        assign(policy, self.strategies.policy)
        return lower, upper

    def write_scores(self, action: int, eta: float, upper: float, memo: Array) -> None:
        """Each drift is lowered until its index attains the upper bound, as `tighten` does."""
        _, drift, _, tilt, _, values = self.strategies
        for s in range(len(drift)):
            live = self.log_reference[s] > -math.inf
            memo[s] = drift[s] / eta - (upper - values[s]) if live else -math.inf
        for o in range(2):
            for standing in range(3):
                memo[len(drift) + 3 * o + standing] = tilt[action, o, standing] / eta

    def credit(self, feedback: Feedback, memo: Array, scores: Array) -> None:
        self.ranges.watch(feedback)
        tilts = memo[len(scores) + 3 * int(feedback.outcome) :]
        for s in range(len(scores)):
            if memo[s] > -math.inf:
                own = tilts[OWN] if s == feedback.action else 0.0
                scores[s] += feedback.repeats * (memo[s] + tilts[OTHER] + own)

    @in_python
    def weights(self) -> tuple[str, Array]:
        return "action", np.exp(self.log_reference[:-1])

    @in_python
    def solution(
        self, models: Models, eta: float, pinned: bool, lower: float, upper: float
    ) -> Solution:
        game, (point, strategies) = self.game, copy.deepcopy((self.warm_point, self.strategies))
        problem = AIR(
            models.replace(low=game.low, high=game.high),
            eta,
            log_reference=game.log_reference[:-1],
            allowed=game.allowed,
            policy=strategies.policy if pinned else None,
        )
        return ArmsSolution(problem, strategies, point, lower, upper, tight=True)
