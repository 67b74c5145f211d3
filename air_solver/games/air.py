"""The Algorithmic Information Ratio, indexed by comparator (AIR) or by hypothesis (MAIR)."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.games.arms.game import ArmsGame
from air_solver.games.game import (
    ADVERSARIAL,
    BY_MODEL,
    LISTED,
    STOCHASTIC,
    Game,
    game_on,
    new_pairs,
)
from air_solver.games.index import Index, as_indices, read_indices
from air_solver.games.problem import Problem
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, UnsuitedError, unsuited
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
        models: Models,
        kind: int,
        eta: float,
        references: tuple[ArrayLike | None, ArrayLike | None],
        allowed: Iterable[Key] | None,
        policy: ArrayLike | None,
        belief: ArrayLike | None,
        floor: ArrayLike,
    ) -> None:
        held = self._take(models, allowed, policy, belief, floor)
        self.eta = checks.positive(eta, "eta")
        self.game = _game(models, self, kind, references, held)
        self._indices = len((models.axes.hypothesis if kind == BY_MODEL else self.columns).labels)
        self.belief = None if belief is None else self.read_belief(belief)

    @property
    def log_reference(self) -> Array:
        """log q, normalised, one entry per index."""
        return self.game.log_reference[: self._indices].copy()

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
    floor: the least probability of each allowed action: one number, or one per action.
    indices: a list of `Index`, in place of an environment's. The reference is then over those,
        and a belief has a column for each.
    """

    def __init__(
        self,
        models: Models,
        eta: float,
        environment: str = "adversarial",
        *,
        reference: ArrayLike | None = None,
        log_reference: ArrayLike | None = None,
        allowed: Iterable[Key] | None = None,
        policy: ArrayLike | None = None,
        belief: ArrayLike | None = None,
        floor: ArrayLike = 0.0,
        indices: Iterable[Index] | None = None,
    ) -> None:
        self.environment = checks.choice(environment, "environment", ENVIRONMENTS)
        self.indices = None if indices is None else as_indices(indices)
        kind, references = kind_of(environment, self.indices), (reference, log_reference)
        self._pose(models, kind, eta, references, allowed, policy, belief, floor)

    def __repr__(self) -> str:
        pairs = f"{len(self.indices):,} indices" if self.indices else self.environment
        return self._describe(pairs, f"eta={self.eta:.6g}")


class MAIR(InformationProblem):
    """The model-indexed AIR: regret, less what is learnt of the hypothesis over eta.

    It covers one fixed hypothesis. The arguments are `AIR`'s, with q over the N hypotheses.
    """

    def __init__(
        self,
        models: Models,
        eta: float,
        *,
        reference: ArrayLike | None = None,
        log_reference: ArrayLike | None = None,
        allowed: Iterable[Key] | None = None,
        policy: ArrayLike | None = None,
        belief: ArrayLike | None = None,
        floor: ArrayLike = 0.0,
    ) -> None:
        references = reference, log_reference
        self._pose(models, BY_MODEL, eta, references, allowed, policy, belief, floor)

    def __repr__(self) -> str:
        return self._describe(f"eta={self.eta:.6g}")


def kind_of(environment: str, indices: tuple[Index, ...] | None) -> int:
    if indices and environment != "adversarial":
        raise InputError("Give an environment or indices, not both: each says which pairs exist.")
    return LISTED if indices else ENVIRONMENTS[environment]


@functools.singledispatch
def _game(models: Models, problem: InformationProblem, *_: Any) -> Game | ArmsGame:
    raise unsuited(models, type(problem).__name__, "a ModelClass or IndependentArms")


@_game.register
def _(models: ModelClass, problem: InformationProblem, kind: int, given: Any, floor: Array) -> Game:
    listing = read_indices(problem.indices, models) if problem.indices else None
    pairs = new_pairs(kind, models.likelihood, models.rewards, problem.allowed, listing)
    paired = pairs.spans[:, 1] > pairs.spans[:, 0]
    if not paired.any():
        raise InputError("Every index has a comparator that is not allowed.")
    axis = models.axes.hypothesis if kind == BY_MODEL else problem.columns
    kept = problem.allowed if kind == STOCHASTIC else paired
    return game_on(pairs, _read_reference(given, axis, paired, kept), 1 / problem.eta, floor)


@_game.register
def _(
    arms: IndependentArms, problem: InformationProblem, kind: int, given: Any, floor: Array
) -> ArmsGame:
    require_adversarial(kind)
    game, allowed = ArmsGame.open(arms.low, arms.high, arms.payoff), problem.allowed
    game.allowed[:], game.floor[:] = allowed, floor
    game.log_reference[:-1] = _read_reference(given, arms.axes.action, allowed, allowed)
    return game


def require_adversarial(kind: int) -> None:
    """Refuse the games that do not separate by arm."""
    if kind != ADVERSARIAL:
        raise UnsuitedError(
            "IndependentArms has the adversarial game only. For one fixed truth use Thompson or "
            "IDS, or list hypotheses in a ModelClass."
        )


def _read_reference(
    given: tuple[ArrayLike | None, ArrayLike | None],
    axis: Axis,
    paired: Array,
    allowed: Array,
) -> Array:
    """log q, normalised over the allowed indices; by default uniform over the `paired` ones."""
    reference, log_reference = given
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
    logs[~allowed] = -np.inf
    if not np.isfinite(logs[paired]).any():
        raise InputError(f"The reference gives no weight to any {axis.noun} that the game can use.")
    logs -= logs.max()
    return logs - np.log(np.exp(logs).sum())
