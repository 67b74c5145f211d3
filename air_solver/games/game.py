"""The one game behind AIR, MAIR and the DEC, as the arrays that kernels work on.

The adversary picks a belief over pairs (hypothesis m, index s), each index has a comparator, and

    AIR(p, belief) = E[ gaps[m, a] - gaps[m, comparator] - gamma log(belief(s | a, o) / q(s)) ]

with gamma = 1 / eta. A matrix game has one index, no comparator and no outcomes.
"""

from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import assign
from air_solver.arrays import Array, frozen
from air_solver.compiling.decorators import formula, kernel, step

ADVERSARIAL, STOCHASTIC, BY_MODEL, MATRIX, LISTED = range(5)
"""Which pairs exist: all (m, c); c best for m; one index per m; one index for all; a list."""

FREE, POLICY_PINNED, BELIEF_PINNED = range(3)


class Pairs(NamedTuple):
    """What the adversary may choose. A *cell* is an action and an outcome, a * O + o."""

    kind: int
    outcomes: int
    likelihood: Array  # (N, K * O), read-only
    gaps: Array  # (N, K): how far each action's reward falls short of the best
    allowed: Array  # (K,)
    comparator: Array  # (S,); -1 in a matrix game
    spans: Array  # (S, 2): index s pairs with the hypotheses members[spans[s, 0] : spans[s, 1]]
    members: Array


class Game(NamedTuple):
    pairs: Pairs
    log_reference: Array  # (S,), normalised; -inf leaves an index out
    gamma: float
    pinned: int


class Belief(NamedTuple):
    """Mass on some pairs. Those of index s are listed from starts[s] to starts[s + 1]."""

    starts: Array
    hypotheses: Array
    mass: Array


class Strategies(NamedTuple):
    policy: Array  # (K,)
    belief: Belief
    log_posterior: Array  # (S, K * O)


def new_pairs(kind: int, likelihood: Array, rewards: Array, allowed: Array) -> Pairs:
    """The pairs of a class, from its (N, K, O) likelihood; or of the matrix game `-rewards`."""
    hypotheses, actions, outcomes = likelihood.shape
    indices = hypotheses if kind == BY_MODEL else 1 if kind == MATRIX else actions
    pairs = Pairs(
        kind,
        outcomes,
        frozen(likelihood).reshape(hypotheses, actions * outcomes),
        np.empty((hypotheses, actions)),
        np.empty(actions, dtype=np.bool_),
        np.empty(indices, dtype=np.int64),
        np.empty((indices, 2), dtype=np.int64),
        np.empty(hypotheses * (actions if kind == STOCHASTIC else 1), dtype=np.int64),
    )
    list_pairs(pairs, frozen(rewards), allowed)
    return pairs


def matrix_pairs(payoff: Array, allowed: Array) -> Pairs:
    """The game in which the adversary picks a row of `payoff`, and the learner a column."""
    return new_pairs(MATRIX, np.empty((*payoff.shape, 0)), -payoff, allowed)


@kernel
def list_pairs(pairs: Pairs, rewards: Array, allowed: Array) -> None:
    """Refill `pairs` for the class with all but the `allowed` actions deleted."""
    hypotheses, actions = rewards.shape
    kind, gaps, spans = pairs.kind, pairs.gaps, pairs.spans
    assign(pairs.allowed, allowed)
    for m in range(hypotheses):
        best = best_allowed(rewards[m], allowed, 1.0)
        for a in range(actions):
            gaps[m, a] = (0.0 if kind == MATRIX else rewards[m, best]) - rewards[m, a]
        pairs.members[m] = m
        if kind == BY_MODEL:
            pairs.comparator[m], spans[m, 0], spans[m, 1] = best, m, m + 1
    if kind == MATRIX:
        pairs.comparator[0], spans[0, 0], spans[0, 1] = -1, 0, hypotheses
    elif kind != BY_MODEL:
        count = 0
        for c in range(actions):
            pairs.comparator[c], spans[c, 0], spans[c, 1] = c, 0, hypotheses if allowed[c] else 0
            if kind == STOCHASTIC:
                spans[c, 0] = count
                for m in range(spans[c, 1]):
                    if gaps[m, c] == 0:
                        pairs.members[count] = m
                        count += 1
                spans[c, 1] = count


@formula
def best_allowed(values: Array, allowed: Array, sign: float) -> int:
    """The first allowed action with the largest value or, for a `sign` of -1, the least."""
    best = -1
    for a in range(len(allowed)):
        if allowed[a] and (best < 0 or not sign * values[a] <= sign * values[best]):
            best = a
    return best


@step
def share_among_best(values: Array, allowed: Array, weight: float, policy: Array) -> None:
    """Add `weight` to the policy, split evenly among the allowed actions of the largest value."""
    top, ties = values[best_allowed(values, allowed, 1.0)], 0
    for a in range(len(policy)):
        ties += allowed[a] and values[a] == top
    for a in range(len(policy)):
        policy[a] += weight / ties if allowed[a] and values[a] == top else 0.0


def new_strategies(pairs: Pairs, capacity: int) -> Strategies:
    """Empty strategies whose belief has room for `capacity` pairs."""
    indices = len(pairs.comparator)
    starts = np.zeros(indices + 1, dtype=np.int64)
    belief = Belief(starts, np.zeros(capacity, dtype=np.int64), np.zeros(capacity))
    log_posterior = np.empty((indices, pairs.likelihood.shape[1]))
    return Strategies(np.zeros(len(pairs.allowed)), belief, log_posterior)


def most_members(pairs: Pairs) -> int:
    """The most pairs that one index can have."""
    return 1 if pairs.kind == BY_MODEL else len(pairs.gaps)


def count_room(pairs: Pairs, limit: int) -> int:
    """Enough room for every pair, counting at most `limit` per index."""
    if pairs.kind == STOCHASTIC:
        return int(np.minimum(pairs.spans[:, 1] - pairs.spans[:, 0], limit).sum())
    return len(pairs.spans) * min(most_members(pairs), limit)


def every_pair(game: Game) -> tuple[Array, Array]:
    """The index and the hypothesis of each pair, in the order of the indices."""
    first, last = game.pairs.spans.T
    counts = (last - first) * np.isfinite(game.log_reference)
    index = np.repeat(np.arange(len(counts)), counts)
    offsets = np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
    return index, game.pairs.members[first[index] + offsets]
