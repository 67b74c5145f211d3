"""No default locks on to a worse arm."""

import numpy as np
import pytest

import air_solver as air


def test_a_users_generator_may_have_the_agents_seed():
    rates, generator = {"a": 0.3, "b": 0.2, "c": 0.1, "best": 0.7}, np.random.default_rng(42)
    agent = air.Agent(air.AMS(), air.IndependentArms(list(rates)), seed=42)
    for _ in range(1000):
        decision = agent.ask()
        agent.tell(decision.id, int(generator.random() < rates[decision.action]))
    assert agent.status().plays[3] > 500


@pytest.mark.parametrize("rule", [air.AMS(), air.APS(), air.Thompson(), air.IDS()], ids=repr)
@pytest.mark.parametrize(
    ("low", "high", "rates"),
    [(0, 0.2, [0.25, 0.35]), (0, 0.01, [0.3, 0.4]), (0.5, 0.6, [0.1, 0.2])],
)
def test_rates_outside_their_range_are_still_learnt(rule, low, high, rates):
    arms = air.IndependentArms(2, low, high)
    runs = air.simulate(rule, arms, air.Means(rates), horizon=20_000, runs=20, summary=True)
    assert runs.plays[:, 0].max() < 18_000
    assert runs.plays[:, 0].mean() < 5_000


def test_a_range_that_holds_is_seldom_widened():
    arms = air.IndependentArms(2, 0.1, 0.2)
    runs = air.simulate(air.AMS(), arms, air.Adversary(), horizon=2000, runs=40)
    assert (
        sum(runs.solution(run, 1999).problem.models.reward_range > 0.11 for run in range(40)) <= 2
    )


def play(rule, bandit, reward, seed, batches, size):
    agent, generator = air.Agent(rule, bandit, seed), np.random.default_rng(seed)
    for _ in range(batches):
        batch = agent.ask(batch=size)
        agent.tell(batch.ids, reward(generator, np.array([int(x.action) for x in batch])))
    return agent.status()


def revenue(generator, actions):
    bought = generator.random(len(actions)) < np.array([0.03, 0.03, 0.036])[actions]
    return bought * generator.lognormal(3.6, 1, len(actions))


@pytest.mark.parametrize("bandit", [air.GaussianArms(3), air.LinearGaussian(np.eye(3))], ids=repr)
def test_skewed_revenue_makes_no_rule_sure_and_sets_off_no_warning(bandit):
    found = [play(air.Thompson(), bandit, revenue, seed, 10, 500) for seed in range(30)]
    assert sum(status.policy[:2].max() > 0.99 for status in found) <= 1
    assert all(status.fits for status in found)


@pytest.mark.parametrize("rule", [air.Thompson(), air.IDS(), air.UCB()], ids=repr)
@pytest.mark.parametrize("bandit", [air.GaussianArms(3), air.LinearGaussian(np.eye(3))], ids=repr)
@pytest.mark.parametrize(("offset", "unit"), [(0, 1e-6), (0, 1e6), (1e4, 1), (-500, 10)])
def test_the_scale_of_the_rewards_is_learnt(rule, bandit, offset, unit):
    def reward(generator, actions):
        return offset + unit * generator.normal(actions)

    assert np.mean([play(rule, bandit, reward, seed, 150, 4).plays[2] for seed in range(8)]) > 450


def test_a_default_prior_gives_way_when_the_noise_is_stated():
    truth = air.Means([100, 101, 103])
    runs = air.simulate(air.Thompson(), air.GaussianArms(3, noise=1), truth, 500, runs=20)
    assert runs.plays[:, 2].min() > 400


def test_an_arm_that_seldom_pays_is_not_given_up_for_a_steady_one():
    def reward(generator, actions):
        return np.where(actions, 10.0 * (generator.random(len(actions)) < 0.1), 0.5)

    found = [play(air.Thompson(), air.GaussianArms(2), reward, seed, 200, 5) for seed in range(20)]
    assert sum(status.plays[1] < 200 for status in found) <= 1
