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
TOLERANCE_LIMIT, SHARING_LIMIT = 0.02, 0.6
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
    for rule in (*cheap, air.AMS(environment="stochastic"), air.AMS(), air.Guarded()):
        runs = 50 if rule in cheap else 3
        time_taken = seconds(lambda r=rule, n=runs: air.simulate(r, models, None, horizon, n))
        print(f"  {rule.name:18}{time_taken / (runs * horizon) * 1e6:8.2f} µs")


def default_tolerance(models: air.ModelClass, runs: int = 300) -> bool:
    """Against a tolerance of 1e-6, on the same luck."""
    print("\n| Default tol over 1e-6 | Time | Regret | Certificate |")
    met = True
    for rule in (air.AMS, air.Guarded):
        figures = []
        for tol in (None, 1e-6 * models.reward_range):
            start = time.process_time()
            found = air.simulate(rule(tol=tol), models, None, 500, runs, summary=True)
            figures.append([time.process_time() - start, found.mean_regret, found.mean_certificate])
        ratios = np.divide(*figures)
        print(f"| {rule.__name__} |", " | ".join(f"{x:.3f}" for x in ratios), "|")
        met &= abs(ratios[1:] - 1).max() < TOLERANCE_LIMIT
    return met


def later_round(rule: air.Rule, models: air.Contextual, rounds: int) -> float:
    """Seconds a round, after the first so many."""
    short, long = (
        seconds(lambda n=n: air.simulate(rule, models, 3, n, summary=True))
        for n in (rounds, 2 * rounds)
    )
    return (long - short) / rounds


def contexts(horizon: int = 1600, runs: int = 60) -> bool:
    """Forty linear hypotheses on four actions. The long list repeats ten of the contexts."""
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(10, 4, 3)) @ rng.normal(size=(3, 40)) / 2
    members = [air.ModelClass.bernoulli(1 / (1 + np.exp(-x.T))) for x in logits]
    eight, *lists = (
        air.Contextual(dict(enumerate(x))) for x in (members[:8], members, members * 100)
    )
    print("\n| Contexts | Regret on 8 | Eight learners | µs a round on 10 | On 1,000 |")
    met = True
    for rule in (air.Thompson(), air.MAMS(), air.Guarded()):
        shared = air.simulate(rule, eight, None, horizon, runs).mean_regret
        alone = sum(
            air.simulate(rule, x, None, horizon // 8, runs).mean_regret for x in members[:8]
        )
        rounds = 10**6 if rule == air.Thompson() else 10**4
        costs = [f"{later_round(rule, models, rounds) * 1e6:.1f}" for models in lists]
        print(f"| {rule.name} | {shared:.1f} | {alone:.1f} |", " | ".join(costs), "|")
        met &= shared <= SHARING_LIMIT * alone
    return met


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
    met &= default_tolerance(models) & contexts()
    print()
    if (os.cpu_count() or 1) < 2:
        print("Two workers were not timed: this machine has one core.")
    else:
        met &= two_workers(air.AMS(), models, horizon=1000, runs=32) >= WORKERS_TARGET
        met &= two_workers(air.IDS(), models, horizon=10_000, runs=128) >= WORKERS_TARGET
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
