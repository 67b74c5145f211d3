"""IDS and Thompson sampling are the AIR game with the belief pinned to the posterior."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import air_solver as air


def at_the_prior(rule, seed):
    """A class, the rule's first policy, and the prior as a belief over pairs."""
    rng = np.random.default_rng(seed)
    models = air.ModelClass.bernoulli(rng.uniform(size=(7, 4)), prior=rng.dirichlet(np.ones(7)))
    belief = models.prior[:, None] * (models.rewards == models.rewards.max(1, keepdims=True))
    return models, air.simulate(rule, models, horizon=1, record=True).policies[0, 0], belief


def pinned(models, belief, eta):
    return air.solve(air.AIR(models, eta, reference=belief.sum(0), belief=belief), tol=1e-10)


def best_eta(value):
    """The eta that maximises 4 AIR / eta, which is concave in 1 / eta, and that maximum."""
    found = minimize_scalar(
        lambda gamma: -4 * gamma * value(1 / gamma), bounds=(1e-3, 1e2), options={"xatol": 1e-10}
    )
    return 1 / found.x, -found.fun


@pytest.mark.parametrize("seed", range(12))
def test_the_saddle_point_over_eta_is_ids(seed):
    models, policy, belief = at_the_prior(air.IDS(), seed)
    eta, ratio = best_eta(lambda eta: pinned(models, belief, eta).value)
    assert ratio == pytest.approx(air.information_ratio(models, policy), rel=1e-6)

    # The saddle's policy mixes the best responses on either side of that eta, in the proportion
    # at which eta is in turn the best response: 1 / eta = regret / (2 information).
    below, above = (pinned(models, belief, eta * side).policy for side in (0.9999, 1.0001))
    regret, gain = air.regret_and_information(models)
    slope = regret - 2 * gain / eta
    saddle = below
    if not np.allclose(below, above):
        saddle = below + (above - below) * (below @ slope) / ((below - above) @ slope)
    np.testing.assert_allclose(policy, saddle, atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_matching_the_posterior_is_thompson(seed):
    models, policy, belief = at_the_prior(air.Thompson(), seed)
    reference = belief.sum(0)

    def matched(eta):
        return air.certify(
            air.AIR(models, eta, reference=reference, policy=reference), belief=belief
        )

    np.testing.assert_allclose(policy, reference, atol=1e-12)
    ratio = best_eta(lambda eta: matched(eta).lower)[1]
    assert ratio == pytest.approx(air.information_ratio(models, policy), rel=1e-6)

    # The game's next reference is Thompson's next policy.
    runs = air.simulate(air.Thompson(), models, horizon=2, record=True)
    following = matched(1.0).log_posterior[runs.actions[0, 0], int(runs.outcomes[0, 0])]
    np.testing.assert_allclose(runs.policies[0, 1], np.exp(following), atol=1e-12)


def test_aps_matches_its_reference_and_ams_does_not():
    models = air.example("pricing")
    aps, ams = (air.simulate(rule, models, horizon=30).history() for rule in (air.APS(), air.AMS()))
    np.testing.assert_allclose(aps.policy, aps.weights, atol=1e-12)
    assert np.abs(ams.policy - ams.weights).max() > 0.1
