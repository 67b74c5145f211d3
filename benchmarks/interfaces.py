"""Every public function and command, on a small input and on one 10 to 100 times as large.

Times are CPU time. A command is a new process, so its time includes starting up. A row misses if
its time grows over `SLACK` times as fast as its job must. Words given as arguments select rows.
"""

import contextlib
import functools
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import air_solver as air
from air_solver.rules.catalogue import RULES, make_rule

SLACK = 3.0
START_TARGET = 1.5
"""Seconds, on the wall clock, in which `air-solver solve pricing` must answer."""

Work = Callable[[], object]
_serial = itertools.count()


class Case(NamedTuple):
    """`prepare(size)` builds an input and returns the work, which must grow as size ** power."""

    name: str
    unit: str
    small: int
    large: int
    prepare: Callable[[int], Work]
    power: float = 1


def chances(*shape: int) -> Any:
    return np.random.default_rng([7, *shape]).uniform(0.05, 0.95, shape)


def flat(count: int) -> Any:
    return np.full(count, 1 / count)


@functools.cache
def bandit(hypotheses: int, actions: int = 7) -> air.ModelClass:
    return air.ModelClass.bernoulli(chances(hypotheses, actions))


def saved(hypotheses: int, suffix: str = "csv", actions: int = 7) -> str:
    path = f"class-{hypotheses}-{actions}.{suffix}"
    if not Path(path).exists():
        air.save(bandit(hypotheses, actions), path)
    return path


