"""The one matrix product that pricing, Gram matrices and elimination are all made of."""

from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.lanes import LANES, fetch, less, repeat, spread, store, times

Span = tuple[int, int]
"""A start and an end, as `range` takes them."""

PANEL = 4
"""Rows that are updated together, so that each fetch serves four sums."""


@formula
def padded(width: int) -> int:
    """The next width that `subtract_product` accepts."""
    return (width + LANES - 1) // LANES * LANES


@formula
def tiles(start: int, end: int) -> range:
    """The first column of each run of lanes that overlaps [start, end)."""
    return range(start & -LANES, end, LANES)


@formula
def clear(matrix: Array, row: int, start: int) -> None:
    """Zero a row from the tile that holds column `start`."""
    for c in tiles(start, matrix.shape[1]):
        store(matrix, row, c, repeat(-0.0))  # LLVM would turn +0.0 into a slow call of memset


@step
def subtract_product(
    out: Array,
    rows: Span,
    columns: Span,
    left: Array,
    shift: int,
    weights: Array,
    right: Array,
    terms: Span,
) -> None:
    """out[r, c] -= sum over k in `terms` of left[k, r + shift] * weights[k] * right[k, c].

    `columns` is widened to whole tiles, so `out` and `right` need a `padded` width.
    """
    r, end = rows
    while r + PANEL <= end:
        i = r + shift
        for c in tiles(columns[0], columns[1]):
            sum0, sum1 = fetch(out, r, c), fetch(out, r + 1, c)
            sum2, sum3 = fetch(out, r + 2, c), fetch(out, r + 3, c)
            for k in range(max(terms[0], 0), terms[1]):
                term = times(repeat(weights[k]), fetch(right, k, c))
                sum0 = less(sum0, spread(left, k, i), term)
                sum1 = less(sum1, spread(left, k, i + 1), term)
                sum2 = less(sum2, spread(left, k, i + 2), term)
                sum3 = less(sum3, spread(left, k, i + 3), term)
            store(out, r, c, sum0)
            store(out, r + 1, c, sum1)
            store(out, r + 2, c, sum2)
            store(out, r + 3, c, sum3)
        r += PANEL
    for row in range(r, end):
        subtract_rows(out, row, columns, left, shift, weights, right, terms)


@formula
def subtract_rows(
    out: Array,
    row: int,
    columns: Span,
    left: Array,
    shift: int,
    weights: Array,
    right: Array,
    terms: Span,
) -> None:
    """`subtract_product` for one row."""
    for c in tiles(columns[0], columns[1]):
        sums = fetch(out, row, c)
        for k in range(max(terms[0], 0), terms[1]):
            factor = times(spread(left, k, row + shift), repeat(weights[k]))
            sums = less(sums, factor, fetch(right, k, c))
        store(out, row, c, sums)


@formula
def subtract_multiple(
    out: Array, row: int, columns: Span, factor: float, right: Array, k: int
) -> None:
    """out[row, c] -= factor * right[k, c], over whole tiles."""
    for c in tiles(columns[0], columns[1]):
        store(out, row, c, less(fetch(out, row, c), repeat(factor), fetch(right, k, c)))
