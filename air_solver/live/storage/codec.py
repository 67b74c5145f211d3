"""Rules as plain data, so that nothing has to be pickled."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from air_solver.errors import InputError
from air_solver.games.index import Index
from air_solver.rules.catalogue import RULES
from air_solver.rules.rule import Rule
from air_solver.solvers.conic import Conic
from air_solver.solvers.mirror.descent import MirrorDescent
from air_solver.solvers.newton import Newton

SOLVERS: dict[str, Any] = {"newton": Newton, "mirror-descent": MirrorDescent, "conic": Conic}
"""Files hold these names, so a name never changes."""


def describe_rule(rule: Rule) -> dict[str, Any]:
    """A built-in rule's name and settings, for JSON; of any other, only the name of its class."""
    for name, cls in RULES.items():
        if type(rule) is cls and _is_built_in(rule):
            return {"name": name, "settings": _settings(rule)}
    return {"custom": type(rule).__name__}


def _is_built_in(rule: Rule) -> bool:
    inner = getattr(rule, "rule", None)
    return type(rule) in RULES.values() and (inner is None or _is_built_in(inner))


def _settings(owner: Any) -> dict[str, Any]:
    return {field.name: _plain(getattr(owner, field.name)) for field in dataclasses.fields(owner)}


def _plain(value: Any) -> Any:
    for name, cls in SOLVERS.items():
        if type(value) is cls:
            return {"solver": name, "settings": _settings(value)}
    if isinstance(value, Rule):
        return {"rule": describe_rule(value)}
    if isinstance(value, Index):
        return {"index": _settings(value)}
    if isinstance(value, dict):
        return {"labelled": list(map(_plain, value.items()))}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if not isinstance(value, str | int | float | None):
        raise InputError(f"The setting {value!r} cannot be stored; only built-in solvers can.")
    return value


def build_rule(description: Mapping[str, Any]) -> Rule:
    """The inverse of `describe_rule`, for a built-in rule."""
    return RULES[description["name"]](**_fields(description["settings"]))


def _fields(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _restored(value) for name, value in settings.items()}


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_restored, value))
    if not isinstance(value, dict):
        return value
    if "rule" in value:
        return build_rule(value["rule"])
    if "index" in value:
        return Index(**_fields(value["index"]))
    if "labelled" in value:
        return dict(_restored(value["labelled"]))
    return SOLVERS[value["solver"]](**_fields(value["settings"]))
