import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar

import air_solver as air


def first_policy(rule, models, allowed=None):
    policy = np.empty(len(models.actions))
    rule.start(models).plan(
        air.Round(np.ones(len(policy), bool) if allowed is None else allowed), policy
    )
    return policy


def random_class(seed, coarse=False):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 7, size=2)
    means = rng.integers(4, size=shape) / 3 if coarse else rng.uniform(size=shape)
    return air.ModelClass.bernoulli(
        means, payoff=rng.choice([1, 2], shape[1]), prior=rng.dirichlet(np.ones(shape[0]))
    )


def posteriors(models, runs):
    """Bayes' rule, written out, before each round of run 0."""
    seen = models.likelihood[:, runs.actions[0], runs.outcomes[0].astype(int)].T
    weights = np.cumprod(np.vstack([models.prior, seen[:-1]]), axis=0)
    return weights / weights.sum(1, keepdims=True)


@given(st.integers(0, 10**6), st.booleans())
@settings(derandomize=True, deadline=None, max_examples=25)
def test_thompson_plays_the_posterior_of_the_best_action(seed, coarse):
    models = random_class(seed, coarse)
    runs = air.simulate(air.Thompson(), models, horizon=30, record=True)
    best = models.rewards == models.rewards.max(1, keepdims=True)
    expected = posteriors(models, runs) @ (best / best.sum(1, keepdims=True))
    np.testing.assert_allclose(runs.policies[0], expected, atol=1e-12)
    np.testing.assert_allclose(runs.history().weights, posteriors(models, runs), atol=1e-12)


def least_ratio(regret, gain):
    """By a numerical search along every pair of actions."""

    def ratio(x, i, j):
        cost = x * regret[i] + (1 - x) * regret[j]
        return cost**2 / (x * gain[i] + (1 - x) * gain[j] + 1e-200)

    pairs = list(itertools.product(range(len(gain)), repeat=2))
    options = {"bounds": (0, 1), "options": {"xatol": 1e-10}}
    return min(minimize_scalar(ratio, args=pair, **options).fun for pair in pairs if gain[pair[0]])


@given(st.integers(0, 10**6), st.booleans(), st.booleans())
@settings(derandomize=True, deadline=None, max_examples=60)
def test_ids_minimises_the_ratio(seed, coarse, variance):
    models = random_class(seed, coarse)
    regret, gain = air.regret_and_information(models, variance=variance)
    policy = first_policy(air.IDS(variance), models)
    ratio = air.information_ratio(models, policy, variance=variance)
    assert ratio == pytest.approx(least_ratio(regret, gain) if regret.min() else 0, rel=1e-6)
    assert coarse or np.count_nonzero(policy) <= 2


@given(st.integers(0, 10**6), st.sampled_from([air.IDS(), air.Thompson()]))
@settings(derandomize=True, deadline=None, max_examples=60)
def test_order_does_not_matter_and_barring_is_deleting(seed, rule):
    models, rng = random_class(seed, coarse=True), np.random.default_rng(seed)
    kept = rng.permutation(len(models.actions))[: rng.integers(1, len(models.actions) + 1)]
    fewer = air.ModelClass(models.likelihood[:, kept], models.rewards[:, kept], prior=models.prior)
    barred = first_policy(rule, models, np.isin(np.arange(len(models.actions)), kept))
    np.testing.assert_allclose(barred[kept], first_policy(rule, fewer), atol=1e-9)


def test_ids_with_nothing_to_learn_takes_the_least_regret():
    blind = air.ModelClass(np.full((2, 3, 2), 0.5), [[1, 0, 0.6], [0, 1, 0.6]])
    assert first_policy(air.IDS(), blind).tolist() == [0, 0, 1]


def test_ids_with_no_regret_does_not_explore():
    settled = air.ModelClass.bernoulli([[0.9, 0.1], [0.9, 0.8]])
    assert first_policy(air.IDS(), settled).tolist() == [1, 0]


@pytest.mark.parametrize(("d", "ratio"), [(2, 0.3607), (3, 0.6982), (4, 0.8115), (5, 0.9509)])
def test_the_one_sparse_ratio_is_that_of_halving(d, ratio):
    models = air.ModelClass.one_sparse(d)
    assert air.information_ratio(models, first_policy(air.IDS(), models)) == pytest.approx(
        ratio, abs=5e-5
    )


@pytest.mark.parametrize("d", [2, 4, 8])
def test_ids_does_binary_search_where_thompson_tries_products_in_turn(d):
    models, steps = air.ModelClass.one_sparse(d), int(math.log2(d))
    ids = air.simulate(air.IDS(), models, horizon=d + 1, runs=400)
    sizes = np.array([label.count("+") + 1 for label in models.actions])
    assert (sizes[ids.actions[:, :steps]] == d / 2 ** np.arange(1, steps + 1)).all()
    assert (ids.regret[:, steps - 1] == ids.regret[:, -1]).all()
    assert abs(ids.mean_regret - (steps - 1 + 1 / d)) < 3 * ids.standard_error
    thompson = air.simulate(air.Thompson(), models, horizon=d, runs=400)
    assert abs(thompson.mean_regret - (d - 1) / 2) < 3 * thompson.standard_error


@pytest.mark.parametrize("rule", [air.Thompson(), air.IDS()])
def test_a_contradiction_is_skipped_and_counted(rule):
    models = air.ModelClass.bernoulli(np.eye(2))
    runs = air.simulate(rule, models, air.Schedule([0] * 4 + [1] * 6), runs=3)
    assert runs.skipped.tolist() == [6, 6, 6]
    assert (runs.actions[:, 1:] == 0).all()
    assert "18 outcomes contradicted" in repr(runs)


def test_a_hypothesis_far_below_the_smallest_float_can_return():
    models = air.ModelClass.bernoulli([[0.9, 0.1], [0.1, 0.9]])
    runs = air.simulate(air.Thompson(), models, air.Schedule([0] * 2000 + [1] * 3000))
    assert (runs.actions[0, -100:] == 1).all()
