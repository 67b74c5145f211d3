"""Very long lists of hypotheses: solve on a shortlist, and read the whole list only to extend it.

A solve prices at each of some thirty steps. This way it reads the whole list five to ten times.
"""

import numpy as np

from air_solver.algebra.vectors import assign
from air_solver.arrays import Array
from air_solver.compiling.decorators import kernel
from air_solver.compiling.pool import new_pool, release
from air_solver.games.game import LISTED, Game, Strategies
from air_solver.games.response import best_responses
from air_solver.solvers.solver import Search

_ROUNDS = 30  # after which the plain search takes over


def sifted(search: Search, size: int) -> Search:
    """A search that adds `size` hypotheses per index to its shortlist in each round."""

    def sift(game: Game, strategies: Strategies, tol: float, warm: bool) -> int:
        if warm:
            return search(game, strategies, tol, True)
        pairs, steps, goal = game.pairs, 0, 1e3 * tol
        lists = [pairs.members[a : b : 1 + (b - a) // size] for a, b in pairs.spans.tolist()]
        for turn in range(_ROUNDS):
            ends = np.cumsum([0, *map(len, lists)])
            spans = np.column_stack([ends[:-1], ends[1:]])
            listed = pairs._replace(kind=LISTED, spans=spans, members=np.concatenate(lists), full=0)
            short = game._replace(pairs=listed)
            steps += search(short, strategies, max(goal, tol / 2), turn > 0)
            found, ignored = (np.empty((n, len(lists)), np.int64) for n in (size, 1))
            missing = _price(game, strategies, found) - _price(short, strategies, ignored)
            if max(missing, goal) <= tol / 2:
                return steps
            goal = min(goal, missing / 100)  # there is no use in solving far below what is missing
            lists = [
                np.union1d(old, new[new >= 0]) for old, new in zip(lists, found.T, strict=True)
            ]
        return steps + search(game, strategies, tol, True)

    return sift


@kernel
def _price(game: Game, strategies: Strategies, found: Array) -> float:
    """The best pair's value. `found` gets the best hypothesis of each bucket and index, or -1."""
    pool = new_pool()
    best, response = best_responses(pool, game, strategies, len(found))
    for bucket in range(len(found)):
        assign(found[bucket], response.hypotheses[bucket])
    release(pool)
    return best
