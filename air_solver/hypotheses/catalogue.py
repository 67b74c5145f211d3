"""The kinds of class by name, as files hold them."""

from collections.abc import Mapping
from typing import Any

from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, expect
from air_solver.hypotheses.contextual import Contextual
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
    if isinstance(models, Contextual):
        members = enumerate(map(describe_class, models.classes))
        fields = {f"{c}.{name}": x for c, member in members for name, x in member.items()}
        return {
            "family": "contextual",
            "contexts": models.contexts,
            "weights": models.weights,
        } | fields
    kinds = type(expect(models, Models, "Saving")).__mro__
    family = next(name for name, kind in CLASSES.items() if kind in kinds)
    return {"family": family} | {name: x for name, x in models.arguments().items() if x is not None}


def build_class(description: Mapping[str, Any]) -> Models:
    """The inverse of `describe_class`."""
    arguments = dict(description)
    if arguments["family"] == "contextual":
        members: list[dict[str, Any]] = [{} for _ in arguments["contexts"]]
        for c, dot, name, x in ((*key.partition("."), x) for key, x in arguments.items()):
            if dot:
                members[int(c)][name] = x
        classes = dict(zip(arguments["contexts"], map(build_class, members), strict=True))
        return Contextual(classes, arguments["weights"])
    return CLASSES[arguments.pop("family")](**arguments)
