import numpy as np
import pytest

import air_solver as air


@pytest.mark.parametrize("mixing", [0, 0.01])
def test_each_round_follows_the_closed_form(mixing):
    eta = 0.05
    runs = air.simulate(air.XuZeevi(eta, mixing), air.IndependentArms(4), horizon=60, record=True)
    policy = np.full(4, 1 / 4)
    for played, a, outcome in zip(runs.policies[0], runs.actions[0], runs.outcomes[0], strict=True):
        np.testing.assert_allclose(played, policy, rtol=1e-9)
        sign = -1 if outcome else 1
        weight = np.expm1(sign * eta) / np.expm1(sign * eta / policy[a])
        policy = policy * (1 - weight) / (1 - policy[a])
        policy[a] = weight
        policy = (1 - mixing) * policy + mixing / 4


def test_it_needs_its_mixing_to_follow_a_switch_and_exact_aps_does_not():
    truth = air.Means(np.repeat([[0, 1], [1, 0.7]], [1000, 9000], axis=0))

    def regret(rule):
        return air.simulate(rule, air.IndependentArms(2), truth, runs=10).mean_regret

    assert regret(air.XuZeevi(mixing=0)) > 1000
    assert regret(air.XuZeevi()) < 100
    assert regret(air.APS()) < 100


@pytest.mark.parametrize("settings", [{"eta": 0}, {"mixing": 1.5}, {"mixing": "some"}])
def test_bad_settings_are_named(settings):
    with pytest.raises(air.InputError, match=next(iter(settings))):
        air.XuZeevi(**settings)
