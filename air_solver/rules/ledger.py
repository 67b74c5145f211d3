"""The accounts of a rule that solves a game each round, and what follows from them.

For each index s it keeps G(s), the sum of the scores of the outcomes seen, and the sum of the
rounds' upper bounds. From these come the learning rate, the next reference, and the certificate

    E[regret] <= E[ max over s of (sum of upper + G(s)) ].

An index is credited only with the rounds in which it was in the game.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.checks import Array
from air_solver.compiling.decorators import step
from air_solver.games.terms import log_normalise

SPENT, UNCERTIFIED = range(2)
"""Positions in `totals`: the sum of max(upper, 0), and the rounds that missed their tolerance."""

ETA, LOWER, UPPER = range(3)
"""Positions in a state's `latest`, which describes the plan just made."""


class Tuning(NamedTuple):
    eta: float  # 0 to tune itself
    log_indices: float
    reward_range: float
    tol: float
    damped: bool  # see `learning_rate`


def new_tuning(
    eta: float | None, indices: int, reward_range: float, tol: float, damped: bool
) -> Tuning:
    return Tuning(float(eta or 0), math.log(max(indices, 2)), reward_range, tol, damped)


def new_accounts(indices: int) -> tuple[Array, Array, Array]:
    """`scores`, `uppers` and `totals`: the first fields of the memory of a rule that keeps them.

    An index's sum of upper bounds is -inf until it has been in a game.
    """
    return np.zeros(indices), np.full(indices, -np.inf), np.zeros(2)


@step
def learning_rate(tuning: Tuning, memory: Any) -> float:
    """eta = log(S) / (reward range + the sum of max(upper, 0) so far), unless it is fixed.

    With prompt feedback no G exceeds that denominator. Late scores were set against a stale
    reference and can overshoot, and in a `damped` rule G then takes its place. That stops the
    adversarial game on a listed class from swinging; the other games did no better for it.
    """
    if tuning.eta > 0:
        return tuning.eta
    budget = tuning.reward_range + memory.totals[SPENT]
    for s in range(len(memory.scores) if tuning.damped else 0):
        budget = max(budget, memory.scores[s])
    return tuning.log_indices / budget


@step
def tilt_reference(scores: Array, eta: float, log_reference: Array) -> None:
    """Set q ∝ exp(eta G), over the indices at which `log_reference` is finite already."""
    for s in range(len(scores)):
        if log_reference[s] > -math.inf:
            log_reference[s] = eta * scores[s]
    log_normalise(log_reference)


@step
def book(tuning: Tuning, memory: Any, latest: Array, log_reference: Array) -> None:
    """Enter one decision drawn from the latest plan."""
    upper = latest[UPPER]
    for s in range(len(log_reference)):
        if log_reference[s] > -math.inf:
            memory.uppers[s] = upper + (memory.uppers[s] if memory.uppers[s] > -math.inf else 0.0)
    memory.totals[SPENT] += max(upper, 0.0)
    memory.totals[UNCERTIFIED] += not upper - latest[LOWER] <= tuning.tol


@step
def add_scores(memory: Any, outcome: float, memo: Array) -> None:
    """Add an outcome's scores to G. The memo holds each outcome's, one after another."""
    scores = memory.scores
    for s in range(len(scores)):
        scores[s] += memo[int(outcome) * len(scores) + s]


@step
def regret_certificate(memory: Any) -> float:
    best = -math.inf
    for s in range(len(memory.scores)):
        best = max(best, memory.uppers[s] + memory.scores[s])
    return best if best > -math.inf else 0.0
