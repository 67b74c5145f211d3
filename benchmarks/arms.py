"""Independent arms: IDS against bayesianbandits, Thompson against River, and cost against K."""

import statistics
import sys
import time
from collections.abc import Callable

import bayesianbandits as bb
import numpy as np
from river import bandit, proba

import air_solver as air

HORIZON = 1_000
IDS_TARGET, THOMPSON_TARGET = 50.0, 30.0
GUARD_LIMIT = 2.0
GROWTH_LIMIT = 1.5
"""How much more an arm may cost per round at 1,000 arms than at 100."""


def ours(rule: air.Rule, rates: np.ndarray, runs: int) -> Callable[[], int]:
    arms, truth = air.IndependentArms(len(rates)), air.Means(rates)
    air.simulate(rule, arms, truth, horizon=2)  # compiles

    def play() -> int:
        result = air.simulate(rule, arms, truth, HORIZON, runs, summary=True)
        if result.uncertified.any():
            raise RuntimeError(f"{rule.name} played an uncertified round.")
        return runs * HORIZON

    return play


def bayesianbandits_ids(rates: np.ndarray) -> Callable[[], int]:
    def play() -> int:
        arms = [
            bb.Arm(a, lambda draws: draws[..., 1], bb.DirichletClassifier({0: 1.0, 1: 1.0}))
            for a in range(len(rates))
        ]
        agent = bb.Agent(arms, bb.InformationDirectedSampling(samples=1000), random_seed=0)
        for noise in np.random.default_rng(0).random(HORIZON):
            (arm,) = agent.pull()
            agent.update(np.array([int(noise < rates[arm])]))
        return HORIZON

    return play


def river_thompson(rates: np.ndarray) -> Callable[[], int]:
    def play() -> int:
        policy = bandit.ThompsonSampling(reward_obj=proba.Beta(), seed=0)
        arms, chances = list(range(len(rates))), rates.tolist()
        for noise in np.random.default_rng(0).random(HORIZON).tolist():
            arm = policy.pull(arms)
            policy.update(arm, noise < chances[arm])
        return HORIZON

    return play


def microseconds(*contenders: Callable[[], int], repeats: int) -> list[float]:
    """Median CPU time per round. The contenders take turns, so that they meet the same machine."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(repeats):
        for play, taken in zip(contenders, times, strict=True):
            start = time.process_time()
            rounds = play()
            taken.append((time.process_time() - start) / rounds * 1e6)
    return list(map(statistics.median, times))


def main() -> int:
    generator = np.random.default_rng(0)
    rates, missed = generator.random(10), False
    races = [
        (air.IDS(), 20, "bayesianbandits", bayesianbandits_ids, IDS_TARGET, 3),
        (air.IDS(variance=True), 20, "bayesianbandits", bayesianbandits_ids, IDS_TARGET, 3),
        (air.Thompson(), 100, "River", river_thompson, THOMPSON_TARGET, 9),
    ]
    print(f"Ten Bernoulli arms, runs of {HORIZON:,} rounds, µs per round")
    for rule, runs, peer, build, target, repeats in races:
        mine, theirs = microseconds(ours(rule, rates, runs), build(rates), repeats=repeats)
        verdict = f"{theirs / mine:6.0f}x, target {target:g}"
        print(f"{rule.name:16}{mine:9.2f}   {peer:16}{theirs:9.1f}{verdict}")
        missed |= theirs / mine < target

    counts = (10, 100, 1000)
    print(f"\n{'µs per round':16}" + "".join(f"{f'K = {count:,}':>11}" for count in counts))
    costs = {}
    for rule in (air.Guarded(), air.AMS(), air.APS(), air.Thompson(), air.IDS()):
        plays = [ours(rule, generator.random(count), 1000 // count) for count in counts]
        times = costs[rule.name] = microseconds(*plays, repeats=3)
        growth = times[2] / times[1] / 10
        verdict = f"   per arm {growth:.2f}x, limit {GROWTH_LIMIT:g}"
        print(f"{rule.name:16}" + "".join(f"{taken:11.1f}" for taken in times) + verdict)
        missed |= growth > GROWTH_LIMIT
    return int(missed or (np.divide(costs["Guarded"], costs["AMS"]) > GUARD_LIMIT).any())


if __name__ == "__main__":
    sys.exit(main())
