"""Quadrature over the largest of several independent Beta or Gaussian variables.

A Beta variable is integrated in its log odds z, where its density is smooth and log-concave for
any parameters, as a Gaussian's is. Gauss-Legendre panels are laid afresh for each posterior: from
where the largest variable begins, each as wide as the sharpest density not yet passed allows.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from air_solver.arrays import Array
from air_solver.compiling.decorators import step
from air_solver.compiling.parts import part

ORDER = 8
MOST_PANELS = 165  # odd, so that the rows of a table do not share cache sets
_DEPTH = 21.0
"""A tail is dropped once its density is this far below the peak, in logs."""
_WIDTH = 2.6
"""A panel's width at a peak, in standard deviations."""

_NODES, _WEIGHTS = legendre.leggauss(ORDER)
_BASIS = np.linalg.inv(legendre.legvander(_NODES, ORDER - 1))
_TO_END = np.ascontiguousarray(-legendre.legval(_NODES, legendre.legint(_BASIS, lbnd=1)))
"""[j, i]: the weight of node j in the integral from node i to the panel's right end."""


@part
class Densities(NamedTuple):
    """D distinct distributions: Beta(first, second), or N(first, variance second)."""

    gaussian: bool
    first: Array
    second: Array
    copies: Array  # how many independent variables have each
    level: Array  # for a Beta, first log x + second log(1 - x) at its peak
    reach: Array  # how many panels it extends over


@part
class Grid(NamedTuple):
    """Tables over G nodes. With f a density and F its distribution function:"""

    edges: Array  # of the panels
    points: Array  # (2, G): z, or log x and log(1 - x)
    measure: Array  # (G,): the quadrature weight times the product of every F
    below: Array  # (G,): scratch for one F
    hazards: Array  # (D, G): f / F, as far as each distribution reaches


@step
def tabulate(densities: Densities, count: int, grid: Grid) -> None:
    """Fill the grid for the first `count` distributions."""
    if not densities.gaussian:
        for d in range(count):
            a, b = densities.first[d], densities.second[d]
            densities.level[d] = -a * math.log1p(b / a) - b * math.log1p(a / b)
    grid.edges[0] = _left_edge(densities, count)
    width, panels = _WIDTH, MOST_PANELS
    while panels == MOST_PANELS:
        panels = _lay_panels(densities, count, width, grid.edges)
        width *= 1.5
    for panel in range(panels):
        half = (grid.edges[panel + 1] - grid.edges[panel]) / 2
        for i in range(ORDER):
            node, z = panel * ORDER + i, grid.edges[panel] + half * (1 + _NODES[i])
            grid.points[0, node], grid.points[1, node] = _coordinates(densities.gaussian, z)
            grid.measure[node] = half * _WEIGHTS[i]
    for d in range(count):
        if densities.reach[d]:
            _add_distribution(densities, d, grid, grid.hazards[d, : ORDER * densities.reach[d]])


@step
def _coordinates(gaussian: bool, z: float) -> tuple[float, float]:
    if gaussian:
        return z, 0.0
    log_total = math.log1p(math.exp(-abs(z)))
    return min(z, 0.0) - log_total, min(-z, 0.0) - log_total


@step
def _place(gaussian: bool, z: float) -> tuple[float, float, float, float]:
    """The coordinates of z, and their exponentials if it is a log odds."""
    u, v = _coordinates(gaussian, z)
    return (u, v, 0.0, 0.0) if gaussian else (u, v, math.exp(u), math.exp(v))


@step
def _shape(
    densities: Densities, d: int, place: tuple[float, float, float, float]
) -> tuple[float, float, float]:
    """How far the log density is below its peak, its slope, and its curvature."""
    a, b = densities.first[d], densities.second[d]
    u, v, x, rest = place
    if densities.gaussian:
        return (u - a) ** 2 / (2 * b), (a - u) / b, 1 / b
    return densities.level[d] - a * u - b * v, a * rest - b * x, (a + b) * x * rest


@step
def _left_edge(densities: Densities, count: int) -> float:
    """A point below which the largest variable has no mass to speak of.

    Left of its peak a distribution function is under exp(-depth), so the depths must add up to
    `_DEPTH`. Their sum is convex, and Newton's method approaches that from the safe side.
    """
    z = -math.inf
    for d in range(count):
        a, b = densities.first[d], densities.second[d]
        if densities.gaussian:
            z = max(z, a - 6 * math.sqrt(b))
        else:
            z = max(z, math.log(a / b) - 6 * math.sqrt(1 / a + 1 / b))
    for _ in range(100):
        place = _place(densities.gaussian, z)
        total, fall = 0.0, 0.0
        for d in range(count):
            depth, slope, _ = _shape(densities, d, place)
            if slope > 0:
                total += densities.copies[d] * depth
                fall += densities.copies[d] * slope
        z += (total - _DEPTH) / fall
        if total < 1.2 * _DEPTH:
            break
    return z


