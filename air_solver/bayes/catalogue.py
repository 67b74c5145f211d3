"""Each kind of class's posterior."""

import functools
from typing import Any

import numpy as np

from air_solver.bayes.conjugate import ArmsPosterior
from air_solver.bayes.drift import Drift
from air_solver.bayes.linear import LinearPosterior
from air_solver.bayes.listed import ListedPosterior
from air_solver.bayes.priors import BetaPrior, GaussianPrior
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, unsuited
from air_solver.hypotheses.gaussian import GaussianArms, LinearGaussian
from air_solver.hypotheses.model_class import ModelClass


@functools.singledispatch
def posterior_of(models: Models, information: str | None = None, drift: Drift = 0) -> Any:
    """A `Posterior` at the prior. To be weighed it needs `information`: "gain" or "variance".

    Gaussian posteriors always measure it by variance.
    """
    raise unsuited(models, "A posterior", "a model class")


@posterior_of.register
def _(models: ModelClass, information: str | None = None, drift: Drift = 0) -> Any:
    return ListedPosterior.of(models, information, drift)


@posterior_of.register
def _(arms: IndependentArms, information: str | None = None, drift: Drift = 0) -> Any:
    by_variance = information == "variance"
    return ArmsPosterior.of(BetaPrior.of(arms), arms.payoff, False, by_variance, drift)


@posterior_of.register
def _(arms: GaussianArms, information: str | None = None, drift: Drift = 0) -> Any:
    return ArmsPosterior.of(GaussianPrior.of(arms), np.ones(len(arms.actions)), True, True, drift)


@posterior_of.register
def _(bandit: LinearGaussian, information: str | None = None, drift: Drift = 0) -> Any:
    return LinearPosterior.of(bandit, drift)
