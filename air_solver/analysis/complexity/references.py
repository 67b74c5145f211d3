"""The search for the reference at which the AIR, or the DEC over the hull, is greatest.

The adversary's answer to a reference shows a reference that is no better for the learner: its own
marginal. That step is tiny at a small eta, so it is stretched for as long as it gains.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from air_solver.analysis.complexity.cells import Cells
from air_solver.analysis.complexity.classification import responsible_pair
from air_solver.analysis.complexity.hull import mixtures_of, solve_hull
from air_solver.arrays import Array
from air_solver.errors import ConvergenceError
from air_solver.games.air import AIR
from air_solver.hypotheses.model_class import ModelClass
from air_solver.solvers.solve import solve

_FLOOR = -25.0
_TOLERANCE = 1e-7
_MOST_PAIRS_TRIED = 200


class Effort(NamedTuple):
    """How many pairs of actions give starts, how many starts are climbed, and in how many steps."""

    pairs: int
    climbers: int
    steps: int


_AIR_EFFORT = Effort(45, 4, 40)
_DEC_EFFORT = Effort(4, 1, 6)


class Found(NamedTuple):
    """A proved lower bound at a reference, and the reference that the adversary's answer shows."""

    value: float
    logs: Array
    target: Array


class ReferenceSearch:
    """Worst cases on one class. Each search also tries the log references in `hints`."""

    def __init__(self, models: ModelClass) -> None:
        self.models, self.cells = models, Cells(models)
        self.unit = float(models.gaps.max()) or models.reward_range

    @functools.cached_property
    def faces(self) -> list[tuple[tuple[int, int], Array]]:
        """Neighbouring actions and a mixture at which they tie, the hardest pair first."""
        hardest = responsible_pair(self.cells, self.models.likelihood)[1]
        pairs = [hardest] if hardest else []
        pairs += itertools.islice(itertools.combinations(self.cells.pareto, 2), _MOST_PAIRS_TRIED)
        faces = ((pair, self.cells.boundary(*pair)) for pair in dict.fromkeys(pairs))
        shared = ((pair, mixture) for pair, mixture in faces if mixture is not None)
        return list(itertools.islice(shared, _AIR_EFFORT.pairs))

    def worst_air(self, eta: float, hints: Sequence[Array] = ()) -> Found:
        def evaluate(logs: Array) -> Found:
            solution = best_effort(
                AIR(self.models, eta, log_reference=logs), _TOLERANCE * self.unit
            )
            return Found(solution.lower, logs, _logs(solution.belief.sum(0)))

        actions = np.arange(self.models.shape[1])
        groups = [self.cells.pareto, *(np.array(pair) for pair, _ in self.faces)]
        starts = [_logs(np.isin(actions, group) + 1e-4) for group in groups]
        stride = np.clip(0.3 / (eta * self.unit), 1, 30)
        return self._search(evaluate, [*hints, *starts], stride, _AIR_EFFORT)

    def worst_dec(self, gamma: float, hints: Sequence[Array] = ()) -> Found:
        likelihood, tol = self.models.likelihood, 10 * _TOLERANCE * self.unit

        def evaluate(logs: Array) -> Found:
            game = solve_hull(self.models, self.cells.pareto, np.exp(logs), gamma, "hellinger", tol)
            weights, mixtures = mixtures_of(game.belief, likelihood)
            nearest = np.tensordot(weights, np.sqrt(mixtures), 1) ** 2
            return Found(game.lower, logs, _logs(nearest))

        ties = [mixture for _, mixture in self.faces[: _DEC_EFFORT.pairs]]
        starts = [_logs(np.tensordot(weights, likelihood, 1)) for weights in ties]
        stride = max(gamma / self.unit / 3, 1)
        return self._search(
            evaluate, [*hints, _logs(likelihood.mean(0)), *starts], stride, _DEC_EFFORT
        )

    def _search(
        self, evaluate: Callable[[Array], Found], starts: list[Array], stride: float, effort: Effort
    ) -> Found:
        tried = sorted(map(evaluate, starts), key=lambda found: -found.value)
        climbs = (_climb(evaluate, x, stride, effort.steps) for x in tried[: effort.climbers])
        best = max(climbs, key=lambda found: found.value)
        # A reference that is certain of one hypothesis and its best action is always worth 0.
        return best if best.value > 10 * _TOLERANCE * self.unit else best._replace(value=0.0)


def best_effort(problem: Any, tol: float | None = None) -> Any:
    """A solution whose bracket holds, even if it is wider than `tol`."""
    try:
        return solve(problem, tol=tol)
    except ConvergenceError as error:
        return error.solution


def _climb(evaluate: Callable[[Array], Found], best: Found, stride: float, steps: int) -> Found:
    for _ in range(steps):
        logs = best.logs + stride * (best.target - best.logs)
        trial = evaluate(_logs(np.exp(logs - logs.max(-1, keepdims=True))))
        gain = trial.value - best.value
        if gain > 0:
            best = trial
        if abs(gain) <= 1e-4 * abs(best.value) or (gain <= 0 and stride <= 1):
            break
        stride = 2 * stride if gain > 0 else max(stride / 4, 1)
    return best


def _logs(weights: Array) -> Array:
    """Log probabilities along the last axis, none so small that a climb could not bring it back."""
    shares = np.maximum(weights / weights.sum(-1, keepdims=True), np.exp(_FLOOR))
    return np.log(shares / shares.sum(-1, keepdims=True))
