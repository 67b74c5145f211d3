"""Whole vectors in compiled code, where Numba's own array expressions would allocate."""

import math
from typing import Any

from air_solver.arrays import Array
from air_solver.compiling.decorators import formula
from air_solver.compiling.lanes import LANES, fetch_part, fetch_run, less, repeat, total


@formula
def assign(out: Array, values: Array) -> None:
    """Over the length of `out`. Numba's slice assignment takes seconds to compile."""
    for i in range(len(out)):
        out[i] = values[i]


@formula
def add_multiple(out: Array, factor: float, values: Array) -> None:
    for i in range(len(out)):
        out[i] += factor * values[i]


@formula
def dot(left: Array, right: Array) -> float:
    """Over the length of `left`. Both are contiguous."""
    return -total(less_products(repeat(0.0), left, right))


@formula
def less_products(sums: Any, left: Array, right: Array) -> Any:
    """Lanes whose total is that of `sums`, less `dot(left, right)`."""
    end, whole = len(left), len(left) & -LANES
    for i in range(0, whole, LANES):
        sums = less(sums, fetch_run(left, i), fetch_run(right, i))
    return less(sums, fetch_part(left, whole, end), fetch_part(right, whole, end))


@formula
def normalise_weights(weights: Array) -> float:
    """Divide `weights` by their sum, and return that."""
    mass = 0.0
    for i in range(len(weights)):
        mass += weights[i]
    for i in range(len(weights)):
        weights[i] /= mass
    return mass


@formula
def log_normalise(logs: Array) -> None:
    """Shift `logs`, of which one at least is finite, until their exponentials sum to 1."""
    top, mass = -math.inf, 0.0
    for i in range(len(logs)):
        top = max(top, logs[i])
    for i in range(len(logs)):
        mass += math.exp(logs[i] - top) if logs[i] > top - 40 else 0.0
    log_mass = math.log(mass)
    for i in range(len(logs)):
        logs[i] = logs[i] - top - log_mass