def logged(rows: int) -> str:
    """A row per visitor, over thirty days."""
    cells = np.column_stack(
        [np.arange(rows) * 30 // rows, 5 + np.arange(rows) % 3, chances(rows) < 0.2]
    )
    np.savetxt(path := f"log-{rows}.csv", cells, "%d", ",", header="day,price,bought", comments="")
    return path


def segmented(contexts: int) -> str:
    members = map(air.ModelClass.bernoulli, chances(contexts, 9, 3))
    air.save(air.Contextual(dict(enumerate(members))), path := f"contexts-{contexts}.csv")
    return path


def on_class(name: str, small: int, large: int, call: Callable[..., object], *more: Any) -> Case:
    """`call(models, *more)`, as the list of hypotheses grows."""
    return Case(name, "hypotheses", small, large, lambda n: partial(call, bandit(n), *more))


def classes() -> Iterator[Case]:
    kind = air.ModelClass
    builders: dict[str, Callable[[int], Work]] = {
        "": lambda n: partial(kind, bandit(n).likelihood, bandit(n).rewards),
        ".bernoulli": lambda n: partial(kind.bernoulli, chances(n, 7)),
        ".categorical": lambda n: partial(kind.categorical, bandit(n).likelihood, [1, 5]),
        ".linear": lambda n: partial(kind.linear, chances(7, 3) / 3, chances(n, 3)),
        ".pricing": lambda n: partial(kind.pricing, np.arange(1, 8), chances(n, 7)),
        ".partial_monitoring": lambda n: partial(
            kind.partial_monitoring, chances(7, n), (3 * chances(7, n)).astype(int)
        ),
        ".replace": lambda n: partial(bandit(n).replace, prior=chances(n)),
    }
    for name, prepare in builders.items():
        yield Case(f"ModelClass{name}", "hypotheses", 1000, 100_000, prepare)

    def graph(n: int) -> Work:
        return partial(kind.feedback_graph, np.eye(n.bit_length() - 1))

    def sparse(n: int) -> Work:
        return partial(kind.one_sparse, n.bit_length())

    yield Case("ModelClass.feedback_graph", "hypotheses", 2**8, 2**14, graph)
    yield Case("ModelClass.one_sparse", "actions", 2**8 - 1, 2**14 - 1, sparse)
    for arms in (air.IndependentArms, air.GaussianArms):
        yield Case(arms.__name__, "arms", 1000, 100_000, partial(partial, arms))
    yield Case(
        "LinearGaussian",
        "arms",
        1000,
        100_000,
        lambda k: partial(air.LinearGaussian, chances(k, 5)),
    )


def files() -> Iterator[Case]:
    def load(suffix: str, n: int) -> Work:
        return partial(air.load, saved(n, suffix))

    def chosen(k: int) -> Work:
        return partial(air.load, saved(5, actions=k), columns=bandit(5, k).actions[::2])

    def means(rounds: int) -> Work:
        np.savetxt("means.csv", chances(rounds, 3), "%.4f", ",", header="a,b,c", comments="")
        return partial(air.load_means, "means.csv")

    for suffix, large in {"csv": 30_000, "xlsx": 3000, "toml": 3000, "npz": 30_000}.items():
        yield Case(f"load, {suffix}", "hypotheses", 300, large, partial(load, suffix))
        yield on_class(f"save, {suffix}", 300, large, air.save, f"out.{suffix}")
    yield Case("load, csv", "actions", 30, 3000, lambda k: partial(air.load, saved(5, actions=k)))
    yield Case("load, columns=", "actions", 30, 3000, chosen)
    yield Case("load_means", "rounds", 1000, 100_000, means)
    yield Case("report", "rows", 3000, 300_000, lambda n: partial(air.report, logged(n)))
    yield Case(
        "load_means, results", "rows", 3000, 300_000, lambda n: partial(air.load_means, logged(n))
    )
    yield Case("load, contexts", "contexts", 10, 1000, lambda c: partial(air.load, segmented(c)))


def games() -> Iterator[Case]:
    def solve(pose: Any, rate: float, solver: Any, models: Any) -> object:
        return air.solve(pose(models, rate), solver)

    def certify(n: int) -> Work:
        solution = air.solve(air.AIR(bandit(n), 0.3))
        return partial(air.certify, solution.problem, solution.policy, solution.belief)

    def listed(count: int) -> Work:
        indices = [air.Index(row / row.sum()) for row in chances(count, 7)]
        return lambda: air.solve(air.AIR(bandit(70), 0.3, indices=indices))

    def allow(k: int) -> Work:
        arms = air.IndependentArms(k)
        return partial(air.AIR, arms, 0.3, allowed=arms.actions[::2])

    def assess(k: int) -> Work:
        return lambda: air.assess(air.IndependentArms(k, prior=30 * chances(k, 2))).ratio()

    for pose, rate in ((air.AIR, 0.3), (air.MAIR, 0.3), (air.DEC, 3.0)):
        yield on_class(f"solve, {pose.__name__}", 70, 7000, partial(solve, pose, rate, None))
    newton = partial(solve, air.AIR, 0.3, None)
    yield Case("solve, AIR", "actions", 7, 70, lambda k: partial(newton, bandit(70, k)), power=3)
    for solver in (air.MirrorDescent(), air.Conic()):
        name = f"solve, {type(solver).__name__}"
        yield on_class(name, 70, 700, partial(solve, air.AIR, 0.3, solver))
    yield Case(
        "solve, IndependentArms",
        "arms",
        70,
        7000,
        lambda k: partial(newton, air.IndependentArms(k)),
    )
    yield Case("AIR, allowed by label", "arms", 200, 20_000, allow)
    yield Case("solve, own indices", "indices", 7, 700, listed)
    yield Case("certify", "hypotheses", 70, 7000, certify)
    yield on_class(
        "information_ratio", 700, 70_000, lambda m: air.information_ratio(m, flat(7), m.prior)
    )
    yield on_class(
        "regret_and_information", 700, 70_000, lambda m: air.regret_and_information(m, m.prior)
    )
    yield Case("assess", "arms", 7, 700, assess)


def episodes() -> Iterator[Case]:
    def play(rule: str, horizon: int) -> Work:
        models = air.IndependentArms(7) if rule == "xu-zeevi" else bandit(23)
        return partial(air.simulate, make_rule(rule), models, horizon=horizon)

    def follow(truth: Callable[[int], Any], horizon: int) -> Work:
        return lambda: air.simulate(air.Thompson(), bandit(700), truth(horizon), horizon)

    def report(method: str, path: str, runs: int) -> Work:
        return partial(getattr(air.compare(bandit(23), horizon=30, runs=runs), method), path)

    for rule in RULES:
        yield Case(f"simulate, {rule}", "rounds", 300, 3000, partial(play, rule))
    yield on_class("simulate, ams", 23, 2300, partial(air.simulate, air.AMS(), horizon=100))
    truths: dict[str, Callable[[int], Any]] = {
        "Schedule": lambda t: air.Schedule([str(i % 700) for i in range(t)]),
        "Means": lambda t: air.Means(chances(t, 7)),
        "Outcomes": lambda t: air.Outcomes(bandit(t).likelihood),
        "Switch": lambda t: air.Switch(),
        "Adversary": lambda t: air.Adversary(),
        "Seasons": lambda t: air.Seasons(),
        "a function": lambda t: lambda history, policy: len(history) % 700,
    }
    for name, truth in truths.items():
        yield Case(f"simulate, {name}", "rounds", 300, 30_000, partial(follow, truth))
    yield Case(
        "compare", "runs", 3, 30, lambda n: partial(air.compare, bandit(23), horizon=100, runs=n)
    )
    yield Case(
        "Runs.regret_bound",
        "runs",
        30,
        3000,
        lambda n: air.simulate(air.AMS(), bandit(5, 2), None, 3, n).regret_bound,
    )
    yield Case("Comparison.plot", "runs", 3, 30, partial(report, "plot", "regret.png"))
    yield Case("Comparison.to_csv", "runs", 3, 30, partial(report, "to_csv", "regret.csv"))


def experiment(decisions: int) -> tuple[air.Agent, str]:
    """A stored five-arm test in which that many decisions are pending, and its file."""
    path = f"experiment-{next(_serial)}.db"
    agent = air.Agent(air.AMS(), air.IndependentArms(5), seed=7, storage=path)
    agent.ask(batch=decisions)
    return agent, path


def live() -> Iterator[Case]:
    def use(method: str, *arguments: Any) -> Callable[[int], Work]:
        return lambda n: partial(getattr(experiment(n)[0], method), *arguments)

    def answer(n: int) -> object:
        return experiment(n)[0].tell(range(1, n + 1), [i % 7 == 0 for i in range(n)])

    def settled(n: int) -> air.Agent:
        (agent := experiment(n)[0]).expire(0)
        return agent

    def revise(n: int) -> object:
        return settled(n).revise(range(1, n + 1), [i % 7 == 0 for i in range(n)])

    calls: dict[str, Callable[[int], Work]] = {
        "Agent, ask and tell a batch": partial(partial, answer),
        "Agent, ask and drop a batch": lambda n: lambda: experiment(n)[0].drop(range(1, n + 1)),
        "Agent.load": lambda n: partial(air.Agent.load, experiment(n)[1]),
        **{f"Agent.{method}": use(method) for method in ("ask", "status", "log", "pending")},
        "Agent, ask and expire a batch": lambda n: lambda: experiment(n)[0].expire(0),
        "Agent, ask, expire and revise": partial(partial, revise),
        "Agent, ask and add an action": lambda n: lambda: experiment(n)[0].add("new"),
        "Agent, with a history": lambda n: partial(
            air.Agent, air.Guarded(), air.IndependentArms(["5", "6", "7"]), history=logged(n)
        ),
        "Agent.copy": use("copy"),
        "Agent.report": lambda n: settled(n).report,
        "Agent.export": use("export", "log.csv"),
    }
    for name, prepare in calls.items():
        yield Case(name, "decisions", 100, 10_000, prepare)


def analyses() -> Iterator[Case]:
    yield on_class("minimax_regret", 7, 70, air.minimax_regret, 3)._replace(power=2)
    yield on_class("bayes_regret", 7, 700, air.bayes_regret, 3)
    yield on_class("regret_lower_bound", 7, 700, air.regret_lower_bound, 300)
    yield on_class("exact_regret", 7, 700, partial(air.exact_regret, air.AMS()), 3)
    yield on_class("regret_bounds", 7, 70, air.regret_bounds, 3)
    yield on_class("classify", 23, 2300, air.classify)
    yield Case("classify", "actions", 4, 40, lambda k: partial(air.classify, bandit(23, k)), 2)
    yield on_class("air_curve", 7, 230, air.air_curve)
    yield on_class("dec_curve", 7, 70, air.dec_curve)
    yield on_class("hull_dec", 23, 2300, air.hull_dec, 7.0)
    yield on_class("localised_dec", 23, 2300, air.localised_dec, 7.0, 0.3)
    yield on_class("constrained_dec", 23, 230, air.constrained_dec, 0.2)
    yield on_class("average_constrained_dec", 23, 2300, air.average_constrained_dec, 0.2)
    yield on_class("verify", 4, 40, air.verify)


def command(line: str) -> None:
    """Run `air-solver` as installed, which is to say with its bytecode cached."""
    settings = {"PYTHONPATH": str(Path(air.__file__).parents[1]), "PYTHONDONTWRITEBYTECODE": ""}
    words = line.format(new=next(_serial)).split()
    arguments = [sys.executable, "-m", "air_solver", *words]
    subprocess.run(arguments, env=os.environ | settings, check=True, stdout=subprocess.DEVNULL)


def commands() -> Iterator[Case]:
    def on_file(line: str, n: int) -> Work:
        return partial(command, line.replace("FILE", saved(n)))

    def on_experiment(line: str, n: int) -> Work:
        Path("told.csv").write_text("id,outcome\n" + "".join(f"{i + 1},no\n" for i in range(n)))
        return partial(command, line.replace("FILE", experiment(n)[1]))

    for line, small, large in (
        ("solve FILE", 70, 7000),
        ("run FILE --horizon 100 --runs 3 --jobs 1", 23, 2300),
        ("compare FILE --horizon 100 --runs 3 --jobs 1", 23, 2300),
        ("classify FILE", 23, 2300),
        ("curve FILE", 7, 70),
        ("verify FILE", 4, 40),
        ("live start new-{new}.db FILE", 70, 7000),
    ):
        name = " ".join(itertools.takewhile(str.isalpha, line.replace("FILE", "-").split()))
        yield Case(f"air-solver {name}", "hypotheses", small, large, partial(on_file, line))
    for line, make, unit, sizes in (
        ("report FILE", logged, "rows", (3000, 300_000)),
        ("live start new-{new}.db --history FILE", logged, "rows", (3000, 300_000)),
        ("compare FILE --horizon 100 --runs 3 --jobs 1", segmented, "contexts", (3, 300)),
    ):
        name = " ".join(itertools.takewhile(str.isalpha, line.replace("FILE", "-").split()))
        yield Case(
            f"air-solver {name}",
            unit,
            *sizes,
            lambda n, x=line, f=make: partial(command, x.replace("FILE", f(n))),
        )
    for verb, rest in {
        "ask": "",
        "tell": "told.csv",
        "drop": "1",
        "status": "",
        "report": "",
        "expire": "--older-than 0s",
        "export": "",
    }.items():
        prepare = partial(on_experiment, f"live {verb} FILE {rest}")
        yield Case(f"air-solver live {verb}", "decisions", 100, 10_000, prepare)


def cpu_time() -> float:
    spent = os.times()
    return time.process_time() + spent.children_user + spent.children_system


def seconds(work: Work, clock: Callable[[], float] = cpu_time, budget: float = 0.1) -> float:
    """The least time of up to five tries; of fewer once they have taken `budget` seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < budget:
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def shown(duration: float) -> str:
    return f"{duration:.2f} s" if duration >= 1 else f"{float(f'{duration * 1e3:.2g}'):g} ms"


def measure(case: Case) -> bool:
    """Print a row, and say whether it holds."""
    if not case.name.startswith("air-solver"):
        case.prepare(case.small)()  # imports, and loads the compiled code
    small, large = (seconds(case.prepare(size)) for size in (case.small, case.large))
    growth = case.large / case.small
    limit = small * SLACK * growth**case.power
    if large > limit:  # a large input can be the first to need a library or a kernel
        large = seconds(case.prepare(case.large))
    holds = large <= limit
    print(
        f"| `{case.name}` | {case.small:,} to {case.large:,} {case.unit} | {shown(small)} "
        f"| {shown(large)} | {growth:.0f} | {large / small:.1f}{'' if holds else ' (miss)'} |",
        flush=True,
    )
    return holds


def main(*words: str) -> int:
    groups = (classes, files, games, episodes, live, analyses, commands)
    cases = [case for group in groups for case in group()]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        command("solve pricing")
        print("| Call | Input | Small | Large | Size factor | Time factor |")
        print("|---|---|--:|--:|--:|--:|")
        held = [measure(c) for c in cases if not words or any(word in c.name for word in words)]
        listing, start = (
            seconds(partial(command, line), time.perf_counter, budget=3)
            for line in ("examples", "solve pricing")
        )
    print(
        f"\nOn the wall clock, `air-solver examples` takes {shown(listing)}, and "
        f"`air-solver solve pricing` {shown(start)} (target {START_TARGET:g} s)."
    )
    return int(not all(held) or start > START_TARGET)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
