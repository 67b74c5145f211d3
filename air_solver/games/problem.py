"""What AIR, MAIR and the DEC have in common: a game, and players that may be pinned."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.games import game as games
from air_solver.games.game import Belief
from air_solver.games.index import Index, index_axis
from air_solver.hypotheses.base import Models, expect, unsuited
from air_solver.labels import Axis, Key, allowed_mask, dimensions


class Problem:
    """A saddle-point problem on a model class. Build an `AIR`, a `MAIR` or a `DEC`.

    allowed: (K,) bools. floor: (K,), the least probability of each action.
    policy, belief: the pinned player's strategy, or None.
    """

    models: Models
    allowed: Array
    floor: Array
    indices: tuple[Index, ...] | None = None
    policy: Array | None = None
    belief: Array | None = None
    game: Any
    """What the kernels take: a `Game`, or on independent arms an `ArmsGame`."""

    def _take(
        self,
        models: Models,
        allowed: Iterable[Key] | None,
        policy: ArrayLike | None,
        belief: ArrayLike | None,
        floor: ArrayLike,
    ) -> Array:
        """Keep the class and what limits the policy. Returns the game's floor, which may pin it."""
        self.models = expect(models, Models, type(self).__name__)
        if models.contexts:
            raise unsuited(models, type(self).__name__, "one round's class")
        self.allowed = allowed_mask(allowed, models.axes.action)
        if isinstance(floor, int | float) and floor:
            floor = checks.fraction(floor, "floor") * self.allowed
        self.floor = checks.floor(floor, models.axes.action) * self.allowed
        if policy is not None and belief is not None:
            raise InputError("Pin the policy or the belief, not both; certify() takes both.")
        self.policy = None if policy is None else self.read_policy(policy)
        return self.floor if self.policy is None else self.policy

    @property
    def columns(self) -> Axis:
        """What a belief has a column for."""
        return index_axis(len(self.indices)) if self.indices else self.models.axes.action

    def read_policy(self, policy: ArrayLike) -> Array:
        """A user's policy, checked."""
        axes = [self.models.axes.action]
        array = checks.distributions(policy, "policy", axes)
        fault = "{} is on an action that is not allowed"
        checks.refuse_where((array > 0) & ~self.allowed, array, "policy", axes, fault)
        checks.refuse_where(
            array < self.floor - 1e-9, array, "policy", axes, "{} is below the floor"
        )
        return array

    def read_belief(self, belief: ArrayLike) -> Array:
        """A user's belief, checked, and shaped like `Solution.belief`.

        Weights over hypotheses alone go to each one's best actions, in equal parts.
        """
        if not self.models.hypotheses:
            raise InputError(
                "This class has no list of hypotheses to put a belief on. To bound what a policy "
                "guarantees, solve AIR(arms, eta, policy=...); for a Beta belief, use assess."
            )
        pairs, axes = self.game.pairs, (self.models.axes.hypothesis, self.columns)
        if pairs.kind == games.MATRIX or (dimensions(belief) == 1 and not self.indices):
            array = checks.distributions(belief, "belief", axes[:1])
            if pairs.kind == games.MATRIX:
                return array
            best = (pairs.gaps == 0) & self.allowed
            array = best * (array / best.sum(1))[:, None]
        else:
            array = checks.finite(belief, "belief", axes)
            checks.refuse_where(array < 0, array, "belief", axes, "{} is not a probability")
            if abs(array.sum() - 1) > checks.SUM_TOLERANCE:
                raise InputError(f"belief: the probabilities sum to {array.sum():.10g}, not 1.")
            array /= array.sum()
        hypothesis, comparator = np.arange(len(array))[:, None], np.arange(array.shape[1])
        if pairs.kind == games.BY_MODEL:
            valid = self.has_pair(hypothesis, hypothesis) & (pairs.gaps == 0) & self.allowed
        else:
            valid = self.has_pair(comparator, hypothesis)
        fault = "{} is on a pair that this game leaves out"
        checks.refuse_where((array > 0) & ~valid, array, "belief", axes, fault)
        return array

    def has_pair(self, index: Array, hypothesis: Array) -> Array:
        """Whether each (index, hypothesis) is a pair of the game."""
        pairs = self.game.pairs
        live = np.isfinite(self.game.log_reference[index])
        if self.indices:
            paired = np.zeros((len(self.indices), len(pairs.gaps)), np.bool_)
            paired[games.every_pair(self.game)] = True
            return paired[index, hypothesis]
        return live & (pairs.kind != games.STOCHASTIC or pairs.gaps[hypothesis, index] == 0)

    def pack(self, belief: Array) -> Belief:
        """A belief from `read_belief`, as the kernels take it."""
        if self.game.pairs.kind in (games.MATRIX, games.BY_MODEL):
            belief = belief.reshape(len(belief), -1).sum(1)
            hypotheses = np.flatnonzero(belief)
            index, mass = hypotheses * (self.game.pairs.kind == games.BY_MODEL), belief[hypotheses]
        else:
            index, hypotheses = np.nonzero(belief.T)
            mass = belief[hypotheses, index]
        starts = np.searchsorted(index, np.arange(len(self.game.log_reference) + 1))
        return Belief(starts.astype(np.int64), hypotheses.astype(np.int64), mass)

    def unpack(self, index: Array, hypotheses: Array, mass: Array) -> Array:
        """Mass on pairs as an (N, K) array over hypothesis and comparator; (N,) for the DEC."""
        pairs = self.game.pairs
        if pairs.kind == games.MATRIX:
            return np.bincount(hypotheses, mass, len(pairs.gaps))
        belief = np.zeros((len(pairs.gaps), len(self.columns.labels)))
        np.add.at(belief, (hypotheses, index if self.indices else pairs.comparator[index]), mass)
        return belief

    def pinned_mass(self) -> Array | None:
        """The pinned belief's mass on each of `every_pair`."""
        if self.belief is None:
            return None
        index, hypotheses = games.every_pair(self.game)
        if self.game.pairs.kind in (games.MATRIX, games.BY_MODEL):
            return self.belief.reshape(len(self.belief), -1).sum(1)[hypotheses]
        return self.belief[hypotheses, index]

    def _describe(self, *settings: str) -> str:
        pinned = "policy pinned" if self.policy is not None else ""
        pinned = "belief pinned" if self.belief is not None else pinned
        barred = "" if self.allowed.all() else f"{self.allowed.sum()} allowed"
        floor = f"floor of {self.floor.sum():.4g} in all" if self.floor.any() else ""
        notes = filter(None, [self.models.size, barred, *settings, floor, pinned])
        return f"{type(self).__name__}({', '.join(notes)})"
