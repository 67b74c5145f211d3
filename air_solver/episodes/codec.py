"""Classes, rules and their memory as plain data, so that nothing has to be pickled."""

from typing import Any

from air_solver.errors import InputError
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.gaussian import GaussianArms, LinearGaussian
from air_solver.hypotheses.model_class import ModelClass

CLASSES: dict[str, Any] = {
    "finite": ModelClass,
    "independent_arms": IndependentArms,
    "gaussian_arms": GaussianArms,
    "linear_gaussian": LinearGaussian,
}
"""Files hold these names, so a name never changes."""


def describe_class(models: Any) -> dict[str, Any]:
    """The name of the class's kind, under "family", and its constructor's arguments."""
    for family, cls in CLASSES.items():
        if isinstance(models, cls):
            arguments = models.arguments().items()
            return {"family": family} | {name: x for name, x in arguments if x is not None}
    raise InputError(f"Expected a model class, such as air.load gives, not {models!r}.")
