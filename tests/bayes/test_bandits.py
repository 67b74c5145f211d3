import numpy as np
import pytest

import air_solver as air

FEATURES = np.array([[1, 0], [0, 1], [0.6, 0.7], [0, 1], [-0.5, 0.2]])
BANDITS = [
    air.IndependentArms(5, prior=[(3, 3), (0.2, 0.3), (40, 30), (1, 1), (2, 6)]),
    air.GaussianArms(5, mean=[0, 0.5, 0.2, -1, 0.3], deviation=[1, 0.1, 0.5, 2, 1]),
    air.LinearGaussian(FEATURES, mean=[0.3, 0.1], covariance=[[1, 0.4], [0.4, 2]]),
]
every_bandit = pytest.mark.parametrize("bandit", BANDITS, ids=repr)


def plan(state, allowed):
    policy = np.empty(len(allowed))
    state.plan(air.Round(np.array(allowed, bool)), policy)
    return policy


@every_bandit
@pytest.mark.parametrize("allowed", [[1, 1, 1, 1, 1], [1, 0, 0, 1, 1]])
def test_thompson_draws_with_the_probabilities_that_it_plans(bandit, allowed):
    state, generator = air.Thompson().start(bandit), np.random.default_rng(0)
    mask = np.array(allowed, bool)
    draws = np.bincount([state.draw(air.Round(mask), generator) for _ in range(6000)], minlength=5)
    np.testing.assert_allclose(draws / 6000, plan(state, allowed), atol=0.02)
    assert not draws[~mask].any()


@pytest.mark.parametrize("prior", [[(1, 1), (3, 1)], [(1, 40), (1.5, 200)], [(2, 1), (900, 20)]])
def test_a_million_beta_draws_match_the_quadrature(prior):
    arms, rounds = air.IndependentArms(2, prior=prior), 200_000
    # With every outcome still on its way, each round draws from the prior.
    runs = air.simulate(air.Thompson(), arms, horizon=rounds, runs=5, delay=rounds)
    chance = air.assess(arms).best[1]
    assert abs(runs.actions.mean() - chance) < 3.5 * np.sqrt(chance * (1 - chance) / 1e6)


def test_actions_with_the_same_features_share_equally():
    for rule in (air.Thompson(), air.IDS()):
        policy = plan(rule.start(BANDITS[2]), [0, 1, 0, 1, 1])
        assert policy[1] == policy[3] > 0


def test_barring_an_arm_is_deleting_it():
    prior = BANDITS[0].prior
    barred = plan(air.IDS().start(BANDITS[0]), [1, 1, 0, 1, 1])
    deleted = plan(air.IDS().start(air.IndependentArms(4, prior=prior[[0, 1, 3, 4]])), [1] * 4)
    np.testing.assert_array_equal(barred, np.insert(deleted, 2, 0))


@every_bandit
@pytest.mark.parametrize("variance", [False, True])
def test_ids_has_the_least_ratio_of_any_mixture(bandit, variance):
    found = air.assess(bandit)
    least = found.ratio(plan(air.IDS(variance).start(bandit), [1] * 5), variance=variance)
    rivals = np.random.default_rng(0).dirichlet(np.full(5, 0.1), 300)
    assert all(least <= found.ratio(rival, variance=variance) * (1 + 1e-9) for rival in rivals)


def test_ids_prefers_the_less_noisy_of_two_equal_arms():
    policy = plan(air.IDS().start(air.GaussianArms(2, noise=[3, 1])), [1, 1])
    np.testing.assert_array_equal(policy, [0, 1])


def test_the_linear_posterior_solves_the_normal_equations():
    bandit = BANDITS[2].replace(noise=[0.5, 1, 2, 1e-3, 1])
    runs = air.simulate(air.Uniform(), bandit, horizon=500, record=True)
    state, actions, outcomes = air.Thompson().start(bandit), runs.actions[0], runs.outcomes[0]
    for action, outcome in zip(actions.tolist(), outcomes.tolist(), strict=True):
        state.update(air.Feedback(action, outcome), np.empty(0))
    weighted = FEATURES[actions].T / bandit.noise[actions] ** 2
    prior = np.linalg.inv(bandit.covariance)
    covariance = np.linalg.inv(prior + weighted @ FEATURES[actions])
    (mean,), (root,) = state.posterior.thetas
    np.testing.assert_allclose(root @ root.T, covariance, rtol=1e-6)
    np.testing.assert_allclose(mean, covariance @ (prior @ bandit.mean + weighted @ outcomes))


@pytest.mark.parametrize(
    ("rule", "bandit", "runs", "regret", "error"),
    [
        (air.Thompson(), air.IndependentArms(10), 1000, 28.2, 0.2),
        (air.IDS(), air.IndependentArms(10), 300, 19.3, 0.3),
        (air.Thompson(), air.GaussianArms(10, 0, 1, 1), 1000, 68.4, 0.5),
    ],
    ids=["Beta Thompson", "Beta IDS", "Gaussian Thompson"],
)
def test_ten_arm_regret_agrees_with_an_independent_simulation(rule, bandit, runs, regret, error):
    final = air.simulate(rule, bandit, horizon=1000, runs=runs, summary=True).regret[:, -1]
    assert abs(final.mean() - regret) < 3 * np.hypot(error, final.std() / np.sqrt(runs))
