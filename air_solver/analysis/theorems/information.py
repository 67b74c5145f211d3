"""Statements about one belief: the information gain, its ratio, and Thompson's and IDS's."""

import functools
from collections.abc import Iterator

import numpy as np

from air_solver.analysis.inputs import TooLargeError
from air_solver.analysis.theorems.beliefs import (
    best_pair,
    joint_law,
    matched_ratio,
    ratio,
    worst_belief,
)
from air_solver.analysis.theorems.setting import Setting
from air_solver.analysis.theorems.statement import NotApplicable, Sides, claim, farthest
from air_solver.arrays import Array
from air_solver.bayes.information import over_pairs, regret_and_information

_NATS = 1e-12
_MOST_PAIRED = 2000


@claim("The definitions of information gain agree", "Section 2", "=")
def gain_forms(setting: Setting) -> Sides:
    """The gain that IDS uses, against each definition, for the uniform policy at the prior."""
    from scipy.special import entr, rel_entr

    models = setting.models
    law = joint_law(models, over_pairs(models, models.prior))
    joint = law.marginal[:, None, None] * law.given
    independent = law.marginal[:, None, None] * law.average
    forms = {
        "the fall in entropy": entr(law.marginal).sum()
        - (law.average * entr(law.posterior)).sum() / setting.actions,
        "I(A*; (A, Y))": rel_entr(joint / setting.actions, independent / setting.actions).sum(),
        "the mean I(A*; Y | a)": rel_entr(joint, independent).sum((0, 2)).mean(),
        "the mean divergence": law.marginal @ rel_entr(law.given, law.average).sum(2).mean(1),
    }
    gain = regret_and_information(models)[1].mean()
    return farthest(Sides(gain, x, note=name, allowance=_NATS) for name, x in forms.items())


@claim("Thompson's regret = sum_a P(A* = a) (E[f(a) | A* = a] - E f(a))", "Lemma 2", "=")
def thompson_regret(setting: Setting) -> Sides:
    models = setting.models
    belief = over_pairs(models, models.prior)
    policy = belief.sum(0)
    lifts = (belief * (models.rewards - models.prior @ models.rewards)).sum()
    regret = float(policy @ regret_and_information(models)[0])
    return Sides(regret, lifts, allowance=setting.rounding)


@claim(
    "Thompson's gain = sum P(A* = a) P(A* = a*) KL(Y_a given A* = a*, Y_a)",
    "Lemma 3, corrected",
    "=",
)
def thompson_gain(setting: Setting, as_printed: bool = False) -> Sides:
    """As printed, the outcome of a is conditioned on A* = a, whatever a* is."""
    from scipy.special import rel_entr

    models = setting.models
    law = joint_law(models, over_pairs(models, models.prior))
    divergences = rel_entr(law.given, law.average).sum(2)[:, law.comparators]
    total = law.marginal @ (divergences.diagonal() if as_printed else divergences @ law.marginal)
    gain = float(law.marginal @ regret_and_information(models)[1][law.comparators])
    return Sides(gain, total, allowance=_NATS)


@claim("Thompson's ratio <= K span² / 2", "Theorem 4")
def thompson_ratio(setting: Setting) -> Sides:
    return _ratio_against(setting, setting.bandit_ratio, "")


@claim("Thompson's ratio <= d span² / 2 for linear means", "Theorem 5")
def thompson_linear_ratio(setting: Setting) -> Sides:
    """Any table of means is linear, in as many dimensions as the hypotheses differ in."""
    rewards = setting.models.rewards
    noise = setting.rounding * np.sqrt(rewards.size) / 100
    dimension = int(np.linalg.matrix_rank(rewards - rewards[0], tol=noise))
    bound = setting.constants["thompson"] * dimension * setting.span**2
    return _ratio_against(setting, bound, f"d = {dimension}")


def _ratio_against(setting: Setting, bound: float, note: str) -> Sides:
    worst = worst_belief(setting, functools.partial(matched_ratio, setting.models))[0]
    return Sides(worst, bound, "search", note, allowance=1e-6 * setting.models.reward_range**2)


@claim(
    "The least ratio over two actions = the least over all policies", "Theorem 6, corrected", "="
)
def two_actions(setting: Setting) -> Sides:
    """The best pair, against a bound on every policy: ratio >= 4 x min_a (regret - x gain)."""
    if setting.actions > _MOST_PAIRED:
        raise TooLargeError(f"it tries all pairs, of at most {_MOST_PAIRED:,} actions")
    cases = []
    for regret, information in _profiles(setting):
        policy = best_pair(regret, information)
        if policy @ information > 1e-6:
            pair, bound = ratio(policy, regret, information), _dual_ratio(regret, information)
            cases.append(Sides(pair, bound, allowance=1e-6 * pair))
    if not cases:
        raise NotApplicable("no belief tried has both regret and information")
    return farthest(cases)._replace(note=f"{len(cases)} beliefs")


def _profiles(setting: Setting) -> Iterator[tuple[Array, Array]]:
    models = setting.models
    for weights in [models.prior, *setting.generator().dirichlet(np.ones(models.shape[0]), 9)]:
        yield regret_and_information(models, weights)


def _dual_ratio(regret: Array, information: Array) -> float:
    """The maximum over x, of a concave function that is negative past `farthest_x`."""
    from scipy.optimize import minimize_scalar

    informative = information > 0
    farthest_x = (regret[informative] / information[informative]).min()

    def loss(share: float) -> float:
        x = share * farthest_x
        return -4 * x * (regret - x * information).min()

    return -minimize_scalar(loss, bounds=(0, 1), options={"xatol": 1e-14}).fun


THOMPSON = [thompson_regret, thompson_gain, thompson_ratio, thompson_linear_ratio]
