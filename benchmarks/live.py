"""The live agent: against River in memory, and against the length of its log on disk."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from river import bandit, proba

import air_solver as air

ROUNDS = 5_000
RIVER_TARGET = 2.0
BATCH_SECONDS, BATCH_MEGABYTES = 3, 50
GROWTH_LIMIT = 1.25
"""How much dearer a call on the long log may seem, given the noise in timing a disk."""


def our_round(agent: air.Agent, rates: dict[str, float]) -> Callable[[float], object]:
    def play(noise: float) -> None:
        decision = agent.ask()
        agent.tell(decision.id, int(noise < rates[decision.action]))

    return play


def rivers_round(rates: dict[str, float]) -> Callable[[float], object]:
    policy, arms = bandit.ThompsonSampling(reward_obj=proba.Beta(), seed=0), list(rates)

    def play(noise: float) -> None:
        arm = policy.pull(arms)
        policy.update(arm, noise < rates[arm])

    return play


def median_times(
    rounds: list[Callable[[float], object]], size: int, clock: Callable[[], float]
) -> list[float]:
    """Seconds per round. The contenders take turns, so that they meet the same machine."""
    times: list[list[float]] = [[] for _ in rounds]
    for noise in np.random.default_rng(0).random((15, size)).tolist():
        for play, taken in zip(rounds, times, strict=True):
            start = clock()
            for value in noise:
                play(value)
            taken.append((clock() - start) / size)
    return list(map(statistics.median, times))


def stored_agent(path: Path, models: air.ModelClass, decisions: int) -> air.Agent:
    agent = air.Agent(air.Thompson(), models, seed=0, storage=path)
    for _ in range(10):
        batch = agent.ask(batch=decisions // 10)
        agent.tell(batch.id, counts={action: n // 3 for action, n in batch.sizes.items()})
    return air.Agent.load(path)


def large_batch(path: Path, arms: int, size: int) -> bool:
    agent = air.Agent(air.Guarded(), air.IndependentArms(arms), seed=0, storage=path)
    twin = agent.copy()
    twin.tell(twin.ask().id, 1)  # compiles
    start = time.perf_counter()
    batch = agent.ask(batch=size)
    agent.tell(batch.id, counts={action: n // 20 for action, n in batch.sizes.items()})
    seconds, megabytes = time.perf_counter() - start, path.stat().st_size / 1e6
    print(
        f"{size:,} on {arms:,} arms, asked and told by counts: {seconds:.1f} s, {megabytes:.1f} MB"
    )
    return seconds <= BATCH_SECONDS and megabytes <= BATCH_MEGABYTES


def main() -> int:
    models = air.example("pricing")
    rates = dict(zip(models.actions, models.likelihood[12, :, 1].tolist(), strict=True))
    rounds = [our_round(air.Agent(air.Thompson(), models, seed=0), rates), rivers_round(rates)]
    ours, river = median_times(rounds, ROUNDS, time.process_time)
    print("Thompson sampling, ask and tell, 30 hypotheses and 10 actions")
    print(f"{'in memory':34}{ours * 1e6:9.1f} µs")
    print(
        f"{'River, 10 arms':34}{river * 1e6:9.1f} µs  {river / ours:.1f}x, target {RIVER_TARGET:g}"
    )
    with tempfile.TemporaryDirectory() as folder:
        agents = [stored_agent(Path(folder, f"{n}.db"), models, n) for n in (10**3, 10**6)]
        short, long = median_times([our_round(x, rates) for x in agents], 10, time.perf_counter)
        large = [
            large_batch(Path(folder, f"{k}.db"), k, n) for k, n in ((5, 10**6), (3000, 300_000))
        ]
    print(f"{'stored, after 1,000 decisions':34}{short * 1e6:9.1f} µs")
    growth = f"{long / short:.2f}x, limit {GROWTH_LIMIT:g}"
    print(f"{'stored, after 1,000,000':34}{long * 1e6:9.1f} µs  {growth}")
    return int(river / ours < RIVER_TARGET or long / short > GROWTH_LIMIT or not all(large))


if __name__ == "__main__":
    sys.exit(main())
