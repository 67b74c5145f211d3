"""Every solver on every problem, judged by the definitions and by each other."""

import importlib.util

import numpy as np
import pytest
from scipy.optimize import linprog

import air_solver as air
from tests.random_games import FAMILIES, KINDS, assert_certified, noisy, pose

SOLVERS = [(air.Newton(), 1e-8), (air.MirrorDescent(), 1e-4), (air.Conic(), 1e-4)]
if importlib.util.find_spec("ecos"):
    SOLVERS.append((air.Conic("ECOS"), 1e-4))
every_solver = pytest.mark.parametrize(("solver", "tol"), SOLVERS, ids=repr)


def assert_agree(solutions):
    assert max(s.lower for s in solutions) <= min(s.upper for s in solutions) + 1e-12


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("variant", ["plain", "allowed", "policy", "belief"])
def test_the_solvers_certify_overlapping_brackets(family, kind, variant):
    rng = np.random.default_rng(1)
    models = family(rng, 9, 4)
    settings = {
        "plain": {"reference": rng.dirichlet(np.full(models.shape[kind != "model"], 3))},
        "allowed": {"allowed": [0, 2, 3]},
        "policy": {"policy": [0.5, 0, 0.2, 0.3]},
        "belief": {"belief": rng.dirichlet(np.ones(models.shape[0]))},
    }[variant]
    problem = pose(models, kind, 0.5, **settings)
    solutions = [air.solve(problem, solver, tol) for solver, tol in SOLVERS]
    for solution, (_, tol) in zip(solutions, SOLVERS, strict=True):
        assert_certified(solution, tol)
    assert_agree(solutions)
    program = air.Conic().formulate(problem)
    assert program.solve("CLARABEL") == pytest.approx(solutions[0].value, abs=1e-5)


@every_solver
@pytest.mark.parametrize("divergence", ["hellinger", "kl", "squared"])
@pytest.mark.parametrize(("n", "k", "gamma"), [(8, 3, 0.5), (150, 6, 10), (3, 40, 3)])
def test_the_dec_agrees_with_linprog(solver, tol, divergence, n, k, gamma):
    problem = air.DEC(noisy(np.random.default_rng(n), n, k), gamma, divergence=divergence)
    expected = linprog(
        [0] * k + [1],
        np.column_stack([problem.payoff, -np.ones(n)]),
        np.zeros(n),
        [[1] * k + [0]],
        [1],
        [(0, None)] * k + [(None, None)],
    ).fun
    solution = air.solve(problem, solver, tol)
    assert solution.lower - 1e-9 <= expected <= solution.upper + 1e-9
    assert solution.upper == pytest.approx((problem.payoff @ solution.policy).max(), abs=1e-12)
    assert solution.lower == pytest.approx((solution.belief @ problem.payoff).min(), abs=1e-12)


@every_solver
def test_the_dec_with_a_player_pinned_or_actions_barred(solver, tol):
    models = noisy(np.random.default_rng(0), 7, 3)
    payoff, policy, belief = air.DEC(models, 2).payoff, np.array([0.2, 0, 0.8]), np.full(7, 1 / 7)
    for settings, expected in [
        ({"policy": policy}, (payoff @ policy).max()),
        ({"belief": belief}, (belief @ payoff).min()),
    ]:
        solution = air.solve(air.DEC(models, 2, **settings), solver, tol)
        assert solution.value == pytest.approx(expected, abs=tol)
    smaller = air.ModelClass.bernoulli(models.rewards[:, 1:])
    barred = air.solve(air.DEC(models, 2, allowed=[1, 2]), solver, tol)
    assert_agree([barred, air.solve(air.DEC(smaller, 2))])


@pytest.mark.parametrize("kind", KINDS)
def test_barring_actions_is_deleting_them(kind):
    models = noisy(np.random.default_rng(2), 12, 5)
    smaller = air.ModelClass.bernoulli(models.rewards[:, [1, 3, 4]])
    barred = air.solve(pose(models, kind, 0.3, allowed=["1", 3, 4]))
    assert barred.policy[[0, 2]].tolist() == [0, 0]
    assert_agree([barred, air.solve(pose(smaller, kind, 0.3))])


@every_solver
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "means", [[[0.3]], [[0.2, 0.9]], [[0.2], [0.9]], [[0.5, 0.5]] * 3, [[0, 0], [0, 0]]]
)
def test_degenerate_classes(solver, tol, kind, means):
    problem = pose(air.ModelClass.bernoulli(means), kind, 0.5)
    assert_certified(air.solve(problem, solver, tol), tol)


@every_solver
def test_two_revealing_arms_have_a_closed_form(solver, tol):
    # The belief is even by symmetry; regret is 1/2, and either arm tells all of log 2.
    solution = air.solve(air.MAIR(air.ModelClass.bernoulli(np.eye(2)), 3.0), solver, tol)
    assert solution.value == pytest.approx(0.5 - np.log(2) / 3, abs=tol)


@pytest.mark.parametrize("solver", [solver for solver, _ in SOLVERS], ids=repr)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_value_scales_with_the_rewards(solver, kind, unit):
    models = noisy(np.random.default_rng(3), 10, 3)
    scaled = models.replace(rewards=(models.rewards + 5) * unit)
    expected = air.solve(pose(models, kind, 0.2)).value
    solution = air.solve(pose(scaled, kind, 0.2 / unit), solver)
    assert solution.lower / unit - 1e-6 <= expected <= solution.upper / unit + 1e-6


def test_failure_carries_a_valid_bracket():
    problem = air.AIR(noisy(np.random.default_rng(4), 30, 5), 0.1)
    for solver in (air.Newton(max_steps=2), air.MirrorDescent(max_steps=2)):
        with pytest.raises(air.ConvergenceError, match="stopped with a gap") as caught:
            air.solve(problem, solver, tol=1e-8)
        assert_certified(caught.value.solution, caught.value.solution.gap)
        assert_agree([caught.value.solution, air.solve(problem)])


def test_a_problem_too_large_for_memory_is_refused_with_its_size():
    problem = air.AIR(air.ModelClass.bernoulli(np.full((300, 30_000), 0.5)), 0.1)
    with pytest.raises(air.InputError, match=r"300 hypotheses × 30,000 actions.*the limit is"):
        air.solve(problem)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda problem: air.solve(problem.models), "takes an AIR"),
        (lambda problem: air.solve(problem, "newton"), "solver must be"),
        (lambda problem: air.solve(problem, tol=0), "tol must be"),
        (lambda problem: air.solve(problem, warm_start=1), "warm_start must be"),
        (lambda problem: air.Conic("SCS"), "backend must be"),
        (lambda problem: air.Newton(0), "max_steps must be"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(air.InputError, match=message):
        call(air.AIR(air.ModelClass.two_arms(), 1))
