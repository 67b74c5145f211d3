"""What each rule loses, and what the guard costs. Given a path, it saves the plot there."""

import sys

import numpy as np
from scipy.special import expit, logit

import air_solver as air
from air_solver.output.figures import COLOURS, finish, panels
from air_solver.rules.guarded import RELUCTANCE
from air_solver.simulation.runs import with_error

CLASSES, RUNS, HORIZON = 5, 20, 2000
FORGETFUL = "Thompson, best rate in hindsight"
RULES = [air.Guarded(), air.IDS(drift="auto"), air.IDS(), air.Thompson(), air.AMS()]
RULES += [air.TsallisINF(), air.Uniform(), *(air.Thompson(drift=x) for x in (1e-4, 1e-3, 1e-2))]
MEAN_LIMIT, WORST_LIMIT, CERTIFICATE_LIMIT, RECOVERY = 1.0, 1.5, 2.5, 50


def pricing_class(seed: int) -> air.ModelClass:
    """Ten prices, and thirty logistic demand curves with random midpoints and slopes."""
    rng, prices = np.random.default_rng(seed), np.linspace(0.1, 1, 10)
    midpoint, slope = rng.uniform(0.2, 0.9, (30, 1)), rng.uniform(3, 15, (30, 1))
    return air.ModelClass.pricing(prices, expit((midpoint - prices) * slope))


def daily_cycle(seed: int) -> air.Means:
    """Four click rates near 1.5%, whose odds swing together, for four days of 1,000 an hour."""
    levels = logit(0.015) + np.random.default_rng(seed).normal(0, 0.25, 4)
    hours = np.arange(96).repeat(1000)[:, None]
    return air.Means(expit(levels + 0.5 * np.sin(2 * np.pi * hours / 24)))


def scenarios(seed: int) -> dict[str, tuple]:
    prices, arms, late = (
        pricing_class(seed),
        air.IndependentArms(10),
        {"batch": 1000, "delay": 2000},
    )
    return {
        "Prices, fixed": (prices, None, HORIZON, {}),
        "Prices, 5 seasons": (prices, air.Seasons(5), HORIZON, {}),
        "Arms, fixed": (arms, None, HORIZON, {}),
        "Arms, 5 seasons": (arms, air.Seasons(5), HORIZON, {}),
        "Clicks, late batches": (air.IndependentArms(4), daily_cycle(seed), None, late),
    }


def play(rule: air.Rule, models, truth, horizon, seed: int, runs: int = RUNS, **late) -> air.Runs:
    return air.simulate(rule, models, truth, horizon, runs, seed, summary=True, n_jobs=-1, **late)


def table() -> tuple[bool, dict]:
    curves: dict[str, dict[str, np.ndarray]] = {}
    bounds: dict[str, dict[str, float]] = {}
    for name in scenarios(0):
        found = {rule.name: [] for rule in RULES}
        for seed in range(CLASSES):
            *problem, late = scenarios(seed)[name]
            for rule in RULES:
                found[rule.name].append(play(rule, *problem, seed, **late))
        paths = {x: np.vstack([runs.dynamic_regret for runs in found[x]]) for x in found}
        rivals = [x for x in paths if x.startswith("Thompson")]
        paths[FORGETFUL] = min((paths[x] for x in rivals), key=lambda path: path[:, -1].mean())
        curves[name] = {x: path for x, path in paths.items() if x not in rivals[1:]}
        bounds[name] = {x: np.mean([r.certificate for r in found[x]]) for x in ("Guarded", "AMS")}
    print("| Dynamic regret |", " | ".join(curves), "|")
    for rule in curves[name]:
        print(f"| {rule} |", " | ".join(with_error(x[rule][:, -1]) for x in curves.values()), "|")
    for rule in bounds[name]:
        print(
            f"| Certificate of {rule} |", " | ".join(f"{x[rule]:.0f}" for x in bounds.values()), "|"
        )
    ratios = [x["Guarded"][:, -1].mean() / x[FORGETFUL][:, -1].mean() for x in curves.values()]
    mean = np.exp(np.log(ratios).mean())
    print(f"Guarded over the best rate: {mean:.2f} (limit {MEAN_LIMIT}), worst {max(ratios):.2f}")
    covered = all(x["Guarded"] <= CERTIFICATE_LIMIT * x["AMS"] for x in bounds.values())
    return mean <= MEAN_LIMIT and max(ratios) <= WORST_LIMIT and covered, curves


