"""Complexity curves: the worst-case AIR against eta, and the worst-case DEC against gamma.

The supremum over references is not concave. It is searched for, from each pair of neighbouring
actions, so every value is a lower estimate.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.analysis.complexity.references import Found, ReferenceSearch
from air_solver.arrays import Array
from air_solver.hypotheses.base import expect
from air_solver.hypotheses.model_class import ModelClass
from air_solver.simulation.workers import Progress

if TYPE_CHECKING:
    from air_solver.output.figures import FilePath, Plot

_LADDER = 10.0 ** (-np.arange(13) / 2)
"""The default etas, times the largest gap. They end early once the curve has fallen far."""

_FALL = 0.01


@dataclass(frozen=True, repr=False, eq=False)
class Curve:
    """Lower estimates of a worst case over references.

    name, parameter: "AIR" and "eta", or "DEC" and "gamma".
    points, values: (P,), from the least weight on the divergence to the greatest.
    references: the worst found at each point: (P, K) for AIR, and (P, K, O) for the DEC.
    """

    name: str
    parameter: str
    points: Array
    values: Array
    references: Array

    fitted = 3
    """The exponent is fitted to so many points, those of the least eta or the greatest gamma."""

    @property
    def exponent(self) -> float:
        """The fitted a in value ~ eta^a, or gamma^-a; NaN without two positive values."""
        points, values = self.points[-self.fitted :], self.values[-self.fitted :]
        if len(values) < 2 or values.min() <= 0:
            return np.nan
        slope = np.polyfit(np.log(points), np.log(values), 1)[0]
        return max(0.0, float(slope if self.parameter == "eta" else -slope))

    @property
    def rate(self) -> float:
        """The b in regret ~ T^b that the exponent suggests: 1/eta + T eta^a is least at 1/(1+a)."""
        return 0.0 if self.values[-1] <= 0 else 1 / (1 + self.exponent)

    @property
    def summary(self) -> str:
        """The fit in a sentence."""
        if self.values[-1] <= 0:
            return f"The worst-case {self.name} found is 0, which suggests bounded regret."
        if np.isnan(self.exponent):
            return f"The worst-case {self.name} has too few points for an exponent."
        sign = "" if self.parameter == "eta" else "-"
        return (
            f"The worst-case {self.name} goes as {self.parameter}^{sign}{self.exponent:.2f}, "
            f"which suggests regret of order T^{self.rate:.2f}."
        )

    def plot(self, path: FilePath | None = None) -> Plot:
        """The curve and its fit on logarithmic axes, saved if there is a `path`."""
        from air_solver.analysis.plots import plot_curves

        return plot_curves([self], path)

    def __repr__(self) -> str:
        rows = [f"{x:>10.4g}  {y:.4g}" for x, y in zip(self.points, self.values, strict=True)]
        return "\n".join(
            [f"{self.parameter:>10}  {self.name} (a lower estimate)", *rows, self.summary]
        )


def air_curve(
    models: ModelClass, etas: ArrayLike | None = None, progress: Progress | None = None
) -> Curve:
    """The adversarial AIR at its worst reference q, for each eta.

    It falls as eta in an easy game and as sqrt(eta) in a hard one, and levels off if hopeless.
    """
    search = ReferenceSearch(expect(models, ModelClass, "air_curve"))
    points = _LADDER / search.unit if etas is None else _distinct(etas, "eta")[::-1]
    return _trace("AIR", "eta", search.worst_air, points, etas is None, progress)


def dec_curve(
    models: ModelClass, gammas: ArrayLike | None = None, progress: Progress | None = None
) -> Curve:
    """The Hellinger DEC over the convex hull of the class, at its worst reference, for each gamma.

    Over the listed hypotheses alone, the DEC would not tell easy games from hard ones.
    """
    search = ReferenceSearch(expect(models, ModelClass, "dec_curve"))
    points = search.unit / _LADDER if gammas is None else _distinct(gammas, "gamma")
    return _trace("DEC", "gamma", search.worst_dec, points, gammas is None, progress)


def _distinct(values: ArrayLike, name: str) -> Array:
    listed = checks.as_array(values, f"{name}s", "point").tolist()
    return np.unique([checks.positive(value, name) for value in listed])


def _trace(
    name: str,
    parameter: str,
    worst: Callable[[float, Sequence[Array]], Found],
    points: Array,
    may_stop: bool,
    progress: Progress | None,
) -> Curve:
    found: list[Found] = []
    for point in points:
        found.append(worst(float(point), [last.logs for last in found[-1:]]))
        fallen = len(found) > Curve.fitted and found[-1].value <= _FALL * found[0].value
        finished = may_stop and fallen
        if progress:
            progress(len(points) if finished else len(found), len(points))
        if finished:
            break
    values, references = np.array([x.value for x in found]), np.exp([x.logs for x in found])
    return Curve(name, parameter, points[: len(found)], values, references)
