"""The solver on large classes, in long episodes, and from a cold start. Takes a seed."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc

import numpy as np

import air_solver as air
from benchmarks.classes import arms, clock, corners, pose, prices, ratings

GROWTH_LIMIT, MEMORY_LIMIT, MAIR_LIMIT = 12, 5, 5
FIRST_SECONDS, CACHED_SECONDS = 17, 1.5


def growth(rng: np.random.Generator) -> bool:
    print("| Class | Game | 10,000 | 100,000 | 1,000,000 | Growth | Memory over input |")
    met, largest = True, {}
    for family, game in [(arms, "adversarial"), (prices, "stochastic"), (arms, "MAIR")]:
        times = []
        for n in (10**4, 10**5, 10**6):
            models = family(rng, n, 10)
            times.append(clock(air.solve, pose(models, game, rng)))
        tracemalloc.start()  # it sees Numba's arrays as well as NumPy's
        assert air.solve(pose(models, game, rng)).belief.any()
        memory = tracemalloc.get_traced_memory()[1] / (
            models.likelihood.nbytes + models.rewards.nbytes
        )
        tracemalloc.stop()
        steps = [after / before for before, after in itertools.pairwise(times)]
        cells = " | ".join(f"{seconds * 1e3:,.0f} ms" for seconds in times)
        factors = ", ".join(f"{factor:.1f}x" for factor in steps)
        print(f"| {family.__name__} | {game} | {cells} | {factors} | {memory:.1f}x |")
        met &= max(steps) <= GROWTH_LIMIT and memory <= MEMORY_LIMIT
        largest[game] = times[-1]
    return met and largest["MAIR"] <= MAIR_LIMIT * largest["adversarial"]


def shapes(rng: np.random.Generator) -> None:
    print("| Problem | Steps | Seconds |")
    for name, problem in {
        "ratings 500 × 20 × 5": pose(ratings(rng, 500, 20), "adversarial", rng),
        "arms 1,000 × 100 × 2": pose(arms(rng, 1000, 100), "adversarial", rng),
        "MAIR, 20,000 × 10 × 2": pose(arms(rng, 20_000, 10), "MAIR", rng),
        "one-sparse, 10 × 1,023 × 2": pose(air.ModelClass.one_sparse(10), "stochastic", rng),
        **{
            f"{count:,} independent arms": pose(air.IndependentArms(count), "adversarial", rng)
            for count in (1000, 10_000, 100_000)
        },
    }.items():
        print(f"| {name} | {air.solve(problem).steps} | {clock(air.solve, problem):.2f} |")


def long_episodes(rng: np.random.Generator) -> bool:
    print("| A million rounds | Seconds | Uncertified |")
    met = True
    for name, models in {"noisy": arms(rng, 12, 4), "noise-free": corners(rng, 16, 4)}.items():
        started = time.process_time()
        runs = air.simulate(air.AMS(), models, truth=5, horizon=10**6, runs=1)
        print(f"| {name} | {time.process_time() - started:.0f} | {runs.uncertified.sum()} |")
        met &= (
            np.isfinite([runs.regret[0, -1], *runs.certificate]).all()
            and not runs.uncertified.any()
        )
    return met


def start_up() -> bool:
    command, times = [sys.executable, "-m", "air_solver", "solve", "pricing"], []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(4):
            started, settings = time.perf_counter(), os.environ | {"AIR_SOLVER_CACHE": cache}
            subprocess.run(command, env=settings, check=True, capture_output=True)
            times.append(time.perf_counter() - started)
    print(f"air-solver solve: {times[0]:.1f} s at first, then {np.median(times[1:]):.2f} s")
    return times[0] <= FIRST_SECONDS and np.median(times[1:]) <= CACHED_SECONDS


def main(seed: int = 0) -> int:
    rng = np.random.default_rng(seed)
    shapes(rng)
    return int(not all([growth(rng), long_episodes(rng), start_up()]))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
