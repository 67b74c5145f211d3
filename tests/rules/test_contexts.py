"""Contexts: the game, the certificate, and what is shared."""

import itertools

import numpy as np
import pytest

import air_solver as air
from air_solver.analysis.theorems.circumstances import Turn, play_script
from air_solver.games.index import map_indices
from air_solver.rules.catalogue import make_rule, rule_names
from air_solver.simulation.runs import standard_error


def contextual(means, weights=None):
    """From (C, N, K) success rates."""
    return air.Contextual(
        {f"c{c}": air.ModelClass.bernoulli(x) for c, x in enumerate(means)}, weights
    )


def linear(contexts=8, hypotheses=40, actions=4, seed=0):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(contexts, actions, 3)) @ rng.normal(size=(3, hypotheses))
    return contextual(1 / (1 + np.exp(-logits.swapaxes(1, 2) / 2)))


SMALL = contextual(np.random.default_rng(1).uniform(0.1, 0.9, (3, 4, 2)), [1, 2, 3])


def as_one_game(models):
    """The class whose actions are whole maps, and whose outcome is (context, outcome)."""
    maps = list(itertools.product(range(2), repeat=3))
    pairs = list(zip(models.weights, models.classes, strict=True))
    likelihood = [
        np.hstack([w * x.likelihood[:, a] for (w, x), a in zip(pairs, row, strict=True)])
        for row in maps
    ]
    rewards = [
        sum(w * x.rewards[:, a] for (w, x), a in zip(pairs, row, strict=True)) for row in maps
    ]
    indices = [air.Index(maps.index(tuple(row))) for row in models.maps]
    return air.ModelClass(np.stack(likelihood, 1), np.transpose(rewards)), indices


@pytest.mark.parametrize("eta", [0.3, 3.0])
def test_the_contexts_games_bound_the_game_of_whole_maps(eta):
    whole, indices = as_one_game(SMALL)
    joint = air.solve(air.AIR(whole, eta, indices=indices))
    lists = list(zip(SMALL.classes, map_indices(SMALL, None), strict=True))
    apart = [air.solve(air.AIR(x, eta, indices=own)).upper for x, own in lists]
    assert SMALL.weights @ apart >= joint.lower
    # Where the belief keeps the reference's weights on the indices, no context has another's say.
    belief = np.random.default_rng(0).dirichlet(np.ones(4), len(indices)).T / len(indices)
    pinned = [air.solve(air.AIR(x, eta, indices=own, belief=belief)).value for x, own in lists]
    together = air.solve(air.AIR(whole, eta, indices=indices, belief=belief)).value
    assert SMALL.weights @ pinned == pytest.approx(together, abs=1e-9)


@pytest.mark.parametrize("name", ["ams", "aps", "ams-stochastic", "mams", "e2d", "guarded"])
def test_the_certificate_holds_by_enumeration(name):
    for order in [(0, 1, 2), (2, 2, 0), (1, 0, 1, 2)]:
        script = [Turn(t, context=c) for t, c in enumerate(order)]
        policies, certificates = play_script(make_rule(name), SMALL, script)
        rewards = np.stack([SMALL.classes[c].rewards for c in order], 1)
        regrets = (rewards.max(2) - (policies * rewards).sum(2)).sum(1)
        assert (regrets <= certificates + 1e-9).all()
        assert regrets.max() > 0.3 * certificates.min()


@pytest.mark.parametrize("rule", [air.Thompson(), air.MAMS(), air.Guarded()], ids=str)
def test_one_learner_for_all_contexts_beats_one_for_each(rule):
    models = linear()
    shared = air.simulate(rule, models, horizon=1600, runs=24).mean_regret
    alone = [air.simulate(rule, x, horizon=200, runs=24).mean_regret for x in models.classes]
    assert shared <= 0.6 * sum(alone)


def test_thompson_has_one_posterior():
    runs = air.simulate(air.Thompson(), SMALL, 2, horizon=30, record=True)
    weights = np.ones(4)
    for t, (c, a, o) in enumerate(
        zip(runs.contexts[0], runs.actions[0], runs.outcomes[0], strict=True)
    ):
        best = np.bincount(SMALL.classes[c].rewards.argmax(1), weights, 2)
        np.testing.assert_allclose(runs.policies[0, t], best / best.sum())
        weights *= SMALL.classes[c].likelihood[:, a, int(o)]


@pytest.mark.parametrize("rule", [air.AMS(), air.IDS(), air.TsallisINF()], ids=str)
def test_arms_learn_alone_and_their_certificates_add(rule):
    arms = air.IndependentArms(3)
    whole = air.Agent(rule, air.Contextual({"x": arms, "y": arms}), seed=0)
    for t in range(40):
        decision = whole.ask(context="x")
        whole.tell(decision.id, t % 3 == 0)
    alone = air.Agent(rule, arms, seed=0)
    np.testing.assert_allclose(whole.status(context="y").policy, alone.status().policy)
    for t in range(40):
        alone.tell(alone.ask().id, t % 3 == 0)
    np.testing.assert_allclose(whole.status(context="x").policy, alone.status().policy)
    assert whole.status().certificate == alone.status().certificate


