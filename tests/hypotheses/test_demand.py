"""Demand curves for users who have none, and arms with payoffs."""

import numpy as np
import pytest
from scipy import stats

import air_solver as air
from tests.solvers.arms.test_arms import corners, draw, over_corners

PRICES = np.array([12, 5, 30, 8, 20])


def test_curves_fall_and_any_falling_demand_is_a_mixture_of_them():
    models = air.ModelClass.demand_curves(PRICES, cost=2, curves=100)
    demand = models.likelihood[:, PRICES.argsort(), 1]
    assert (np.diff(demand) <= 0).all()
    np.testing.assert_allclose(models.rewards, models.likelihood[..., 1] * (PRICES - 2))
    odd = air.Means([0.5, 0.97, 0.001, 0.5, 0.49])
    assert air.simulate(air.Guarded(), models, odd, 5).within_guarantee
    with pytest.raises(air.InputError, match="positive"):
        air.ModelClass.demand_curves([0, 5])


@pytest.mark.parametrize("level", [0.9, 0.05])
def test_the_class_learns_a_curve_that_it_does_not_list(level):
    truth, models = (
        air.Means(level * stats.norm.sf(PRICES, 15, 8)),
        air.ModelClass.demand_curves(PRICES),
    )
    ours, even = (
        air.simulate(x, models, truth, 20_000, 4, batch=100) for x in (air.Guarded(), air.Uniform())
    )
    assert ours.mean_regret < 0.25 * even.mean_regret


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize(("count", "eta"), [(2, 0.01), (3, 20), (6, 0.3)])
def test_the_game_with_payoffs_is_that_on_the_listed_corners(count, eta, pinned):
    arms, arguments = draw(count, "per arm", 1.0, pinned, seed=count)
    arms = arms.replace(payoff=np.linspace(9, 2, count))
    listed = air.AIR(air.ModelClass.bernoulli(corners(arms), payoff=arms.payoff), eta, **arguments)
    ours = air.solve(air.AIR(arms, eta, **arguments), tol=1e-7)
    judged = air.certify(listed, ours.policy, over_corners(arms, ours.belief), ours.log_posterior)
    assert (judged.lower, judged.upper) == pytest.approx((ours.lower, ours.upper), abs=1e-9)


def test_extreme_games_with_payoffs_are_certified():
    rng = np.random.default_rng(0)
    for number in range(1000):
        count, ranges = int(rng.choice([2, 3, 30])), rng.choice(["unit", "rare", "per arm"])
        arms, arguments = draw(count, ranges, rng.choice([0, 1, 30]), number % 3 == 0, number)
        arms = arms.replace(payoff=10 ** (rng.uniform(-3, 3) + rng.uniform(0, 2, count)))
        found = air.solve(air.AIR(arms, 10 ** rng.uniform(-3, 2) / arms.reward_range, **arguments))
        assert found.upper - found.lower <= 1e-6 * arms.reward_range


def test_arms_are_ranked_by_what_they_pay():
    prior, payoff = np.array([[40, 60], [22, 80], [9, 90]]), np.array([5, 10, 20])
    found = air.assess(air.IndependentArms(3, prior=prior, payoff=payoff))
    draws = np.random.default_rng(0).beta(*prior.T, (400_000, 3)) * payoff
    np.testing.assert_allclose(found.best, np.bincount(draws.argmax(1)) / 4e5, atol=0.005)
    np.testing.assert_allclose(found.regret, draws.max(1).mean() - draws.mean(0), rtol=0.02)


@pytest.mark.parametrize("name", ["Guarded", "AMS", "IDS", "Thompson"])
def test_rules_find_the_arm_that_pays_most(name):
    arms = air.IndependentArms(3, payoff=[5, 10, 20])
    runs = air.simulate(getattr(air, name)(), arms, air.Means([0.6, 0.5, 0.1]), 3000, 10)
    assert runs.plays.sum(0)[1] > 0.7 * 30_000
    np.testing.assert_allclose(runs.regret[:, -1], runs.plays @ [2, 0, 3])
