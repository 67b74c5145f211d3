"""The one game behind AIR, MAIR and the DEC, as the arrays that kernels work on.

The adversary picks a belief over pairs (hypothesis m, index s), each index has a comparator, and

    AIR(p, belief) = E[ gaps[m, a] - gaps[m, comparator] - gamma log(belief(s | a, o) / q(s)) ]

with gamma = 1 / eta. A matrix game has one index, no comparator and no outcomes.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import assign, dot
from air_solver.arrays import Array, frozen
from air_solver.compiling.decorators import formula, in_both, kernel, step
from air_solver.compiling.parts import part
from air_solver.games.index import Listing

ADVERSARIAL, STOCHASTIC, BY_MODEL, MATRIX, LISTED = range(5)
"""Which pairs exist: all (m, c); c best for m; one index per m; one index for all; a list."""


@part
class Pairs(NamedTuple):
    """What the adversary may choose. A *cell* is an action and an outcome, a * O + o."""

    kind: int
    outcomes: int
    rank: int  # one more than the free coordinates of a likelihood, or than the actions
    likelihood: Array  # (N, K * O), read-only
    possible: Array  # (K * O,): whether any hypothesis gives a cell a chance
    gaps: Array  # (N, K + E): how far each action, and then each mixture, falls short of the best
    allowed: Array  # (K,)
    spans: Array  # (S, 2): index s pairs with the hypotheses members[spans[s, 0] : spans[s, 1]]
    # The rest are a `Listing`, whose `lists` are the most that the spans can be.
    comparator: Array  # (S,): a column of `gaps`; -1 in a matrix game
    mixtures: Array
    lists: Array
    members: Array
    full: int


@part
class Game(NamedTuple):
    pairs: Pairs
    log_reference: Array  # (S,), normalised; -inf leaves an index out
    gamma: float
    floor: Array  # (K,): the least probability of each action, 0 if it is barred
    free: float  # what the floor leaves: 1 for a free policy, and 0 for a pinned one


@part
class Belief(NamedTuple):
    """Mass on some pairs. Those of index s are listed from starts[s] to starts[s + 1]."""

    starts: Array
    hypotheses: Array
    mass: Array


@part
class Strategies(NamedTuple):
    policy: Array  # (K,)
    belief: Belief
    log_posterior: Array  # (S, K * O)


@in_both
def game_on(pairs: Pairs, log_reference: Array, gamma: float, floor: Array) -> Game:
    free = float(1 - floor.sum())
    return Game(pairs, log_reference, gamma, floor, free if free > 1e-12 else 0.0)


def new_pairs(
    kind: int, likelihood: Array, rewards: Array, allowed: Array, listing: Listing | None = None
) -> Pairs:
    """The pairs of a class, from its (N, K, O) likelihood; or of the matrix game `-rewards`."""
    hypotheses, actions, outcomes = likelihood.shape
    cells = frozen(likelihood).reshape(hypotheses, actions * outcomes)
    possible = np.asarray(cells.any(0))
    listing = listing or _listing(kind, hypotheses, actions)
    pairs = Pairs(
        kind,
        outcomes,
        max(int(possible.sum()) - actions, actions) + 1,
        cells,
        possible,
        np.empty((hypotheses, actions + len(listing.mixtures))),
        np.empty(actions, dtype=np.bool_),
        listing.lists.copy(),
        *listing,
    )
    list_pairs(pairs, frozen(rewards), allowed)
    return pairs


def _listing(kind: int, hypotheses: int, actions: int) -> Listing:
    """A built-in game's, as far as it does not depend on the rewards."""
    listing = Listing.by_action(hypotheses, actions)
    if kind == STOCHASTIC:
        return listing._replace(members=np.empty(hypotheses * actions, np.int64), full=0)
    if kind == BY_MODEL:
        lists = listing.members[:, None] + [0, 1]
        return listing._replace(comparator=np.empty(hypotheses, np.int64), lists=lists, full=0)
    if kind == MATRIX:
        return listing._replace(comparator=np.array([-1]), lists=listing.lists[:1], full=0)
    return listing


def matrix_pairs(payoff: Array, allowed: Array) -> Pairs:
    """The game in which the adversary picks a row of `payoff`, and the learner a column."""
    return new_pairs(MATRIX, np.empty((*payoff.shape, 0)), -payoff, allowed)


def matrix_game_on(pairs: Pairs, floor: Array | None = None) -> Game:
    return game_on(
        pairs, np.zeros(1), 0.0, np.zeros(len(pairs.allowed)) if floor is None else floor
    )


@kernel
def list_pairs(pairs: Pairs, rewards: Array, allowed: Array) -> None:
    """Refill `pairs` for the class with all but the `allowed` actions deleted."""
    kind, spans, (hypotheses, actions) = pairs.kind, pairs.spans, rewards.shape
    assign(pairs.allowed, allowed)
    for m in range(hypotheses):
        best = write_gaps(pairs, m, rewards[m])
        if kind == BY_MODEL:
            pairs.comparator[m] = best
    count = 0
    for s in range(len(spans) if pairs.full or kind == STOCHASTIC else 0):
        c = pairs.comparator[s]
        stays = c >= actions or allowed[c]
        for a in range(actions if c >= actions else 0):
            stays &= allowed[a] or pairs.mixtures[c - actions, a] == 0
        spans[s, 0], spans[s, 1] = pairs.lists[s, 0], pairs.lists[s, 1 if stays else 0]
        if kind == STOCHASTIC:
            spans[s, 0] = count
            for m in range(spans[s, 1]):
                if pairs.gaps[m, c] == 0:
                    pairs.members[count] = m
                    count += 1
            spans[s, 1] = count


@formula
def write_gaps(pairs: Pairs, m: int, rewards: Array) -> int:
    """Fill hypothesis m's row of gaps from its rewards, and return its best allowed action."""
    best, gaps = best_allowed(rewards, pairs.allowed, 1.0), pairs.gaps[m]
    for a in range(len(rewards)):
        gaps[a] = (0.0 if pairs.kind == MATRIX else rewards[best]) - rewards[a]
    for e in range(len(pairs.mixtures)):
        gaps[len(rewards) + e] = dot(pairs.mixtures[e], gaps)
    return best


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


def count_room(spans: Array, limit: int) -> int:
    """Enough room for every pair in `spans`, counting at most `limit` per index."""
    if len(spans) < 50:  # NumPy would take longer to start
        return sum([min(end - start, limit) for start, end in spans.tolist()])
    return int(np.minimum(spans[:, 1] - spans[:, 0], limit).sum())


def every_pair(game: Game) -> tuple[Array, Array]:
    """The index and the hypothesis of each pair, in the order of the indices."""
    first, last = game.pairs.spans.T
    counts = (last - first) * np.isfinite(game.log_reference)
    index = np.repeat(np.arange(len(counts)), counts)
    offsets = np.arange(len(index)) - (np.cumsum(counts) - counts)[index]
    return index, game.pairs.members[first[index] + offsets]


@functools.cache
def for_games(compiled: Any, *examples: object) -> Callable[..., Any]:
    """A kernel whose first arguments are a game and its strategies, and the rest like `examples`.

    Every game has the same types, and finding that out again costs 5% of a small solve.
    """
    pairs = matrix_pairs(np.zeros((1, 1)), np.ones(1, np.bool_))
    return compiled.specialised(matrix_game_on(pairs), new_strategies(pairs, 1), *examples)
