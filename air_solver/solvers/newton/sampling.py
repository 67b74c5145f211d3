"""Very many indices of one hypothesis each: start from the solution on a sample of them.

Against a policy p and a marginal, the best belief is known in closed form:

    mass[m] ∝ q[m] exp( eta p · gaps[m] - sum over a of p[a] KL(likelihood[m, a], marginal[a]) ).

A sample gives both to two or three digits, which leaves two steps to take on the whole list.
"""

import numpy as np

from air_solver.arrays import Array
from air_solver.games.game import Game, Strategies, new_strategies
from air_solver.solvers.solver import Search

_SHARE = 24
_CHUNK = 4096


def sampled(search: Search) -> Search:
    """A search that starts from one hypothesis in so many, and from any that weigh much."""

    def start(game: Game, strategies: Strategies, tol: float, warm: bool) -> int:
        if warm or np.isinf(game.log_reference).any():
            return search(game, strategies, tol, warm)
        small, chosen = _sample(game)
        found = new_strategies(small.pairs, len(chosen))
        steps = search(small, found, 10 * tol, False)
        marginal = found.belief.mass @ small.pairs.likelihood[found.belief.hypotheses]
        strategies.policy[:] = found.policy
        starts, hypotheses, mass = strategies.belief
        starts[:], hypotheses[:] = np.arange(len(starts)), np.arange(len(mass))
        mass[:] = _best_reply(game, found.policy, marginal)
        return steps + search(game, strategies, tol, True)

    return start


def _sample(game: Game) -> tuple[Game, Array]:
    """Systematic sampling by the reference: a hypothesis weighs as often as it is hit."""
    pairs, ends = game.pairs, np.exp(game.log_reference).cumsum()
    size = len(ends) // _SHARE
    places = (np.arange(size) + np.arange(size) * 0.618034 % 1) / size  # never in step with a grid
    chosen, hits = np.unique_counts(ends.searchsorted(places * ends[-1]))
    spans = np.arange(len(chosen))[:, None] + [0, 1]
    listed = {"spans": spans, "lists": spans, "members": chosen}
    small = pairs._replace(comparator=pairs.comparator[chosen], **listed)
    return game._replace(pairs=small, log_reference=np.log(hits / size)), chosen


def _best_reply(game: Game, policy: Array, marginal: Array) -> Array:
    pairs, weights = game.pairs, policy.repeat(game.pairs.outcomes)
    logs = game.log_reference + pairs.gaps @ policy / game.gamma
    logs += pairs.likelihood @ (weights * np.log(marginal + 1e-9))
    for first in range(0, len(logs), _CHUNK):
        chances = pairs.likelihood[first : first + _CHUNK].astype(np.float32) + np.float32(1e-30)
        logs[first : first + _CHUNK] -= (chances * np.log(chances)) @ weights.astype(np.float32)
    mass = np.exp(logs - logs.max())
    return mass / mass.sum()