@pytest.mark.parametrize("truth", [air.Seasons(3), air.Adversary()], ids=str)
def test_regret_is_against_the_best_map_and_under_the_certificate(truth):
    runs = air.simulate(air.AMS(), SMALL, truth, horizon=300, runs=30)
    slack = runs.certificate - runs.regret[:, -1]
    assert runs.within_guarantee
    assert slack.mean() > -2 * standard_error(slack)


def test_regret_is_that_of_the_listed_maps():
    schedule = np.random.default_rng(0).integers(4, size=60)
    runs = air.simulate(air.Uniform(), SMALL, air.Schedule(schedule))
    rewards = np.array([x.rewards for x in SMALL.classes])[runs.contexts[0], schedule]
    earned = rewards[range(60), runs.actions[0]].sum()
    best = max(rewards[range(60), row[runs.contexts[0]]].sum() for row in SMALL.maps)
    assert runs.regret[0, -1] == pytest.approx(best - earned)
    assert runs.dynamic_regret[0, -1] == pytest.approx(rewards.max(1).sum() - earned)


def test_contexts_arrive_by_weight_or_in_order():
    runs = air.simulate(air.Uniform(), SMALL, horizon=6000)
    np.testing.assert_allclose(np.bincount(runs.contexts[0]) / 6000, SMALL.weights, atol=0.02)
    np.testing.assert_array_equal(np.bincount(runs.contexts[0]), runs.plays_by_context[0].sum(1))
    given = air.simulate(air.Uniform(), SMALL, contexts=["c2", "c0", "c2"])
    assert given.contexts.tolist() == [[2, 0, 2]]


@pytest.mark.parametrize("name", ["guarded", "mams", "exp3", "thompson"])
def test_a_stored_experiment_plays_as_one_in_memory(name, tmp_path):
    assert name in rule_names()
    memory, path = air.Agent(make_rule(name), SMALL, 5), tmp_path / "a.db"
    air.Agent(make_rule(name), SMALL, 5, path)
    for t in range(6):
        for agent in (memory, air.Agent.load(path)):
            batch = agent.ask(batch=4, context=f"c{t % 3}")
            agent.tell(batch.id, counts={a: n // 2 for a, n in batch.sizes.items()})
    stored = air.Agent.load(path)
    assert stored.models == SMALL
    assert stored.log() == memory.log()
    assert stored.log()[4].context == "c1"
    assert stored.status().regret_bound() == memory.status().regret_bound()


def test_a_rule_in_python_gets_a_copy_for_each_context():
    class Stubborn(air.CustomRule):
        def begin(self, models):
            self.choice = models.rewards.mean(0).argmax()

        def policy(self):
            return np.eye(2)[self.choice]

        def learn(self, action, outcome, probability):
            assert action == self.choice

    plays = air.simulate(Stubborn(), SMALL, horizon=50).plays_by_context[0]
    assert plays.argmax(1).tolist() == [x.rewards.mean(0).argmax() for x in SMALL.classes]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.ask(), "context is needed.*c0.*c1.*c2"),
        (lambda agent: agent.ask(context="tablet"), "tablet.*c0.*c1.*c2"),
        (lambda _: air.simulate(air.Uniform(), SMALL, contexts=["c0", "tv"]), "tv.*c0"),
        (lambda _: air.simulate(air.Uniform(), SMALL, None, 5, contexts=["c0"]), "1 rounds"),
        (lambda _: air.Agent(air.Uniform(), SMALL.classes[0]).ask(context="c0"), "no contexts"),
        (lambda _: air.AIR(SMALL, 1), "one context's class"),
        (lambda _: air.Contextual({"a": SMALL.classes[0], "b": air.IndependentArms(2)}), "kinds"),
        (
            lambda _: air.Contextual({"a": air.IndependentArms(3), "b": air.IndependentArms(2)}),
            "same actions",
        ),
    ],
)
def test_refusals(call, message):
    agent = air.Agent(air.Uniform(), SMALL)
    with pytest.raises(air.InputError, match=message):
        call(agent)
    assert agent.log() == []


@pytest.mark.parametrize("rule", [air.Guarded(), air.E2D(), air.UCB()], ids=lambda x: x.name)
def test_a_run_is_the_same_whichever_came_before_it(rule):
    runs = air.simulate(rule, SMALL, air.Seasons(2), 60, 3, record=True)
    np.testing.assert_array_equal(runs.history(2, None).policy, runs.policies[2])
