import pickle

import numpy as np
import pytest
from scipy import stats

import air_solver as air

FEATURES = [[1, 0], [0, 1], [0.6, 0.7]]
BANDITS = [
    air.IndependentArms(3),
    air.IndependentArms(["a", "b"], 0.1, [0.2, 0.3], prior=(2, 9)),
    air.GaussianArms(3, mean=[0, 1, 2], noise=0.5),
    air.LinearGaussian(FEATURES, covariance=[[2, 1], [1, 2]], actions=["x", "y", "z"]),
]


@pytest.mark.parametrize("bandit", BANDITS, ids=repr)
def test_a_bandit_is_an_immutable_value(bandit):
    for twin in (type(bandit)(**bandit.arguments()), pickle.loads(pickle.dumps(bandit))):
        assert twin == bandit
        assert hash(twin) == hash(bandit)
        arrays = [x for x in twin.arguments().values() if isinstance(x, np.ndarray)]
        assert not any(array.flags.writeable for array in arrays)
    assert [other == bandit for other in BANDITS].count(True) == 1
    assert bandit.replace(actions=[a + "!" for a in bandit.actions]) != bandit
    with pytest.raises(AttributeError, match="immutable"):
        bandit.actions = ()


def test_the_default_beta_prior_has_the_moments_of_a_uniform_on_the_range():
    arms = air.IndependentArms(3, [0, 0, 0.2], [1, 0.05, 0.4])
    uniform = stats.uniform(arms.low, arms.high - arms.low)
    np.testing.assert_array_equal(arms.beta_prior[0], [1, 1])
    np.testing.assert_allclose(stats.beta(*arms.beta_prior.T).stats(), uniform.stats())


@pytest.mark.parametrize(
    ("bandit", "cdf"),
    [
        (air.IndependentArms(2000, 0.2, 0.5), stats.uniform(0.2, 0.3).cdf),
        (air.IndependentArms(2000, 0, 0.5, prior=(2, 1)), lambda x: 4 * x**2),
        (air.GaussianArms(2000, 3, 2), stats.norm(3, 2).cdf),
    ],
)
def test_means_are_drawn_from_the_prior(bandit, cdf):
    assert stats.kstest(bandit.draw_means(np.random.default_rng(0)), cdf).pvalue > 0.01


def test_linear_means_have_the_priors_covariance():
    bandit, generator = BANDITS[3], np.random.default_rng(0)
    means = [bandit.draw_means(generator) for _ in range(2000)]
    expected = bandit.features @ bandit.covariance @ bandit.features.T
    np.testing.assert_allclose(np.cov(np.transpose(means)), expected, atol=0.2)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: air.IndependentArms(0), "number of arms"),
        (lambda: air.IndependentArms(2.5), "number of arms"),
        (lambda: air.IndependentArms("abc"), "number of arms"),
        (lambda: air.IndependentArms([0.04, 0.07]), "look like their means"),
        (lambda: air.IndependentArms(10**9), "limit is 1,000,000"),
        (lambda: air.IndependentArms(["a", "a"]), '"a" is used twice'),
        (lambda: air.IndependentArms(["a", "b"], high=[1, 5]), 'action "b": 5 is not a prob'),
        (lambda: air.IndependentArms(2, 0.5, 0.5), "not below high"),
        (lambda: air.IndependentArms(2, 0.5, 0.5 + 1e-12), "not below high by"),
        (lambda: air.IndependentArms(2, low=[0, 0, 0]), r"shape \(2,\)"),
        (lambda: air.IndependentArms(2, low=np.nan), "not a finite number"),
        (lambda: air.IndependentArms(2, prior=(0, 1)), "successes.*0 is not from 0.1"),
        (lambda: air.IndependentArms(2, prior=(1, 1e20)), "failures.*is not from 0.1"),
        (lambda: air.IndependentArms(2, prior=1), "action × parameter"),
        (lambda: air.GaussianArms(2, noise=0), "noise.*0 is not"),
        (lambda: air.GaussianArms(2, deviation=1e200), "deviation.*is not"),
        (lambda: air.LinearGaussian([1, 2]), "action × feature"),
        (lambda: air.LinearGaussian(FEATURES, covariance=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: air.LinearGaussian(FEATURES, covariance=[[1, 0], [0.5, 1]]), "diagonal"),
    ],
)
def test_bad_input_is_named(build, message):
    with pytest.raises(air.InputError, match=message):
        build()
