"""Strategies for a problem, with the bracket that they prove."""

import functools
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.games.bracket import Bracket
from air_solver.games.certificate import bayes, certify_listed
from air_solver.games.game import BY_MODEL, MATRIX, Strategies, for_games
from air_solver.games.problem import Problem
from air_solver.labels import Axis, Key, outcome_position, position_of


class Solution(Bracket, ABC):
    """Both players' strategies for `problem`, and their certificate.

    policy: (K,). steps: how many the solver took.
    belief: (N, K) over hypothesis and comparator; (N,) for the DEC; an `ArmsBelief` on arms.
    """

    problem: Problem
    policy: Array
    belief: Any
    steps: int

    @property
    @abstractmethod
    def log_posterior(self) -> Array:
        """(K, O, S): the update rule, log Q(index | action, outcome)."""

    def posterior(self, action: Key, outcome: Key) -> Array:
        """Q(index | action, outcome), which is the next reference."""
        axes = self.problem.models.axes
        logs = self._log_posteriors(position_of(action, axes.action))
        return np.exp(logs[outcome_position(outcome, axes.outcome)])

    def _log_posteriors(self, action: int) -> Array:
        return self.log_posterior[action]

    @abstractmethod
    def worst_case(self) -> list[dict[str, Any]]:
        """The belief as labelled rows, the heaviest first."""

    def __repr__(self) -> str:
        played = [a for a in np.argsort(-self.policy, kind="stable") if self.policy[a] >= 5e-5]
        labels = [repr(self.problem.models.actions[a]) for a in sorted(played[:12])]
        shares = [f"{self.policy[a]:.4f}" for a in sorted(played[:12])]
        policy = ", ".join(map(": ".join, zip(labels, shares, strict=True)))
        return (
            f"Solution of {self.problem!r}\n"
            f"  value   {self.value:.6g}, certified in [{self.lower:.9g}, {self.upper:.9g}]\n"
            f"  policy  {policy}" + (f", and {len(played) - 12} more" if played[12:] else "")
        )


class ListedSolution(Solution):
    def __init__(self, problem: Problem, strategies: Strategies, steps: int = 0) -> None:
        self.problem, self.policy, self.steps = problem, strategies.policy, steps
        self._strategies = strategies
        self.lower, self.upper = for_games(certify_listed, False, False)(
            problem.game, strategies, problem.belief is not None, False
        )

    def worst_case(self) -> list[dict[str, Any]]:
        models, belief = self.problem.models, self.belief
        noun = "index" if self.problem.indices else "comparator"
        cells = np.argwhere(belief)[np.argsort(-belief[belief != 0], kind="stable")]
        return [
            {"hypothesis": models.hypotheses[m]}
            | ({noun: self.problem.columns.labels[column[0]]} if column else {})
            | {"probability": belief[m, *column]}
            for m, *column in cells.tolist()
        ]

    def support(self) -> tuple[Array, Array, Array]:
        """The belief without its zeros: each pair's index, hypothesis and mass."""
        starts, hypotheses, mass = self._strategies.belief
        index = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        return index, hypotheses[: len(index)], mass[: len(index)]

    @functools.cached_property
    def belief(self) -> Array:
        return self.problem.unpack(*self.support())

    @property
    def log_posterior(self) -> Array:
        actions, outcomes = len(self.policy), len(self.problem.models.outcomes)
        if self.problem.game.pairs.kind == MATRIX:
            return np.zeros((actions, outcomes, 1))
        return self._strategies.log_posterior.T.reshape(actions, outcomes, -1)


def certify(
    problem: Problem,
    policy: ArrayLike | None = None,
    belief: ArrayLike | None = None,
    log_posterior: ArrayLike | None = None,
) -> Solution:
    """The bracket that strategies of your own put on `problem`'s value.

    They are shaped like a `Solution`'s. Leave out a pinned one. The update rule is by default
    the belief's posterior; if that rules out an index too early, the upper bound is infinite.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"certify takes an AIR, MAIR or DEC, not {type(problem).__name__}.")
    policy = _strategy("policy", policy if policy is None else problem.read_policy(policy), problem)
    belief = _strategy("belief", belief if belief is None else problem.read_belief(belief), problem)
    packed = problem.pack(belief)
    if log_posterior is not None and problem.game.pairs.kind == MATRIX:
        if np.any(checks.as_array(log_posterior, "log_posterior", "action", "outcome", "index")):
            raise InputError("The DEC has no update rule; leave out log_posterior.")
        log_posterior = None
    if log_posterior is None:
        logs = bayes(problem.game, packed)[0]
    else:
        logs = _read_log_posterior(problem, log_posterior)
    return ListedSolution(problem, Strategies(policy.copy(), packed, logs))


def best_reply(problem: Problem) -> Solution:
    """The exact solution against a pinned belief: Bayes' rule, and its best actions equally."""
    assert problem.belief is not None
    belief = problem.pack(problem.belief)
    log_posterior, by_action = bayes(problem.game, belief)
    best = problem.allowed & (by_action == by_action[problem.allowed].min())
    policy = problem.floor + problem.game.free * best / best.sum()
    return ListedSolution(problem, Strategies(policy, belief, log_posterior))


def _strategy(name: str, given: Array | None, problem: Problem) -> Array:
    pinned = getattr(problem, name)
    if pinned is None and given is None:
        raise InputError(f"certify needs a {name}, as the problem does not pin one.")
    if pinned is not None and given is not None and not np.allclose(given, pinned, atol=1e-9):
        raise InputError(f"The {name} differs from the one that the problem pins.")
    return given if pinned is None else pinned  # type: ignore[return-value]


def _read_log_posterior(problem: Problem, log_posterior: ArrayLike) -> Array:
    hypothesis, action, outcome = problem.models.axes
    by_model = problem.game.pairs.kind == BY_MODEL
    columns = problem.columns if problem.indices else Axis("comparator", action.labels)
    axes = [action, outcome, hypothesis if by_model else columns]
    logs = checks.shaped(log_posterior, "log_posterior", axes)
    total = np.exp(np.minimum(logs, 1)).sum(2)
    fault = "the probabilities sum to {}, above 1"
    checks.refuse_where(~(total <= 1 + checks.SUM_TOLERANCE), total, "log_posterior", axes, fault)
    logs -= np.log(np.maximum(total, 1))[:, :, None]
    return np.ascontiguousarray(logs.reshape(-1, logs.shape[2]).T)
