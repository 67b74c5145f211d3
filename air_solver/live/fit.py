"""Whether the outcomes seen could have come from a class."""

import math
from typing import Any

import numpy as np

from air_solver.checks import Array
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.model_class import ModelClass

ALARM = math.log(1000)
"""The evidence at which the status warns."""

_LEEWAY = 4.0
"""Real rewards are seldom Gaussian, so only a variance this many times too large counts."""

_lgamma = np.vectorize(math.lgamma)


def evidence_against(models: Any, seen: Array) -> float:
    """The log of how much better a free model explains the data than the best hypothesis does.

    With finite outcomes the free model is a Dirichlet(1/2) mixture per action. Its ratio to the
    truth's likelihood is a martingale however actions are chosen, so if a hypothesis is true the
    evidence ever passes x with probability at most e^-x. `seen` is the tally's.
    """
    if isinstance(models, ModelClass):
        observed = seen > 0
        with np.errstate(divide="ignore"):
            best = (np.log(models.likelihood[:, observed]) @ seen[observed]).max()
        return float(_log_mixture(seen, models.likelihood.max(0) > 0).sum() - best)
    if isinstance(models, IndependentArms):
        return _outside(seen[:, 1], seen.sum(1), models.low, models.high)
    return _excess_scatter(models, *seen.T)


def evidence_against_mixtures(models: Any, seen: Array) -> float:
    """The same for a truth that may be another mixture of the hypotheses in each round."""
    if not isinstance(models, ModelClass):
        return evidence_against(models, seen)
    plays = seen.sum(1).repeat(seen.shape[1])
    low, high = models.likelihood.min(0).ravel(), models.likelihood.max(0).ravel()
    return _outside(seen.ravel(), plays, low, high)


def _outside(hits: Array, plays: Array, low: Array, high: Array) -> float:
    """The evidence that any of several chances lies outside its range, less their log number."""
    rates = (hits / plays.clip(1)).clip(low, high)
    seen, chances = np.column_stack([plays - hits, hits]), np.column_stack([1 - rates, rates])
    with np.errstate(divide="ignore"):
        best = (seen * np.log(np.where(seen > 0, chances, 1))).sum(1)
    return float((_log_mixture(seen, np.ones_like(seen, bool)) - best).max() - np.log(len(hits)))


def _log_mixture(seen: Array, possible: Array) -> Array:
    half = possible.sum(1) / 2
    outcomes = (_lgamma(seen + 0.5) - math.lgamma(0.5)).sum(1)
    return outcomes - (_lgamma(seen.sum(1) + half) - _lgamma(half))


def _excess_scatter(models: Any, counts: Array, means: Array, squares: Array) -> float:
    """Of rewards about their averages if the noise is stated, and of those about a linear fit."""
    freedom = float((counts - 1).clip(0).sum())
    evidence = _chernoff(float((squares / models.noise**2).sum()), freedom)
    noise = np.maximum(models.noise**2, squares / (counts - 1).clip(1))
    if models.unstated[2]:
        evidence, pooled = 0.0, squares.sum() / max(freedom, 1)
        if freedom < 30 or not pooled:
            return 0.0
        noise = np.maximum(pooled, squares / (counts - 1).clip(1))
    if not hasattr(models, "features"):
        return evidence
    weights = np.sqrt(counts / noise)
    design, targets = models.features * weights[:, None], means * weights
    fit, _, rank, _ = np.linalg.lstsq(design, targets)
    misfit = float(((design @ fit - targets) ** 2).sum())
    return max(evidence, _chernoff(misfit, float(np.count_nonzero(counts) - rank)))


def _chernoff(scatter: float, freedom: float) -> float:
    """The exponent of the chance that Gaussian residuals scatter so much."""
    ratio = scatter / (_LEEWAY * freedom) if freedom >= 1 else 0.0
    return freedom * (ratio - 1 - math.log(ratio)) / 2 if ratio > 1 else 0.0
