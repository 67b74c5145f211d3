"""A round's game on independent arms, at a cost of O(K)."""

import copy
import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple, assign
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Forecast, Round
from air_solver.bayes.ranges import Ranges
from air_solver.compiling.parts import Kept, in_python, part
from air_solver.games.arms.game import FORECAST, OTHER, OWN, ArmsGame, ArmsStrategies
from air_solver.games.arms.solution import ArmsAIR, ArmsSolution
from air_solver.games.solution import Solution
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models
from air_solver.rules.games.game import swing_of
from air_solver.rules.wagers import Wagers
from air_solver.solvers.arms.driver import find_strategies
from air_solver.solvers.arms.point import ArmsPoint
from air_solver.solvers.arms.system import ArmsSystem


@part
class ArmsRound(NamedTuple):
    """A memo holds each index's drift, and then the action's tilts: they alone vary in a batch."""

    ranges: Ranges
    game: ArmsGame  # its `low`, `high`, `floor` and `log_reference` are this part's own arrays
    floor: Array
    log_reference: Array
    warm_point: Kept[ArmsPoint]
    system: ArmsSystem
    strategies: ArmsStrategies
    max_steps: int
    has_forecast: bool

    @classmethod
    def of(cls, arms: IndependentArms, max_steps: int, has_forecast: bool) -> "ArmsRound":
        count, ranges = len(arms.actions), Ranges.of(arms.low, arms.high)
        game = ArmsGame.open(arms.low, arms.high, arms.payoff)
        game = game._replace(low=ranges.low, high=ranges.high)
        work = ArmsPoint.cold(count), ArmsSystem.empty(count), ArmsStrategies.empty(count)
        return cls(ranges, game, game.floor, game.log_reference, *work, max_steps, has_forecast)

    @property
    def memo_size(self) -> int:
        return len(self.log_reference) + 6

    @property
    def paired(self) -> int:
        return len(self.game.low)

    @property
    def damped(self) -> bool:
        return False

    def pose(self, round: Round) -> bool:
        self.ranges.review()
        for a in range(len(round.allowed)):
            self.game.allowed[a] = round.allowed[a]
            self.log_reference[a] = 0.0 if round.allowed[a] else -math.inf
        self.log_reference[-1] = 0.0 if self.has_forecast else -math.inf
        return True

    def foresee(self, forecast: Forecast, advice: Array) -> None:
        game = self.game
        assign(game.advice, advice)
        for a, rate in enumerate(forecast.likelihood[:, 1]):
            margin = 1e-9 * (game.high[a] - game.low[a])
            game.forecast[a] = min(max(rate, game.low[a] + margin), game.high[a] - margin)

    def raise_floor(self, share: float, first: int) -> None:
        for a in range(first, len(self.floor)):
            self.floor[a] += share * math.exp(self.log_reference[a])
        add_multiple(self.floor, share * math.exp(self.log_reference[-1]), self.game.advice)

    def solve(self, eta: float, tol: float, policy: Array) -> tuple[float, float]:
        lower, upper, _ = find_strategies(
            self.game, eta, tol, self.max_steps, self.warm_point, self.system, self.strategies
        )
        assign(policy, self.strategies.policy)
        return lower, upper

    def regret_of(self, weights: Array) -> float:
        game, rates, belief = self.game, self.strategies.rates, self.strategies.weights
        gained = lost = 0.0
        for a, pay in enumerate(game.payoff):
            own, foreseen = belief[a] * rates[a, OWN], belief[-1] * game.forecast[a]
            other = (1 - belief[a] - belief[-1]) * rates[a, OTHER]
            lost += weights[a] * pay * (own + foreseen + other)
            gained += pay * (own + game.advice[a] * foreseen)
        return weights.sum() * gained - lost

    def swing(self, eta: float, upper: float, decisions: float) -> float:
        """An index's step is its drift, plus the played arm's tilt, plus its own if it is that."""
        policy, drift, _, tilt, _, values = self.strategies
        rates, shared, shared_square, largest = self.game.forecast, 0.0, 0.0, 0.0
        for a in range(len(policy)):
            for o in range(2 if policy[a] > 0 else 0):
                chance = policy[a] * (rates[a] if o else 1 - rates[a])
                shared += chance * tilt[a, o, OTHER]
                shared_square += chance * tilt[a, o, OTHER] ** 2
        for a in range(len(policy)):
            mean, square, level = shared, shared_square, drift[a] - eta * (upper - values[a])
            for o in range(2 if policy[a] > 0 else 0):
                own = policy[a] * (rates[a] if o else 1 - rates[a]) * tilt[a, o, OWN]
                mean, square = mean + own, square + own * (tilt[a, o, OWN] + 2 * tilt[a, o, OTHER])
            if self.game.allowed[a]:
                square += level * (level + 2 * mean)
                largest = max(largest, swing_of(level + mean, square, decisions))
        return largest

    def write_scores(self, action: int, eta: float, upper: float, memo: Array) -> None:
        """Each drift is lowered until its index attains the upper bound, as on a listed class."""
        _, drift, _, tilt, _, values = self.strategies
        for s in range(len(drift)):
            live = self.log_reference[s] > -math.inf
            memo[s] = drift[s] / eta - (upper - values[s]) if live else -math.inf
        for o in range(2):
            for standing in range(3):
                memo[len(drift) + 3 * o + standing] = tilt[action, o, standing] / eta

    def expose(self, eta: float, upper: float, wagers: Wagers) -> None:
        """Under another arm's outcomes, every index is taken to have the highest drift."""
        (policy, drift, _, tilt, _, values), highest = self.strategies, -math.inf
        for a in range(len(policy)):
            level = drift[a] / eta - (upper - values[a]) if self.game.allowed[a] else -math.inf
            own = max(tilt[a, 0, OTHER] + tilt[a, 0, OWN], tilt[a, 1, OTHER] + tilt[a, 1, OWN])
            wagers.exceed(wagers.excess[a], policy[a], level + own / eta)
            highest = max(highest, level)
        for a in range(len(policy)):
            other = max(tilt[a, 0, OTHER], tilt[a, 1, OTHER])
            wagers.exceed(wagers.shared_excess, policy[a], highest + other / eta)

    def score(self, feedback: Feedback, memo: Array, scores: Array) -> None:
        self.ranges.watch(feedback)
        tilts = memo[len(scores) + 3 * int(feedback.outcome) :]
        for s in range(len(scores)):
            own = tilts[OWN] if s == feedback.action else 0.0
            own = tilts[FORECAST] if s == len(self.floor) else own
            scores[s] = memo[s] + tilts[OTHER] + own if memo[s] > -math.inf else 0.0

    @in_python
    def memo_gaps(self) -> list[tuple[int, float]]:
        return [(len(self.floor), -math.inf)]

    @in_python
    def weights(self) -> tuple[str, Array]:
        return "action", np.exp(self.log_reference[:-1])

    @in_python
    def solution(self, models: Models, eta: float, lower: float, upper: float) -> Solution:
        game, point, strategies = copy.deepcopy((self.game, self.warm_point, self.strategies))
        problem = ArmsAIR(models.replace(low=game.low, high=game.high), eta, game)
        return ArmsSolution(problem, strategies, point, lower, upper, tight=True)
