import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import air_solver as air

NODES, WEIGHTS = np.polynomial.legendre.leggauss(10)


def by_definition(laws, partial_means):
    """Chances, regret and E[mean_a | s is best], from SciPy's laws on a very fine grid."""
    levels = special.ndtr(np.linspace(-7, 7, 57))
    edges = np.unique([law.ppf(levels) for law in laws])
    half = np.diff(edges)[:, None] / 2
    x, dx = (edges[:-1, None] + half * (1 + NODES)).ravel(), (half * WEIGHTS).ravel()
    below = np.array([law.cdf(x) for law in laws])
    best, moments = np.empty(len(laws)), np.empty((len(laws), len(laws)))
    for s, law in enumerate(laws):
        mass = law.pdf(x) * dx
        best[s] = mass @ np.delete(below, s, 0).prod(0)
        for a in range(len(laws)):
            part = x if a == s else partial_means[a](x)
            moments[a, s] = mass @ (part * np.delete(below, [a, s], 0).prod(0))
    means = np.array([law.mean() for law in laws])
    return best, np.trace(moments) - means, moments / np.maximum(best, 1e-300), means[:, None]


def check(found, best, regret, given_best, means):
    np.testing.assert_allclose(found.best, best, atol=1e-5)
    np.testing.assert_allclose(found.regret, regret, atol=1e-5 * regret.max() + 1e-10)
    variance = (given_best - means) ** 2 @ best
    np.testing.assert_allclose(found.variance, variance, atol=1e-4 * variance.max() + 1e-13)


def check_beta(parameters):
    found = air.assess(air.IndependentArms(len(parameters), prior=parameters))
    laws = [stats.beta(a, b) for a, b in parameters]
    parts = [lambda x, a=a, b=b: a / (a + b) * special.betainc(a + 1, b, x) for a, b in parameters]
    best, _, given_best, means = expected = by_definition(laws, parts)
    check(found, *expected)
    given_best = given_best.clip(0, 1)
    gain = (special.kl_div(given_best, means) + special.kl_div(1 - given_best, 1 - means)) @ best
    np.testing.assert_allclose(found.information, gain, atol=1e-4 * gain.max() + 1e-12)


def test_two_uniform_arms():
    found = air.assess(air.IndependentArms(2))
    np.testing.assert_allclose(found.best, 1 / 2)
    np.testing.assert_allclose(found.regret, 2 / 3 - 1 / 2, rtol=1e-8)
    np.testing.assert_allclose(found.variance, (1 / 6) ** 2, rtol=1e-8)
    np.testing.assert_allclose(found.information, stats.entropy([1, 2], [1, 1]), rtol=1e-8)


def test_a_worked_example():
    found = air.assess(air.IndependentArms(3, prior=[(8, 3), (3, 3), (2, 6)]))
    np.testing.assert_allclose(found.information, [0.0079, 0.0210, 0.0024], atol=5e-5)


@pytest.mark.parametrize("count", [1, 10, 1000])
def test_the_largest_of_many_uniform_arms(count):
    found = air.assess(air.IndependentArms(count))
    np.testing.assert_allclose(found.regret, count / (count + 1) - 1 / 2, atol=1e-7)


def test_powers_of_a_uniform_win_in_proportion_to_their_exponents():
    exponents = np.geomspace(0.1, 300, 100)
    found = air.assess(air.IndependentArms(100, prior=np.c_[exponents, np.ones(100)]))
    np.testing.assert_allclose(found.best, exponents / exponents.sum(), atol=1e-7)
    total = exponents.sum()
    largest = found.regret + exponents / (exponents + 1)
    np.testing.assert_allclose(largest, total / (total + 1), atol=1e-7)


def test_densities_with_poles_at_both_ends():
    found = air.assess(air.IndependentArms(2, prior=(0.5, 0.5)))
    np.testing.assert_allclose(found.regret, 2 / np.pi**2, rtol=1e-7)


