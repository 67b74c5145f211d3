"""What holds of every built-in rule, on every kind of class that it accepts."""

import numpy as np
import pytest

import air_solver as air
from air_solver.rules.catalogue import RULES, make_rule, rule_names

MEANS = np.array([[0.7, 0.4, 0.3], [0.3, 0.6, 0.4], [0.4, 0.3, 0.8], [0.6, 0.5, 0.55]])
FEATURES = np.array([[1, 0], [0, 1], [0.6, 0.7]])

# Each kind of class, with its rewards multiplied by a scale. Bernoulli arms have no scale.
CLASSES = {
    "finite": lambda scale: air.ModelClass.bernoulli(MEANS, payoff=scale * np.array([1, 1.2, 0.9])),
    "hidden rewards": lambda scale: air.ModelClass.bernoulli(
        MEANS, rewards=-scale * np.abs(MEANS - 0.52)
    ),
    "arms": lambda scale: air.IndependentArms(3),
    "gaussian": lambda scale: air.GaussianArms(3, deviation=scale, noise=scale),
    "linear": lambda scale: air.LinearGaussian(FEATURES, covariance=scale**2, noise=scale),
}
SEE_REWARDS = {"exp3", "greedy", "ids-variance", "tsallis-inf", "ucb"}
EVERYWHERE = {"greedy", "ids", "ids-variance", "thompson", "ucb", "uniform"}
EVERYWHERE |= {"ids-drift", "thompson-drift"}
ARMS_ONLY = {"xu-zeevi"}
ACCEPTS = {
    "finite": set(rule_names()) - ARMS_ONLY,
    "hidden rewards": set(rule_names()) - ARMS_ONLY - SEE_REWARDS,
    "arms": EVERYWHERE | ARMS_ONLY | {"guarded", "ams", "aps", "exp3", "tsallis-inf"},
    "gaussian": EVERYWHERE,
    "linear": EVERYWHERE,
}
PAIRS = [(name, kind) for name in rule_names() for kind in CLASSES]
ACCEPTED = [(name, kind) for name, kind in PAIRS if name in ACCEPTS[kind]]

every_rule = pytest.mark.parametrize(("name", "kind"), ACCEPTED)


def play(name, kind, scale=1.0, **settings):
    settings = {"horizon": 100, "runs": 2} | settings
    return air.simulate(make_rule(name), CLASSES[kind](scale), **settings)


@pytest.mark.parametrize(("name", "kind"), sorted(set(PAIRS) - set(ACCEPTED)))
def test_a_class_that_it_cannot_play_is_refused(name, kind):
    with pytest.raises(air.InputError):
        play(name, kind)


@every_rule
def test_policies_are_distributions_that_cover_the_action_played(name, kind):
    runs = play(name, kind, truth=air.Switch(), delay=3, record=True)
    assert (runs.policies >= 0).all()
    np.testing.assert_allclose(runs.policies.sum(2), 1, atol=1e-9)
    assert (np.take_along_axis(runs.policies, runs.actions[..., None], 2) > 0).all()


@every_rule
def test_a_seed_reproduces_the_run_whether_or_not_it_is_recorded(name, kind):
    runs, again = play(name, kind, seed=5), play(name, kind, seed=5, record=True)
    np.testing.assert_array_equal(runs.actions, again.actions)
    np.testing.assert_array_equal(runs.regret, again.regret)
    np.testing.assert_array_equal(runs.certificate, again.certificate)
    assert not np.array_equal(runs.regret, play(name, kind, seed=6).regret)


@pytest.mark.parametrize(("name", "kind"), [pair for pair in ACCEPTED if pair[1] != "arms"])
@pytest.mark.parametrize("scale", [2.0**-20, 2.0**20])
def test_scaling_rewards_by_a_power_of_two_changes_no_decision(name, kind, scale):
    plain, scaled = play(name, kind), play(name, kind, scale)
    np.testing.assert_array_equal(scaled.actions, plain.actions)
    np.testing.assert_allclose(scaled.regret, scale * plain.regret)


@pytest.mark.parametrize(("name", "kind"), [p for p in ACCEPTED if p[1] != "hidden rewards"])
def test_a_hundred_thousand_rounds_stay_finite(name, kind):
    runs = play(name, kind, horizon=100_000, runs=1)
    assert np.isfinite(runs.regret).all()
    assert runs.certificate is None or np.isfinite(runs.certificate_path).all()
    assert not runs.uncertified.any()
    if runs.rule.guarantee != "none" and kind != "hidden rewards":
        assert runs.mean_regret < play("uniform", kind, horizon=100_000, runs=1).mean_regret / 3


@every_rule
def test_barred_actions_get_nothing(name, kind):
    state, policy = make_rule(name).start(CLASSES[kind](1.0)), np.full(3, np.nan)
    for allowed in np.array([[1, 0, 1], [0, 1, 0], [1, 1, 1], [0, 1, 1]], dtype=bool):
        state.plan(air.Round(allowed), policy)
        assert (policy[~allowed] == 0).all()
        assert policy.sum() == pytest.approx(1)


@pytest.mark.parametrize("name", sorted(ACCEPTS["finite"]))
@pytest.mark.parametrize(
    "means", [[[0.5]], [[0.2, 0.7]], [[0.2], [0.7]], [[0.5, 0.5]] * 2, np.eye(3)], ids=str
)
def test_degenerate_classes_play(name, means):
    runs = air.simulate(make_rule(name), air.ModelClass.bernoulli(means), horizon=30, record=True)
    np.testing.assert_allclose(runs.policies.sum(2), 1, atol=1e-9)
    assert np.isfinite(runs.regret).all()


@pytest.mark.parametrize("name", sorted(ACCEPTS["finite"]))
def test_twin_actions_are_not_told_apart_by_position(name):
    models = air.ModelClass.bernoulli(MEANS[:, [0, 1, 2, 0, 1, 2]])
    policy = air.simulate(make_rule(name), models, horizon=1, record=True).policies[0, 0]
    np.testing.assert_allclose(policy[:3], policy[3:], atol=1e-3)


def test_the_catalogue_holds_every_public_rule():
    public = {x for x in vars(air).values() if isinstance(x, type) and issubclass(x, air.Rule)}
    assert public - {air.Rule, air.CustomRule} == set(RULES.values())
    assert all(type(make_rule(name.upper())) is RULES[name] for name in RULES)


def test_the_catalogue_names_what_it_does_not_know():
    with pytest.raises(air.InputError, match='"thompson"'):
        make_rule("tompson")
    with pytest.raises(air.InputError, match='no setting "eta"; its settings are floor, drift'):
        make_rule("ids", {"eta": 1})
