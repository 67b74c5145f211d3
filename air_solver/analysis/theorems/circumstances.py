"""The certificate under late feedback, batches, barred actions and contexts; a run's bound."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from air_solver.analysis.inputs import TooLargeError
from air_solver.analysis.theorems.setting import Setting
from air_solver.analysis.theorems.statement import NotApplicable, Sides, Statement, tightest
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.contextual import Contextual
from air_solver.rules.learner import Learner
from air_solver.rules.rule import Rule
from air_solver.simulation.truths import Adversary

_MOST_HISTORIES = 20_000


class Turn(NamedTuple):
    """A decision: how many outcomes are known by then, and whether it has a plan of its own."""

    known: int
    size: int = 1  # of its batch; 0 if it is drawn from the plan before
    barred: int | None = None
    context: int = 0


SCRIPTS = {
    "late feedback": (Turn(0), Turn(0), Turn(1)),
    "a batch": (Turn(0, 2), Turn(0, 0), Turn(2)),
    "a barred action": (Turn(0), Turn(1, barred=0), Turn(2)),
    "contexts": (Turn(0), Turn(1, context=1), Turn(2)),
}


def play_script(rule: Rule, models: Models, script: Sequence[Turn]) -> tuple[Array, Array]:
    """Under each fixed hypothesis: each turn's expected policy, (N, T, K), and the certificate."""
    learner, count = Learner(rule, models), len(models.actions)
    if not learner.memory:
        raise NotApplicable("the rule's state has no `memory` to enumerate")
    policies = np.zeros((len(models.hypotheses), len(script), count))

    def walk(t: int, reach: Array, past: list[tuple[Feedback, Array]], policy: Array) -> Array:
        told = script[t - 1].known if t else 0
        for lesson in past[told : script[t].known if t < len(script) else t]:
            learner.update(*lesson)
        if t == len(script):
            return reach * learner.certificate()
        known, size, barred, context = script[t]
        if size:
            policy = np.zeros(count)
            learner.plan(Round(np.arange(count) != barred, size, t - known, t, context), policy)
        policies[:, t] += np.outer(reach, policy)
        saved, likelihood = _snapshot(learner), models.in_context(context).likelihood  # type: ignore[attr-defined]
        total = np.zeros(len(reach))
        for a, o in np.argwhere(policy[:, None] * np.tensordot(reach, likelihood, 1)).tolist():
            saved()
            learner.remember(a, 1.0, memo := np.zeros(learner.memo_size))
            lesson = Feedback(a, float(o), 1.0, policy.item(a), t), memo
            total += walk(t + 1, reach * policy[a] * likelihood[:, a, o], [*past, lesson], policy)
        return total

    return policies, walk(0, np.ones(len(policies)), [], np.zeros(count))


def _snapshot(learner: Learner) -> Callable[[], None]:
    """What puts a state back as it is now: its memory, and the plan in its other arrays too."""

    def arrays(value: Any) -> list[Array]:
        if isinstance(value, tuple):
            members = getattr(getattr(value, "rows", None), "members", value)
            return [array for field in members for array in arrays(field)]
        return [value] if isinstance(value, np.ndarray) and value.flags.writeable else []

    memory, copies = learner.save(), [(x, x.copy()) for x in arrays(learner.state)]

    def restore() -> None:
        for array, copy in copies:
            array[...] = copy
        learner.restore(memory)

    return restore


def certificate_under(setting: Setting, rule: Rule, name: str) -> Sides:
    """Against each action over the rounds that allowed it, or each hypothesis's best there."""
    script, one = SCRIPTS[name], setting.small_models
    setting.require_certificate(rule)
    if one.possible.sum() ** len(script) > _MOST_HISTORIES:
        raise TooLargeError(f"it enumerates at most {_MOST_HISTORIES:,} histories")
    if name == "a barred action" and (
        setting.actions < 2 or getattr(rule, "environment", "") == "stochastic"
    ):
        raise NotApplicable("the rule needs all of the actions throughout")
    if name == "contexts" and rule.uncovered(one) != rule.uncovered(Contextual({"a": one})):
        raise NotApplicable("the rule's indices are not the class's maps")
    models: Models = one
    if name == "contexts":
        models = Contextual(
            {"a": one, "b": one.replace(likelihood=one.likelihood[::-1], rewards=one.rewards[::-1])}
        )
    policies, certificates = play_script(rule, models, script)
    rewards = np.stack([models.in_context(turn.context).rewards for turn in script], 1)  # type: ignore[attr-defined]
    leads = rewards - (policies * rewards).sum(2, keepdims=True)
    allowed = np.array([np.arange(setting.actions) != turn.barred for turn in script])
    regrets = np.where(allowed, leads, -math.inf).max(2).sum(1)
    if name == "a barred action" and rule.guarantee == "adversarial":
        regrets = (leads * allowed).sum(1).max(1)
    return tightest(
        Sides(
            regret,
            bound,
            note=f"T = {len(script)}, {name}",
            allowance=setting.rounding * len(script),
        )
        for regret, bound in zip(regrets, certificates, strict=True)
    )


def one_run(setting: Setting, rule: Rule) -> Sides:
    setting.require_certificate(rule)
    if not hasattr(rule.start(setting.models), "ledger"):
        raise NotApplicable("the rule keeps no ledger")
    runs = setting.simulate(rule, Adversary() if rule.guarantee == "adversarial" else None)
    ratios = runs.regret.max(1) / runs.regret_bound(0.95)
    note = f"T = {runs.horizon}, the nearest run reached {ratios.max():.0%} of its bound"
    return Sides((ratios > 1).mean(), 0.05, "simulation", note, math.sqrt(0.05 * 0.95 / len(runs)))


def under_circumstances(rules: Sequence[Rule]) -> list[Statement]:
    scripted = [
        Statement(
            f"{rule.name}: expected regret <= expected certificate, with {name}",
            "Theorem 9, extended",
            functools.partial(certificate_under, rule=rule, name=name),
            rule=rule,
        )
        for rule in rules
        for name in SCRIPTS
    ]
    text = "the share of runs whose regret ever passes regret_bound(0.95) <= 0.05"
    return scripted + [
        Statement(
            f"{rule.name}: {text}",
            "Ville's inequality",
            functools.partial(one_run, rule=rule),
            rule=rule,
        )
        for rule in rules
    ]
