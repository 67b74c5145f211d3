"""What results say of their guarantees is true."""

import numpy as np
import pytest

import air_solver as air

OPPOSITE = air.ModelClass.bernoulli(np.eye(2))
UNWEIGHED = OPPOSITE.replace(prior=[1, 0])


@pytest.mark.parametrize(
    ("rule", "models", "truth", "verdict"),
    [
        (air.E2D(), UNWEIGHED, 0, "holds"),
        (air.E2D(), UNWEIGHED, 1, "assumption not met"),
        (air.E2D(), UNWEIGHED, air.Means([0, 1]), "assumption not met"),
        (air.MAMS(), UNWEIGHED, 1, "holds"),
        (air.AMS(eta=1e-6), OPPOSITE, air.Adversary(), "holds"),
        (air.AMS(), air.IndependentArms(2, high=0.2), air.Means([0.1, 0.3]), "assumption not met"),
        (air.AMS(eta=1e4), air.ModelClass.two_arms(), 1, "holds"),
        (air.Thompson(), OPPOSITE, None, "met on average"),
        (air.Thompson(), air.example("spam-filter"), None, "assumption not met"),
        (air.Thompson(), air.GaussianArms(2), None, "assumption not met"),
        (air.Exp3(), OPPOSITE, None, "assumption met"),
        (air.Greedy(), OPPOSITE, None, "none"),
    ],
)
def test_the_guarantee_column(rule, models, truth, verdict):
    table = air.compare([rule], models, [truth], horizon=200, runs=5).table()
    assert table[1][-1] == verdict


def test_a_certificate_that_says_nothing_is_called_vacuous():
    runs = air.simulate(air.E2D(gamma=1e4), air.ModelClass.two_arms(), horizon=20, runs=30)
    assert runs.verdict == "met, but vacuous"


def test_e2ds_certificate_covers_a_truth_with_a_prior_of_zero():
    runs = air.simulate(air.E2D(), UNWEIGHED, truth=1, horizon=200, runs=5)
    assert 100 < runs.mean_regret <= runs.mean_certificate


@pytest.mark.parametrize(
    "models",
    [
        air.IndependentArms(["A", "B"], high=0.02),
        air.ModelClass.bernoulli([[0.02, 0.01], [0.01, 0.02]], actions=["A", "B"]),
    ],
)
@pytest.mark.parametrize(("sales", "certified"), [(150, True), (800, False)])
def test_rates_outside_the_class_end_the_certificate(models, sales, certified):
    agent = air.Agent(air.AMS(), models, seed=0)
    agent.tell(agent.ask(batch=20_000).id, counts={"A": 150, "B": sales})
    assert agent.status().certified == certified


def test_a_prior_that_the_rule_does_not_use_is_mentioned_once(tmp_path):
    models = air.example("headlines")
    with pytest.warns(UserWarning, match="prior does not enter") as caught:
        air.Agent(air.AMS(), models, storage=tmp_path / "a.db")
    air.Agent.load(tmp_path / "a.db").ask()
    air.Agent(air.Thompson(), models)
    assert len(caught) == 1
    rules = [air.AMS(), air.Uniform(), air.Thompson()]
    assert repr(air.compare(rules, models, horizon=5, runs=2)).count("prior does not enter") == 1


@pytest.mark.parametrize("models", [air.IndependentArms(3), air.example("pricing")])
@pytest.mark.parametrize("eta", [1e-10, 1e-13, 1e-17, 1e-30])
def test_a_bracket_holds_the_value_at_any_eta(models, eta):
    """At such an eta the value is within 1e-3 of that at 1e-8."""
    value = air.solve(air.AIR(models, 1e-8)).value
    try:
        solution = air.solve(air.AIR(models, eta))
    except air.ConvergenceError as error:
        solution = error.solution
    assert solution.lower <= solution.upper
    assert solution.lower <= value + 1e-3
    assert solution.upper >= value - 1e-3
