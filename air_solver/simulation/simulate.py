"""`simulate`: one rule against one truth, many times over."""

import functools
import numbers
import secrets
import warnings
from collections.abc import Iterable

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.labels import Key, listed, shown
from air_solver.rules.rule import Rule, as_rule
from air_solver.simulation.episode import Study
from air_solver.simulation.reacting import Truth, as_environment
from air_solver.simulation.runs import Runs
from air_solver.simulation.sources import source_of
from air_solver.simulation.workers import Progress, play_runs

DEFAULT_HORIZON = 1000

MAX_HORIZON = 10**11
"""Past this even the quickest rule takes hours over one run, which no second core can share."""

SUMMARY_COLUMNS = 200
"""A summary keeps each run's regret at no more than this many evenly spaced rounds."""


def simulate(
    rule: Rule,
    models: Models,
    truth: Truth = None,
    horizon: int | None = None,
    runs: int = 1,
    seed: int | None = 0,
    *,
    delay: int = 0,
    batch: int = 1,
    contexts: Iterable[Key] | None = None,
    n_jobs: int = 1,
    record: bool = False,
    summary: bool = False,
    progress: Progress | None = None,
) -> Runs:
    """Play `rule` on `models` for `horizon` rounds, `runs` times.

    truth: a hypothesis, None for a draw from the prior in each run, or an environment:
        `Switch`, `Seasons`, `Schedule`, `Means`, `Outcomes` or `Adversary`.
        Or a function of the history and the policy, which returns a hypothesis, a mixture or means.
    horizon: by default all the rounds of a truth given round by round, and otherwise 1,000.
    seed: with the run's number, decides a run; None picks one. Under one seed every rule meets
        the same truths and the same noise.
    delay: how many further decisions are made before an outcome is seen.
    batch: decisions come this many at a time from one policy, which knows every outcome but those
        of the `delay` decisions before it.
    contexts: their order, one per round. By default they arrive by the class's weights.
    n_jobs: joblib's number of workers, -1 for all cores. It does not affect the result.
    record: also keep every round's policy and outcome.
    summary: keep no actions, and the regret at 200 rounds only, whatever the horizon.
    progress: called with the number of rounds played so far, and the number in all.
    """
    study = plan_study(
        rule, models, truth, horizon, seed, delay, batch, contexts, record=record, summary=summary
    )
    return run_study(study, runs, n_jobs, progress)


def plan_study(
    rule: Rule,
    models: Models,
    truth: Truth,
    horizon: int | None,
    seed: int | None,
    delay: int,
    batch: int,
    contexts: Iterable[Key] | None,
    *,
    record: bool = False,
    summary: bool = False,
) -> Study:
    """Check `simulate`'s settings."""
    if record and summary:
        raise InputError("record keeps every round and summary does not; ask for one of them.")
    source_of(models)
    environment = as_environment(truth).on(models)
    order = None if contexts is None else _order(contexts, models)
    if horizon is None:
        horizon = environment.rounds or (DEFAULT_HORIZON if order is None else len(order))
    horizon = checks.whole(horizon, "horizon")
    if horizon > MAX_HORIZON:
        raise InputError(f"A horizon of {horizon:,} is too long; the limit is {MAX_HORIZON:,}.")
    if order is not None and len(order) < horizon:
        raise InputError(f"contexts has {len(order):,} rounds, but the horizon is {horizon:,}.")
    batch = min(checks.whole(batch, "batch"), horizon)
    return Study(
        as_rule(rule),
        models,
        environment,
        horizon,
        delay=checks.whole(delay, "delay", least=0),
        seed=as_seed(seed),
        batch=batch,
        order=order,
        stride=-(-horizon // (batch * SUMMARY_COLUMNS)) * batch if summary else 1,
        keeps_actions=not summary,
        keeps_policies=bool(record),
    )


def _order(contexts: Iterable[Key], models: Models) -> Array:
    position = functools.lru_cache(None, typed=True)(models.context_position)
    try:
        return np.fromiter(map(position, listed(contexts, "contexts, one per round,")), np.int64)
    except TypeError:
        raise InputError("contexts must hold a label or a position for each round.") from None


def as_seed(seed: int | None) -> int:
    return secrets.randbits(53) if seed is None else checks.whole(seed, "seed", 0, 2**256)


def run_study(study: Study, runs: int, n_jobs: int, progress: Progress | None) -> Runs:
    study.require_room(runs)
    if not isinstance(n_jobs, numbers.Integral) or not 0 < abs(int(n_jobs)) < 10**6:
        raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {shown(n_jobs)}.")
    result = Runs(study, play_runs(study, int(runs), int(n_jobs), progress))
    if result.uncertified.any():
        warnings.warn(result.uncertified_note, RuntimeWarning, stacklevel=3)
    return result
