import os
import pickle
import signal
import threading
import time
import tracemalloc

import joblib
import numpy as np
import pytest

import air_solver as air
from air_solver.rules.sampling import sample
from air_solver.simulation import workers

MEANS = np.array([[0.7, 0.3, 0.2], [0.2, 0.6, 0.4], [0.3, 0.4, 0.5]])
MODELS = air.ModelClass.bernoulli(MEANS, hypotheses=["x", "y", "z"])


def assert_same(ours, theirs):
    for name in ("regret", "actions", "plays", "skipped"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


def test_sampling_inverts_the_distribution_and_avoids_zeros():
    chances = np.array([0, 0.25, 0, 0.75 - 1e-12, 0])
    assert [sample(chances, u) for u in (0.0, 0.2499, 0.25, 1 - 1e-16)] == [1, 1, 3, 3]


@pytest.mark.parametrize("delay", [0, 1, 7, 29, 30, 10**12])
def test_an_outcome_arrives_after_the_delay_and_none_is_lost(delay):
    log = []

    class Diary(air.CustomRule):
        def policy(self):
            log.append("plan")
            return [0.2, 0.3, 0.5]

        def learn(self, *seen):
            log.append(seen)

    runs = air.simulate(Diary(), MODELS, 0, horizon=30, delay=delay, record=True)
    seen = [(i, entry) for i, entry in enumerate(log) if entry != "plan"]
    assert len(seen) == 30
    for t, (i, entry) in enumerate(seen):
        action = runs.actions[0, t]
        assert entry == (action, runs.outcomes[0, t], [0.2, 0.3, 0.5][action])
        assert log[:i].count("plan") == min(t + 1 + delay, 30)


def test_slicing_and_further_runs_change_nothing(monkeypatch):
    settings = {"truth": air.Switch(), "horizon": 300, "delay": 5}
    whole = air.simulate(air.IDS(), MODELS, runs=3, **settings)
    more = air.simulate(air.IDS(), MODELS, runs=5, **settings)
    np.testing.assert_array_equal(more.actions[:3], whole.actions)
    monkeypatch.setattr(workers, "LONGEST_SLICE", 7)
    assert_same(air.simulate(air.IDS(), MODELS, runs=3, **settings), whole)


@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_workers_change_nothing_and_progress_adds_up(backend):
    settings, reports = {"truth": air.Switch(), "horizon": 200, "runs": 21}, []
    with joblib.parallel_config(backend):
        spread = air.simulate(
            air.Thompson(), MODELS, n_jobs=2, progress=lambda *r: reports.append(r), **settings
        )
    assert_same(spread, air.simulate(air.Thompson(), MODELS, **settings))
    assert reports == sorted(reports)
    assert reports[-1] == (4200, 4200)


def test_a_dask_cluster_changes_nothing():
    distributed = pytest.importorskip("distributed")
    alone = air.simulate(air.Thompson(), MODELS, horizon=100, runs=9)
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster),
        joblib.parallel_config("dask"),
    ):
        assert_same(air.simulate(air.Thompson(), MODELS, horizon=100, runs=9, n_jobs=-1), alone)
        assert sum(map(len, cluster.scheduler.transition_log)) > 0


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_interrupt_ends_a_simulation_that_would_take_days(n_jobs):
    air.simulate(air.Thompson(), MODELS, horizon=1)
    timer = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    reports = []

    def progress(done, total):
        reports.append(done)
        if len(reports) == 1:
            timer.start()

    endless = {"horizon": 10**11, "runs": 2, "summary": True}
    with pytest.raises(KeyboardInterrupt):
        air.simulate(air.Thompson(), MODELS, n_jobs=n_jobs, progress=progress, **endless)
    count = len(reports)
    time.sleep(0.2)
    assert len(reports) <= count + n_jobs


def test_a_summary_is_the_same_run_at_fewer_rounds():
    full, brief = (air.simulate(air.IDS(), MODELS, None, 1003, 4, summary=s) for s in (False, True))
    assert brief.rounds[-1] == 1003
    assert brief.actions is None
    np.testing.assert_array_equal(brief.regret, full.regret[:, brief.rounds - 1])
    np.testing.assert_array_equal(brief.plays, [np.bincount(a, minlength=3) for a in full.actions])


@pytest.mark.parametrize("truth", [None, air.Switch()])
def test_a_summary_needs_no_more_memory_for_a_longer_horizon(truth):
    def peak(horizon):
        tracemalloc.start()
        air.simulate(air.Uniform(), MODELS, truth, horizon=horizon, runs=2, summary=True)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    air.simulate(air.Uniform(), MODELS, horizon=1)
    assert peak(1_000_000) < 1.5 * peak(100_000)


def test_replay_finds_the_recorded_policies_in_any_order():
    runs = air.simulate(air.IDS(), MODELS, horizon=50, runs=2, delay=2, record=True)
    for run in (1, 0, 0):
        history = runs.history(run, points=7)
        np.testing.assert_array_equal(history.policy, runs.policies[run, history.round])
    assert_same(pickle.loads(pickle.dumps(runs)), runs)
    with pytest.raises(air.InputError, match="t counts from 0 to 49"):
        runs.solution(0, 50)
    with pytest.raises(air.InputError, match="IDS solves no saddle point"):
        runs.solution(0, 0)


def test_an_unseeded_simulation_says_which_seed_it_took():
    runs = air.simulate(air.Uniform(), MODELS, seed=None)
    assert_same(air.simulate(air.Uniform(), MODELS, seed=runs.seed), runs)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rule": air.IDS}, r"IDS\(\), with brackets"),
        ({"models": MEANS}, "needs a model class"),
        ({"truth": 3}, "no hypothesis 3"),
        ({"truth": "w"}, 'no hypothesis "w"'),
        ({"truth": [0.1, 0.2, 0.3]}, "air.Means"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 10**14, "summary": True}, "too long; the limit is"),
        ({"runs": 2.5}, "runs"),
        ({"seed": -1}, "seed"),
        ({"delay": -1}, "delay"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"record": True, "summary": True}, "one of them"),
        ({"runs": 10**6, "horizon": 10**7}, r"summary=True.*GiB"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(air.InputError, match=message):
        air.simulate(**({"rule": air.Uniform(), "models": MODELS} | settings))
