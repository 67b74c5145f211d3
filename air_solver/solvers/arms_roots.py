"""Newton's method with brackets, for one increasing equation or two nested ones.

The caller owns the loop: it evaluates at a search's `point`, and gets the next search back.
"""

import math
from typing import NamedTuple

from air_solver.compiling import step

SETTLED = 1e-7
"""After a Newton step this short, what is left is near rounding."""

MOST_STEPS = 2000
JOINT_STEPS = 6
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
def add(total: Residual, scale: float, term: Residual) -> Residual:
    """total + scale * term."""
    return Residual(
        total.value + scale * term.value,
        total.inner + scale * term.inner,
        total.outer + scale * term.outer,
    )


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
) -> tuple[Search, Search, float]:
    """Step number `count` towards a root of both equations, and its length if both moved.

    `first` increases with the inner variable. Along its roots, `second` changes sign once, from
    negative to positive. The first steps move both variables at once, if `second` stands out
    from the error of linearising `first`. Later ones solve `first` each time, which is sure.
    """
    moved = advance(inner, first.value, first.inner)
    shift = moved.point - inner.point
    settled = abs(shift) <= SETTLED and (abs(first.value) <= SETTLED or abs(shift) < 1e-15)
    value = second.value + second.inner * shift
    if not (settled or (count < JOINT_STEPS and shift**2 < min(abs(value) + 1e-9, 0.25))):
        return moved, outer, math.inf
    on_curve = first.inner > 0 and inner.least < moved.point < inner.most
    follow = -first.outer / first.inner if on_curve else 0.0
    turned = advance(outer, value, second.outer + second.inner * follow)
    turn = turned.point - outer.point
    if not settled:
        turned = begin(turned.point, outer.least, outer.most)
    predicted = moved.point + min(max(follow * turn, -4.0), 4.0)
    return begin(predicted, inner.least, inner.most), turned, max(abs(shift), abs(turn))


@step
def leap(inner: Search, outer: Search, first: Residual, second: Residual) -> tuple[Search, Search]:
    """Newton's step for both equations, with no safeguard but a limit on its length."""
    determinant = first.inner * second.outer - first.outer * second.inner
    if not determinant > 0:
        return inner, outer
    shift = (first.outer * second.value - second.outer * first.value) / determinant
    turn = (second.inner * first.value - first.inner * second.value) / determinant
    if abs(turn) > 1:
        turn = math.copysign(1.0, turn)
        shift = -(first.value + first.outer * turn) / first.inner
    return (
        begin(inner.point + shift, inner.least, inner.most),
        begin(outer.point + turn, outer.least, outer.most),
    )


@step
def _newton_length(value: float, slope: float) -> float:
    if value == 0:
        return 0.0
    return abs(value) / slope if slope > 0 else math.inf
