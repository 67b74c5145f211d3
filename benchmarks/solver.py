"""Newton and MirrorDescent against CVXPY, and the DEC against HiGHS. Takes a seed."""

import statistics
import sys

import numpy as np
from scipy.optimize import linprog

import air_solver as air
from benchmarks import peer
from benchmarks.classes import arms, clock, corners, pose, prices, ratings, signals

TOL, ROUNDS = 1e-6, 200
TARGETS = {"cold": (200, 40), "round": (800, 150)}  # geometric mean, worst case
MIRROR_TARGET, DEC_TARGET, LARGE_TARGET = 3, 10, 200
CASES = [
    (arms, 20, 5, "adversarial"),
    (arms, 200, 10, "adversarial"),
    (corners, 256, 8, "adversarial"),
    (ratings, 100, 10, "adversarial"),
    (signals, 40, 10, "adversarial"),
    (prices, 1000, 15, "stochastic"),
    (arms, 200, 10, "MAIR"),
]


def against_cvxpy(rng: np.random.Generator) -> bool:
    print("| Class | Game | Steps | Cold, ms | CVXPY | Ratio | Round, ms | CVXPY | Ratio |")
    ratios: dict[str, list[float]] = {name: [] for name in TARGETS}
    for family, n, k, game in CASES:
        models = family(rng, n, k)
        problem, settings = pose(models, game, rng), {"eta": 0.05, "tol": TOL}
        theirs, configuration = peer.fastest(problem)
        rule = air.MAMS(**settings) if game == "MAIR" else air.AMS(game, **settings)
        episode = {"truth": 0, "horizon": ROUNDS, "runs": 1}
        runs = air.simulate(rule, models, record=True, **episode)
        assert not runs.uncertified.any()
        rounds = [peer.seconds(runs.solution(0, t).problem, configuration) for t in (30, 100, 170)]
        times = {
            "cold": (clock(air.solve, problem, tol=TOL), theirs),
            "round": (clock(air.simulate, rule, models, **episode) / ROUNDS, np.median(rounds)),
        }
        shape = " × ".join(map(str, models.shape))
        row = f"| {family.__name__} {shape} | {game} | {air.solve(problem, tol=TOL).steps} |"
        for name, (ours, theirs) in times.items():
            ratios[name].append(theirs / ours)
            row += f" {ours * 1e3:.3f} | {theirs * 1e3:.1f} | {theirs / ours:.0f}x |"
        print(row, flush=True)
    figures = {name: (statistics.geometric_mean(x), min(x)) for name, x in ratios.items()}
    for name, (mean, worst) in figures.items():
        print(f"{name}: geometric mean {mean:.0f}x, worst {worst:.0f}x; targets {TARGETS[name]}")
    return all(np.greater_equal(figures[name], TARGETS[name]).all() for name in TARGETS)


def race(name: str, ours: float, theirs: float, target: float) -> bool:
    print(f"| {name} | {ours * 1e3:.3g} | {theirs * 1e3:.4g} | {theirs / ours:.1f}x | {target}x |")
    return theirs / ours >= target


def highs(payoff: np.ndarray) -> None:
    n, k = payoff.shape
    rows, bounds = np.column_stack([payoff, -np.ones(n)]), [(0, None)] * k + [(None, None)]
    assert linprog([0] * k + [1], rows, np.zeros(n), [[1] * k + [0]], [1], bounds).success


def main(seed: int = 0) -> int:
    rng = np.random.default_rng(seed)
    met = [against_cvxpy(rng)]
    print("| Task | Ours, ms | Peer, ms | Ratio | Target |")
    problem = pose(arms(rng, 2000, 10), "adversarial", rng)
    ours = clock(air.solve, problem, tol=TOL)
    met.append(race("Newton, arms 2,000 × 10", ours, peer.fastest(problem)[0], LARGE_TARGET))
    problem = pose(arms(rng, 200, 10), "adversarial", rng)
    ours = clock(air.solve, problem, air.MirrorDescent(), 1e-3)
    met.append(race("MirrorDescent, arms 200 × 10", ours, peer.fastest(problem)[0], MIRROR_TARGET))
    for n in (100, 1000):
        dec = air.DEC(arms(rng, n, 10), 10)
        met.append(
            race(f"DEC, {n:,} × 10", clock(air.solve, dec), clock(highs, dec.payoff), DEC_TARGET)
        )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
