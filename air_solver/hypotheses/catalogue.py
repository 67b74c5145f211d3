"""The kinds of class by name, as files hold them."""

from collections.abc import Mapping
from typing import Any

from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, expect
from air_solver.hypotheses.gaussian import GaussianArms, LinearGaussian
from air_solver.hypotheses.model_class import ModelClass

CLASSES: dict[str, Any] = {
    "finite": ModelClass,
    "independent_arms": IndependentArms,
    "gaussian_arms": GaussianArms,
    "linear_gaussian": LinearGaussian,
}
"""A name never changes."""


def describe_class(models: Models) -> dict[str, Any]:
    """The name of the class's kind, under "family", and its constructor's arguments."""
    kinds = type(expect(models, Models, "Saving")).__mro__
    family = next(name for name, kind in CLASSES.items() if kind in kinds)
    return {"family": family} | {name: x for name, x in models.arguments().items() if x is not None}


def build_class(description: Mapping[str, Any]) -> Models:
    """The inverse of `describe_class`."""
    arguments = dict(description)
    return CLASSES[arguments.pop("family")](**arguments)
