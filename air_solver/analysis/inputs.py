"""What the analyses ask of their inputs: a finite class, and a size that can be enumerated."""

import math
from collections.abc import Sequence

from air_solver.errors import InputError

LONGEST = 5000
"""The most rounds that are ever enumerated."""

_SETTLED = 500
"""From this many states in a round, their growth is taken as a guide to later rounds."""


class TooLargeError(InputError):
    """An exact computation would pass its size limit."""


def require_enumerable(
    sizes: Sequence[int], horizon: int, limit: float, job: str, keeps_last: bool = False
) -> None:
    """Refuse an enumeration as soon as its first rounds show that it will pass `limit` states.

    `sizes` counts the states of each round so far. Later rounds are projected by the power law
    through the last two, which falls short of both binomial and exponential growth.
    `keeps_last` counts the states after the last round too.
    """
    if horizon > LONGEST:
        raise TooLargeError(f"{job} is limited to {LONGEST:,} rounds, not {horizon:,}.")
    done, last = len(sizes), sizes[-1]
    power = 0.0
    if last >= _SETTLED and last > sizes[-2]:
        power = math.log(last / sizes[-2]) / math.log(done / (done - 1))
    growth = math.exp(min((power + 1) * math.log((horizon + keeps_last) / done), 100))
    projected = sum(sizes) + last * done * (growth - 1) / (power + 1)
    if projected > limit:
        raise TooLargeError(
            f"{job} over {horizon:,} rounds needs some {projected:.1e} states, and the limit "
            f"for this class is {limit:,.0f}. Shorten the horizon."
        )
