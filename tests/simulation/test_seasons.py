"""Dynamic regret, seasons, batches, and which truth each run met."""

import numpy as np
import pytest

import air_solver as air

MODELS = air.example("pricing")


@pytest.mark.parametrize("models", [MODELS, air.IndependentArms(3), air.GaussianArms(3)], ids=repr)
@pytest.mark.parametrize("truth", [None, air.Switch(0.3), air.Seasons(7)], ids=repr)
def test_both_regrets_follow_from_the_truths_met(models, truth):
    runs = air.simulate(air.Uniform(), models, truth, 100, 4)
    for spells, actions, fixed, dynamic in zip(
        runs.truths, runs.actions, runs.regret, runs.dynamic_regret, strict=True
    ):
        lengths = np.diff([spell.start for spell in spells], append=100)
        rewards = np.repeat([spell.rewards for spell in spells], lengths, axis=0)
        leads = rewards - rewards[range(100), actions][:, None]
        assert dynamic == pytest.approx(leads.max(1).cumsum())
        assert fixed == pytest.approx(leads.cumsum(0).max(1))
        for spell in spells:
            assert spell.best == models.actions[spell.rewards.argmax()]
            if models is MODELS:
                assert (
                    MODELS.rewards[MODELS.hypotheses.index(spell.hypothesis)] == spell.rewards
                ).all()


def test_seasons_are_equal_spells_drawn_from_the_prior():
    (spells,) = air.simulate(air.Uniform(), air.IndependentArms(2), air.Seasons(4), 10).truths
    assert [spell.start for spell in spells] == [0, 3, 5, 8]
    runs = air.simulate(air.Uniform(), air.ModelClass.two_arms(prior=[0, 1]), air.Seasons(9), 90)
    assert [spell.hypothesis for spell in runs.truths[0]] == ["high"]
    with pytest.raises(air.InputError, match="do not fit"):
        air.simulate(air.Uniform(), MODELS, air.Seasons(11), 10)


def test_an_adversarys_run_names_its_comparator():
    assert air.simulate(air.Uniform(), MODELS, air.Adversary("18"), 5).truths == [
        [(0, None, None, "18")]
    ]


@pytest.mark.parametrize("delay", [0, 3, 10])
def test_a_batch_has_one_policy_which_knows_what_has_arrived(delay):
    runs = air.simulate(air.Thompson(), MODELS, 4, 45, batch=10, delay=delay, record=True)
    chances = MODELS.likelihood[:, runs.actions[0], runs.outcomes[0].astype(int)]
    for t, policy in enumerate(runs.policies[0]):
        weights = MODELS.prior * chances[:, : max(t - t % 10 - delay, 0)].prod(1)
        best = MODELS.gaps == 0
        assert policy == pytest.approx(
            weights / weights.sum() @ (best / best.sum(1, keepdims=True))
        )


@pytest.mark.parametrize("summary", [False, True])
def test_a_curve_has_the_certificate_at_the_end_of_each_batch(summary):
    runs = air.simulate(air.AMS(), air.IndependentArms(2), None, 3001, batch=7, summary=summary)
    curve = runs.curve(100)
    assert np.isfinite(curve.certificate).all()
    assert curve.round[-1] == 3001


def test_tables_and_plots_show_dynamic_regret_only_where_the_truth_changes():
    calm, both = (
        air.compare([air.AMS(), air.Thompson()], MODELS, x, 40, 3)
        for x in (None, [None, air.Seasons(2)])
    )
    assert calm.table()[0] == ["truth", "rule", "regret", "certificate", "guarantee"]
    assert both.table()[0][2:5] == ["dynamic regret", "regret", "certificate"]
    labels = [panel.get_ylabel() for panel in both.plot().axes]
    assert labels == ["mean regret", "mean dynamic regret", "mean regret against one action"]
    assert (both.summary().dynamic_regret >= both.summary().regret - 1e-9).all()
