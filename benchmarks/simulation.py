"""Simulated rounds against River's, and two workers against one."""

import os
import sys
import time
from collections.abc import Callable

import numpy as np
from river import bandit, proba

import air_solver as air

RIVER_TARGET = 30
WORKERS_TARGET = 1.7
MEANS = np.linspace(0.1, 0.7, 10)


def seconds(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    """The best of three, after a first call that compiles."""
    work()
    times = []
    for _ in range(3):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def river_thompson(horizon: int, runs: int) -> None:
    arms = list(range(len(MEANS)))
    for run in range(runs):
        policy = bandit.ThompsonSampling(reward_obj=proba.Beta(seed=run), seed=run)
        successes = (np.random.default_rng(run).random((horizon, 1)) < MEANS).tolist()
        for row in successes:
            arm = policy.pull(arms)
            policy.update(arm, row[arm])


def against_river(horizon: int = 2000) -> float:
    arms, truth = air.IndependentArms(len(MEANS)), air.Means(MEANS)
    ours = seconds(lambda: air.simulate(air.Thompson(), arms, truth, horizon, runs=200)) / 200
    theirs = seconds(lambda: river_thompson(horizon, runs=5)) / 5
    print(
        f"Thompson, 10 Beta arms, runs of {horizon:,}: {ours / horizon * 1e6:.2f} µs a round, "
        f"River {theirs / horizon * 1e6:.1f} µs: {theirs / ours:.0f}x (target {RIVER_TARGET})"
    )
    return theirs / ours


def round_times(models: air.ModelClass, horizon: int = 2000) -> None:
    print(f"\nA round on {models}, in runs of {horizon:,}")
    cheap = air.Uniform(), air.UCB(), air.Exp3(), air.TsallisINF(), air.Thompson(), air.IDS()
    for rule in (*cheap, air.AMS(environment="stochastic"), air.AMS()):
        runs = 50 if rule in cheap else 3
        time_taken = seconds(lambda r=rule, n=runs: air.simulate(r, models, None, horizon, n))
        print(f"  {rule.name:18}{time_taken / (runs * horizon) * 1e6:8.2f} µs")


def two_workers(rule: air.Rule, models: air.ModelClass, horizon: int, runs: int) -> float:
    one, two = (
        seconds(
            lambda n=n: air.simulate(rule, models, None, horizon, runs, n_jobs=n, summary=True),
            time.perf_counter,
        )
        for n in (1, 2)
    )
    print(
        f"{rule.name}, {runs} runs of {horizon:,}: one worker {one:.2f} s, two {two:.2f} s: "
        f"{one / two:.2f}x (target {WORKERS_TARGET})"
    )
    return one / two


def main() -> int:
    met = against_river() >= RIVER_TARGET
    models = air.example("pricing")
    round_times(models)
    print()
    if (os.cpu_count() or 1) < 2:
        print("Two workers were not timed: this machine has one core.")
    else:
        met &= two_workers(air.AMS(), models, horizon=1000, runs=32) >= WORKERS_TARGET
        met &= two_workers(air.IDS(), models, horizon=10_000, runs=128) >= WORKERS_TARGET
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
