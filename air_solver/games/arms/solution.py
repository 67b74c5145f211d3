"""`AIR` on independent arms, and its compact solution."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.games.air import AIR, read_reference
from air_solver.games.arms.game import OTHER, OWN, ArmsGame, ArmsStrategies
from air_solver.games.game import ADVERSARIAL
from air_solver.games.solution import Bracketed
from air_solver.labels import Key, allowed_mask, position_of


def require_adversarial(kind: int, what: str) -> None:
    """Refuse the games that do not separate by arm."""
    if kind != ADVERSARIAL:
        raise InputError(
            f"{what} is not defined on IndependentArms, which has the adversarial game only. "
            "For one fixed truth use Thompson or IDS, or list hypotheses in a ModelClass."
        )


class ArmsAIR(AIR):
    """What `AIR(arms, ...)` builds."""

    game: Any

    def _take(self, models: Any, allowed: Iterable[Key] | None) -> None:
        self.models = models
        self.allowed = allowed_mask(allowed, models.axes.action)

    def _pose(
        self,
        kind: int,
        eta: float,
        reference: ArrayLike | None,
        log_reference: ArrayLike | None,
        policy: ArrayLike | None,
        belief: ArrayLike | None,
    ) -> None:
        require_adversarial(kind, "Stochastic AIR")
        self.eta = checks.positive(eta, "eta")
        arms, allowed = self.models, self.allowed
        logs = read_reference(reference, log_reference, arms.axes.action, allowed, allowed)
        self.policy = None if policy is None else self.read_policy(policy)
        self.belief = None if belief is None else self.read_belief(belief)
        self.game = game = ArmsGame.open(arms.low, arms.high)
        game.allowed[:], game.log_reference[:-1] = allowed, logs
        game.floor[:] = 0 if self.policy is None else self.policy

    @property
    def log_reference(self) -> Array:
        return self.game.log_reference[:-1].copy()

    def read_belief(self, belief: ArrayLike) -> Array:
        raise InputError(
            "IndependentArms has no list of hypotheses to put a belief on. To bound what a policy "
            "guarantees, solve AIR(arms, eta, policy=...); for a Beta belief, use assess."
        )

    def __repr__(self) -> str:
        notes = [f"{len(self.allowed):,} independent arms"]
        notes += [] if self.allowed.all() else [f"{self.allowed.sum()} allowed"]
        notes += [f"eta={self.eta:.6g}"] + ([] if self.policy is None else ["policy pinned"])
        return f"AIR({', '.join(notes)})"


class ArmsBelief(NamedTuple):
    """Arm c is the comparator with probability `weights[c]`; all arrays are (K,).

    Then its rate is `own[c]`, and each other arm a's is `other[a]`.
    """

    weights: Array
    own: Array
    other: Array


class ArmsSolution(Bracketed):
    """Both players' strategies on independent arms, in O(K) numbers, and their certificate.

    policy: (K,). belief: an `ArmsBelief`. steps: how many the solver took.
    """

    problem: ArmsAIR

    def __init__(
        self,
        problem: ArmsAIR,
        strategies: ArmsStrategies,
        point: Any,
        lower: float,
        upper: float,
        steps: int = 0,
        tight: bool = False,
    ) -> None:
        """`tight` takes each comparator's slack out of the update rule, as the rules do."""
        self._slack = problem.eta * (upper - strategies.values[:-1]) if tight else None
        self.problem, self.lower, self.upper, self.steps = problem, lower, upper, steps
        self.strategies, self.point, self.policy = strategies, point, strategies.policy
        rates = strategies.rates
        self.belief = ArmsBelief(strategies.weights[:-1], rates[:, OWN], rates[:, OTHER])

    def posterior(self, action: Key, outcome: Key) -> Array:
        """Q(comparator | action, outcome), (K,)."""
        axes = self.problem.models.axes
        a, o = position_of(action, axes.action), position_of(outcome, axes.outcome)
        return np.exp(self._log_posteriors(a)[o])

    @property
    def log_posterior(self) -> Array:
        """The whole update rule, (K, 2, K)."""
        count = len(self.policy)
        checks.require_memory(32.0 * count**2, f"Every posterior of {count:,} arms")
        return np.array([self._log_posteriors(a) for a in range(count)])

    def _log_posteriors(self, action: int) -> Array:
        strategies = self.strategies
        log_weights = (self.problem.game.log_reference + strategies.drift)[:-1]
        logs = log_weights + strategies.tilt[action, :, OTHER, None]
        logs[:, action] += strategies.tilt[action, :, OWN]
        if self._slack is not None:
            logs -= np.where(self.problem.allowed, self._slack, 0)
            logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        return logs
