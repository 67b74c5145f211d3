from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest

import air_solver as air

MODELS = air.ModelClass.bernoulli([[0.7, 0.3, 0.2], [0.2, 0.6, 0.4], [0.3, 0.4, 0.5]])


class Matching(air.CustomRule):
    """Thompson sampling, as a user would write it."""

    def begin(self, models):
        self.models, self.posterior = models, models.prior.copy()

    def policy(self):
        return np.bincount(self.models.rewards.argmax(1), self.posterior)

    def learn(self, action, outcome, probability):
        self.posterior *= self.models.likelihood[:, action, outcome]
        self.posterior /= self.posterior.sum()


@pytest.mark.parametrize("truth", [None, air.Switch(), air.Adversary()])
@pytest.mark.parametrize("delay", [0, 4])
def test_the_python_loop_plays_as_the_compiled_one_does(truth, delay):
    settings = {"truth": truth, "horizon": 60, "runs": 3, "delay": delay}
    ours, theirs = (air.simulate(rule, MODELS, **settings) for rule in (air.Thompson(), Matching()))
    np.testing.assert_array_equal(ours.actions, theirs.actions)
    np.testing.assert_array_equal(ours.regret, theirs.regret)


def test_it_is_compared_under_its_own_name_and_left_untouched():
    rule = Matching()
    table = air.compare([rule, air.Thompson()], MODELS, horizon=20, runs=2).summary()
    assert table.rule.tolist() == ["Matching", "Thompson"] * 2
    assert (table.excess == 0).all()
    assert vars(rule) == {}


def test_a_policy_that_is_no_distribution_is_named():
    class Careless(Matching):
        def policy(self):
            return [0.5, 0.5, 0.5]

    with pytest.raises(air.InputError, match=r"Careless.policy\(\): the probabilities sum to 1.5"):
        air.simulate(Careless(), MODELS)


def test_barred_actions_are_taken_out_of_its_policy():
    policy = np.empty(3)
    Matching().start(MODELS).plan(air.Round(np.array([True, False, True])), policy)
    assert policy.tolist() == [0.5, 0, 0.5]


class Wins(NamedTuple):
    wins: np.ndarray


class PlainState(air.State):
    def __init__(self, memory):
        self.memory = memory

    def plan(self, round, policy):
        total = 0.0
        for a in range(len(policy)):
            total += self.memory.wins[a] * round.allowed[a]
        for a in range(len(policy)):
            policy[a] = self.memory.wins[a] * round.allowed[a] / total

    def update(self, feedback, memo):
        self.memory.wins[feedback.action] += feedback.outcome
        return True


@air.compiled_state
class QuickState(NamedTuple):
    memory: Wins

    plan, update = PlainState.plan, PlainState.update


@dataclass(frozen=True)
class Urn(air.Rule):
    state: type = PlainState

    def start(self, models):
        return self.state(Wins(np.ones(len(models.actions))))


def test_a_state_of_your_own_is_played_stored_and_enumerated_compiled_or_not(tmp_path):
    found = []
    for rule in Urn(), Urn(QuickState):
        path = tmp_path / f"{rule.state.__name__}.db"
        agent = air.Agent(rule, MODELS, seed=0, storage=path)
        agent.tell(agent.ask(["0"], batch=3), [1, 1, 0])
        assert air.Agent.load(path, rule).status().policy.tolist() == [0.6, 0.2, 0.2]
        runs, exact = air.simulate(rule, MODELS, horizon=50), air.exact_regret(rule, MODELS, 3)
        found.append((runs.actions.tolist(), exact.bayes))
    assert found[0] == found[1]


def test_a_custom_rule_cannot_be_stored(tmp_path):
    with pytest.raises(air.InputError, match="cannot be stored"):
        air.Agent(Matching(), MODELS, storage=tmp_path / "a.db")
    assert list(tmp_path.iterdir()) == []
