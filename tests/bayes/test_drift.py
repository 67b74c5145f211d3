"""Posteriors that expect change, against the same filters written out in full."""

import numpy as np
import pytest
from scipy.special import expit

import air_solver as air
from air_solver.bayes import drift, filters, ranking
from air_solver.bayes.catalogue import posterior_of
from air_solver.bayes.posterior import Standings
from tests.random_games import noisy


def told(models, rate, history, information=None):
    """The posterior after one (action, outcome) a round, as the next round finds it."""
    posterior, everything = (
        posterior_of(models, information, rate),
        np.ones(len(models.actions), bool),
    )
    for t, (action, outcome) in enumerate(history):
        posterior.look_ahead(air.Round(everything, clock=t))
        posterior.condition(air.Feedback(int(action), float(outcome), clock=t))
    posterior.look_ahead(air.Round(everything, clock=len(history)))
    return posterior


@pytest.mark.parametrize("rate", [0, 0.02, 1, "auto"])
def test_listed_hypotheses_follow_the_forward_algorithm(rate):
    rng = np.random.default_rng(0)
    models = noisy(rng, 6, 3).replace(prior=[3, 1, 1, 2, 1, 0])
    history = rng.integers([3, 2], size=(25, 2))
    rates = drift.AUTO_RATES if rate == "auto" else np.array([rate])
    joint = np.outer(np.exp(drift.rates_for(rate)[1]), models.prior)
    for action, outcome in history:
        joint *= models.likelihood[:, action, outcome]
        joint += rates[:, None] * (np.outer(joint.sum(1), models.prior) - joint)
    assert told(models, rate, history).summary()[1] == pytest.approx(joint.sum(0) / joint.sum())


def test_a_rate_discounts_each_arms_evidence():
    history = np.random.default_rng(1).integers([3, 2], size=(30, 2))
    weights = 0.9 ** np.arange(30, 0, -1)
    plays, totals = (np.bincount(history[:, 0], weights * x) for x in (1, history[:, 1]))
    table = told(air.IndependentArms(3), 0.1, history).table
    assert table == pytest.approx(1 + np.column_stack([totals, plays - totals]))
    table = told(air.GaussianArms(3, 0, 1, 1), 0.1, history).table
    assert table == pytest.approx(np.column_stack([totals, np.ones(3)]) / (1 + plays[:, None]))
    (mean,), (root,) = told(air.LinearGaussian(np.eye(3), 0, 1, 1), 0.1, history).thetas
    assert np.column_stack([mean, np.diag(root @ root.T)]) == pytest.approx(table)


