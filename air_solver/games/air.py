"""The Algorithmic Information Ratio, indexed by comparator (AIR) or by hypothesis (MAIR)."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.games.game import ADVERSARIAL, BY_MODEL, STOCHASTIC, new_pairs
from air_solver.games.problem import Problem
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import Axis, Key

ENVIRONMENTS = {"adversarial": ADVERSARIAL, "stochastic": STOCHASTIC}


class InformationProblem(Problem):
    """min over policies p, max over beliefs nu, of

        E[ reward(m, c) - reward(m, a) - log(nu(s | a, o) / q(s)) / eta ]

    with hypothesis m and comparator c from nu, action a from p, and outcome o from m.
    """

    eta: float

    def _pose(
        self,
        kind: int,
        eta: float,
        reference: ArrayLike | None,
        log_reference: ArrayLike | None,
        policy: ArrayLike | None,
        belief: ArrayLike | None,
    ) -> None:
        self.eta = checks.positive(eta, "eta")
        pairs = new_pairs(kind, self.models.likelihood, self.models.rewards, self.allowed)
        paired = pairs.spans[:, 1] > pairs.spans[:, 0]
        if kind == BY_MODEL:
            logs = read_reference(reference, log_reference, self.models.axes.hypothesis, paired)
        else:
            axis = self.models.axes.action
            logs = read_reference(reference, log_reference, axis, paired, self.allowed)
        self._set_game(pairs, logs, 1 / self.eta, policy, belief)

    @property
    def log_reference(self) -> Array:
        """log q, normalised, one entry per index."""
        return self.game.log_reference.copy()

    @property
    def reference(self) -> Array:
        return np.exp(self.log_reference)


class AIR(InformationProblem):
    """The Algorithmic Information Ratio: regret, less what is learnt of the comparator over eta.

    eta: the learning rate, in 1 / reward units.
    environment: "adversarial" pairs each hypothesis with every comparator, and covers any mixture
        of hypotheses in each round. "stochastic" pairs it with its best actions only, and covers
        one fixed hypothesis.
    reference, log_reference: q over the K comparators; by default uniform over those with a pair.
    allowed: the actions that remain, as labels, positions or K bools.
    policy, belief: pin one player, to a (K,) policy or an (N, K) belief.
    """

    def __new__(cls, models: Any = None, *_: Any, **__: Any) -> "AIR":
        if not isinstance(models, IndependentArms):
            return super().__new__(cls)
        from air_solver.games.arms.solution import ArmsAIR  # a subclass

        return super().__new__(ArmsAIR)

    def __init__(
        self,
        models: Any,
        eta: float,
        environment: str = "adversarial",
        *,
        reference: ArrayLike | None = None,
        log_reference: ArrayLike | None = None,
        allowed: Iterable[Key] | None = None,
        policy: ArrayLike | None = None,
        belief: ArrayLike | None = None,
    ) -> None:
        self.environment = checks.choice(environment, "environment", ENVIRONMENTS)
        self._take(models, allowed)
        self._pose(ENVIRONMENTS[environment], eta, reference, log_reference, policy, belief)

    __new__.__wrapped__ = __init__  # type: ignore[attr-defined]  # for help(AIR)

    def __repr__(self) -> str:
        return self._describe(self.environment, f"eta={self.eta:.6g}")


class MAIR(InformationProblem):
    """The model-indexed AIR: regret, less what is learnt of the hypothesis over eta.

    It covers one fixed hypothesis. The arguments are `AIR`'s, with q over the N hypotheses.
    """

    def __init__(
        self,
        models: ModelClass,
        eta: float,
        *,
        reference: ArrayLike | None = None,
        log_reference: ArrayLike | None = None,
        allowed: Iterable[Key] | None = None,
        policy: ArrayLike | None = None,
        belief: ArrayLike | None = None,
    ) -> None:
        self._take(models, allowed)
        self._pose(BY_MODEL, eta, reference, log_reference, policy, belief)

    def __repr__(self) -> str:
        return self._describe(f"eta={self.eta:.6g}")


def read_reference(
    reference: ArrayLike | None,
    log_reference: ArrayLike | None,
    axis: Axis,
    paired: Array,
    allowed: Array | None = None,
) -> Array:
    """log q, normalised over the allowed indices; by default uniform over the `paired` ones."""
    if reference is not None and log_reference is not None:
        raise InputError("Give reference or log_reference, not both.")
    if log_reference is not None:
        logs = checks.shaped(log_reference, "log_reference", [axis])
        checks.refuse_where(
            ~(logs < np.inf), logs, "log_reference", [axis], "{} is not a logarithm"
        )
    elif reference is not None:
        with np.errstate(divide="ignore"):
            logs = np.log(checks.weights(reference, "reference", axis))
    else:
        logs = np.where(paired, 0.0, -np.inf)
    if allowed is not None:
        logs[~allowed] = -np.inf
    if not np.isfinite(logs[paired]).any():
        raise InputError(f"The reference gives no weight to any {axis.noun} that the game can use.")
    logs -= logs.max()
    return logs - np.log(np.exp(logs).sum())
