"""The statements that are false as the primer prints them, each with a counterexample."""

import functools
import math
from typing import Any

import numpy as np

from air_solver.analysis.regret.exact import exact_regret
from air_solver.analysis.regret.minimax import minimax_regret
from air_solver.analysis.theorems.adversarial import air_at
from air_solver.analysis.theorems.bayesian import entropy, first_policy
from air_solver.analysis.theorems.beta import conditional_mean
from air_solver.analysis.theorems.information import thompson_gain
from air_solver.analysis.theorems.setting import Setting
from air_solver.analysis.theorems.statement import Sides, Statement
from air_solver.arrays import Array
from air_solver.bayes.information import information_ratio, over_pairs, regret_and_information
from air_solver.games.dec import DEC
from air_solver.hypotheses.base import Models, expect
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.custom import CustomRule
from air_solver.rules.ids import IDS
from air_solver.rules.rule import Rule
from air_solver.rules.thompson import Thompson
from air_solver.solvers.solve import solve

_EVEN = np.array([0.5, 0.5])
_OPPOSITE = "means (1, 0) or (0, 1)"


def _opposite_arms(**keywords: Any) -> ModelClass:
    return ModelClass.bernoulli(np.eye(2), **keywords)


def _known_arm() -> ModelClass:
    return ModelClass.two_arms(prior=[0.75, 0.25])


class LeastDifference(CustomRule):
    """Plays the one action with the least regret - information at the posterior."""

    def begin(self, models: Models) -> None:
        self.models = expect(models, ModelClass, self.name)
        self.counts = np.zeros(self.models.shape[1:])

    def policy(self) -> Array:
        posterior = self.models.prior * (self.models.likelihood**self.counts).prod((1, 2))
        regret, information = regret_and_information(self.models, posterior)
        return np.eye(len(regret))[(regret - information).argmin()]

    def learn(self, action: int, outcome: int, probability: float) -> None:
        # An outcome that is as likely under every hypothesis leaves the posterior as it was.
        self.counts[action, outcome] += np.ptp(self.models.likelihood[:, action, outcome]) > 0


class MinimisingAPS(CustomRule):
    """APS with the belief that minimises AIR. AIR is concave, so that is a single pair."""

    def begin(self, models: Models) -> None:
        self.models = expect(models, ModelClass, self.name)
        self.reference = np.full(len(models.actions), 1 / len(models.actions))

    def policy(self) -> Array:
        return self.reference

    def learn(self, action: int, outcome: int, probability: float) -> None:
        shape = self.models.rewards.shape
        air = functools.partial(air_at, self.models, 1, self.reference, self.reference)
        pairs = np.eye(math.prod(shape)).reshape(-1, *shape)
        # A pair that contradicts the reference has an AIR of minus infinity, and is left out.
        belief = min((pair for pair in pairs if pair.sum(0) @ self.reference > 0), key=air)
        self.reference = belief.sum(0)


def against_ratio_bound(_: Any, rule: Rule) -> Sides:
    """The means vary in one dimension, so IDS has a ratio of at most 1/2."""
    models, horizon = _known_arm(), 80
    regret = exact_regret(rule, models, horizon).bayes
    note = f"arms 1/2 and 1/4 or 3/4, prior (0.75, 0.25), T = {horizon}"
    return Sides(regret, math.sqrt(entropy(models) * horizon / 2), note=note)


def air_below_gamma_ratio(_: Any) -> Sides:
    models, gamma = _opposite_arms(), 0.1
    air = air_at(models, 1 / gamma, _EVEN, _EVEN, np.diag(_EVEN))
    return Sides(
        air, gamma * information_ratio(models, _EVEN), note=f"{_OPPOSITE}, gamma = {gamma}"
    )


def gain_as_printed(_: Any) -> Sides:
    sides = thompson_gain.compute(Setting(_known_arm()), as_printed=True)
    return sides._replace(note="arms 1/2 and 1/4 or 3/4, prior (0.75, 0.25)")


