"""From a distribution to one draw, for the simulator and the live agent alike."""

from typing import Any

import numpy as np

from air_solver.arrays import Array
from air_solver.compiling.decorators import formula


@formula
def sample(distribution: Array, uniform: float) -> int:
    """The position at which the cumulative probability passes `uniform`, a number in [0, 1).

    It is never a position of probability zero, even if rounding leaves the total under 1.
    """
    chosen = 0
    for position in range(len(distribution)):
        if distribution[position] > 0:
            chosen = position
            uniform -= distribution[position]
            if uniform < 0:
                break
    return chosen


def draw_actions(
    policy: Array, generator: np.random.Generator, size: int
) -> tuple[Any, dict[int, int]]:
    """`size` independent draws, each from one random number, and how often each action came."""
    if size == 1:
        return [action := sample(policy, generator.random())], {action: 1}
    played = np.flatnonzero(policy)
    actions = played[np.searchsorted(policy[played].cumsum()[:-1], generator.random(size), "right")]
    counts = np.bincount(actions)
    return actions, {a: counts.item(a) for a in np.flatnonzero(counts).tolist()}
