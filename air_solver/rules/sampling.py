"""From a distribution to one draw, for the simulator and the live agent alike."""

from air_solver.compiling import kernel
from air_solver.hypotheses.checks import Array


@kernel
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
