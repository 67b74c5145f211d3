"""Statements about the AIR, and the regret of the rules that are built on it."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from air_solver.analysis.complexity.classification import classify
from air_solver.analysis.complexity.references import best_effort
from air_solver.analysis.regret.exact import exact_regret
from air_solver.analysis.theorems.beliefs import best_pair, ratio, worst_belief
from air_solver.analysis.theorems.setting import SIMULATED_ROUNDS, Setting
from air_solver.analysis.theorems.statement import NotApplicable, Sides, Statement, claim, tightest
from air_solver.arrays import Array
from air_solver.bayes.information import information_ratio, regret_and_information
from air_solver.games.air import AIR
from air_solver.games.solution import certify
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.learner import Learner
from air_solver.rules.minimax import AMS, APS
from air_solver.rules.rule import Rule
from air_solver.simulation.runs import standard_error
from air_solver.simulation.simulate import simulate
from air_solver.simulation.truths import Adversary

_AMS_BOUND = "Tuned AMS's regret <= sqrt(Gamma T log K)", "Theorem 10, sharpened"

_SOLVED = 2e-6
"""How far a default solve may be from its value, as a share of the reward range."""


def air_at(models: ModelClass, eta: float, reference: Array, policy: Array, belief: Array) -> float:
    """AIR as regret - (information gain + KL(the belief's marginal, q)) / eta."""
    from scipy.special import rel_entr

    regret, information = regret_and_information(models, belief)
    return float(
        policy @ (regret - information / eta) - rel_entr(belief.sum(0), reference).sum() / eta
    )


@claim("The two forms of AIR agree", "Sections 2.1 and 6", "=")
def two_forms(setting: Setting) -> Sides:
    """At random strategies, against the form with KL(posterior, q) that the solvers use."""
    models, generator = setting.models, setting.generator()
    eta = 1 / models.reward_range
    policy, reference = generator.dirichlet(np.ones(setting.actions), 2)
    belief = generator.dirichlet(np.ones(models.rewards.size)).reshape(models.rewards.shape)
    second = certify(AIR(models, eta, reference=reference, policy=policy), belief=belief).lower
    return Sides(air_at(models, eta, reference, policy, belief), second, allowance=setting.rounding)


@claim("AIR <= eta ratio / 4", "Section 2.1, corrected")
def air_below_ratio(setting: Setting) -> Sides:
    """At the worst reference found for each eta, with the saddle point's belief and policy."""
    models, cases = setting.models, []
    for eta in setting.etas:
        worst = setting.references.worst_air(eta)
        solution = best_effort(AIR(models, eta, log_reference=worst.logs))
        found = information_ratio(models, solution.policy, solution.belief)
        bound = setting.constants["air"] * eta * found
        cases.append(
            Sides(solution.lower, bound, "search", f"eta = {eta:.3g}", allowance=setting.rounding)
        )
    if all(case.right == math.inf for case in cases):
        raise NotApplicable("the ratio is infinite")
    return tightest(cases)


def certificate_exactly(setting: Setting, rule: Rule) -> Sides:
    setting.require_certificate(rule)
    exact = setting.exact(rule)
    assert exact.certificate is not None
    allowance = setting.rounding * exact.horizon
    if rule.guarantee == "adversarial":
        note = f"T = {exact.horizon}, the closest adaptive adversary"
        return Sides(*exact.closest_adversary(), note=note, allowance=allowance)
    closest = (exact.regret - exact.certificate)[:, -1].argmax()
    note = f'T = {exact.horizon}, hypothesis "{setting.models.hypotheses[closest]}"'
    sides = exact.regret[closest, -1], exact.certificate[closest, -1]
    return Sides(*sides, note=note, allowance=allowance)


def certificate_at_length(setting: Setting, rule: Rule) -> Sides:
    setting.require_certificate(rule)
    adversarial = rule.guarantee == "adversarial"
    runs = setting.simulate(rule, Adversary() if adversarial else None)
    assert runs.certificate is not None
    return Sides(
        runs.mean_regret,
        float(runs.certificate.mean()),
        "simulation",
        f"T = {runs.horizon}, {'an adversary' if adversarial else 'truths from the prior'}",
        float(standard_error(runs.certificate - runs.regret[:, -1])),
        setting.rounding * runs.horizon,
    )


def _log_actions(setting: Setting) -> float:
    if setting.actions < 2:
        raise NotApplicable("there is only one action")
    return math.log(setting.actions)


@claim("At a fixed eta, AMS's regret <= the sum of its AIRs + log K / eta", "Theorem 9, corrected")
def fixed_eta(setting: Setting) -> Sides:
    """At a fixed eta the scores telescope, to at most log K / eta, so they are left out."""
    eta = 2 / setting.references.unit
    exact = exact_regret(_Unscored(eta=eta), setting.small_models, setting.horizon)
    regret, uppers = exact.closest_adversary()
    note = f"T = {exact.horizon}, the closest adaptive adversary"
    allowance = setting.rounding * exact.horizon
    return Sides(regret, uppers + math.log(setting.actions) / eta, note=note, allowance=allowance)


class _Unscored(AMS):
    def start(self, models: Models) -> Any:
        learner = Learner(AMS(eta=self.eta), models)
        learner.certificate = learner.state.ledger.uppers.max
        return learner


def _largest_ratio(setting: Setting) -> tuple[float, bool]:
    """The supremum of IDS's ratio over beliefs, and whether it is proved or only searched for."""
    models = setting.small_models
    if models.revealed_payoffs is not None:
        return setting.bandit_ratio, True
    regime = classify(models).regime
    if regime in ("hard", "hopeless"):
        raise NotApplicable(f"the game is {regime}, so the ratio has no bound")

    def least_ratio(belief: Array) -> float:
        regret, information = regret_and_information(models, belief)
        return ratio(best_pair(regret, information), regret, information)

    return worst_belief(setting, least_ratio)[0], False


def _tuned(setting: Setting, coefficient: float, horizon: int) -> tuple[float, float]:
    """The eta that minimises log K / eta + T eta coefficient / 4, and that minimum."""
    if coefficient <= 0:
        raise NotApplicable("no belief has any regret")
    logs = _log_actions(setting)
    return 2 * math.sqrt(logs / (coefficient * horizon)), math.sqrt(coefficient * horizon * logs)


def _exactly_against(setting: Setting, rule: Rule, bound: float, note: str = "") -> Sides:
    exact = setting.exact(rule)
    allowance = _SOLVED * setting.models.reward_range * exact.horizon
    note = f"T = {exact.horizon}, the worst adaptive adversary{note}"
    return Sides(exact.adaptive, bound, note=note, allowance=allowance)


@claim(*_AMS_BOUND)
def ams_exactly(setting: Setting) -> Sides:
    largest, proved = _largest_ratio(setting)
    eta, bound = _tuned(setting, largest, setting.horizon)
    bound *= setting.constants["ams"]
    sides = _exactly_against(setting, AMS(eta=eta), bound, f", Gamma = {largest:.4g}")
    return sides if proved else sides._replace(method="search", conclusive=False)


@claim(*_AMS_BOUND)
def ams_at_length(setting: Setting) -> Sides:
    largest, proved = _largest_ratio(setting)
    eta, bound = _tuned(setting, largest, SIMULATED_ROUNDS)
    runs = setting.simulate(AMS(eta=eta), Adversary())
    bound *= setting.constants["ams"]
    note = f"T = {runs.horizon}, an adversary, Gamma = {largest:.4g}"
    return Sides(
        runs.mean_regret, bound, "simulation", note, runs.standard_error, conclusive=proved
    )


@claim("The AIR of any belief <= that of APS's belief", "Section 6.3, corrected")
def aps_belief(setting: Setting) -> Sides:
    """The best belief that a search finds, against the one that APS plays in its first round."""
    models, eta = setting.small_models, 1 / setting.references.unit
    allowance = _SOLVED * models.reward_range
    played = simulate(APS(eta=eta), models, horizon=1).solution(0, 0)
    value = functools.partial(air_at, models, eta, played.policy, played.policy)
    return Sides(
        worst_belief(setting, value)[0], value(played.belief), "search", allowance=allowance
    )


def aps_coefficient(setting: Setting) -> float:
    """(sqrt(c Gamma) + range / sqrt 2)², with c = B / log(1 + B) and B = log min(K, O)."""
    most = math.log(min(setting.models.shape[1:]))
    inflation = most / math.log1p(most) if most else 1.0
    root = math.sqrt(inflation * setting.bandit_ratio) + setting.models.reward_range / math.sqrt(2)
    return root**2


@claim("APS's AIR <= eta (sqrt(c Gamma) + range / sqrt 2)² / 4", "Theorem 11, corrected")
def aps_round(setting: Setting) -> Sides:
    """Over etas, and references from even to lopsided."""
    models, generator = setting.small_models, setting.generator()
    coefficient = aps_coefficient(setting)
    logits = generator.normal(size=(25, setting.actions)) * np.linspace(0, 4, 25)[:, None]
    references = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    return tightest(
        Sides(
            best_effort(AIR(models, eta, reference=q, policy=q)).lower,
            setting.constants["aps"] ** 2 * eta * coefficient / 4,
            "search",
            f"eta = {eta:.3g}",
        )
        for eta in setting.etas
        for q in references
    )


@claim(
    "Tuned APS's regret <= (sqrt(c Gamma) + range / sqrt 2) sqrt(T log K)", "Theorem 11, corrected"
)
def aps_exactly(setting: Setting) -> Sides:
    eta, bound = _tuned(setting, aps_coefficient(setting), setting.horizon)
    return _exactly_against(setting, APS(eta=eta), setting.constants["aps"] * bound)


def certificates(enumerated: Sequence[Rule], simulated: Sequence[Rule]) -> list[Statement]:
    """The regret certificate of each rule."""
    ways = [(rule, certificate_exactly) for rule in enumerated]
    ways += [(rule, certificate_at_length) for rule in simulated]
    return [
        Statement(
            f"{rule.name}: expected regret <= expected certificate",
            "Theorem 9, corrected",
            functools.partial(way, rule=rule),
            rule=rule,
        )
        for rule, way in sorted(ways, key=lambda way: way[0].name)
    ]


AIR_AND_RATIO = [two_forms, air_below_ratio]

REGRET_BOUNDS = [fixed_eta, ams_exactly, ams_at_length, aps_belief, aps_round, aps_exactly]