def test_a_filter_is_kalmans_while_arms_move_only_together(monkeypatch):
    """One rank is kept where Kalman's filter has them all, so they agree only roughly."""
    monkeypatch.setattr(filters, "APART", (0,))
    monkeypatch.setattr(filters, "TOGETHER", (0.04,))
    rng, bank = np.random.default_rng(2), posterior_of(air.GaussianArms(4, 0, 1, 1), None, "auto")
    mean, covariance, level = np.zeros(4), np.eye(4), 0.0
    for t in range(0, 2000, 20):
        bank.look_ahead(air.Round(np.ones(4, bool), 20, 0, t))
        covariance += 0.04 / 4 * 20 * (t > 0)
        level += rng.normal(0, 0.2**0.5)
        for a, plays in enumerate((11, 5, 3, 1)):
            reward = level + a / 10 + rng.normal() / plays**0.5
            bank.condition(air.Feedback(a, reward, float(plays), 1.0, t))
            gain = covariance[a] / (covariance[a, a] + 1 / plays)
            mean, covariance = (
                mean + gain * (reward - mean[a]),
                covariance - np.outer(gain, covariance[a]),
            )
    bank.look_ahead(air.Round(np.ones(4, bool), 20, 0, 2000))
    ours, own, loading = bank.evidence.levels[0]
    contrasts = np.eye(4)[1:] - np.eye(4)[0]
    spreads = np.sqrt(np.diag(contrasts @ covariance @ contrasts.T))
    assert (abs(contrasts @ (ours - mean)) < 0.5 * spreads).all()
    found = np.diag(contrasts @ (np.diag(own) + np.outer(loading, loading)) @ contrasts.T)
    assert np.sqrt(found) == pytest.approx(spreads, rel=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_a_common_cycle_does_not_erase_the_differences(seed):
    rng, arms = np.random.default_rng(seed), air.IndependentArms(2)
    posterior = posterior_of(arms, None, "auto")
    for hour in range(96):
        posterior.look_ahead(air.Round(np.ones(2, bool), 2000, 0, 2000 * hour))
        for a, wins in enumerate(
            rng.binomial(1000, expit(np.array([-3.0, -2.8]) + np.sin(hour / 4)))
        ):
            for outcome, count in enumerate((1000 - wins, wins)):
                posterior.condition(air.Feedback(a, float(outcome), float(count), 0.5, 2000 * hour))
    posterior.look_ahead(air.Round(np.ones(2, bool), 2000, 0, 2000 * 96))
    spread = np.sqrt((1 / posterior.table).sum())
    assert spread < 0.04  # one hour's data alone give 0.2, and all of them 0.02
    assert np.diff(np.log(posterior.table[:, 0] / posterior.table[:, 1])) == pytest.approx(
        0.2, abs=0.07
    )


CLASSES = [
    air.example("pricing"),
    air.IndependentArms(4),
    air.GaussianArms(4),
    air.LinearGaussian([[1, 0], [0, 1], [-1, 0], [0, -1], [0.5, 0.5]]),
]


@pytest.mark.parametrize("models", CLASSES, ids=lambda models: type(models).__name__)
def test_auto_costs_little_in_a_calm_and_saves_much_in_seasons(models):
    found = air.compare(
        [air.Thompson(), air.Thompson(drift="auto")], models, [None, air.Seasons(4)], 2000, 40
    )
    plain, auto, stuck, adapted = (runs.dynamic_regret[:, -1].mean() for runs in found.values())
    assert auto < 1.6 * plain
    assert adapted < 0.5 * stuck


def test_auto_follows_a_range_that_widens_and_a_scale_that_is_learnt():
    narrow = air.simulate(
        air.IDS(drift="auto"),
        air.IndependentArms(3, high=0.01),
        air.Means([0.1, 0.2, 0.5]),
        3000,
        20,
    )
    assert narrow.regret[:, -1].max() < 0.2 * 3000 * 0.3
    far = air.simulate(
        air.IDS(drift="auto"), air.GaussianArms(3), air.Means([1e9, 1e9 + 1, 1e9 + 3]), 1000, 20
    )
    assert far.regret[:, -1].max() < 150


def test_many_unlikely_rivals_count_as_one_at_little_loss():
    count = ranking._RIVALS + 28
    prior = np.random.default_rng(3).uniform(1, 30, (count, 2))
    draws = np.random.default_rng(4).beta(*prior.T, (200_000, count))
    posterior, found = (
        told(air.IndependentArms(count, prior=prior), 0, [], "variance"),
        Standings.empty(count),
    )
    posterior.weigh(air.Round(np.ones(count, bool)), found)
    winners, means = draws.argmax(1), prior[:, 0] / prior.sum(1)
    variance = sum(
        (winners == s).mean() * (draws[winners == s].mean(0) - means) ** 2
        for s in np.unique(winners)
    )
    assert found.regret == pytest.approx(draws.max(1).mean() - means, abs=1e-3)
    assert found.information == pytest.approx(variance, rel=0.08, abs=1e-5)


@pytest.mark.parametrize("rate", [-0.1, 2, "yes", True, None, np.nan])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(air.InputError, match="drift must be"):
        air.IDS(drift=rate)
