"""The bracket that any strategies put on a game's value, whatever found them.

    upper = max over pairs of the pair's value against the policy and the update rule
    lower = min over actions of AIR(that action, belief)

Under a floor the minimum is over the policies that give one action all that the floor leaves.
A pinned policy is a floor that leaves nothing. A pinned belief turns the maximum into its mean.
"""

import math

import numpy as np

from air_solver.algebra.vectors import log_normalise
from air_solver.arrays import Array
from air_solver.compiling.decorators import kernel, routine, step
from air_solver.compiling.pool import new_pool, reals, release
from air_solver.games.game import Belief, Game, Strategies
from air_solver.games.response import best_responses
from air_solver.games.terms import (
    LOG_ROUNDING,
    at_vertices,
    count_pairs,
    in_order,
    infer,
    least_allowed,
    mean_of,
    value_actions,
)


@kernel
def certify_listed(
    game: Game, strategies: Strategies, pinned_belief: bool, tight: bool
) -> tuple[float, float]:
    """(lower, upper), for strategies that are distributions. `tight` also improves the update."""
    policy, belief, log_posterior = strategies
    pool, shape = new_pool(), log_posterior.shape
    joint, exact = reals(pool, shape), reals(pool, shape)
    marginal, by_action = reals(pool, shape[1]), reals(pool, len(policy))
    infer(game.pairs, belief, 0.0, joint, marginal, exact)
    value_actions(game, belief, joint, exact, marginal, by_action)
    at_vertices(game, by_action)
    lower = least_allowed(by_action, game.pairs.allowed)
    if pinned_belief:
        value_actions(game, belief, joint, log_posterior, marginal, by_action)
        upper = mean_of(policy, by_action)
    elif _can_be_surprised(game, policy, log_posterior):
        upper = math.inf
    else:
        upper, response = best_responses(pool, game, strategies, 1)
        if tight and game.gamma > 0 and _has_slack(game, 2 * lower - upper, response.values[0]):
            _tighten(game, upper, response.values[0], log_posterior)
            upper = best_responses(pool, game, strategies, 1)[0]
    release(pool)
    return in_order(lower, upper, LOG_ROUNDING * game.gamma)


@step
def _has_slack(game: Game, bar: float, values: Array) -> bool:
    found = False
    for s in range(len(values)):
        found |= count_pairs(game, s) > 0 and values[s] < bar
    return found


@step
def _tighten(game: Game, upper: float, values: Array, log_posterior: Array) -> None:
    """Lower each index's posterior until its best pair just attains the upper bound.

    Within tolerance a solver may give an index of negligible reference a score that is nearly
    all slack. One such score is harmless, but late feedback adds up many of them. The upper
    bound can only fall, as the posterior is scaled up again to sum to 1.
    """
    indices, cells = log_posterior.shape
    for s in range(indices):
        slack = upper - values[s] if count_pairs(game, s) else 0.0
        for d in range(cells if slack < math.inf else 0):
            log_posterior[s, d] -= slack / game.gamma
    for d in range(cells):
        log_normalise(log_posterior[:, d])


@routine
def bayes(game: Game, belief: Belief) -> tuple[Array, Array]:
    """A belief's log posterior, (S, K * O), and its AIR against each action.

    After an outcome that the belief rules out, the posterior is the reference.
    """
    shape = len(game.log_reference), game.pairs.likelihood.shape[1]
    joint, log_posterior = np.empty(shape), np.empty(shape)
    marginal, by_action = np.empty(shape[1]), np.empty(len(game.pairs.allowed))
    infer(game.pairs, belief, 0.0, joint, marginal, log_posterior)
    for d in range(shape[1]):
        for s in range(shape[0] if marginal[d] <= 1e-300 else 0):
            log_posterior[s, d] = game.log_reference[s]
    value_actions(game, belief, joint, log_posterior, marginal, by_action)
    return log_posterior, by_action


@step
def _can_be_surprised(game: Game, policy: Array, log_posterior: Array) -> bool:
    """Whether some pair can produce an outcome after which its index is given no weight."""
    pairs = game.pairs
    for s in range(len(log_posterior)):
        for d in range(log_posterior.shape[1] if count_pairs(game, s) else 0):
            if not log_posterior[s, d] > -math.inf and policy[d // pairs.outcomes] > 0:
                for i in range(count_pairs(game, s)):
                    if pairs.likelihood[pairs.members[pairs.spans[s, 0] + i], d] > 0:
                        return True
    return False
