"""LDL' factors of a symmetric arrow matrix: diagonal blocks, and a border that couples them.

    [ A1       B1 ]        Only the upper triangle is kept, one row per row. The border takes
    [     A2   B2 ]        the last columns, and each block the columns just before those, so
    [ B1' B2'  E  ]        that what elimination touches of a row is one contiguous run.

There is no pivoting: the caller orders the rows so that each pivot's sign is known.
"""

from typing import Any, NamedTuple

from air_solver.algebra.product import (
    PANEL,
    clear,
    padded,
    subtract_multiple,
    subtract_product,
    subtract_rows,
    tiles,
)
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.interrupt import check_interrupt
from air_solver.compiling.lanes import fetch, less, repeat, total
from air_solver.compiling.parts import part
from air_solver.compiling.pool import reals

ROUNDING = 1e-15
"""Each diagonal entry grows by this share, which is about what rounding can take from it."""

_CACHED_ROWS = 96
_LONG_WORK = 2e6  # multiply-adds between checks for Ctrl-C


@part
class Arrow(NamedTuple):
    """Room for an arrow matrix. Its blocks are given by `starts`, and the border's rows follow."""

    rows: Array
    weights: Array  # the sign of each pivot before `factor`, and its reciprocal after
    strip: Array  # (1, width): the part of a vector that lies under one block and the border


@step
def new_arrow(pool: Any, height: int, width: int) -> Arrow:
    """Room for `height` rows, if no block and the border together are wider than `width`."""
    width = padded(width)
    return Arrow(reals(pool, (height, width)), reals(pool, height), reals(pool, (1, width)))


@step
def factor(arrow: Arrow, starts: Array, border: int) -> None:
    """Eliminate the blocks, and then what they leave of the border."""
    rows, weights = arrow.rows, arrow.weights
    width, size = rows.shape[1], starts[-1]
    for b in range(len(starts) - 1):
        _eliminate(rows, weights, starts[b], starts[b + 1], width - border)
    shift = width - border - size
    for k in range(0, size, _CACHED_ROWS):
        terms = k, min(k + _CACHED_ROWS, size)
        for r in range(size, size + border, PANEL):
            panel = r, min(r + PANEL, size + border)
            subtract_product(rows, panel, (r + shift, width), rows, shift, weights, rows, terms)
        if _CACHED_ROWS * border * border > _LONG_WORK:
            check_interrupt()
    _eliminate(rows, weights, size, size + border, width)


@formula
def _eliminate(rows: Array, weights: Array, start: int, end: int, last_column: int) -> None:
    width, shift = rows.shape[1], last_column - end
    for r in range(start, end):
        weights[r] *= ROUNDING * abs(rows[r, r + shift]) + 1e-300
    for top in range(start, end, PANEL):
        panel = top, min(top + PANEL, end)
        if top > start:
            columns, terms = (top + shift, width), (start, top)
            subtract_product(rows, panel, columns, rows, shift, weights, rows, terms)
        for r in range(top, panel[1]):
            if r > top:
                subtract_rows(rows, r, (r + shift, width), rows, shift, weights, rows, (top, r))
            least, pivot = weights[r], rows[r, r + shift]
            weights[r] = 1 / (least + pivot if (pivot > 0) == (least > 0) else least - pivot)
        if top % 64 < PANEL and 64 * (top - start) * width > _LONG_WORK:
            check_interrupt()


@step
def substitute(arrow: Arrow, starts: Array, border: int, vector: Array) -> None:
    """Replace `vector` by the solution of the factored system."""
    width, size, blocks = arrow.rows.shape[1], starts[-1], len(starts) - 1
    clear(arrow.strip, 0, 0)
    for b in range(blocks):
        _forward(arrow, starts[b], starts[b + 1], width - border, vector)
    for i in range(border):
        vector[size + i] += arrow.strip[0, width - border + i]
    _forward(arrow, size, size + border, width, vector)
    _backward(arrow, size, size + border, width, vector)
    for b in range(blocks):
        _backward(arrow, starts[b], starts[b + 1], width - border, vector)


@formula
def _forward(arrow: Arrow, start: int, end: int, last_column: int, vector: Array) -> None:
    rows, weights, strip = arrow
    shift = last_column - end
    for r in range(start, end):
        strip[0, r + shift] = vector[r]
    following = vector[start]
    for r in range(start, end):
        vector[r], scaled = following, following * weights[r]
        if r + 1 < end:  # worked out apart, so that the next row need not wait for the store
            following = strip[0, r + shift + 1] - scaled * rows[r, r + shift + 1]
        subtract_multiple(strip, 0, (r + shift + 1, rows.shape[1]), scaled, rows, r)


@formula
def _backward(arrow: Arrow, start: int, end: int, last_column: int, vector: Array) -> None:
    """Row by row from the last. A tile's own unknowns are summed singly, as they are too newly
    stored for a vector fetch to see without a stall."""
    rows, weights, strip = arrow
    shift = last_column - end
    for r in range(end - 1, start - 1, -1):
        far, known = padded(r + shift + 1), repeat(0.0)
        for c in tiles(far, rows.shape[1]):
            known = less(known, fetch(rows, r, c), fetch(strip, 0, c))
        rest = vector[r] + total(known)
        for c in range(far - 1, max(r + shift, 0), -1):
            rest -= rows[r, c] * strip[0, c]
        vector[r] = strip[0, r + shift] = rest * weights[r]
