"""Newton's method with brackets, for one increasing equation or two nested ones.

The caller owns the loop: it evaluates at a search's `point`, and gets the next search back.
"""

import math
from typing import NamedTuple

from air_solver.compiling import step

SETTLED = 1e-7
"""After a Newton step this short, what is left is near rounding."""

_JOINT_STEPS = 6
_FIRST_STRIDE = 0.5


class Search(NamedTuple):
    """A point in [least, most], the points known to flank the root, and the last step's length."""

    point: float
    least: float
    most: float
    below: float
    above: float
    stride: float


class Residual(NamedTuple):
    """An equation's value, and its derivatives in the inner and the outer variable."""

    value: float
    inner: float
    outer: float


@step
def begin(point: float, least: float, most: float) -> Search:
    return Search(min(max(point, least), most), least, most, -math.inf, math.inf, _FIRST_STRIDE)


@step
def advance(search: Search, value: float, slope: float) -> Search:
    """Newton's step if it is safe, else bisection. With no root, it comes to rest on a bound."""
    point, least, most, below, above, stride = search
    if value > 0:
        above = point
    elif value < 0:
        below = point
    length = _newton_length(value, slope)
    bracketed = above - below < math.inf
    if not bracketed:
        length = min(length, max(2 * stride, _FIRST_STRIDE))
    target = min(max(point - math.copysign(length, value), least), most)
    stalls = length > 0.7 * stride or not below <= target <= above
    if bracketed and stalls:
        target = (below + above) / 2
        return Search(target, least, most, below, above, above - below)
    return Search(target, least, most, below, above, abs(target - point))


@step
def advance_both(
    inner: Search, outer: Search, first: Residual, second: Residual, count: int
) -> tuple[Search, Search, bool]:
    """Step number `count` towards a root of both equations, and whether it was negligible.

    `first` increases with the inner variable. Along its roots, `second` changes sign once, from
    negative to positive. The first steps move both variables at once, if `second` stands out
    from the error of linearising `first`. Later ones solve `first` each time, which is sure.
    """
    moved = advance(inner, first.value, first.inner)
    shift = moved.point - inner.point
    settled = abs(shift) <= SETTLED and (abs(first.value) <= SETTLED or abs(shift) < 1e-15)
    value = second.value + second.inner * shift
    if not (settled or (count < _JOINT_STEPS and shift**2 < min(abs(value), 0.25))):
        return moved, outer, False
    on_curve = first.inner > 0 and inner.least < moved.point < inner.most
    follow = -first.outer / first.inner if on_curve else 0.0
    turned = advance(outer, value, second.outer + second.inner * follow)
    turn = turned.point - outer.point
    if not settled:
        turned = begin(turned.point, outer.least, outer.most)
    predicted = moved.point + min(max(follow * turn, -4.0), 4.0)
    done = settled and abs(turn) <= SETTLED
    return begin(predicted, inner.least, inner.most), turned, done


@step
def _newton_length(value: float, slope: float) -> float:
    if value == 0:
        return 0.0
    return abs(value) / slope if slope > 0 else math.inf
