"""Random classes for the solver's benchmarks, and the clock that times them."""

import itertools
import statistics
import time
from collections.abc import Callable

import numpy as np

import air_solver as air


def arms(rng: np.random.Generator, n: int, k: int) -> air.ModelClass:
    return air.ModelClass.bernoulli(rng.uniform(0.05, 0.95, (n, k)))


def corners(rng: np.random.Generator, n: int, k: int) -> air.ModelClass:
    return air.ModelClass.bernoulli(list(itertools.product((0, 1), repeat=k)))


def ratings(rng: np.random.Generator, n: int, k: int) -> air.ModelClass:
    return air.ModelClass.categorical(rng.dirichlet([1] * 5, (n, k)), np.arange(5) / 4)


def signals(rng: np.random.Generator, n: int, k: int) -> air.ModelClass:
    return air.ModelClass.partial_monitoring(rng.uniform(size=(k, n)), rng.integers(3, size=(k, n)))


def prices(rng: np.random.Generator, n: int, k: int) -> air.ModelClass:
    grid = np.linspace(0.1, 1, k)
    middle, steepness = rng.uniform([0.2, 3], [0.9, 15], (n, 2)).T[:, :, None]
    return air.ModelClass.pricing(grid, (1 - np.tanh(steepness * (grid - middle) / 2)) / 2)


def pose(models: air.ModelClass, game: str, rng: np.random.Generator) -> air.AIR | air.MAIR:
    """The game at eta = 0.1, with standard normal noise on the log of the default reference."""

    def make(**settings: np.ndarray) -> air.AIR | air.MAIR:
        if game == "MAIR":
            return air.MAIR(models, 0.1, **settings)
        return air.AIR(models, 0.1, game, **settings)

    uniform = make().log_reference
    return make(log_reference=uniform + rng.normal(size=len(uniform)))


def clock(work: Callable[..., object], *arguments: object, **settings: object) -> float:
    """The median CPU seconds of five calls, after one that loads the kernels."""
    times = []
    for _ in range(6):
        started = time.process_time()
        work(*arguments, **settings)
        times.append(time.process_time() - started)
    return statistics.median(times[1:])