@step
def _lay_panels(densities: Densities, count: int, width: float, edges: Array) -> int:
    """Lay panels from `edges[0]` until every density has been passed, and note each one's reach."""
    densities.reach[:count] = 0
    for panel in range(MOST_PANELS):
        place = _place(densities.gaussian, edges[panel])
        crowd = 0
        for d in range(count):
            depth, slope, _ = _shape(densities, d, place)
            if densities.reach[d] == panel and (slope > 0 or depth < _DEPTH):
                densities.reach[d] += 1
                crowd += densities.copies[d]
        if crowd == 0:
            return panel
        edges[panel + 1] = edges[panel] + width * _scale(densities, count, panel, place, crowd)
    return MOST_PANELS


@step
def _scale(
    densities: Densities,
    count: int,
    panel: int,
    place: tuple[float, float, float, float],
    crowd: int,
) -> float:
    """The length over which the integrands change at this place."""
    # The largest of n variables is sharper than each, and lies about log n deep in their tails.
    log_crowd = math.log(crowd)
    sharpest, most_curvature = 0.0, place[2] * place[3]
    for d in range(count):
        if densities.reach[d] > panel:
            depth, slope, curvature = _shape(densities, d, place)
            relief = 1 + max(depth - log_crowd, 0.0) / (16 if slope < 0 else 40)
            sharpness = curvature * (1 + 0.4 * log_crowd) + (0.1 * slope**2 if slope < 0 else 0.0)
            sharpest = max(sharpest, sharpness / relief**2)
            most_curvature = max(most_curvature, curvature)
    if densities.gaussian:
        return 1 / math.sqrt(sharpest)
    # A Beta's curvature can grow e-fold in each unit of log odds.
    return min(1 / math.sqrt(sharpest), max(0.6, -0.2 * math.log(most_curvature)))


@step
def _add_distribution(densities: Densities, d: int, grid: Grid, row: Array) -> None:
    """Write f / F into `row`, and multiply the measure by F once per copy."""
    a, b, below, measure = densities.first[d], densities.second[d], grid.below, grid.measure
    u, v = grid.points[0], grid.points[1]
    if densities.gaussian:
        peak, rate = 1 / math.sqrt(2 * math.pi * b), 1 / (2 * b)
        for node in range(len(row)):
            row[node] = peak * _decay(rate * (u[node] - a) ** 2)
    else:
        peak, level = _beta_peak(a, b), densities.level[d]
        for node in range(len(row)):
            row[node] = peak * _decay(level - a * u[node] - b * v[node])
    mass = 1.0
    for panel in range(densities.reach[d] - 1, -1, -1):
        half, start = (grid.edges[panel + 1] - grid.edges[panel]) / 2, np.uint64(panel * ORDER)
        for i in range(ORDER):
            above = 0.0
            for j in range(ORDER):
                above += _TO_END[j, i] * row[start + np.uint64(j)]
            below[start + np.uint64(i)] = mass - half * above
        for j in range(ORDER):
            mass -= half * _WEIGHTS[j] * row[start + np.uint64(j)]
    for node in range(len(row)):
        below[node] = max(below[node], 1e-30)
        row[node] /= below[node]
    for _ in range(densities.copies[d]):
        for node in range(len(row)):
            measure[node] *= below[node]


@step
def _decay(depth: float) -> float:
    """exp(-depth) to within 1e-13, by arithmetic that vectorises, as the library's does not."""
    x = -min(depth, 64.0) / 256
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x / 720)))))
    for _ in range(8):
        y *= y
    return y


@step
def _beta_peak(a: float, b: float) -> float:
    """The greatest density of the log odds, by Stirling's form: log Gamma would cancel."""
    remainder = _stirling(a + b) - _stirling(a) - _stirling(b)
    return math.sqrt(a * b / (2 * math.pi * (a + b))) * math.exp(remainder)


@step
def _stirling(x: float) -> float:
    if x < 8:
        return math.lgamma(x) - (x - 0.5) * math.log(x) + x - 0.5 * math.log(2 * math.pi)
    y = 1 / x**2
    return (1 / 12 - y * (1 / 360 - y * (1 / 1260 - y / 1680))) / x
