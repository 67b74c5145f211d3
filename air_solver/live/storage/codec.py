"""Classes, rules and their memory as plain data, so that nothing has to be pickled."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np

from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.gaussian import GaussianArms, LinearGaussian
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.catalogue import RULES, catalogue_name
from air_solver.rules.rule import Rule, State
from air_solver.solvers.conic import Conic
from air_solver.solvers.mirror.descent import MirrorDescent
from air_solver.solvers.newton import Newton

CLASSES: dict[str, Any] = {
    "finite": ModelClass,
    "independent_arms": IndependentArms,
    "gaussian_arms": GaussianArms,
    "linear_gaussian": LinearGaussian,
}
SOLVERS: dict[str, Any] = {"newton": Newton, "mirror-descent": MirrorDescent, "conic": Conic}
"""Files hold the names in both tables, so a name never changes."""


def describe_class(models: Any) -> dict[str, Any]:
    """The name of the class's kind, under "family", and its constructor's arguments."""
    for family, cls in CLASSES.items():
        if isinstance(models, cls):
            arguments = models.arguments().items()
            return {"family": family} | {name: x for name, x in arguments if x is not None}
    raise InputError(f"Expected a model class, such as air.load gives, not {models!r}.")


def build_class(description: Mapping[str, Any]) -> Any:
    """The inverse of `describe_class`."""
    arguments = dict(description)
    return CLASSES[arguments.pop("family")](**arguments)


def describe_rule(rule: Rule) -> dict[str, Any]:
    """A built-in rule's name and settings, for JSON; of any other, only the name of its class."""
    if type(rule) not in RULES.values():
        return {"custom": type(rule).__name__}
    return {"name": catalogue_name(rule), "settings": _settings(rule)}


def _settings(owner: Any) -> dict[str, Any]:
    return {field.name: _plain(getattr(owner, field.name)) for field in dataclasses.fields(owner)}


def _plain(value: Any) -> Any:
    for name, cls in SOLVERS.items():
        if type(value) is cls:
            return {"solver": name, "settings": _settings(value)}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if not isinstance(value, str | int | float | None):
        raise InputError(f"The setting {value!r} cannot be stored; only built-in solvers can.")
    return value


def build_rule(description: Mapping[str, Any]) -> Rule:
    """The inverse of `describe_rule`, for a built-in rule."""
    return RULES[description["name"]](**_restored(description["settings"]))


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_restored, value))
    if not isinstance(value, dict):
        return value
    if value.keys() == {"solver", "settings"}:
        return SOLVERS[value["solver"]](**_restored(value["settings"]))
    return {name: _restored(item) for name, item in value.items()}


def memory_of(state: State) -> dict[str, Array]:
    """The arrays that carry a run over, by name. They are the state's own, not copies."""
    return state.memory._asdict()


def restore_memory(state: State, arrays: Mapping[str, Array]) -> None:
    """Resume a run. The hints for a solver, named warm_*, are taken only if all of them fit."""
    memory = memory_of(state)
    hints = {name for name in memory if name.startswith("warm_")}
    misfits = {
        name
        for name, ours in memory.items()
        if name not in arrays
        or (arrays[name].shape, arrays[name].dtype) != (ours.shape, ours.dtype)
    }
    if misfits - hints:
        raise ValueError(f'the rule\'s "{min(misfits - hints)}" is missing or has the wrong shape')
    for name in memory.keys() - (hints if misfits else set()):
        memory[name][...] = arrays[name]
