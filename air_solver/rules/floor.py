"""A least probability for each action, for users who reweight their logs."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.compiling.parts import part
from air_solver.hypotheses.base import Models
from air_solver.labels import as_plain, dimensions
from air_solver.rules.rule import Guarantee, Rule


@part
class Floor(NamedTuple):
    least: Array  # (K,)
    active: bool
    scratch: Array  # (K,)

    def write(self, allowed: Array, out: Array) -> float:
        """Write the floor of the allowed actions, and return what it leaves."""
        free = 1.0
        for a in range(len(out)):
            out[a] = self.least[a] if allowed[a] else 0.0
            free -= out[a]
        return max(free, 0.0)

    def mix(self, allowed: Array, policy: Array) -> None:
        """Play the floor, and `policy` with what that leaves."""
        if self.active:
            free = self.write(allowed, self.scratch)
            for a in range(len(policy)):
                policy[a] = self.scratch[a] + free * policy[a]


@dataclass(frozen=True, kw_only=True)
class FlooredRule(Rule):
    """What the built-in rules share.

    floor: the least probability of each allowed action: one number, or one per action.
    """

    floor: Any = 0.0

    amendable = True

    def __post_init__(self) -> None:
        many = dimensions(self.floor)
        floor = as_plain(self.floor, "floor") if many else checks.fraction(self.floor, "floor")
        object.__setattr__(self, "floor", floor)

    def floor_on(self, models: Models) -> Floor:
        least = checks.floor(self.floor, models.axes.action)
        return Floor(least, bool(least.any()), np.zeros(len(least)))

    def _named(self, name: str, *notes: str | None) -> str:
        """The name, with the settings that tell this rule from others of its kind."""
        floor = f"floor={self.floor:g}" if isinstance(self.floor, float) else "with a floor"
        shown = ", ".join(filter(None, [*notes, self.floor and floor]))
        return f"{name} ({shown})" if shown else name

    @property
    def name(self) -> str:
        return self._named(type(self).__name__)

    def _unless_floored(self, guarantee: Guarantee) -> Guarantee:
        """A floor costs something in every round, which only a certificate allows for."""
        return "none" if self.floor else guarantee
