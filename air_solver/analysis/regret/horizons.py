"""The lower bound, the minimax regret, a rule's regret and its certificate, side by side over T."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from air_solver.analysis.regret.exact import exact_regret
from air_solver.analysis.regret.lower_bounds import regret_lower_bound
from air_solver.analysis.regret.minimax import minimax_regret
from air_solver.arrays import Array
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.minimax import AMS
from air_solver.rules.rule import Rule

if TYPE_CHECKING:
    from air_solver.output.figures import FilePath, Plot


@dataclass(frozen=True, repr=False, eq=False)
class RegretBounds:
    """Four exact figures for each horizon from 1 to T, each (T,) and none above the next.

    regret, certificate: the rule's expectations, under the hypothesis that is worst for it at
        that horizon. `certificate` is None if the rule has none.
    """

    rule: Rule
    lower_bound: Array
    minimax: Array
    regret: Array
    certificate: Array | None

    @property
    def horizons(self) -> Array:
        return np.arange(1, len(self.minimax) + 1)

    @property
    def series(self) -> dict[str, Array]:
        """The figures by their labels, from the least to the greatest."""
        series = {"lower bound": self.lower_bound, "minimax regret": self.minimax}
        series[f"{self.rule.name}, worst case"] = self.regret
        return series | ({} if self.certificate is None else {"its certificate": self.certificate})

    def plot(self, path: FilePath | None = None) -> Plot:
        """All four over T, saved if there is a `path`."""
        from air_solver.analysis.plots import plot_bounds

        return plot_bounds(self, path)

    def __repr__(self) -> str:
        lines = ["   T  " + "  ".join(self.series)]
        for t in self.horizons:
            cells = (f"{values[t - 1]:>{len(label)}.4g}" for label, values in self.series.items())
            lines.append(f"{t:>4}  " + "  ".join(cells))
        return "\n".join(lines)


def regret_bounds(models: ModelClass, horizon: int, rule: Rule | None = None) -> RegretBounds:
    """How near `rule`, by default AMS, comes to the best possible against a fixed hypothesis."""
    exact = exact_regret(AMS() if rule is None else rule, models, horizon)
    # Longest first, so that a horizon out of reach is refused before any other work.
    minimax = [minimax_regret(models, t).value for t in range(horizon, 0, -1)][::-1]
    lower = [regret_lower_bound(models, t).value for t in range(1, horizon + 1)]
    worst = exact.regret.argmax(0), np.arange(horizon)
    certificate = None if exact.certificate is None else exact.certificate[worst]
    bounds = np.maximum.accumulate(lower), np.array(minimax)
    return RegretBounds(exact.rule, *bounds, exact.regret[worst], certificate)
