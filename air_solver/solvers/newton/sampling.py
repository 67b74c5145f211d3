"""Very many indices of one hypothesis each: solve on a sample, and read the rest to correct it.

Against a policy p and a marginal, the best belief is known in closed form:

    mass[m] ∝ q[m] exp( eta p · gaps[m] - sum over a of p[a] KL(likelihood[m, a], marginal[a]) ).

The game sees that belief only through its means of the gaps, the likelihoods and their entropies.
So a sample that is reweighted to have the same means has nearly the same saddle point. Each turn
gains two digits, and the plain search has little or nothing left to do.
"""

import numpy as np

from air_solver.arrays import Array
from air_solver.games.game import Game, Strategies, new_strategies
from air_solver.solvers.solver import Search

_SHARE, _TURNS, _CHUNK = 100, 6, 2048


def sampled(search: Search) -> Search:
    """A search that starts from one hypothesis in so many, and from any that weigh much."""

    def start(game: Game, strategies: Strategies, tol: float, warm: bool) -> int:
        if warm or np.isinf(game.log_reference).any():
            return search(game, strategies, tol, warm)
        small, chosen = _sample(game)
        tables = game.pairs.gaps, game.pairs.likelihood, _entropies(game)
        features = np.hstack([table[chosen] for table in tables])
        found, steps = new_strategies(small.pairs, len(chosen)), 0
        for turn in range(_TURNS):
            steps += (taken := search(small, found, tol / 10, turn > 0))
            marginal = found.belief.mass @ game.pairs.likelihood[chosen]
            tilts = _tilts(game, tables, found.policy, marginal)
            mass = _normalised(game.log_reference + tilts)
            if turn and taken <= 1:
                break
            means = np.hstack([mass @ table for table in tables])
            _calibrate(small.log_reference, tilts[chosen], features, means)
        starts, hypotheses, _ = strategies.belief
        starts[:], hypotheses[:] = np.arange(len(starts)), np.arange(len(mass))
        strategies.policy[:], strategies.belief.mass[:] = found.policy, mass
        return steps + search(game, strategies, tol, True)

    return start


def _sample(game: Game) -> tuple[Game, Array]:
    """Systematic sampling by the reference: a hypothesis weighs as often as it is hit."""
    pairs, ends = game.pairs, np.exp(game.log_reference).cumsum()
    size = max(len(ends) // _SHARE, 50 * pairs.rank)
    places = (np.arange(size) + np.arange(size) * 0.618034 % 1) / size  # never in step with a grid
    chosen, hits = np.unique_counts(ends.searchsorted(places * ends[-1]))
    spans = np.arange(len(chosen))[:, None] + [0, 1]
    small = pairs._replace(comparator=pairs.comparator[chosen], spans=spans, members=chosen)
    return game._replace(pairs=small, log_reference=np.log(hits / size)), chosen


def _entropies(game: Game) -> Array:
    """(N, K), of each action's outcome."""
    likelihood, found = game.pairs.likelihood, np.empty_like(game.pairs.gaps)
    by_action = -np.eye(len(game.floor)).repeat(game.pairs.outcomes, 0)
    for first in range(0, len(found), _CHUNK):
        chances = likelihood[first : first + _CHUNK]
        found[first : first + _CHUNK] = chances * np.log(chances + 1e-300) @ by_action
    return found


def _tilts(game: Game, tables: tuple[Array, ...], policy: Array, marginal: Array) -> Array:
    """The exponent of the closed form."""
    by_cell = policy.repeat(game.pairs.outcomes) * np.log(marginal + 1e-12)
    return tables[0] @ (policy / game.gamma) + tables[1] @ by_cell + tables[2] @ policy


def _calibrate(log_reference: Array, tilts: Array, features: Array, means: Array) -> None:
    """Move the sample's reference as little as will give its best belief these means."""
    mass = _normalised(log_reference + tilts)
    own = mass @ features
    centred = features - own
    slopes = np.linalg.lstsq(centred.T * mass @ centred, means - own, rcond=1e-10)[0]
    log_reference[:] = np.log(_normalised(log_reference + np.log1p((centred @ slopes).clip(-0.9))))


def _normalised(logs: Array) -> Array:
    weights = np.exp(logs - logs.max()) + 1e-300
    return weights / weights.sum()
