"""Each kind of class's posterior."""

import functools
from typing import Any

from air_solver.bayes.conjugate import ArmsPosterior, BetaMarginals, GaussianMarginals
from air_solver.bayes.linear import LinearPosterior
from air_solver.bayes.listed import ListedPosterior
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, unsuited
from air_solver.hypotheses.gaussian import GaussianArms, LinearGaussian
from air_solver.hypotheses.model_class import ModelClass


@functools.singledispatch
def posterior_of(models: Models, information: str | None = None) -> Any:
    """A `Posterior` at the prior. To be weighed it needs `information`: "gain" or "variance".

    Gaussian posteriors always measure it by variance.
    """
    raise unsuited(models, "A posterior", "a model class")


@posterior_of.register
def _(models: ModelClass, information: str | None = None) -> Any:
    return ListedPosterior.of(models, information)


@posterior_of.register
def _(arms: IndependentArms, information: str | None = None) -> Any:
    marginals = BetaMarginals.of(arms)
    return ArmsPosterior.of(marginals, len(arms.actions), False, information == "variance")


@posterior_of.register
def _(arms: GaussianArms, information: str | None = None) -> Any:
    return ArmsPosterior.of(GaussianMarginals.of(arms), len(arms.actions), True, True)


@posterior_of.register
def _(bandit: LinearGaussian, information: str | None = None) -> Any:
    return LinearPosterior.of(bandit)
