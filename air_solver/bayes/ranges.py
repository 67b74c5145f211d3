"""The range of each arm's rate, which widens when the outcomes contradict it.

A rule that held to a wrong range would take the first arm that reached its top for the best.
"""

import math
from typing import NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback
from air_solver.compiling.decorators import formula
from air_solver.compiling.parts import Kept, part
from air_solver.games.terms import relative_entropy

_EVIDENCE = 5.0
"""The log likelihood ratio that contradicts a range, beyond the log of the arm's plays."""


@part
class Ranges(NamedTuple):
    low: Kept[Array]  # (K,)
    high: Kept[Array]
    # (K, 2, 2): for failures and for successes, the plays since the outcome last kept within its
    # range, and how often it came in them.
    spells: Kept[Array]
    plays: Kept[Array]

    @classmethod
    def of(cls, low: Array, high: Array) -> "Ranges":
        return cls(low.copy(), high.copy(), np.zeros((len(low), 2, 2)), np.zeros(len(low)))

    def watch(self, feedback: Feedback) -> None:
        spells = self.spells[feedback.action]
        self.plays[feedback.action] += feedback.repeats
        spells[0, 0] += feedback.repeats
        spells[1, 0] += feedback.repeats
        spells[int(feedback.outcome), 1] += feedback.repeats

    def review(self) -> bool:
        """Widen every arm's range on a side where one arm has passed its own, and say if any did.

        The odds move by the same factor on all arms, to twice as far out as those seen on that one.
        """
        low, high = self.low, self.high
        fall = rise = 1.0
        for a in range(len(low)):
            fall = max(fall, _overshoot(self.spells[a, 0], 1 - low[a], self.plays[a]))
            rise = max(rise, _overshoot(self.spells[a, 1], high[a], self.plays[a]))
        for a in range(len(low) if fall * rise > 1 else 0):
            low[a] /= fall - (fall - 1) * low[a]
            high[a] = min(rise * high[a] / (1 + (rise - 1) * high[a]), 1.0)
        return fall * rise > 1


@formula
def _overshoot(spell: Array, ceiling: float, all_plays: float) -> float:
    """The factor on the odds of the `ceiling` that an outcome's spell calls for; 1 for none."""
    plays, hits = spell[0], min(spell[1], spell[0])
    if hits <= plays * ceiling:
        spell[0] = spell[1] = 0.0
        return 1.0
    rate = hits / plays
    divergence = relative_entropy(rate, ceiling) + relative_entropy(1 - rate, 1 - ceiling)
    if plays * divergence < _EVIDENCE + math.log(all_plays):
        return 1.0
    return 2 * max((hits + 1) / (plays - hits + 1) * (1 / ceiling - 1), 1.0)
