"""The cell decomposition: for which mixtures of the hypotheses each action is best."""

import functools

import numpy as np

from air_solver.analysis.linear import distribution, matrix_game, minimise
from air_solver.arrays import Array
from air_solver.hypotheses.model_class import ModelClass

TOLERANCE = 1e-9
"""Rewards closer than this share of the largest gap count as equal."""


class Cells:
    """The cell of an action is the set of mixtures under which no action earns more.

    An action is Pareto optimal if its cell has full dimension, dominated if its cell is empty,
    and degenerate otherwise. Duplicates earn the same under every hypothesis, and share a cell.
    """

    def __init__(self, models: ModelClass) -> None:
        gaps = models.rewards.max(1, keepdims=True) - models.rewards
        scale = gaps.max() or 1.0
        rounding = 8 * np.spacing(np.abs(models.rewards).max()) / scale
        self.tolerance = max(TOLERANCE, float(rounding))
        self.losses = np.ascontiguousarray(gaps.T / scale)
        self.first_duplicate = self._find_duplicates()
        self.distinct = np.unique(self.first_duplicate)

    def _find_duplicates(self) -> Array:
        first = np.arange(len(self.losses))
        totals = self.losses.mean(1)
        for a, loss in enumerate(self.losses):
            alike = np.flatnonzero(abs(totals[:a] - totals[a]) <= self.tolerance)
            same = alike[abs(self.losses[alike] - loss).max(1) <= self.tolerance]
            first[a] = first[same[0]] if len(same) else a
        return first

    @functools.cached_property
    def kinds(self) -> Array:
        """(K,) "pareto", "degenerate" or "dominated"."""
        best = self.losses[self.distinct] <= self.tolerance
        sole_winners = self.distinct[best[:, best.sum(0) == 1].any(1)]
        kinds = dict.fromkeys(sole_winners, "pareto")
        for action in np.setdiff1d(self.distinct, sole_winners):
            kinds[action] = self._kind(action, sole_winners)
        return np.array([kinds[a] for a in self.first_duplicate])

    def _kind(self, action: int, rivals: Array) -> str:
        """From the largest lead that `action` can have over all others at once.

        The search starts with `rivals`, and adds those that spoil the lead found.
        """
        others = self.distinct[self.distinct != action]
        leads = self._leads(action, others)
        met = np.isin(others, rivals) if len(rivals) else np.ones(len(others), dtype=np.bool_)
        while True:
            game = matrix_game(leads[met].T)
            if game.upper < -self.tolerance:
                return "dominated"
            kind = "pareto" if game.upper > self.tolerance else "degenerate"
            needed = self.tolerance if kind == "pareto" else -self.tolerance
            spoilers = ~met & (leads @ game.belief <= needed)
            if not spoilers.any():
                return kind
            met |= spoilers

    @functools.cached_property
    def pareto(self) -> Array:
        """The Pareto optimal actions, one from each set of duplicates."""
        return self.distinct[self.kinds[self.distinct] == "pareto"]

    def _leads(self, action: int, rivals: Array) -> Array:
        """(rivals, N): how far `action` beats each, scaled so that near twins are told apart."""
        leads = self.losses[rivals] - self.losses[action]
        leads[abs(leads) <= self.tolerance] = 0
        return leads / abs(leads).max(1, keepdims=True)

    def boundary(self, a: int, b: int) -> Array | None:
        """A mixture deep inside the face between two Pareto actions; None if they share none.

        It maximises t over mixtures `weights + t * uniform` at which the two tie and lead every
        other Pareto action by t.
        """
        count = self.losses.shape[1]
        leads = self._leads(a, np.setdiff1d(self.pareto, (a, b)))
        tie = self._leads(a, np.array([b]))[0]
        result = minimise(
            np.append(np.zeros(count), -1),
            A_ub=np.column_stack([-leads, 1 - leads.mean(1)]),
            b_ub=np.zeros(len(leads)),
            A_eq=[np.append(tie, tie.mean()), np.ones(count + 1)],
            b_eq=[0, 1],
        )
        if result is None or result.x[-1] <= self.tolerance:
            return None
        return distribution(result.x[:-1] + result.x[-1] / count)

    def neighbourhood(self, a: int, b: int) -> Array:
        """The actions that are best all over the face between neighbours `a` and `b`.

        They are those whose rewards lie on the segment from a's to b's.
        """
        direction = self.losses[b] - self.losses[a]
        offsets = self.losses - self.losses[a]
        shares = (offsets @ direction / (direction @ direction)).clip(0, 1)
        return np.flatnonzero(abs(offsets - shares[:, None] * direction).max(1) <= self.tolerance)