def unscaled_ratio(_: Any) -> Sides:
    ratio = information_ratio(_opposite_arms(payoff=10), _EVEN)
    return Sides(ratio, len(_EVEN) / 2, note="rewards (10, 0) or (0, 10)")


def every_minimiser(_: Any) -> Sides:
    policy = first_policy(IDS(), ModelClass.bernoulli(np.eye(3)))
    return Sides(int(np.count_nonzero(policy)), 2, note="three arms, of which exactly one pays")


def conditional_mean_as_printed(_: Any) -> Sides:
    uniform = np.ones((2, 2))
    right, printed = (conditional_mean(uniform, 0, 1, as_printed) for as_printed in (False, True))
    return Sides(right, printed, note="two uniform arms")


def fixed_reference(_: Any) -> Sides:
    models, horizon = _opposite_arms(), 3
    exact, total = exact_regret(Thompson(), models, horizon), math.log(2)
    for played, reach, _after in exact.walk():
        for policy, weights in zip(played.policies, reach * models.prior, strict=True):
            belief = over_pairs(models, weights / weights.sum())
            total += weights.sum() * air_at(models, 1, _EVEN, policy, belief)
    return Sides(exact.bayes, total, note=f"{_OPPOSITE}, Thompson, gamma = 1, T = {horizon}")


def minimising_belief(_: Any) -> Sides:
    """Thompson's ratio is at most K / 2 = 1 here."""
    horizon = 40
    regret = exact_regret(MinimisingAPS(), _opposite_arms(), horizon).worst_case
    bound = 2 * math.sqrt(math.log(2) * (1 / 2 + 2) * horizon)
    return Sides(regret, bound, note=f"{_OPPOSITE}, T = {horizon}")


def unlocalised_dec(_: Any) -> Sides:
    models, gamma, horizon = ModelClass.bernoulli([[0.9, 0.1], [0.1, 0.9]]), 0.1, 16
    dec = solve(DEC(models, gamma, reference=0)).value
    note = f"means (0.9, 0.1) or (0.1, 0.9), gamma = {gamma}, DEC = {dec:.3g}, T = {horizon}"
    return Sides(horizon * dec / 6, minimax_regret(models, horizon).value, note=note)


def _false(text: str, source: str, compute: Any, relation: str = "<=") -> Statement:
    return Statement(f"False: {text}", source, compute, relation, false=True)


COUNTEREXAMPLES = [
    Statement(
        "On the primer's two arms, IDS's Bayes regret <= sqrt(H(A*) T / 2)",
        "Section 2.1",
        functools.partial(against_ratio_bound, rule=IDS()),
    ),
    _false(
        "the deterministic rule, argmin of regret - information, meets that bound too",
        "Section 2.1",
        functools.partial(against_ratio_bound, rule=LeastDifference()),
    ),
    _false("AIR <= gamma ratio, with gamma = 1 / eta", "Section 6.2", air_below_gamma_ratio),
    _false("Thompson's gain conditions Y_a on A* = a", "Lemma 3", gain_as_printed, "="),
    _false("Thompson's ratio <= K / 2, whatever the rewards' span", "Theorem 4", unscaled_ratio),
    _false("every minimiser of the ratio has at most two actions", "Theorem 6", every_minimiser),
    _false(
        "E[mu_a | A* = s] weighs by the best arm's rate",
        "Section 4.2",
        conditional_mean_as_printed,
        "=",
    ),
    _false(
        "regret <= gamma log K + the sum of AIRs, for any fixed q", "Theorem 9", fixed_reference
    ),
    _false(
        "APS meets its regret bound with the belief that minimises AIR",
        "Section 6.3",
        minimising_belief,
    ),
    _false("T DEC / 6 <= the minimax regret, for every gamma", "Theorem 12", unlocalised_dec),
]
