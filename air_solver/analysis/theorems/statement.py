"""What a statement is, and how its two sides are judged."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

STANDARD_ERRORS = 4
"""A simulated side must miss by this many standard errors to count as a violation."""

PRECISION = 1e-8
"""The relative slack allowed for rounding."""


class NotApplicable(Exception):
    """The class does not meet a statement's hypotheses. The message says which."""


class Sides(NamedTuple):
    """A statement's two sides.

    method: "exact", "search" (for the worst belief or reference) or "simulation".
    error: the standard error of a simulated difference.
    allowance: an absolute slack for rounding, or for a solver's tolerance.
    conclusive: False if the right side is a lower estimate, so that exceeding it proves nothing.
    """

    left: float
    right: float
    method: str = "exact"
    note: str = ""
    error: float = 0.0
    allowance: float = 0.0
    conclusive: bool = True

    def satisfy(self, relation: str) -> bool:
        """Whether left <= right, or left = right. A NaN satisfies neither."""
        excess = abs(self.left - self.right) if relation == "=" else self.left - self.right
        rounding = PRECISION * min(abs(self.left), abs(self.right))
        return excess <= rounding + self.allowance + STANDARD_ERRORS * self.error


@dataclass(frozen=True)
class Statement:
    """A claim, where the primer makes it, and how to compute its sides in a `Setting`."""

    text: str
    source: str
    compute: Callable[..., Sides]
    relation: str = "<="
    false: bool = False
    rule: Any = None  # the one whose certificate it is about


def claim(text: str, source: str, relation: str = "<=") -> Callable[[Any], Statement]:
    """Make a statement of the function that computes its sides."""
    return lambda compute: Statement(text, source, compute, relation)


def tightest(cases: Iterable[Sides]) -> Sides:
    """The case that comes nearest to breaking left <= right, or breaks it by most."""

    def nearness(sides: Sides) -> tuple[bool, float]:
        ratio = sides.left / sides.right if sides.right > 0 else 0.0
        return not sides.satisfy("<="), ratio

    return max(cases, key=nearness)


def farthest(cases: Iterable[Sides]) -> Sides:
    """The case in which left and right differ by most."""
    return max(cases, key=lambda sides: (not sides.satisfy("="), abs(sides.left - sides.right)))
