import itertools

import cvxpy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import air_solver as air

DIVERGENCES = ["hellinger", "kl", "squared"]
LINE = np.linspace([0, 1], [1, 0], 4001)


def bernoulli(seed, count, actions):
    return air.ModelClass.bernoulli(
        np.random.default_rng(seed).uniform(0.05, 0.95, (count, actions))
    )


@pytest.mark.parametrize("divergence", DIVERGENCES)
@pytest.mark.parametrize("gamma", [0.3, 20])
def test_the_hull_matches_a_fine_grid_of_mixtures(divergence, gamma):
    means = np.array([[0.9, 0.2, 0.5], [0.1, 0.7, 0.45]])
    models, grid = air.ModelClass.bernoulli(means), air.ModelClass.bernoulli(LINE @ means)
    result = air.hull_dec(models, gamma, divergence=divergence)
    listed = air.DEC(grid, gamma, divergence=divergence)
    assert result.value == pytest.approx(air.solve(listed).value, abs=3e-6)
    assert (listed.payoff @ result.policy).max() <= result.upper + 1e-12


@pytest.mark.parametrize("actions", [2, 3, 5])
def test_unrestricted_arms_have_the_known_dec(actions):
    corners = air.ModelClass.bernoulli(list(itertools.product((0, 1), repeat=actions)))
    result = air.hull_dec(corners, 50, divergence="squared", tol=1e-9)
    assert result.value == pytest.approx((actions - 1) / (4 * 50), abs=1e-8)


def test_inverse_gap_weighting_attains_it():
    centre, gamma = np.array([0.55, 0.5, 0.45]), 100
    corners = np.array(list(itertools.product((0, 1), repeat=3)))
    weights = np.where(corners, centre, 1 - centre).prod(1)
    result = air.hull_dec(air.ModelClass.bernoulli(corners), gamma, weights, "squared", tol=1e-9)
    assert result.value == pytest.approx(2 / (4 * gamma), abs=1e-8)
    assert np.ptp(1 / result.policy + 4 * gamma * centre) < 0.01


@settings(derandomize=True, deadline=None, max_examples=12)
@given(seed=st.integers(0, 10**6), gamma=st.sampled_from([0.1, 3, 1000]))
def test_the_variants_are_in_order(tiny_game, seed, gamma):
    models = tiny_game(seed)
    plain = air.solve(air.DEC(models, gamma, reference=0)).value
    average = air.average_constrained_dec(models, 0.3, 0).value
    assert air.localised_dec(models, gamma, 0.1, 0).value - 3e-6 <= plain
    assert plain <= air.hull_dec(models, gamma, 0).value + 3e-6
    assert air.constrained_dec(models, 0.3, 0).value - 3e-6 <= average
    assert average <= plain + gamma * 0.3**2 + 3e-6


def test_the_hull_with_outcomes_that_the_reference_rules_out(tiny_game):
    assert air.hull_dec(tiny_game(382082), 0.1, 0, tol=1e-8).value == pytest.approx(
        0.268592, abs=1e-6
    )


def test_the_hull_of_a_large_class_is_certified():
    models = bernoulli(0, 600, 4)
    result = air.hull_dec(models, 10)
    mixtures = np.random.default_rng(0).dirichlet(np.full(600, 0.003), 2000) @ models.rewards
    payoff = air.DEC(air.ModelClass.bernoulli(mixtures), 10, models.likelihood.mean(0)).payoff
    assert (payoff @ result.policy).max() <= result.upper + 1e-12
    assert result.belief.sum() == pytest.approx(1)


def test_localising_drops_the_hypotheses_that_promise_more():
    means = [[0.5, 0.4], [0.3, 0.55], [0.2, 0.9]]
    near = air.solve(air.DEC(air.ModelClass.bernoulli(means[:2]), 2, reference=0))
    result = air.localised_dec(air.ModelClass.bernoulli(means), 2, 0.05, reference=0)
    assert result.value == pytest.approx(near.value, abs=1e-6)
    assert result.belief[2] == 0


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("epsilon", [0.15, 0.4])
def test_the_constrained_forms_match_brute_force(seed, epsilon):
    models = bernoulli(seed, 8, 2)
    problem = air.DEC(models, 1, reference=0)
    regrets, distances = LINE @ problem.gaps.T, LINE @ problem.divergences.T
    brute = np.where(distances <= epsilon**2, regrets, 0).max(1).min()
    assert brute - 5e-4 <= air.constrained_dec(models, epsilon, 0).value <= brute + 1e-6

    def worst_belief(policy):
        costs = [problem.divergences @ policy]
        return -linprog(-problem.gaps @ policy, costs, [epsilon**2], [np.ones(8)], [1]).fun

    result = air.average_constrained_dec(models, epsilon, 0)
    assert worst_belief(result.policy) == pytest.approx(result.value, abs=2e-6)
    assert result.lower <= min(map(worst_belief, LINE[::100])) + 1e-9


