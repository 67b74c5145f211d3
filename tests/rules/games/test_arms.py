import itertools

import numpy as np
import pytest

import air_solver as air
from air_solver.compiling.parts import memory_of

both_rules = pytest.mark.parametrize("rule", [air.AMS(), air.APS()], ids=["AMS", "APS"])


def expected_sums(rule, arms, means, history=()):
    """Expected regret against each arm, and the expected certificate, over every history."""
    state, allowed = rule.start(arms), np.ones(means.shape[1], bool)
    policy, memo = np.empty(len(allowed)), np.empty(rule.start(arms).memo_size)
    for action, outcome in history:
        state.plan(air.Round(allowed), policy)
        state.remember(action, 1.0, memo)
        state.update(air.Feedback(action, float(outcome)), memo)
    if len(history) == len(means):
        return np.append(np.zeros(len(allowed)), state.certificate())
    state.plan(air.Round(allowed), policy)
    rates = means[len(history)]
    total = np.append(rates - policy @ rates, 0)
    for a, o in itertools.product(np.flatnonzero(policy), (0, 1)):
        chance = policy[a] * (rates[a] if o else 1 - rates[a])
        total += chance * expected_sums(rule, arms, means, (*history, (int(a), o)))
    return total


@both_rules
@pytest.mark.parametrize("seed", range(3))
def test_the_certificate_bounds_the_exact_expected_regret(rule, seed):
    means = np.random.default_rng(seed).choice([0.1, 0.8], (4, 2))
    *regrets, certificate = expected_sums(rule, air.IndependentArms(2, 0.1, 0.8), means)
    assert max(regrets) <= certificate + 1e-12


@both_rules
def test_each_round_solves_the_listed_game_at_the_last_posterior(rule):
    rule, arms = type(rule)(eta=0.4, tol=5e-7), air.IndependentArms(3, 0.1, 0.8)
    listed = air.ModelClass.bernoulli(list(itertools.product([0.1, 0.8], repeat=3)))
    runs = air.simulate(rule, arms, horizon=12, record=True)
    reference = np.full(3, 1 / 3)
    for t in range(12):
        solution = runs.solution(0, t)
        np.testing.assert_allclose(solution.problem.reference, reference, rtol=1e-9)
        np.testing.assert_array_equal(solution.policy, runs.policies[0, t])
        problem = air.AIR(listed, 0.4, reference=reference, policy=solution.problem.policy)
        assert solution.value == pytest.approx(air.solve(problem).value, abs=1e-6)
        reference = solution.posterior(runs.actions[0, t], int(runs.outcomes[0, t]))


@both_rules
@pytest.mark.parametrize(
    ("arms", "truth", "horizon", "delay"),
    [
        (air.IndependentArms(2), air.Means([0, 1]), 50_000, 0),
        (air.IndependentArms(4, 0, 0.03), air.Switch(), 10_000, 0),
        (air.IndependentArms(5), air.Switch(), 2000, 200),
        (air.IndependentArms(1000), None, 20, 0),
    ],
    ids=["noise-free", "rare", "late", "many"],
)
def test_every_round_is_certified_and_regret_stays_under_it(rule, arms, truth, horizon, delay):
    runs = air.simulate(rule, arms, truth, horizon, runs=8, delay=delay, summary=True)
    assert not runs.uncertified.any()
    slack = runs.certificate - runs.regret[:, -1]
    assert slack.mean() > -3 * slack.std() / np.sqrt(8) - 1e-6


def test_an_adversary_drives_regret_up_to_the_certificate():
    arms = air.IndependentArms(3, [0, 0.2, 0.5], [0.4, 0.9, 0.6])
    runs = air.simulate(air.AMS(), arms, air.Adversary(2), 300, runs=300, summary=True)
    slack = runs.certificate - runs.regret[:, -1]
    assert not runs.uncertified.any()
    assert abs(slack.mean()) < 3 * slack.std() / np.sqrt(300) < runs.mean_regret / 10


@pytest.mark.parametrize(
    ("rule", "bandit"),
    [(rule(), air.IndependentArms(4)) for rule in (air.AMS, air.APS, air.IDS, air.XuZeevi)]
    + [(air.IDS(), air.LinearGaussian([[1, 0], [0, 1], [0.6, 0.7], [-1, 1]]))],
    ids=repr,
)
def test_the_memory_alone_resumes_a_run_under_changing_restrictions(rule, bandit):
    generator, state = np.random.default_rng(0), rule.start(bandit)
    policies, memo = np.empty((2, 4)), np.empty(rule.start(bandit).memo_size)
    for _ in range(60):
        resumed, allowed = rule.start(bandit), generator.permutation(4) <= generator.integers(4)
        for fresh, kept in zip(memory_of(resumed).values(), memory_of(state).values(), strict=True):
            fresh[...] = kept
        state.plan(air.Round(allowed), policies[0])
        resumed.plan(air.Round(allowed), policies[1])
        np.testing.assert_array_equal(*policies)
        action = int(generator.choice(4, p=policies[0]))
        state.remember(action, 1.0, memo)
        state.update(
            air.Feedback(action, float(generator.integers(2)), 1.0, policies[0, action]), memo
        )
    assert rule.uncertified(state) == 0
