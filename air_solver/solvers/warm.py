"""Carrying a solution over to a game with another reference."""

import math

from air_solver.arrays import Array
from air_solver.compiling.decorators import kernel
from air_solver.games.game import Belief
from air_solver.games.terms import span


@kernel
def follow_reference(belief: Belief, old: Array, new: Array) -> None:
    """Scale each index's mass as its log reference moved, from `old` to `new`.

    The barrier holds up an index whose reference is negligible, so its rise is capped.
    """
    for s in range(len(new)):
        mass = 1e-300
        for j in span(belief.starts, s):
            mass += belief.mass[j]
        if old[s] > -math.inf:
            factor = math.exp(min(new[s] - old[s], 600.0))
            if factor > 8:
                factor = min(factor, 8 * max(1.0, math.exp(new[s]) / mass))
            for j in span(belief.starts, s):
                belief.mass[j] *= factor
