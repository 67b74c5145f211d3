"""Bandits whose prior and noise are Gaussian. An outcome is the observed reward."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver.errors import InputError
from air_solver.hypotheses import checks
from air_solver.hypotheses.arms import ArmAxes, Bandit, action_axis, bounded, broadcast
from air_solver.hypotheses.checks import Array, Axis


class GaussianArms(Bandit):
    """Arms with independent means ~ N(mean, deviation^2) and rewards ~ N(their mean, noise^2).

    actions: how many arms there are, or their labels.
    mean, deviation, noise: one number, or one per arm.

    Means are unbounded, so `reward_range` is a scale: it spans three prior deviations each way.
    """

    mean: Array
    deviation: Array
    noise: Array

    def __init__(
        self,
        actions: int | Iterable[object],
        mean: ArrayLike = 0.0,
        deviation: ArrayLike = 1.0,
        noise: ArrayLike = 1.0,
    ) -> None:
        axis = action_axis(actions)
        mean, deviation = broadcast(mean, "mean", [axis]), _scales(deviation, "deviation", axis)
        fields = _shared_fields(axis, mean, deviation, noise)
        self.__setstate__(fields | {"mean": mean, "deviation": deviation})

    def draw_means(self, generator: np.random.Generator) -> Array:
        return generator.normal(self.mean, self.deviation)

    def arguments(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("actions", "mean", "deviation", "noise")}

    def __repr__(self) -> str:
        return f"<GaussianArms: {len(self.actions)} arms>"


class LinearGaussian(Bandit):
    """Rewards ~ N(features @ theta, noise^2), for one unknown theta ~ N(mean, covariance).

    features: (K, d), a row per action.
    mean: one number, or (d,).
    covariance: one variance, (d,) variances, or a positive definite (d, d) matrix.
    noise: one standard deviation, or one per action.

    Means are unbounded, so `reward_range` is a scale: it spans three prior deviations each way.
    """

    features: Array
    mean: Array
    covariance: Array
    noise: Array

    def __init__(
        self,
        features: ArrayLike,
        mean: ArrayLike = 0.0,
        covariance: ArrayLike = 1.0,
        noise: ArrayLike = 1.0,
        *,
        actions: Iterable[object] | None = None,
    ) -> None:
        count, dimension = checks.as_array(features, "features", "action", "feature").shape
        axis = checks.labelled(actions, count, "action")
        feature = checks.labelled(None, dimension, "feature")
        features = checks.finite(features, "features", [axis, feature])
        mean, covariance = broadcast(mean, "mean", [feature]), _covariance(covariance, feature)
        deviation = np.linalg.norm(features @ np.linalg.cholesky(covariance), axis=1)
        fields = _shared_fields(axis, features @ mean, deviation, noise)
        self.__setstate__(fields | {"features": features, "mean": mean, "covariance": covariance})

    def draw_means(self, generator: np.random.Generator) -> Array:
        theta = generator.multivariate_normal(self.mean, self.covariance, method="cholesky")
        return self.features @ theta

    def arguments(self) -> dict[str, Any]:
        names = ("features", "mean", "covariance", "noise", "actions")
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return "<LinearGaussian: {} actions × {} features>".format(*self.features.shape)


def _shared_fields(axis: Axis, means: Array, deviations: Array, noise: ArrayLike) -> dict[str, Any]:
    return {
        "actions": axis.labels,
        "axes": ArmAxes(axis),
        "noise": _scales(noise, "noise", axis),
        "reward_range": float(np.ptp([means - 3 * deviations, means + 3 * deviations])) or 1.0,
    }


def _scales(values: ArrayLike, name: str, axis: Axis) -> Array:
    """Positive numbers whose fourth powers are still floats."""
    return bounded(values, name, [axis], 1e-60, 1e60)


def _covariance(values: ArrayLike, feature: Axis) -> Array:
    dimension = len(feature.labels)
    checks.require_memory(32.0 * dimension**2, f"The covariance of {dimension:,} features")
    if np.asarray(values, dtype=object).ndim < 2:
        return np.diag(_scales(values, "covariance", feature))
    matrix = checks.finite(values, "covariance", [feature, feature])
    lopsided = np.abs(matrix - matrix.T) > 1e-9 * np.abs(matrix).max()
    fault = "{} differs from the entry across the diagonal"
    checks.refuse_where(lopsided, matrix, "covariance", [feature, feature], fault)
    try:
        np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise InputError("covariance is not positive definite.") from None
    return matrix
