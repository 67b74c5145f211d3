"""Bandits whose prior and noise are Gaussian. An outcome is the observed reward."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks, labels
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.arms import Bandit, action_axis, bounded, broadcast
from air_solver.labels import Axis


class GaussianBandit(Bandit):
    """What is left out of one is learnt from the rewards. A simulated truth takes 0 and 1 for it.

    centres, spreads: (K,), the mean and the deviation of each action's mean under the prior.
    unstated: whether the prior's mean, its spread and the noise were left out.
    Means are unbounded, so `reward_range` is a scale: it spans three prior deviations each way.
    """

    mean: Array
    noise: Array
    centres: Array
    spreads: Array
    unstated: tuple[bool, bool, bool]

    def _settle(
        self, axis: Axis, centres: Array, spreads: Array, given: dict[str, Any], **fields: Array
    ) -> None:
        """`given` holds the three arguments that may be left out, in the order of `unstated`."""
        reach = np.ptp([centres - 3 * spreads, centres + 3 * spreads])
        shared = {
            "actions": axis.labels,
            "payoffs": np.empty((len(centres), 0)),
            "noise": _scales(_or(given["noise"], 1), "noise", axis),
            "centres": centres,
            "spreads": spreads,
            "unstated": tuple(value is None for value in given.values()),
            "_stated": tuple(name for name, value in given.items() if value is not None),
            "reward_range": float(reach) or 1.0,
        }
        self.__setstate__(shared | fields)

    def _stated_arguments(self, *names: str) -> dict[str, Any]:
        stated = vars(self)["_stated"]
        return {name: getattr(self, name) if name in stated else None for name in names}


class GaussianArms(GaussianBandit):
    """Arms with independent means ~ N(mean, deviation^2) and rewards ~ N(their mean, noise^2).

    actions: how many arms there are, or their labels.
    mean, deviation, noise: one number, or one per arm. Any that is left out is learnt from the
        rewards. Given only the noise, the prior is N(0, 1) for as long as the rewards agree.
    """

    deviation: Array

    def __init__(
        self,
        actions: int | Iterable[object],
        mean: ArrayLike | None = None,
        deviation: ArrayLike | None = None,
        noise: ArrayLike | None = None,
    ) -> None:
        axis = action_axis(actions)
        given = {"mean": mean, "deviation": deviation, "noise": noise}
        centres = broadcast(_or(mean, 0), "mean", [axis])
        spreads = _scales(_or(deviation, 1), "deviation", axis)
        self._settle(axis, centres, spreads, given, mean=centres, deviation=spreads)

    def draw_means(self, generator: np.random.Generator) -> Array:
        return generator.normal(self.mean, self.deviation)

    def arguments(self) -> dict[str, Any]:
        return {"actions": self.actions} | self._stated_arguments("mean", "deviation", "noise")

    def __repr__(self) -> str:
        return f"<GaussianArms: {len(self.actions)} arms>"


class LinearGaussian(GaussianBandit):
    """Rewards ~ N(features @ theta, noise^2), for one unknown theta ~ N(mean, covariance).

    features: (K, d), a row per action.
    mean: one number, or (d,); by default 0.
    covariance: one variance, (d,) variances, or a positive definite (d, d) matrix.
    noise: one standard deviation, or one per action.
    The last two are learnt from the rewards if they are left out, as in `GaussianArms`.
    """

    features: Array
    covariance: Array

    def __init__(
        self,
        features: ArrayLike,
        mean: ArrayLike = 0.0,
        covariance: ArrayLike | None = None,
        noise: ArrayLike | None = None,
        *,
        actions: Iterable[object] | None = None,
    ) -> None:
        given = {"mean": mean, "covariance": covariance, "noise": noise}
        table, (axis, feature) = checks.table(features, "features", action=actions, feature=None)
        features = checks.finite(table, "features", [axis, feature])
        mean, matrix = broadcast(mean, "mean", [feature]), _covariance(_or(covariance, 1), feature)
        spreads = np.linalg.norm(features @ np.linalg.cholesky(matrix), axis=1)
        fields = {"features": features, "mean": mean, "covariance": matrix}
        self._settle(axis, features @ mean, spreads, given, **fields)

    def draw_means(self, generator: np.random.Generator) -> Array:
        theta = generator.multivariate_normal(self.mean, self.covariance, method="cholesky")
        return self.features @ theta

    def arguments(self) -> dict[str, Any]:
        stated = self._stated_arguments("mean", "covariance", "noise")
        return {"features": self.features} | stated | {"actions": self.actions}

    def _is_per_action(self, argument: str) -> bool:
        return argument in ("features", "noise")

    def __repr__(self) -> str:
        return "<LinearGaussian: {} actions × {} features>".format(*self.features.shape)


def _or(value: Any, default: float) -> Any:
    return default if value is None else value


def _scales(values: ArrayLike, name: str, axis: Axis) -> Array:
    """Positive numbers whose fourth powers are still floats."""
    return bounded(values, name, [axis], 1e-60, 1e60)


def _covariance(values: ArrayLike, feature: Axis) -> Array:
    dimension = len(feature.labels)
    checks.require_memory(32.0 * dimension**2, f"The covariance of {dimension:,} features")
    if labels.dimensions(values) < 2:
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
