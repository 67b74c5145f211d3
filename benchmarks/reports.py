"""How often a report errs, and how soon it names a winner, beside ville's test. Takes a seed."""

import sys

import joblib
import numpy as np
import pandas as pd
import ville

import air_solver as air

TESTS, ERROR_LIMIT, POWER_TARGET = 300, 0.05, 0.8
HOURS, BATCH, LATE = 48, 500, 3


def errors(rule: air.Rule, lift: float, seed: tuple[int, ...]) -> list[bool]:
    """Whether any look named a wrong winner, missed a rate, missed a lift, or saw a change.

    Three arms follow a daily cycle around 3%, and the last one's results come three batches late.
    """
    rng, factors = np.random.default_rng(seed), np.array([1, 1 + lift, 1])
    agent = air.Agent(rule, air.IndependentArms(3), int(rng.integers(2**32)))
    told, expected, erred = [], [np.zeros(3)], np.zeros(4, bool)
    for hour in range(HOURS):
        batch, rates = (
            agent.ask(batch=BATCH),
            0.03 * (1 + 0.6 * np.sin(hour * np.pi / 12)) * factors,
        )
        sizes = np.array([batch.sizes.get(action, 0) for action in "012"])
        told.append((batch.id, dict(zip("012", rng.binomial(sizes, rates), strict=True))))
        expected.append(expected[-1] + sizes * rates)
        agent.tell(batch.id, counts={action: told[-1][1][action] for action in "01"})
        if hour >= LATE:
            agent.tell(told[hour - LATE][0], counts=told[hour - LATE][1])
        if (report := agent.report()).leader:
            means = expected[report.plays.sum() // BATCH] / report.plays.clip(1)
            erred |= [
                report.winner not in (None, "1" if lift else None),
                outside(means, report.intervals),
                outside(factors / factors[int(report.leader)] - 1, report.lift_intervals),
                report.changed,
            ]
    return erred.tolist()


def outside(values: np.ndarray, intervals: np.ndarray) -> bool:
    return not ((intervals[:, 0] <= values) & (values <= intervals[:, 1])).all()


def found(seed: tuple[int, ...]) -> list[bool]:
    """Whether each test finds a lift of 30% on 2% within 40,000 visitors, split evenly."""
    rng = np.random.default_rng(seed)
    treated = rng.integers(2, size=40_000)
    bought = rng.random(40_000) < np.where(treated, 0.026, 0.02)
    log = pd.DataFrame({"batch": np.arange(40_000) // 1000, "arm": treated, "bought": bought})
    peer = ville.AsymptoticABTest(t_opt=20_000).fit(bought, treated)
    return [air.report(log).winner == "1", bool((peer.lower_[999::1000] > 0).any())]


def main(seed: int = 0) -> int:
    pool, met = joblib.Parallel(-1), True
    print("| Share of tests | Wrong winner | Rate missed | Lift missed | False change |")
    for rule, lift in [(air.Guarded(), 0), (air.Thompson(), 0), (air.Thompson(), 0.3)]:
        shares = np.mean(
            pool(joblib.delayed(errors)(rule, lift, (seed, i)) for i in range(TESTS)), 0
        )
        print(f"| {rule.name}, lift {lift:.0%} |", " | ".join(f"{x:.1%}" for x in shares), "|")
        met &= shares.max() <= ERROR_LIMIT
    ours, theirs = np.mean(pool(joblib.delayed(found)((seed, i)) for i in range(3 * TESTS)), 0)
    print(f"Found: {ours:.0%} (target {POWER_TARGET:.0%}); ville's asymptotic test {theirs:.0%}")
    return int(not (met and ours >= POWER_TARGET))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
