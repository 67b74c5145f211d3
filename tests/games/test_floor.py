"""A floor on the policy, against the same game with the floor's vertices as its only policies."""

import numpy as np
import pytest
from scipy.optimize import linprog

import air_solver as air
from tests.random_games import FAMILIES, KINDS, corners, noisy, pose

SOLVERS = [air.Newton(), air.MirrorDescent(), air.Conic()]


def some_floor(rng, count):
    return (
        rng.dirichlet(np.ones(count))
        * rng.choice([1e-6, 0.05, 0.6, 0.999])
        * (rng.random(count) < 0.8)
    )


def assert_proved(solution, floor, tol, **settings):
    """Games with a pinned player know nothing of floors, and give each side of the bracket."""
    problem = solution.problem
    assert (solution.policy >= floor - 1e-12).all()
    held = pose(problem.models, policy=solution.policy, **settings)
    upper = air.certify(held, belief=solution.belief, log_posterior=solution.log_posterior).upper
    vertices = floor + (1 - floor.sum()) * np.eye(len(floor))
    lowers = [
        air.certify(pose(problem.models, policy=p, **settings), belief=solution.belief).lower
        for p in vertices
    ]
    assert upper - min(lowers) <= 1.01 * tol
    assert (solution.lower, solution.upper) == pytest.approx((min(lowers), upper), abs=1e-9)


@pytest.mark.parametrize("seed", range(60))
def test_newton_certifies_random_floors(seed):
    rng = np.random.default_rng(seed)
    models = FAMILIES[seed % len(FAMILIES)](rng, rng.integers(2, 60), rng.integers(2, 6))
    floor, settings = (
        some_floor(rng, len(models.actions)),
        {"kind": KINDS[seed % 3], "eta": 10 ** rng.uniform(-2, 1)},
    )
    assert_proved(
        air.solve(pose(models, floor=floor, **settings), tol=1e-7), floor, 1e-7, **settings
    )


@pytest.mark.parametrize("solver", SOLVERS[1:], ids=repr)
@pytest.mark.parametrize("kind", KINDS)
def test_the_other_solvers_keep_to_it(solver, kind):
    models, floor = noisy(np.random.default_rng(1), 9, 4), np.array([0.4, 0, 0.3, 0.05])
    solution = air.solve(pose(models, kind, 2.0, floor=floor), solver, tol=1e-3)
    assert_proved(solution, floor, 1e-3, kind=kind, eta=2.0)
    assert solution.lower > air.solve(pose(models, kind, 2.0)).upper


@pytest.mark.parametrize("solver", SOLVERS, ids=repr)
def test_the_dec_is_a_linear_programme(solver):
    problem = air.DEC(noisy(np.random.default_rng(2), 20, 4), 3.0, floor=[0.5, 0.1, 0, 0.2])
    rows = np.column_stack([problem.payoff, -np.ones(20)])
    bounds = [*((x, 1) for x in problem.floor), (None, None)]
    value = linprog([0] * 4 + [1], rows, np.zeros(20), [[1] * 4 + [0]], [1], bounds).fun
    solution = air.solve(problem, solver)
    assert solution.lower - 1e-9 <= value <= solution.upper + 1e-9


def test_arms_agree_with_their_listed_corners():
    settings = {"eta": 0.7, "reference": [0.7, 0.2, 0.1], "floor": {"2": 0.4, "1": 0.1}}
    arms, listed = (
        air.solve(air.AIR(x, **settings)) for x in (air.IndependentArms(3), corners(None, 0, 3))
    )
    assert arms.value == pytest.approx(listed.value, abs=2e-6)
    assert arms.policy[2] == pytest.approx(0.4, abs=1e-3)


def test_a_floor_that_sums_to_one_pins_the_policy_and_barred_actions_have_none():
    models = noisy(np.random.default_rng(3), 7, 4)
    pinned = air.solve(air.AIR(models, 1, policy=[0.5, 0.5, 0, 0], allowed=["0", "1"]))
    floored = air.solve(air.AIR(models, 1, floor=0.5, allowed=["0", "1"]))
    assert floored.policy.tolist() == [0.5, 0.5, 0, 0]
    assert floored.value == pytest.approx(pinned.value, abs=1e-6)


def test_against_a_pinned_belief_the_rest_goes_to_the_best_reply():
    solution = air.solve(air.AIR(air.ModelClass.two_arms(), 1e6, belief=[0, 1], floor=0.1))
    assert solution.policy == pytest.approx([0.1, 0.9])
    assert solution.gap < 1e-12


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"floor": 0.6}, "adds up to 1.2"),
        ({"floor": -0.1}, "from 0 to 1"),
        ({"floor": [0.1, np.nan]}, 'action "unknown"'),
        ({"floor": {"other": 0.1}}, 'no action "other"'),
        ({"floor": 0.2, "policy": [0.9, 0.1]}, "below the floor"),
    ],
)
def test_bad_floors_are_refused(settings, message):
    with pytest.raises(air.InputError, match=message):
        air.AIR(air.ModelClass.two_arms(), 1, **settings)
