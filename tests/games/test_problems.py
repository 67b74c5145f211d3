"""Posing problems, and certifying strategies that no solver found."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import rel_entr

import air_solver as air
from tests.random_games import FAMILIES, KINDS, by_definition, graded, pairs_of, pose

ARMS = air.ModelClass.bernoulli([[0.9, 0.1, 0.0], [0.1, 0.9, 0.0]], actions=list("abc"))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32), st.sampled_from(FAMILIES), st.sampled_from(KINDS))
def test_any_strategies_bracket_the_value(seed, family, kind):
    rng = np.random.default_rng(seed)
    problem = pose(family(rng, 5, 3), kind, rng.uniform(0.1, 3))
    belief, (_, actions, outcomes) = np.zeros(problem.models.rewards.shape), problem.models.shape
    for m, c, _ in pairs_of(problem):
        belief[m, c] = rng.uniform()
    logs = np.log(rng.dirichlet(np.ones(len(problem.reference)), (actions, outcomes)))
    own = air.certify(problem, rng.dirichlet(np.ones(actions)), belief / belief.sum(), logs)
    assert (own.lower, own.upper) == pytest.approx(by_definition(own))
    assert own.lower - 1e-6 <= air.solve(problem).value <= own.upper + 1e-6


def test_a_posterior_that_rules_out_too_much_proves_nothing():
    problem = air.AIR(ARMS, 1)
    assert air.certify(problem, [0.5, 0.5, 0], [0.5, 0.5]).upper == np.inf


def test_certifying_a_solution_gives_its_bracket_again():
    for problem in (air.AIR(ARMS, 1), air.MAIR(ARMS, 1), air.DEC(ARMS, 1)):
        found = air.solve(problem)
        again = air.certify(problem, found.policy, found.belief, found.log_posterior)
        assert (again.lower, again.upper) == pytest.approx((found.lower, found.upper), abs=1e-12)


def test_the_default_reference_covers_the_indices_that_have_a_pair():
    assert air.AIR(ARMS, 1).reference == pytest.approx([1 / 3] * 3)
    assert air.AIR(ARMS, 1, "stochastic").reference == pytest.approx([0.5, 0.5, 0])
    barred = air.AIR(ARMS, 1, reference=[6, 1, 3], allowed=["b", "c"])
    assert barred.reference == pytest.approx([0, 0.25, 0.75])


def test_the_divergences_follow_their_formulas():
    models = graded(np.random.default_rng(0), 4, 3)
    weights = np.array([0.1, 0.2, 0.3, 0.4])
    mixture = np.tensordot(weights, models.likelihood, 1)
    expected = {
        "hellinger": ((models.likelihood**0.5 - mixture**0.5) ** 2).sum(2),
        "kl": rel_entr(mixture, models.likelihood).sum(2),
        "squared": (models.rewards - weights @ models.rewards) ** 2,
    }
    for name, values in expected.items():
        for reference in (weights, mixture):
            assert air.DEC(models, 2, reference, name).divergences == pytest.approx(values)
        assert not air.DEC(models, 2, "1", name).divergences[1].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: air.AIR(ARMS, 0), "eta must be a positive"),
        (lambda: air.AIR(ARMS, "0.1"), "eta must be a positive"),
        (lambda: air.AIR([[0.5]], 1), "needs a model class"),
        (lambda: air.AIR(ARMS, 1, allowed=[]), "at least one action"),
        (lambda: air.AIR(ARMS, 1, allowed=[3]), "or the positions 0 to 2"),
        (lambda: air.AIR(ARMS, 1, log_reference=[0, np.nan, 0]), 'action "b": nan'),
        (lambda: air.AIR(ARMS, 1, "stochastic", reference=[0, 0, 1]), "no weight to any"),
        (lambda: air.AIR(ARMS, 1, policy=[0.5, 0.6, 0]), "sum to 1.1"),
        (lambda: air.AIR(ARMS, 1, policy=[1, 0, 0], allowed="b"), "not allowed"),
        (lambda: air.AIR(ARMS, 1, "stochastic", belief=np.full((2, 3), 1 / 6)), "leaves out"),
        (lambda: air.MAIR(ARMS, 1, reference=[1, 1, 1]), r"shape \(2,\)"),
        (lambda: air.DEC(ARMS, -1), "gamma must be"),
        (lambda: air.DEC(ARMS, 1, np.full((3, 2), 0.5), "kl"), 'hypothesis "0", action "c": inf'),
        (lambda: air.certify(air.AIR(ARMS, 1), [1, 0, 0]), "needs a belief"),
        (lambda: air.certify(air.MAIR(ARMS, 1), [1, 0, 0], [1, 0], np.zeros((3, 2, 2))), "above 1"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(air.InputError, match=message):
        call()
