"""Statements about Bayes regret: the information-ratio bound, and its worked examples."""

import dataclasses
import functools
import math

import numpy as np

from air_solver.analysis.inputs import TooLargeError
from air_solver.analysis.regret.exact import ExactRegret, exact_regret
from air_solver.analysis.theorems.beliefs import LEAST_INFORMATION
from air_solver.analysis.theorems.setting import SIMULATED_ROUNDS, Setting
from air_solver.analysis.theorems.statement import (
    NotApplicable,
    Sides,
    Statement,
    claim,
    farthest,
    tightest,
)
from air_solver.bayes.information import information_ratio, over_pairs, regret_and_information
from air_solver.bayes.posterior import Round
from air_solver.hypotheses.gaussian import LinearGaussian
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.ids import IDS
from air_solver.rules.rule import Rule
from air_solver.rules.thompson import Thompson

_RULES = Thompson(), IDS()
_MOST_HALVED = 8


def entropy(models: ModelClass) -> float:
    """H(A*) under the prior."""
    from scipy.special import entr

    return float(entr(over_pairs(models, models.prior).sum(0)).sum())


def _along_histories(exact: ExactRegret) -> tuple[float, float]:
    """The largest ratio on any history, and the expected total information."""
    models, largest, total = exact.models, 0.0, 0.0
    for played, reach, _ in exact.walk():
        for policy, weights in zip(played.policies, reach * models.prior, strict=True):
            if weights.any():
                cost, gain = np.dot(regret_and_information(models, weights), policy)
                total += weights.sum() * gain
                if cost > LEAST_INFORMATION * models.reward_range:
                    largest = max(largest, cost**2 / gain if gain > 0 else math.inf)
    return largest, total


def regret_from_ratio(setting: Setting, rule: Rule) -> Sides:
    exact = setting.exact(rule)
    largest = _along_histories(exact)[0]
    if largest == math.inf:
        raise NotApplicable("on some history it has regret and no information")
    bound = math.sqrt(largest * entropy(setting.models) * exact.horizon)
    return Sides(
        exact.bayes,
        setting.constants["bayes"] * bound,
        note=f"T = {exact.horizon}, Gamma = {largest:.4g}",
        allowance=LEAST_INFORMATION * setting.models.reward_range * exact.horizon,
    )


@claim("The total information <= H(A*)", "Theorem 1")
def total_information(setting: Setting) -> Sides:
    bound = entropy(setting.models)
    return tightest(
        Sides(_along_histories(setting.exact(rule))[1], bound, note=rule.name, allowance=1e-12)
        for rule in _RULES
    )


@claim("Thompson's Bayes regret <= span sqrt(K H(A*) T / 2)", "Theorems 1 and 4")
def thompson_at_length(setting: Setting) -> Sides:
    bound = math.sqrt(setting.bandit_ratio * entropy(setting.models) * SIMULATED_ROUNDS)
    return _simulated_thompson(setting, bound, "")


@claim("Linear-Gaussian Thompson's Bayes regret <= sigma sqrt(2 d T log K)", "Theorems 1 and 5")
def linear_gaussian(setting: Setting) -> Sides:
    """The gain is at least variance / (2 sigma²), for sigma² the widest predictive variance."""
    arms = setting.of_kind(LinearGaussian, "a LinearGaussian bandit")
    arms = arms.replace(covariance=arms.covariance, noise=arms.noise)
    setting = dataclasses.replace(setting, problem=arms)
    widest = (arms.noise**2 + (arms.features @ arms.covariance * arms.features).sum(1)).max()
    count, dimension = arms.features.shape
    ratio = 4 * setting.constants["thompson"] * widest * dimension
    bound = math.sqrt(ratio * math.log(count) * SIMULATED_ROUNDS)
    return _simulated_thompson(setting, bound, f", d = {dimension}")


def _simulated_thompson(setting: Setting, bound: float, note: str) -> Sides:
    runs = setting.simulate(Thompson())
    bound *= setting.constants["bayes"]
    note = f"T = {runs.horizon}{note}"
    return Sides(runs.mean_regret, bound, "simulation", note, runs.standard_error)


def _sparse_dimension(setting: Setting) -> int:
    """d, if the class is the one-sparse problem with every product equally likely."""
    models = setting.models
    count = models.shape[0]
    if count > 1 and setting.actions == 2**count - 1 and np.ptp(models.prior) == 0:
        standard = ModelClass.one_sparse(count)
        if all(
            np.array_equal(getattr(models, table), getattr(standard, table))
            for table in ("likelihood", "rewards")
        ):
            return count
    raise NotApplicable("it needs the one-sparse problem")


def _halving_ratios(setting: Setting) -> dict[int, float]:
    """The ratio of IDS's policy with each number of candidates left."""
    count, ratios = _sparse_dimension(setting), {}
    for candidates in range(2, count + 1):
        models = setting.models.replace(prior=np.arange(count) < candidates)
        ratios[candidates] = information_ratio(models, first_policy(IDS(), models))
    return ratios


def first_policy(rule: Rule, models: ModelClass) -> np.ndarray:
    policy = np.empty(models.shape[1])
    rule.start(models).plan(Round(np.ones(len(policy), np.bool_)), policy)
    return policy


@claim(
    "Halving m candidates is IDS: its ratio = (1 - 1/m)² / h(floor(m/2) / m)",
    "Theorem 7, corrected",
    "=",
)
def halving_is_ids(setting: Setting) -> Sides:
    def halving(m: int) -> float:
        share = m // 2 / m
        return (1 - 1 / m) ** 2 / -(share * math.log(share) + (1 - share) * math.log1p(-share))

    return farthest(
        Sides(x, halving(m), note=f"m = {m}") for m, x in _halving_ratios(setting).items()
    )


@claim("The ratio of halving <= 1 / log 2", "Theorem 7")
def halving_ratio(setting: Setting) -> Sides:
    bound = setting.constants["halving"]
    return tightest(Sides(x, bound, note=f"m = {m}") for m, x in _halving_ratios(setting).items())


def search_regret(setting: Setting, rule: Rule) -> Sides:
    count = _sparse_dimension(setting)
    if isinstance(rule, IDS) and count & (count - 1):
        raise NotApplicable("d is not a power of 2")
    if count > _MOST_HALVED:
        raise TooLargeError(f"it is enumerated for d up to {_MOST_HALVED}")
    formula = math.log2(count) - 1 + 1 / count if isinstance(rule, IDS) else (count - 1) / 2
    return Sides(exact_regret(rule, setting.models, count).bayes, formula, note=f"d = {count}")


RATIO_BOUND = [
    *(
        Statement(
            f"{rule.name}'s Bayes regret <= sqrt(Gamma H(A*) T), Gamma its largest ratio",
            "Theorem 1",
            functools.partial(regret_from_ratio, rule=rule),
        )
        for rule in _RULES
    ),
    total_information,
    thompson_at_length,
]


ONE_SPARSE = [
    halving_is_ids,
    halving_ratio,
    Statement(
        "IDS's Bayes regret on the one-sparse problem = log2 d - 1 + 1/d",
        "Section 4.1",
        functools.partial(search_regret, rule=IDS()),
        relation="=",
    ),
    Statement(
        "Thompson's Bayes regret on the one-sparse problem = (d - 1) / 2",
        "Section 1.2",
        functools.partial(search_regret, rule=Thompson()),
        relation="=",
    ),
]
