"""The solution of `AIR` on independent arms, in O(K) numbers."""

from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.games.air import AIR
from air_solver.games.arms.game import FORECAST, OTHER, OWN, ArmsGame, ArmsStrategies
from air_solver.games.solution import Solution
from air_solver.hypotheses.base import Models


class ArmsBelief(NamedTuple):
    """Arm c is the comparator with probability `weights[c]`; all arrays are (K,).

    Then its rate is `own[c]`, and each other arm a's is `other[a]`. Any weight that is
    left over is the forecast's.
    """

    weights: Array
    own: Array
    other: Array


class ArmsAIR(AIR):
    """The game that a rule posed. If it has a forecast, that is its last index.

    forecast, advice: (K,), the rates and the comparator of that index's one pair.
    """

    def __init__(self, arms: Models, eta: float, game: ArmsGame) -> None:
        pinned = game.floor.sum() > 1 - 1e-12
        held: Any = {"policy" if pinned else "floor": game.floor}
        super().__init__(arms, eta, allowed=game.allowed, **held)
        self.game, self.forecast, self.advice = game, game.forecast, game.advice
        self._indices += bool(game.log_reference[-1] > -np.inf)


class ArmsSolution(Solution):
    """Its `point` starts the solve of a nearby game."""

    problem: AIR

    def __init__(
        self,
        problem: AIR,
        strategies: ArmsStrategies,
        point: Any,
        lower: float,
        upper: float,
        steps: int = 0,
        tight: bool = False,
    ) -> None:
        """`tight` takes each comparator's slack out of the update rule, as the rules do."""
        self._slack = problem.eta * (upper - strategies.values) if tight else None
        self.problem, self.lower, self.upper, self.steps = problem, lower, upper, steps
        self.strategies, self.point, self.policy = strategies, point, strategies.policy
        rates = strategies.rates
        self.belief = ArmsBelief(strategies.weights[:-1], rates[:, OWN], rates[:, OTHER])

    def worst_case(self) -> list[dict[str, Any]]:
        (weights, own, other), actions = self.belief, self.problem.models.actions
        names = ("comparator", "its rate", "its rate otherwise", "probability")
        rows = (
            (actions[c], own[c], other[c], weights[c]) for c in np.argsort(-weights, kind="stable")
        )
        return [dict(zip(names, row, strict=True)) for row in rows]

    @property
    def log_posterior(self) -> Array:
        count = len(self.policy)
        checks.require_memory(32.0 * count**2, f"Every posterior of {count:,} arms")
        return np.array([self._log_posteriors(a) for a in range(count)])

    def _log_posteriors(self, action: int) -> Array:
        strategies = self.strategies
        log_reference, tilt = self.problem.game.log_reference, strategies.tilt[action]
        logs = log_reference + strategies.drift + tilt[:, OTHER, None]
        logs[:, action] += tilt[:, OWN]
        logs[:, -1] += tilt[:, FORECAST]
        if self._slack is not None:
            logs -= np.where(log_reference > -np.inf, self._slack, 0)
            logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        return logs[:, : len(self.problem.log_reference)]
