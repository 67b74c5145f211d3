"""`air-solver compile`, and the helper process that shortens a command's first run."""

import atexit
import concurrent.futures
import contextlib
import functools
import io
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Callable

import click

import air_solver as air
from air_solver.cli.common import json_option, progress_bar, say, show_json
from air_solver.compiling.cache import LAYERS, cache_folder
from air_solver.compiling.progress import WATCH
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.rules.catalogue import make_rule, playable, rule_names
from air_solver.rules.learner import Learner

_CLASSES: dict[str, Callable[[], Models]] = {
    "arms": lambda: air.IndependentArms(2),
    "gaussian": lambda: air.GaussianArms(2),
    "linear": lambda: air.LinearGaussian([[1, 0], [0, 1]]),
    "listed": air.ModelClass.two_arms,
    "contexts": lambda: air.Contextual(dict.fromkeys("ab", air.ModelClass.two_arms())),
    "segments": lambda: air.Contextual(dict.fromkeys("ab", air.IndependentArms(2))),
}


def _simulate(rule: str, kind: str) -> None:
    air.simulate(make_rule(rule), _CLASSES[kind](), horizon=2)


def _drive(rule: str, kind: str) -> None:
    agent = air.Agent(make_rule(rule), _CLASSES[kind]())
    Learner(agent.rule, agent.models).inform(0, [air.Feedback(0, 1.0)])
    agent.tell(agent.ask(context="a" if agent.models.contexts else None).id, 1)
    agent.status()


def _certify() -> None:
    air.solve(air.AIR(air.ModelClass.two_arms(), 1, belief=[0.5, 0.5]))


def _solve() -> None:
    air.solve(air.AIR(air.ModelClass.bernoulli([[m / 2000, 0.5] for m in range(2000)]), 1))


def _analyse() -> None:
    air.bayes_regret(models := air.ModelClass.two_arms(), 2)
    air.regret_and_information(models)
    air.DEC(models, 1)
    air.assess(air.IndependentArms(2))
    air.assess(air.GaussianArms(2))


JOBS: dict[str, Callable[[], object]] = {
    "solve": _solve,
    "certify": _certify,
    "analyse": _analyse,
    "mirror": lambda: air.solve(air.AIR(air.ModelClass.two_arms(), 1), air.MirrorDescent()),
    "solve:arms": lambda: air.solve(air.AIR(air.IndependentArms(2), 1)),
} | {
    f"{job.__name__[1:]}:{rule}:{kind}": functools.partial(job, rule, kind)
    for kind in _CLASSES
    for rule in rule_names()
    for job in (_simulate, _drive)
}
"""Small calls, each of which needs some kernels."""


def run_job(name: str) -> None:
    _, *target = name.split(":")
    with contextlib.redirect_stderr(io.StringIO()):
        if len(target) < 2 or playable(target[:1], _CLASSES[target[1]]()):
            JOBS[name]()


def compile_aside(*jobs: str) -> None:
    """If this process has to compile, another core does these jobs, which it will need later."""

    def start() -> None:
        code = "import sys, air_solver.cli.compile as x; list(map(x.run_job, sys.argv[1:]))"
        quiet = subprocess.DEVNULL
        with contextlib.suppress(OSError):
            command = [sys.executable, "-P", "-c", code, *jobs]
            atexit.register(
                _stop, subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
            )

    if (os.cpu_count() or 1) > 1:
        WATCH.on_first = start


def _stop(helper: subprocess.Popen[bytes]) -> None:
    helper.kill()
    helper.wait()


@click.command(name="compile")
@click.option("--jobs", type=click.IntRange(1, 64), help="Cores to use.  [default: up to 4]")
@json_option
def compile_all(jobs: int | None, as_json: bool) -> None:
    """Compile every solver and built-in rule now, as for an image or CI, so that no run waits."""
    began, folder = time.monotonic(), cache_folder(LAYERS[1])
    if not (folder and os.access(folder, os.W_OK)):
        raise InputError("There is nowhere to keep the code: set AIR_SOLVER_CACHE to a folder.")
    workers, spawn = jobs or min(os.cpu_count() or 1, 4), multiprocessing.get_context("spawn")
    with (
        progress_bar("Compiling") as progress,
        concurrent.futures.ProcessPoolExecutor(workers, spawn) as pool,
    ):
        for done, _ in enumerate(pool.map(run_job, JOBS), 1):
            progress(done, len(JOBS))
    seconds = time.monotonic() - began
    if as_json:
        show_json({"cache": str(folder.parent), "seconds": seconds})
    else:
        say(f"Compiled into {folder.parent}, in {seconds:.0f} s.")
