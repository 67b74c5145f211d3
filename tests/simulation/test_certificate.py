"""The regret certificate, by simulation."""

import numpy as np
import pytest

import air_solver as air
from air_solver.simulation.runs import standard_error

RNG = np.random.default_rng(0)
PRICES = np.linspace(0.2, 1, 5)
DEMAND = 1 / (1 + np.exp((PRICES - RNG.uniform(0.2, 0.9, (8, 1))) * RNG.uniform(3, 15, (8, 1))))
MODELS = air.ModelClass.pricing(PRICES, DEMAND)
MIXTURES = air.Means(RNG.dirichlet(np.full(8, 0.3), 300) @ DEMAND)


@pytest.mark.parametrize(
    ("rule", "truth", "delay"),
    [
        (air.AMS(), 3, 0),
        (air.AMS(), air.Switch(), 0),
        (air.AMS(), air.Switch(), 100),
        (air.AMS(), air.Adversary(), 0),
        (air.AMS(), MIXTURES, 0),
        (air.AMS(eta=2.0), air.Switch(), 0),
        (air.APS(), air.Switch(), 0),
        (air.AMS(environment="stochastic"), 3, 0),
        (air.AMS(environment="stochastic"), None, 100),
        (air.AMS(), None, 20),
        (air.MAMS(), None, 20),
        (air.MAMS(), 3, 0),
        (air.MAPS(), None, 0),
    ],
    ids=lambda value: getattr(value, "name", str(value)),
)
def test_mean_regret_is_below_the_mean_certificate(rule, truth, delay):
    runs = air.simulate(rule, MODELS, truth, horizon=300, runs=30, delay=delay)
    assert runs.within_guarantee
    assert not runs.uncertified.any()
    assert not runs.vacuous
    slack = runs.certificate - runs.regret[:, -1]
    assert slack.mean() > -2 * standard_error(slack)
    assert np.isnan(runs.certificate_path[:, :-1]).all() == bool(delay)


def test_the_path_is_the_sum_of_the_upper_bounds_and_the_best_score():
    runs = air.simulate(air.AMS(), MODELS, air.Switch(), horizon=25, record=True)
    totals = np.zeros(len(PRICES))
    for t, (action, outcome) in enumerate(zip(runs.actions[0], runs.outcomes[0], strict=True)):
        solution = runs.solution(0, t)
        np.testing.assert_array_equal(solution.policy, runs.policies[0, t])
        gain = solution.log_posterior[action, int(outcome)] - solution.problem.log_reference
        totals += solution.upper + gain / solution.problem.eta
        assert runs.certificate_path[0, t] == pytest.approx(totals.max())


def test_a_summary_keeps_the_path_at_its_own_rounds():
    full, brief = (air.simulate(air.AMS(), MODELS, 1, 403, summary=s) for s in (False, True))
    np.testing.assert_array_equal(
        brief.certificate_path, full.certificate_path[:, brief.rounds - 1]
    )


def test_bayesian_rules_have_no_certificate():
    assert air.simulate(air.Thompson(), MODELS, horizon=5).certificate is None


@pytest.mark.parametrize(
    ("rule", "truth", "reason"),
    [
        (air.AMS(), air.Means(np.ones(5)), "a mixture of the hypotheses"),
        (air.AMS(environment="stochastic"), air.Means(DEMAND.mean(0)), "one of the hypotheses"),
        (air.MAMS(), air.Switch(), "never changes"),
    ],
)
def test_a_certificate_outside_its_guarantee_is_flagged_and_not_drawn(rule, truth, reason):
    result = air.compare([rule], MODELS, truth, horizon=8, runs=2)
    assert reason in repr(result)
    assert result.table()[1][-2].startswith("(")
    assert len(result.plot().axes[0].lines) == 1


def test_the_plot_draws_the_certificate_and_says_what_it_bounds():
    runs = air.simulate(air.AMS(), MODELS, horizon=20, runs=3)
    figure = runs.plot()
    np.testing.assert_allclose(figure.axes[0].lines[1].get_ydata(), runs.certificate_path.mean(0))
    assert "expected regret" in figure.legends[0].texts[-1].get_text()


def test_a_certificate_above_the_trivial_bound_is_flagged():
    reckless = air.simulate(air.APS(eta=1e-3), MODELS, air.Switch(), horizon=1, runs=50)
    assert reckless.trivial_bound == np.ptp(MODELS.rewards, axis=1).max()
    assert reckless.vacuous
    assert "no better than the trivial bound" in repr(reckless)


def test_rounds_that_miss_the_tolerance_are_played_counted_and_warned_of_once():
    hurried = air.AMS(solver=air.Newton(max_steps=1), tol=1e-12)
    with pytest.warns(RuntimeWarning, match="of 40 rounds missed") as caught:
        runs = air.simulate(hurried, MODELS, horizon=20, runs=2)
    assert len(caught) == 1
    assert runs.uncertified.min() > 0
    assert np.isfinite(runs.certificate).all()