def test_a_hypothesis_exactly_at_the_radius_qualifies():
    models = air.ModelClass.bernoulli([[0.75, 0.25], [0.25, 0.75]])
    assert air.constrained_dec(models, 0.5, 0, "squared").value == pytest.approx(0.25, abs=1e-6)
    assert air.constrained_dec(models, 0.499, 0, "squared").value == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("variant", [air.constrained_dec, air.average_constrained_dec])
def test_nothing_qualifies(variant):
    result = variant(air.ModelClass.two_arms(), 0.01)
    assert (result.value, result.belief.sum()) == (0, 0)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_values_scale_with_the_rewards(scale):
    plain = bernoulli(1, 5, 3)
    scaled = plain.replace(rewards=scale * plain.rewards)
    for ours, theirs in [
        (air.hull_dec(scaled, 2 * scale), air.hull_dec(plain, 2)),
        (air.constrained_dec(scaled, 0.4, 0), air.constrained_dec(plain, 0.4, 0)),
        (air.average_constrained_dec(scaled, 0.4, 0), air.average_constrained_dec(plain, 0.4, 0)),
    ]:
        assert ours.value / scale == pytest.approx(theirs.value, abs=2e-6)


@pytest.mark.parametrize("means", [[[0.5]], [[0, 1]], [[0.5, 0.5]] * 2])
def test_degenerate_classes(means):
    models = air.ModelClass.bernoulli(means)
    for variant in (air.hull_dec, air.constrained_dec, air.average_constrained_dec):
        assert variant(models, 1).value == pytest.approx(0, abs=1e-6)


def test_running_out_of_time_gives_the_bracket():
    with pytest.raises(air.ConvergenceError, match="more seconds") as caught:
        air.constrained_dec(bernoulli(0, 200, 10), 0.4, seconds=1e-3)
    assert 0 <= caught.value.solution.lower < caught.value.solution.upper


def test_bad_input():
    with pytest.raises(air.InputError, match="epsilon"):
        air.constrained_dec(air.ModelClass.two_arms(), -1)
    with pytest.raises(air.InputError, match="gamma"):
        air.hull_dec(air.ModelClass.two_arms(), 0)


def break_down(monkeypatch, times):
    """Make the conic solver fail on its first calls, as it does on a badly scaled programme."""
    solve, calls = cvxpy.Problem.solve, itertools.count()

    def failing(*arguments, **options):
        if next(calls) < times:
            raise cvxpy.SolverError
        return solve(*arguments, **options)

    monkeypatch.setattr(cvxpy.Problem, "solve", failing)


def test_the_hull_dec_survives_a_breakdown_of_its_solver(monkeypatch):
    models = bernoulli(0, 5, 3)
    expected = air.hull_dec(models, 10).value
    break_down(monkeypatch, times=1)
    assert air.hull_dec(models, 10).value == pytest.approx(expected, abs=1e-6)


def test_the_hull_dec_keeps_a_true_bracket_if_every_solve_breaks_down(monkeypatch):
    models = bernoulli(0, 5, 3)
    expected = air.hull_dec(models, 10).value
    break_down(monkeypatch, times=np.inf)
    with pytest.raises(air.ConvergenceError) as caught:
        air.hull_dec(models, 10)
    assert -np.inf < caught.value.solution.lower <= expected <= caught.value.solution.upper < 1


def test_the_mixed_integer_solver_prints_nothing(capfd):
    for seed in range(6):
        models = air.ModelClass.bernoulli(np.random.default_rng(seed).random((25, 5)))
        assert air.constrained_dec(models, 0.3).gap <= 1e-6
    assert capfd.readouterr().out == ""
