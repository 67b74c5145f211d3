"""Whether any hypothesis of a class fits the outcomes seen."""

import math
from typing import Any

import numpy as np

from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.checks import Array
from air_solver.hypotheses.model_class import ModelClass

ALARM = math.log(1000)
"""The evidence at which the status warns."""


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
        return _log_mixture(seen, models.likelihood.max(0) > 0) - float(best)
    if isinstance(models, IndependentArms):
        rates = (seen[:, 1] / seen.sum(1).clip(1)).clip(models.low, models.high)
        chances = np.column_stack([1 - rates, rates])[seen > 0]
        return _log_mixture(seen, np.ones_like(seen, bool)) - float(
            np.log(chances) @ seen[seen > 0]
        )
    return _excess_scatter(models, *seen.T)


def _log_mixture(seen: Array, possible: Array) -> float:
    lgamma = np.vectorize(math.lgamma)
    half = possible.sum(1) / 2
    outcomes = (lgamma(seen + 0.5) - math.lgamma(0.5)).sum()
    return float(outcomes - (lgamma(seen.sum(1) + half) - lgamma(half)).sum())


def _excess_scatter(models: Any, counts: Array, means: Array, squares: Array) -> float:
    """Chernoff's exponent for Gaussian residuals as large as those about the best-fitting means."""
    residual = float((squares / models.noise**2).sum())
    rank = np.count_nonzero(counts)
    if hasattr(models, "features"):
        weights = np.sqrt(counts) / models.noise
        design, targets = models.features * weights[:, None], means * weights
        fit, _, rank, _ = np.linalg.lstsq(design, targets)
        residual += float(((design @ fit - targets) ** 2).sum())
    freedom = float(counts.sum() - rank)
    if freedom < 1 or residual <= freedom:
        return 0.0
    return (residual - freedom - freedom * math.log(residual / freedom)) / 2