def premium(horizon: int = 32_000, runs: int = 24) -> tuple[bool, dict]:
    """One class, with a fixed truth. The bad advice is the price that earns least on average."""
    models = pricing_class(0)
    bad = air.Uniform(floor=np.eye(10)[models.rewards.mean(0).argmin()])
    rules = {"IDS (drift=auto)": RULES[1], "Guarded": RULES[0], "AMS": air.AMS()}
    rules |= {"Bad advice": bad, "Bad advice, guarded": air.Guarded(bad)}
    found = {name: play(rule, models, None, horizon, 0, runs) for name, rule in rules.items()}
    columns = np.searchsorted(found["AMS"].rounds, [horizon / 16, horizon / 4, horizon])
    print("\n| Rounds |", " | ".join(f"{x:,}" for x in found["AMS"].rounds[columns]), "|")
    for name, result in found.items():
        print(f"| {name} |", " | ".join(with_error(result.regret[:, i]) for i in columns), "|")
        if result.certificate is not None:
            cells = (with_error(result.certificate_path[:, i]) for i in columns)
            print("| its certificate |", " | ".join(cells), "|")
    ceilings = [ceiling(found["Guarded"], run) for run in range(4)]
    factor = np.mean(ceilings) / found["AMS"].mean_certificate
    print(f"The guard's ceiling is {factor:.1f} times AMS's certificate")
    recovered = found["Bad advice"].mean_regret / found["Bad advice, guarded"].mean_regret
    return recovered >= RECOVERY, {name: result.regret for name, result in found.items()}


def ceiling(runs: air.Runs, run: int) -> float:
    """The sum of the upper bounds plus log(K / doubt) / eta, both read from the last eta."""
    eta, reach = runs.solution(run, runs.horizon - 1).problem.eta, np.log(10 / runs.rule.doubt)
    return reach / (RELUCTANCE * eta) - runs.models.reward_range + reach / eta


def plot(curves: dict, advised: dict, path: str) -> None:
    names = ["Guarded", FORGETFUL, "AMS", "IDS", "Bad advice, guarded", "Bad advice"]
    colours = dict(zip(names, (COLOURS[i] for i in (0, 1, 2, 3, 6, 4)), strict=True))
    views = {
        "Demand holds still": (curves["Prices, fixed"], HORIZON, 25),
        "Five seasons": (curves["Prices, 5 seasons"], HORIZON, 90),
        "The advice is always the worst price": (
            {x: advised[x] for x in ("AMS", *names[4:])},
            32_000,
            250,
        ),
    }
    figure, axes = panels(1, 3, (11.5, 3.9))
    handles = {}
    for panel, (title, (paths, horizon, top)) in zip(axes, views.items(), strict=True):
        for name in colours.keys() & paths.keys():
            mean, error = paths[name].mean(0), paths[name].std(0) / len(paths[name]) ** 0.5
            rounds, mean, error = (
                np.linspace(0, horizon, len(mean) + 1),
                np.r_[0, mean],
                np.r_[0, error],
            )
            (handles[name],) = panel.plot(
                rounds, mean, color=colours[name], lw=2.4 if "uarded" in name else 1.4
            )
            panel.fill_between(
                rounds, mean - error, mean + error, color=colours[name], alpha=0.15, lw=0
            )
        panel.set(title=title, xlabel="round", xlim=(0, horizon), ylim=(0, top))
        panel.locator_params(axis="x", nbins=4)
    axes[0].set_ylabel("revenue lost to each round's best price")
    figure.legend(
        [handles[x] for x in names], names, loc="outside lower center", ncols=6, frameon=False
    )
    finish(figure, path)


def main(path: str | None = None) -> int:
    (good, curves), (recovers, advised) = table(), premium()
    if path:
        plot(curves, advised, path)
    return int(not (good and recovers))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
