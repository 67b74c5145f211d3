"""Beliefs over pairs (hypothesis, comparator): what they imply, and the search for the worst."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from air_solver.analysis.theorems.setting import Setting
from air_solver.arrays import Array
from air_solver.bayes.information import over_pairs, regret_and_information
from air_solver.hypotheses.model_class import ModelClass

LEAST_INFORMATION = 1e-8
"""A search would exploit the rounding in a ratio of two smaller quantities."""


class Joint(NamedTuple):
    """The law of (best action c, outcome of a), for the comparators that have mass."""

    comparators: Array  # (C,)
    marginal: Array  # (C,)
    given: Array  # (C, K, O), the outcomes given c
    average: Array  # (K, O)

    @property
    def posterior(self) -> Array:
        """(C, K, O): the chance of c after each outcome, 0 after one that cannot happen."""
        joint = self.marginal[:, None, None] * self.given
        return joint / np.where(self.average > 0, self.average, 1)


def joint_law(models: ModelClass, belief: Array) -> Joint:
    """From an (N, K) belief."""
    comparators = np.flatnonzero(belief.any(0))
    marginal = belief.sum(0)[comparators]
    given = np.tensordot((belief[:, comparators] / marginal).T, models.likelihood, 1)
    return Joint(comparators, marginal, given, np.tensordot(marginal, given, 1))


def matched_ratio(models: ModelClass, belief: Array) -> float:
    """The information ratio of Thompson sampling, which plays the belief's own comparators."""
    return ratio(belief.sum(0), *regret_and_information(models, belief))


def ratio(policy: Array, regret: Array, information: Array) -> float:
    """The information ratio, held down where there is next to no information."""
    return max(float(policy @ regret), 0) ** 2 / max(float(policy @ information), LEAST_INFORMATION)


def best_pair(regret: Array, information: Array) -> Array:
    """The policy x e_i + (1 - x) e_j of least ratio, over all i and j.

    x is 0, 1, or the stationary point D_j / (D_i - D_j) - 2 g_j / (g_i - g_j).
    """
    costs, gains = regret[:, None] - regret, information[:, None] - information
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(regret / costs - 2 * information / gains).clip(0, 1)
        regrets = np.maximum(regret + shares * costs, 0)
        ratios = np.where(regrets > 0, regrets**2 / (information + shares * gains), 0)
    # The diagonal holds the single actions.
    i, j = np.unravel_index(ratios.argmin(), ratios.shape)
    return np.bincount([i, j], [shares[i, j], 1 - shares[i, j]], len(regret))


def worst_belief(setting: Setting, objective: Callable[[Array], float]) -> tuple[float, Array]:
    """The largest value of `objective` that a random search finds, and its (N, K) belief.

    It starts from the prior and from beliefs on a few pairs, then keeps each random change that
    gains: a jolt to the weights, or some mass on a new pair.
    """
    models, generator = setting.models, setting.generator()
    trials = int(np.clip(2e7 / (models.likelihood.size * models.shape[1]), 40, 1500))
    optimal = over_pairs(models, models.prior)

    def on_few_pairs(count: int) -> Array:
        belief = np.zeros_like(optimal)
        rows = generator.integers(len(belief), size=count)
        anywhere = generator.integers(belief.shape[1], size=count)
        columns = models.rewards[rows].argmax(1) if generator.random() < 0.5 else anywhere
        np.add.at(belief, (rows, columns), generator.dirichlet(np.ones(count)))
        return belief

    sizes = generator.integers(2, 3 * min(models.shape[:2]) + 1, size=trials // 5)
    starts = ((objective(x), x) for x in itertools.chain([optimal], map(on_few_pairs, sizes)))
    value, belief = max(starts, key=lambda start: start[0])
    for size in np.exp(generator.uniform(np.log(0.01), 0, trials)):
        if generator.random() < 0.5:
            trial = belief + size * on_few_pairs(1)
        else:
            trial, held = belief.copy(), belief > 0
            trial[held] *= np.exp(size * generator.normal(size=held.sum()))
        trial /= trial.sum()
        if (trial_value := objective(trial)) > value:
            value, belief = trial_value, trial
    return value, belief
