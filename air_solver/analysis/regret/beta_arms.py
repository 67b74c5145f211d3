"""The least Bayes regret on independent arms with Beta priors, by dynamic programming."""

import math

import numpy as np

from air_solver.analysis.inputs import TooLargeError
from air_solver.arrays import Array

COUNT_LIMIT = 2e7
"""The most states × arms."""


def beta_bayes_regret(prior: Array, payoff: Array, horizon: int) -> float:
    """From (K, 2) parameters. A state is the successes and failures of every arm, as one number."""
    from scipy.integrate import quad
    from scipy.special import betainc, betaincinv

    count, cells = len(prior), prior.size
    too_long = cells * math.log2(horizon + 1) > 62
    if too_long or count * math.comb(horizon - 1 + cells, cells) > COUNT_LIMIT:
        raise TooLargeError(
            f"The Bayes regret of {count:,} arms over {horizon:,} rounds has too many states: "
            f"states × arms may be {COUNT_LIMIT:,.0f}, and (T + 1)^2K 2^62. Shorten the horizon."
        )
    steps, layers = (horizon + 1) ** np.arange(cells), [np.zeros(1, np.int64)]
    for _ in range(horizon - 1):
        layers.append(np.unique(layers[-1][:, None] + steps))
    value, later = np.zeros(1), None
    for states in reversed(layers):
        seen = (states[:, None] // steps % (horizon + 1)).reshape(-1, count, 2) + prior
        chances = seen / seen.sum(2, keepdims=True)
        worth = payoff * chances[:, :, 0]
        if later is not None:
            following = value[later.searchsorted(states[:, None] + steps)].reshape(chances.shape)
            worth = worth + (chances * following).sum(2)
        value, later = worth.max(1), states
    levels = [[1e-9], [0.01], [0.5], [0.99], [1 - 1e-9]]
    knees = np.unique(payoff * betaincinv(*prior.T, levels))

    def above(reward: float) -> float:
        return 1 - betainc(*prior.T, np.minimum(reward / payoff, 1)).prod()

    best = quad(above, 0, payoff.max(), points=knees, limit=500 + len(knees))[0]
    return max(float(horizon * best - value[0]), 0.0)
