import numpy as np
import pytest
from scipy import stats

import air_solver as air

MEANS = np.array([[0.7, 0.3, 0.2], [0.2, 0.6, 0.4], [0.3, 0.4, 0.5], [0.8, 0.1, 0.1]])
PAYS = np.array([1.0, 1.1, 1.2])
MODELS = air.ModelClass.bernoulli(MEANS, payoff=PAYS, hypotheses=list("wxyz"), prior=[4, 3, 2, 1])


def regret_by_definition(rewards, actions):
    earned = rewards[np.arange(len(actions)), actions]
    return rewards.cumsum(0).max(1) - earned.cumsum()


def test_regret_is_against_the_best_total_so_far():
    order = np.random.default_rng(0).integers(4, size=200)
    tables = air.Means(MEANS[order]), air.Outcomes(MODELS.likelihood[order])
    for truth in (air.Schedule(order), air.Schedule(["wxyz"[m] for m in order]), *tables):
        runs = air.simulate(air.Thompson(), MODELS, truth)
        expected = regret_by_definition(MODELS.rewards[order], runs.actions[0])
        np.testing.assert_allclose(runs.regret[0], expected, atol=1e-12)


def test_a_hypothesis_is_the_same_truth_however_it_is_given():
    truths = 1, "x", air.Schedule([1] * 99), air.Means(MEANS[1]), air.Outcomes(MODELS.likelihood[1])
    first, *others = (air.simulate(air.IDS(), MODELS, truth, 80, runs=2) for truth in truths)
    for runs in others:
        np.testing.assert_array_equal(runs.actions, first.actions)
        np.testing.assert_allclose(runs.regret, first.regret, atol=1e-12)


def test_outcomes_follow_the_truth():
    runs = air.simulate(air.Uniform(), MODELS, air.Means([0.05, 0.5, 1]), 30_000, record=True)
    rates = np.bincount(runs.actions[0], runs.outcomes[0]) / runs.plays[0]
    np.testing.assert_allclose(rates, [0.05, 0.5, 1], atol=0.015)


def test_gaussian_noise_has_each_arms_deviation():
    arms = air.GaussianArms(2, noise=[1, 5])
    runs = air.simulate(air.Uniform(), arms, air.Means([3, -2]), 20_000, record=True)
    for a, law in enumerate([stats.norm(3, 1), stats.norm(-2, 5)]):
        assert stats.kstest(runs.outcomes[runs.actions == a], law.cdf).pvalue > 0.01


def test_truths_are_drawn_from_the_prior():
    runs = air.simulate(air.Uniform(), MODELS, horizon=10, runs=2000)
    gaps = MODELS.rewards.max(1, keepdims=True) - MODELS.rewards
    assert abs(runs.mean_regret - 10 * MODELS.prior @ gaps.mean(1)) < 3 * runs.standard_error


def test_rules_meet_the_same_truth_and_luck():
    one, other = (air.simulate(r, MODELS, runs=5, record=True) for r in (air.IDS(), air.Uniform()))
    agree = one.actions == other.actions
    assert agree.sum() > 1000
    np.testing.assert_array_equal(one.outcomes[agree], other.outcomes[agree])


def test_a_switch_changes_the_best_action_at_its_fraction():
    models = air.ModelClass.bernoulli([[1, 0], [0, 1]], prior=[1, 1e-9])
    runs = air.simulate(air.Uniform(), models, air.Switch(0.3), 50, runs=4, record=True)
    assert ((runs.outcomes == 1) == (runs.actions == (np.arange(50) >= 15))).all()


def test_the_adversary_answers_each_policy_and_is_scored_on_its_comparator():
    models = air.ModelClass.bernoulli([[0.1, 0.7, 0.6], [0.71, 0.1, 0.6]])
    runs = air.simulate(air.Exp3(), models, air.Adversary(2), horizon=300, record=True)
    losses = models.rewards[:, [2]] - models.rewards
    worst = (runs.policies[0] @ losses.T).argmax(1)
    assert len(set(worst)) > 1
    np.testing.assert_allclose(runs.regret[0], losses[worst, runs.actions[0]].cumsum())


def test_on_independent_arms_the_adversary_takes_a_corner():
    runs = air.simulate(air.Uniform(), air.IndependentArms(3, 0.2, 0.7), air.Adversary(1), 50)
    np.testing.assert_allclose(runs.regret[0], 0.5 * (runs.actions[0] != 1).cumsum())


@pytest.mark.parametrize(
    ("rule", "truth", "reason"),
    [
        (air.Thompson(), None, None),
        (air.Thompson(), 1, "average over the prior"),
        (air.Thompson(), air.Means([0.5, 0.5, 0.5]), "one of the hypotheses"),
        (air.Thompson(), air.Switch(), "never changes"),
        (air.UCB(), air.Means([[0.9, 0.9, 0.1]] * 5), None),
        (air.UCB(), air.Schedule([1, 1, 1, 1, 1, 0]), None),
        (air.UCB(), air.Schedule([1, 1, 1, 1, 0]), "never changes"),
        (air.UCB(), air.Adversary(), "never changes"),
        (air.Exp3(), air.Means(np.eye(5, 3)), None),
        (air.Greedy(), None, "no regret bound"),
    ],
)
def test_a_result_says_when_the_truth_is_outside_the_guarantee(rule, truth, reason):
    runs = air.simulate(rule, MODELS, truth, horizon=5)
    assert runs.within_guarantee == (reason is None)
    assert reason is None or reason in runs.outside_guarantee


def test_a_truth_outside_a_class_with_hidden_rewards_brings_its_own():
    hidden = air.ModelClass.bernoulli(MEANS, rewards=-np.abs(MEANS - 0.35))
    with pytest.raises(air.InputError, match="give rewards="):
        air.simulate(air.Uniform(), hidden, air.Means([0.1, 0.2, 0.3]))
    runs = air.simulate(air.Uniform(), hidden, air.Means([0.1, 0.2, 0.3], rewards=[0, 0, 1]))
    assert runs.mean_regret == (runs.actions != 2).sum()


def test_payoffs_that_the_class_leaves_open_are_not_guessed():
    known_arm = air.ModelClass.two_arms()
    plain = air.ModelClass(known_arm.likelihood, known_arm.rewards)
    with pytest.raises(air.InputError, match="give rewards="):
        air.simulate(air.Uniform(), plain, air.Means([0.9, 0.5]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: air.Schedule([0, 1]), "has 2 rounds, but the horizon is 3"),
        (lambda: air.Schedule([0, 1, 4]), "no hypothesis 4"),
        (lambda: air.Schedule([0, 1.0, 1]), "not a float"),
        (lambda: air.Schedule(3), "one per round"),
        (lambda: air.Means([0.1, 0.2]), r"shape \(3,\)"),
        (lambda: air.Means([0.1, 0.2, 66]), 'action "2": 66 is not a probability'),
        (lambda: air.Means([[0, 0, 0], [0, np.nan, 0], [0, 0, 0]]), 'round "1", action "1"'),
        (lambda: air.Outcomes([[0.5, 0.6]] * 3), "sum to 1.1"),
        (lambda: air.Adversary("best"), 'no action "best"'),
        (lambda: air.Switch(500), "fraction"),
    ],
)
def test_bad_truths_are_refused(make, message):
    with pytest.raises(air.InputError, match=message):
        air.simulate(air.Uniform(), MODELS, make(), horizon=3)
