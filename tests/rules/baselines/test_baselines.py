import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import softmax

import air_solver as air

PAYS = np.array([2.0, 4.0, 3.0])
MODELS = air.ModelClass.bernoulli([[0.7, 0.3, 0.2], [0.2, 0.6, 0.4]], payoff=PAYS)


def rounds(rule, delay=0):
    """Each round's policy, with the (action, reward, probability) triples seen before it."""
    runs = air.simulate(rule, MODELS, truth=0, horizon=60, delay=delay, record=True)
    actions, policies = runs.actions[0], runs.policies[0]
    log = actions, PAYS[actions] * runs.outcomes[0], policies[np.arange(60), actions]
    for t, policy in enumerate(policies):
        yield policy, *(column[: max(t - delay, 0)] for column in log)


@pytest.mark.parametrize(("rule", "exploration"), [(air.UCB(), 2), (air.Greedy(), 0)])
def test_the_highest_index_is_played(rule, exploration):
    for policy, actions, rewards, _ in rounds(rule):
        counts = np.bincount(actions, minlength=3)
        index = counts == 0
        if counts.all():
            bonus = PAYS * np.sqrt(exploration * np.log(len(actions) + 1) / counts)
            index = np.bincount(actions, rewards) / counts + bonus
        best = np.isclose(index, index.max(), rtol=1e-12, atol=0)
        np.testing.assert_allclose(policy, best / best.sum())


@pytest.mark.parametrize("delay", [0, 5])
def test_exp3_weighs_each_loss_by_the_probability_that_it_had(delay):
    for policy, actions, rewards, chances in rounds(air.Exp3(), delay):
        losses = np.bincount(actions, (1 - rewards / 4) / chances, minlength=3)
        eta = np.sqrt(np.log(3) / (3 * (len(actions) + 1)))
        np.testing.assert_allclose(policy, softmax(-eta * losses))


def test_tsallis_solves_for_its_normaliser():
    for policy, actions, rewards, chances in rounds(air.TsallisINF(reduced_variance=False)):
        losses = np.bincount(actions, (1 - rewards / 4) / chances, minlength=3)
        eta = 2 / np.sqrt(len(actions) + 1)

        def weights(x, losses=losses, eta=eta):
            return 4 / (eta * (losses - x)) ** 2

        x = brentq(lambda x: weights(x).sum() - 1, -1e3, losses.min() - 1e-6)
        np.testing.assert_allclose(policy, weights(x))


def test_tsallis_with_reduced_variance_is_the_published_rule():
    runs, losses = air.simulate(air.TsallisINF(), MODELS, 0, 200, record=True), np.zeros(3)
    for t, (policy, a) in enumerate(zip(runs.policies[0], runs.actions[0], strict=True)):
        eta = 4 / np.sqrt(t + 1)
        scaled = eta * (losses - losses.min())
        x = brentq(lambda x, scaled=scaled: (4 / (scaled + x) ** 2).sum() - 1, 1, 10)
        np.testing.assert_allclose(policy, 4 / (scaled + x) ** 2)
        baseline = 0.5 * (policy >= eta**2)
        losses += baseline
        losses[a] += (1 - PAYS[a] * runs.outcomes[0, t] / 4 - baseline[a]) / policy[a]


def test_payoffs_are_inferred_from_a_plain_class():
    plain = air.ModelClass(MODELS.likelihood, MODELS.rewards)
    policies = [air.simulate(air.Exp3(), m, 0, 50, record=True).policies for m in (plain, MODELS)]
    np.testing.assert_allclose(*policies)


def test_hidden_rewards_are_refused_with_a_way_out():
    apple_tasting = air.ModelClass.partial_monitoring([[1, 0], [0, 1]], [["a", "a"], ["b", "c"]])
    with pytest.raises(air.InputError, match=r"UCB needs to see rewards.*AMS, IDS or Thompson"):
        air.simulate(air.UCB(), apple_tasting)