@pytest.mark.parametrize(
    "parameters",
    [
        [(5e6, 5e6), (5e6 + 2000, 5e6), (5e6, 5e6 + 700)],
        [(10_000, 9_990_000), (10_100, 9_990_000), (9_950, 9_990_000)],
        [(10_000, 9_990_000), (1, 1), (2, 1500), (95, 100_000)],
        [(9_990_000, 10_000), (1, 1), (800, 1)],
        [(4, 7), (4, 7), (4, 7), (9, 9)],
    ],
    ids=["ten million", "rare", "rare beside fresh", "nearly sure", "copies"],
)
def test_extreme_counts(parameters):
    check_beta(parameters)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.sampled_from([0.001, 0.03, 0.5, 0.9]), st.lists(st.floats(0, 7), min_size=2, max_size=4))
def test_any_mixture_of_sample_sizes(rate, digits):
    trials = (10 ** np.array(digits)).astype(int)
    successes = np.random.default_rng(0).binomial(trials, rate)
    check_beta(np.c_[successes + 1, trials - successes + 1])


def test_gaussian_arms():
    mean, deviation = [1.0, 1.0005, 0.2, -3.0], [1e-3, 4e-4, 0.7, 2.0]
    laws = list(map(stats.norm, mean, deviation))
    parts = [lambda x, n=n: n.mean() * n.cdf(x) - n.var() * n.pdf(x) for n in laws]
    check(air.assess(air.GaussianArms(4, mean, deviation)), *by_definition(laws, parts))


def test_a_linear_bandit_with_unit_features_is_gaussian_arms():
    history = [(0, 0.7), (1, -0.2), (0, 1.4)]
    arms = air.assess(air.GaussianArms(4, 0.1, 2, 0.5), history)
    linear = air.assess(air.LinearGaussian(np.eye(4), 0.1, 4, 0.5), history)
    np.testing.assert_allclose(linear.best, arms.best, atol=0.015)
    np.testing.assert_allclose(linear.regret, arms.regret, rtol=0.03)
    np.testing.assert_allclose(linear.variance, arms.variance, atol=0.03 * arms.variance.max())


def test_a_linear_bandit_keeps_unlikely_actions_in_view():
    found = air.assess(air.LinearGaussian([[1, 0], [0, 0]], mean=5))
    assert 1 / 2 < found.best[1] / stats.norm.sf(5) < 2


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(1, 6), st.integers(2, 30), st.integers(0, 20), st.integers(0, 2**32))
def test_thompsons_ratio_is_at_most_the_dimension(dimension, count, rounds, seed):
    generator = np.random.default_rng(seed)
    actions = generator.integers(count, size=rounds)
    linear = air.LinearGaussian(generator.normal(size=(count, dimension)))
    found = air.assess(linear, zip(actions, generator.normal(size=rounds), strict=True))
    assert found.ratio() <= dimension * (1 + 1e-9)
    outcomes = generator.integers(2, size=rounds)
    found = air.assess(air.IndependentArms(count), zip(actions, outcomes, strict=True))
    assert found.ratio() <= found.ratio(variance=True) / 2 <= count / 2


def test_the_bound_is_met_by_directions_spread_round_a_circle():
    angles = np.arange(12) * np.pi / 6
    found = air.assess(air.LinearGaussian(np.c_[np.cos(angles), np.sin(angles)]))
    assert found.ratio() == pytest.approx(2, rel=1e-3)


@pytest.mark.parametrize(
    ("bandit", "history", "message"),
    [
        (air.ModelClass.two_arms(), [], "regret_and_information"),
        (air.IndependentArms(2), [(0, 1), (2, 1)], "entry 1: There is no action 2"),
        (air.IndependentArms(2), [(0, 0.5)], "entry 0: There is no outcome 0.5"),
        (air.GaussianArms(2), [(0, np.nan)], "a finite number, not nan"),
        (air.GaussianArms(2), [3], r"3 is not \(action, outcome\)"),
    ],
)
def test_bad_input_is_named(bandit, history, message):
    with pytest.raises(air.InputError, match=message):
        air.assess(bandit, history)
