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
    Matching().start(MODELS).plan(np.array([True, False, True]), policy)
    assert policy.tolist() == [0.5, 0, 0.5]
