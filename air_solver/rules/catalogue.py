"""The built-in rules by name, for the command line and for storage."""

import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from air_solver import checks
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models, UnsuitedError
from air_solver.rules.baselines.importance import Exp3, TsallisINF
from air_solver.rules.baselines.ucb import UCB, Greedy
from air_solver.rules.baselines.uniform import Uniform
from air_solver.rules.baselines.xu_zeevi import XuZeevi
from air_solver.rules.e2d import E2D
from air_solver.rules.guarded import Guarded
from air_solver.rules.ids import IDS
from air_solver.rules.minimax import AMS, APS, MAMS, MAPS
from air_solver.rules.rule import Rule
from air_solver.rules.thompson import Thompson

RULES: dict[str, type[Rule]] = {
    "guarded": Guarded,
    "ams": AMS,
    "aps": APS,
    "mams": MAMS,
    "maps": MAPS,
    "e2d": E2D,
    "ids": IDS,
    "thompson": Thompson,
    "uniform": Uniform,
    "greedy": Greedy,
    "ucb": UCB,
    "exp3": Exp3,
    "tsallis-inf": TsallisINF,
    "xu-zeevi": XuZeevi,
}
"""Stored experiments hold these names, so a name never changes."""

VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "ams-stochastic": ("ams", {"environment": "stochastic"}),
    "aps-stochastic": ("aps", {"environment": "stochastic"}),
    "ids-variance": ("ids", {"variance": True}),
    "ids-drift": ("ids", {"drift": "auto"}),
    "thompson-drift": ("thompson", {"drift": "auto"}),
}
"""Short names for a rule with settings other than its defaults."""


def rule_names() -> list[str]:
    """Every name that `make_rule` takes."""
    return sorted([*RULES, *VARIANTS])


def make_rule(name: str, settings: Mapping[str, Any] | None = None) -> Rule:
    """The rule called `name`, in any letter case, with `settings` for its fields."""
    name = checks.choice(name.lower(), "The rule", rule_names())
    base, preset = VARIANTS.get(name, (name, {}))
    fields = getattr(RULES[base], "__dataclass_fields__", {})
    for setting in settings or {}:
        if setting not in fields:
            known = f"its settings are {', '.join(fields)}" if fields else "it has none"
            raise InputError(f'The rule {name} has no setting "{setting}"; {known}.')
    given = {**preset, **(settings or {})}
    if isinstance(given.get("rule"), str):
        given["rule"] = make_rule(given["rule"])
    return RULES[base](**given)


def playable(names: Iterable[str], models: Models) -> list[Rule]:
    """Those of the rules named that can play on a class."""
    rules = []
    for rule in map(make_rule, names):
        with contextlib.suppress(UnsuitedError):
            rule.start(models.in_context(0))
            rules.append(rule)
    return rules


def default_rule(models: Models) -> str:
    """The guard needs bounded rewards, which a Gaussian bandit lacks."""
    return "guarded" if models.outcomes else "ids-drift"
