import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import entropy

import air_solver as air


def random_class(seed, shape=(6, 4, 3)):
    rng = np.random.default_rng(seed)
    likelihood = rng.dirichlet(np.ones(shape[2]), shape[:2])
    return air.ModelClass.categorical(likelihood, rng.uniform(size=shape[1:])), rng


@given(st.integers(0, 10**6))
@settings(derandomize=True, deadline=None, max_examples=25)
def test_regret_gain_and_variance_match_their_definitions(seed):
    models, rng = random_class(seed)
    belief = rng.dirichlet(np.ones(24)).reshape(6, 4)
    joint = np.einsum("mc,mao->aco", belief, models.likelihood)
    gain = [entropy(j.sum(0)) + entropy(j.sum(1)) - entropy(j.ravel()) for j in joint]
    means = belief.T @ models.rewards / belief.sum(0)[:, None]
    variance = belief.sum(0) @ (means - belief.sum(1) @ models.rewards) ** 2
    regret = (belief * models.rewards).sum() - belief.sum(1) @ models.rewards

    np.testing.assert_allclose(
        air.regret_and_information(models, belief), [regret, gain], atol=1e-13
    )
    measured = air.regret_and_information(models, belief, variance=True)[1]
    np.testing.assert_allclose(measured, variance, atol=1e-13)


def test_one_pull_of_opposite_arms_reveals_one_bit():
    models = air.ModelClass.bernoulli(np.eye(2))
    assert air.information_ratio(models, [0.5, 0.5]) == pytest.approx(0.25 / math.log(2))


def test_a_known_arm_gains_exactly_nothing():
    gain = air.regret_and_information(air.ModelClass.two_arms(), [0.75, 0.25])[1]
    assert gain[0] == 0
    assert gain @ [0.75, 0.25] == pytest.approx(0.0248, abs=5e-5)


@pytest.mark.parametrize("gap", [1e-3, 1e-5, 1e-7, 1e-9])
def test_a_tiny_gain_keeps_its_precision(gap):
    models = air.ModelClass.bernoulli([[0.5 + gap, 0.5], [0.5 - gap, 0.5]])
    assert air.regret_and_information(models)[1][0] == pytest.approx(2 * gap**2, rel=1e-5, abs=0)


def test_the_ratio_is_zero_without_regret_and_infinite_without_information():
    models = air.ModelClass.two_arms()
    assert air.information_ratio(models, [1, 0], [1, 0]) == 0
    assert air.information_ratio(models, [1, 0]) == math.inf


def test_tied_best_actions_split_the_weight():
    models = air.ModelClass.bernoulli([[0.8, 0.8, 0.1], [0.2, 0.3, 0.6]])
    split = [[0.25, 0.25, 0], [0, 0, 0.5]]
    expected = air.regret_and_information(models, split)
    np.testing.assert_allclose(air.regret_and_information(models), expected)


@pytest.mark.parametrize(
    ("policy", "belief", "message"),
    [
        ([0.5, 0.6], None, "sum to 1.1"),
        ([1, 0], [1, -1], 'hypothesis "high"'),
        ([1, 0], [[1, 0], [0, -1]], 'hypothesis "high", action "unknown"'),
        ([1, 0], [[0, 0], [0, 0]], "zero everywhere"),
    ],
)
def test_bad_strategies_are_refused(policy, belief, message):
    with pytest.raises(air.InputError, match=message):
        air.information_ratio(air.ModelClass.two_arms(), policy, belief)
