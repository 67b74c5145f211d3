"""The default solver on the games that break the others."""

import signal
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import air_solver as air
from air_solver.solvers.newton import sifting
from tests.random_games import FAMILIES, KINDS, assert_certified, graded, noisy, pose


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 2**32),
    family=st.sampled_from(FAMILIES),
    kind=st.sampled_from(KINDS),
    n=st.sampled_from([1, 2, 5, 20, 90]),
    k=st.integers(1, 7),
    log_eta=st.floats(-4, 2),
    spread=st.sampled_from([0, 1, 10, 1000]),
    pinned=st.booleans(),
)
def test_any_game_is_certified(seed, family, kind, n, k, log_eta, spread, pinned):
    rng = np.random.default_rng(seed)
    models = family(rng, n, k)
    logits = pose(models, kind, 1).log_reference
    logits += spread * rng.normal(size=len(logits))
    policy = rng.dirichlet(np.full(models.shape[1], 0.3)) if pinned else None
    problem = pose(models, kind, 10**log_eta, log_reference=logits, policy=policy)
    assert_certified(air.solve(problem, tol=1e-6), 1e-6)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_an_everyday_eta_on_extreme_rewards(kind, unit):
    models = noisy(np.random.default_rng(0), 15, 4)
    problem = pose(models.replace(rewards=models.rewards * unit), kind, 0.1)
    assert_certified(air.solve(problem), 1e-6 * unit)


@pytest.mark.parametrize("kind", KINDS)
def test_a_warm_start_saves_steps(kind):
    models = graded(np.random.default_rng(1), 60, 5)
    first = air.solve(pose(models, kind, 0.1))
    assert air.solve(first.problem, warm_start=first).steps == 0
    saved = 0
    for following in first.log_posterior[first.policy > 0.01].reshape(
        -1, len(first.problem.reference)
    ):
        problem = pose(models, kind, 0.1, log_reference=following)
        warm = air.solve(problem, warm_start=first)
        assert_certified(warm, 1e-6)
        saved += air.solve(problem).steps - warm.steps
    assert saved > 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_misleading_warm_start_does_no_harm(kind):
    rng = np.random.default_rng(2)
    stranger = air.solve(pose(noisy(rng, 60, 4), kind, 5, allowed=[0, 1]), air.MirrorDescent())
    assert_certified(air.solve(pose(noisy(rng, 60, 4), kind, 0.01), warm_start=stranger), 1e-6)


def test_many_more_actions_than_hypotheses():
    assert_certified(air.solve(air.AIR(air.ModelClass.one_sparse(8), 0.5, "stochastic")), 1e-6)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a POSIX timer")
@pytest.mark.parametrize("solver", [air.Newton(10**9), air.MirrorDescent(10**9)], ids=repr)
def test_a_signal_stops_a_solve_that_would_not_end(solver):
    air.solve(air.AIR(air.ModelClass.two_arms(), 1), solver)
    problem = air.AIR(noisy(np.random.default_rng(3), 2000, 40), 0.01)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    started = time.process_time()
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            air.solve(problem, solver, tol=1e-17)
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert time.process_time() - started < 10  # it stopped in the kernel, not after it


@pytest.mark.parametrize("kind", ["adversarial", "stochastic"])
def test_a_long_list_is_sifted_to_the_same_value(kind, monkeypatch):
    problem, reads = pose(noisy(np.random.default_rng(3), 3000, 3), kind, 0.3), []
    read = sifting._price
    monkeypatch.setattr(sifting, "_price", lambda *x: reads.append(x) or read(*x))
    sifted = air.solve(problem)
    assert reads
    assert_certified(sifted, 1e-6)
    monkeypatch.setattr(sifting, "_ROUNDS", 1)  # the plain search then takes over
    assert air.solve(problem).value == pytest.approx(sifted.value, abs=1e-6)


@pytest.mark.parametrize("kind", ["adversarial", "stochastic", "model"])
@pytest.mark.parametrize("seed", range(8))
def test_outcomes_that_an_action_cannot_have_are_left_out_of_the_system(kind, seed):
    rng = np.random.default_rng(seed)
    possible = (rng.random((5, 6)) < 0.3) | np.eye(6, dtype=bool)[rng.integers(6, size=5)]
    weights = rng.random((rng.choice([3, 40]), 5, 6)) * possible
    models = air.ModelClass.categorical(weights / weights.sum(2, keepdims=True), rng.random(6))
    problem = pose(models, kind, 10 ** rng.uniform(-2, 1))
    assert problem.game.pairs.rank == max(possible.sum() - 5, 5) + 1
    assert_certified(air.solve(problem, tol=1e-7), 1e-7)


@pytest.mark.parametrize(("spread", "eta"), [(0, 0.1), (1, 30), (8, 1)])
def test_a_long_mair_started_from_a_sample_has_the_same_value(spread, eta, monkeypatch):
    rng = np.random.default_rng(spread)
    means = rng.random((6000, 3)).round(1 + spread)
    problem = air.MAIR(
        air.ModelClass.bernoulli(means), eta, log_reference=spread * rng.normal(size=6000)
    )
    started = air.solve(problem)
    monkeypatch.setattr("air_solver.solvers.newton.sampled", lambda search: search)
    plain = air.solve(problem)
    assert started.steps != plain.steps
    assert max(started.lower, plain.lower) <= min(started.upper, plain.upper)


@pytest.mark.parametrize("kind", KINDS)
def test_a_levelled_update_rule_beats_the_posterior_of_its_belief(kind):
    gains = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        found = air.solve(pose(noisy(rng, 40, 6), kind, 0.3), tol=1e-4)
        assert_certified(found, 1e-4)
        gains.append(air.certify(found.problem, found.policy, found.belief).upper - found.upper)
    assert min(gains) > -1e-6
    assert max(gains) > 1e-5
