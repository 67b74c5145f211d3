"""Whether the outcomes seen could have come from a class."""

import functools
import math

import numpy as np

from air_solver.arrays import Array
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.gaussian import GaussianBandit, LinearGaussian
from air_solver.hypotheses.model_class import ModelClass

ALARM = math.log(1000)
"""The evidence at which the status warns."""

_LEEWAY = 4.0
"""Real rewards are seldom Gaussian, so only a variance this many times too large counts."""

_lgamma = np.vectorize(math.lgamma)


@functools.singledispatch
def evidence_against(models: Models, seen: Array) -> float:
    """The log of how much better a free model explains the data than the best hypothesis does.

    With finite outcomes the free model is a Dirichlet(1/2) mixture per action. Its ratio to the
    truth's likelihood is a martingale however actions are chosen, so if a hypothesis is true the
    evidence ever passes x with probability at most e^-x. `seen` is the tally's.
    """
    return 0.0


@evidence_against.register
def _against_noise(models: GaussianBandit, seen: Array) -> float:
    counts, _, squares = seen.T
    scatter = float((squares / models.noise**2).sum())
    return 0.0 if models.unstated[2] else _chernoff(scatter, float((counts - 1).clip(0).sum()))


@evidence_against.register
def _(models: ModelClass, seen: Array) -> float:
    with np.errstate(divide="ignore"):
        best = (np.log(models.likelihood[:, seen > 0]) @ seen[seen > 0]).max()
    return float(log_mixture(seen, models.possible).sum() - best)


@evidence_against.register
def _(arms: IndependentArms, seen: Array) -> float:
    return _outside(seen[:, 1], seen.sum(1), arms.low, arms.high)


@evidence_against.register
def _(bandit: LinearGaussian, seen: Array) -> float:
    """Also the scatter of the actions' averages about their best linear fit."""
    counts, means, squares = seen.T
    freedom = (counts - 1).clip(0)
    if bandit.unstated[2] and not (freedom.sum() >= 30 and squares.any()):
        return 0.0
    least = squares.sum() / freedom.sum() if bandit.unstated[2] else bandit.noise**2
    weights = np.sqrt(counts / np.maximum(least, squares / freedom.clip(1)))
    design, targets = bandit.features * weights[:, None], means * weights
    fit, _, rank, _ = np.linalg.lstsq(design, targets)
    misfit = _chernoff(
        float(((design @ fit - targets) ** 2).sum()), np.count_nonzero(counts) - rank
    )
    return max(_against_noise(bandit, seen), misfit)


@functools.singledispatch
def evidence_against_mixtures(models: Models, seen: Array) -> float:
    """The same for a truth that may be another mixture of the hypotheses in each round."""
    return evidence_against(models, seen)


@evidence_against_mixtures.register
def _(models: ModelClass, seen: Array) -> float:
    low, high = models.likelihood.min(0).ravel(), models.likelihood.max(0).ravel()
    return _outside(seen.ravel(), seen.sum(1).repeat(seen.shape[1]), low, high)


def _outside(hits: Array, plays: Array, low: Array, high: Array) -> float:
    """The evidence that any of several chances lies outside its range, less their log number."""
    rates = (hits / plays.clip(1)).clip(low, high)
    seen, chances = np.column_stack([plays - hits, hits]), np.column_stack([1 - rates, rates])
    with np.errstate(divide="ignore"):
        best = (seen * np.log(np.where(seen > 0, chances, 1))).sum(1)
    return float((log_mixture(seen, np.ones_like(seen, bool)) - best).max() - np.log(len(hits)))


def log_mixture(seen: Array, possible: Array) -> Array:
    half = possible.sum(1) / 2
    outcomes = (_lgamma(seen + 0.5) - math.lgamma(0.5)).sum(1)
    return outcomes - (_lgamma(seen.sum(1) + half) - _lgamma(half))


def _chernoff(scatter: float, freedom: float) -> float:
    """The exponent of the chance that Gaussian residuals scatter so much."""
    ratio = scatter / (_LEEWAY * freedom) if freedom >= 1 else 0.0
    return freedom * (ratio - 1 - math.log(ratio)) / 2 if ratio > 1 else 0.0
