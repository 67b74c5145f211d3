"""The range of each arm's rate, which widens when the outcomes contradict it.

A rule that held to a wrong range would take the first arm that reached its top for the best.
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.bayes.information import relative_entropy
from air_solver.checks import Array
from air_solver.compiling.decorators import formula, step

_EVIDENCE = 5.0
"""The log likelihood ratio that contradicts a range, beyond the log of the arm's plays."""


class Ranges(NamedTuple):
    """Side 0 is about failures, and side 1 about successes."""

    ceilings: Array  # (2, K): the most that the outcome's chance can be
    spells: Array  # (2, K, 2): plays and such outcomes, since they last kept below the ceiling
    plays: Array  # (K,)

    @classmethod
    def of(cls, low: Array, high: Array) -> "Ranges":
        return cls(np.array([1 - low, high]), np.zeros((2, len(low), 2)), np.zeros(len(low)))


@step
def watch(ranges: Ranges, action: int, outcome: int, count: float) -> None:
    ranges.plays[action] += count
    ranges.spells[0, action, 0] += count
    ranges.spells[1, action, 0] += count
    ranges.spells[outcome, action, 1] += count


@step
def review(ranges: Ranges) -> bool:
    """Raise every arm's ceiling on a side where one arm has passed its own. True if that was so.

    The odds rise by the same factor on all arms, to twice those seen on that one.
    """
    widened = False
    for side in range(2):
        ceilings, spells, factor = ranges.ceilings[side], ranges.spells[side], 1.0
        for a in range(len(ceilings)):
            plays, hits, ceiling = spells[a, 0], spells[a, 1], ceilings[a]
            if hits <= plays * ceiling:
                spells[a, 0] = spells[a, 1] = 0.0
            elif _contradicts(plays, hits, ceiling, ranges.plays[a]):
                factor = max(factor, 2 * (hits + 1) / (plays - hits + 1) * (1 / ceiling - 1), 2.0)
        for a in range(len(ceilings) if factor > 1 else 0):
            ceilings[a] = min(factor * ceilings[a] / (1 + (factor - 1) * ceilings[a]), 1.0)
        widened |= factor > 1
    return widened


@formula
def _contradicts(plays: float, hits: float, ceiling: float, all_plays: float) -> bool:
    rate = hits / plays
    divergence = relative_entropy(rate, ceiling) + relative_entropy(1 - rate, 1 - ceiling)
    return plays * divergence > _EVIDENCE + math.log(all_plays)
