import numpy as np
import pytest

import air_solver as air

MEANS = np.array([[0.8, 0.3, 0.5], [0.2, 0.7, 0.4], [0.3, 0.3, 0.9]])
MODELS = air.ModelClass.bernoulli(MEANS, hypotheses=["x", "y", "z"])


def played(truth, models=MODELS, **settings):
    return air.simulate(air.AMS(), models, truth, 40, 2, record=True, **settings)


def test_a_function_can_be_the_adversary():
    ours = played(lambda history, policy: int((MEANS[:, 0] - MEANS @ policy).argmax()))
    gaps = [(MEANS[:, 0] - MEANS @ policy) for policy in ours.policies[0]]
    rewards = MEANS[np.argmax(gaps, 1)]
    leads = (rewards - rewards[range(40), ours.actions[0], None]).cumsum(0)
    np.testing.assert_allclose(ours.regret[0], leads.max(1))
    assert "hindsight" in ours.outside_guarantee


@pytest.mark.parametrize(
    "answer", [[0.25, 0, 0.75], {"z": 0.75, "x": 0.25}, air.Means([0.25, 0, 0.75] @ MEANS)]
)
def test_a_mixture_and_its_means_are_the_same_truth(answer):
    runs = air.simulate(air.Uniform(), MODELS, lambda *_: answer, 2000, record=True)
    means = [runs.outcomes[runs.actions == a].mean() for a in range(3)]
    np.testing.assert_allclose(means, [0.25, 0, 0.75] @ MEANS, atol=0.06)
    np.testing.assert_allclose(runs.regret[0, -1], (0.8 - [0.25, 0, 0.75] @ MEANS) @ runs.plays[0])


def test_it_sees_every_round_so_far_and_each_run_starts_afresh():
    class Watcher:
        def __init__(self):
            self.calls = 0

        def __call__(self, history, policy):
            assert len(history) == self.calls
            self.calls += 1
            last.append(list(history))
            return "y"

    last = []
    runs = played(Watcher(), delay=5, batch=4)
    assert [x.action for x in last[-1]] == runs.actions[1, :-1].tolist()
    assert [x.outcome for x in last[-1]] == runs.outcomes[1, :-1].tolist()


def test_on_arms_it_returns_the_rates_and_leaving_the_class_is_noticed():
    arms = air.IndependentArms(3, high=0.5)
    assert np.isfinite(played(lambda _, policy: (1 - policy) / 2, arms).regret_bound()).all()
    assert "it is not" in played(lambda _, policy: 1 - policy / 2, arms).outside_guarantee


@pytest.mark.parametrize("answer", ["w", [0.5, 0.6, 0], None, air.Means([0.5, 2, 0])])
def test_a_bad_answer_is_refused_with_its_round(answer):
    with pytest.raises(air.InputError, match="answer in round 3"):
        played(lambda history, _: answer if len(history) == 3 else 0)
