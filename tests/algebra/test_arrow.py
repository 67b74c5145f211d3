import numba
import numpy as np
import pytest
from scipy.linalg import block_diag

from air_solver.algebra.arrow import Arrow, factor, substitute


@numba.njit
def solve(arrow, starts, border, vector):
    factor(arrow, starts, border)
    substitute(arrow, starts, border, vector)


@pytest.mark.parametrize("sizes", [[1], [1, 1, 1], [4, 9, 1, 17], [120, 3]])
@pytest.mark.parametrize("border", [1, 8, 13])
def test_the_solution_is_lapacks(sizes, border):
    rng = np.random.default_rng(0)
    roots = [rng.normal(size=(n, n + 2)) for n in [*sizes, border]]
    matrix = block_diag(*(root @ root.T for root in roots))
    size, starts, width = sum(sizes), np.cumsum([0, *sizes]), 136
    matrix[size:, size:] *= -1
    matrix[:size, size:] = rng.normal(size=(size, border))
    matrix[size:, :size] = matrix[:size, size:].T
    rows = np.zeros((size + border, width))
    rows[:, -border:] = matrix[:, size:]
    for start, n in zip(starts, sizes, strict=False):
        rows[start : start + n, -border - n : -border] = matrix[
            start : start + n, start : start + n
        ]
    vector = rng.normal(size=size + border)
    expected = np.linalg.solve(matrix, vector)
    solve(Arrow(rows, np.sign(np.diag(matrix)), np.empty((1, width))), starts, border, vector)
    assert vector == pytest.approx(expected, rel=1e-7, abs=1e-9)
