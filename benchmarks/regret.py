"""Regret on random pricing problems, under a fixed and a switching truth."""

import sys

import numpy as np

import air_solver as air
from air_solver.simulation.runs import with_error

CLASSES, RUNS, HORIZON = 5, 30, 2000
RULES = [
    air.AMS(),
    air.AMS(environment="stochastic"),
    air.IDS(),
    air.Thompson(),
    air.UCB(),
    air.TsallisINF(),
    air.Exp3(),
    air.Uniform(),
]
TARGETS = [
    # (rule, the largest share that it may have of the regret of, rival, truth)
    ("AMS", 1 / 5, "Exp3", "fixed"),
    ("AMS", 1 / 5, "Tsallis-INF", "fixed"),
    ("AMS", 1, "Thompson", "switching"),
    ("AMS (stochastic)", 1 / 10, "Exp3", "fixed"),
]


def pricing_class(seed: int, curves: int = 30) -> air.ModelClass:
    """Ten prices, and logistic demand curves with random midpoints and slopes."""
    rng, prices = np.random.default_rng(seed), np.linspace(0.1, 1, 10)
    midpoint, slope = rng.uniform(0.2, 0.9, (curves, 1)), rng.uniform(3, 15, (curves, 1))
    return air.ModelClass.pricing(prices, 1 / (1 + np.exp((prices - midpoint) * slope)))


def main() -> int:
    results = [
        air.compare(RULES, pricing_class(seed), horizon=HORIZON, runs=RUNS, seed=seed, n_jobs=-1)
        for seed in range(CLASSES)
    ]
    regret = {
        key: np.concatenate([result[key].regret[:, -1] for result in results]) for key in results[0]
    }
    print(f"Regret after {HORIZON:,} rounds, {CLASSES} classes × {RUNS} runs, ± standard error")
    print(f"{'':18}{'fixed':>14}{'switching':>14}{'certificate, fixed':>22}")
    for name in (rule.name for rule in RULES):
        bounds = [result[name, "fixed"].certificate for result in results]
        bound = "" if bounds[0] is None else with_error(np.concatenate(bounds))
        fixed, switching = (with_error(regret[name, truth]) for truth in ("fixed", "switching"))
        print(f"{name:18}{fixed:>14}{switching:>14}{bound:>22}")
    met = True
    for rule, share, rival, truth in TARGETS:
        ours, theirs = regret[rule, truth].mean(), regret[rival, truth].mean()
        print(f"{rule} / {rival}, {truth}: {ours / theirs:.3f} (target at most {share:.3g})")
        met &= ours <= share * theirs
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
