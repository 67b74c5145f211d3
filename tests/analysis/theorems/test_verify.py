import dataclasses
import math

import numpy as np
import pytest

import air_solver as air
from air_solver.analysis.regret.lower_bounds import phi
from air_solver.analysis.theorems import adversarial, bayesian, beta, information, lower
from air_solver.analysis.theorems.setting import CONSTANTS, Setting
from air_solver.analysis.theorems.statement import Sides, Statement
from air_solver.analysis.theorems.verify import judge

CORNERS = air.ModelClass.feedback_graph(np.eye(2))


@pytest.fixture(scope="module")
def suite():
    return air.verify()


def find(report, words, problem=""):
    return next(x for x in report if words in x.statement and x.problem == problem)


def test_the_suite_decides_every_statement(suite):
    assert suite.passed
    for statement in {check.statement for check in suite}:
        expected = "refuted" if statement.startswith("False") else "holds"
        assert any(x.status == expected for x in suite if x.statement == statement), statement
    assert {x.status for x in suite} == {"holds", "refuted", "not applicable"}
    assert {x.method for x in suite} == {"exact", "search", "simulation", ""}
    assert all(x.error > 0 for x in suite if x.method == "simulation" and x.problem == "two arms")


@pytest.mark.parametrize(
    ("words", "left", "right"),
    [
        ("deterministic rule", 5, 4.7427),
        ("AIR <= gamma ratio", 0.5 - 0.1 * math.log(2), 0.025 / math.log(2)),
        ("conditions Y_a", 0.0248, 0.0727),
        ("whatever the rewards", 25 / math.log(2), 1),
        ("every minimiser", 3, 2),
        ("weighs by the best", 1 / 3, 2 / 3),
        ("for any fixed q", 0.5, -0.8863),
        ("for every gamma", 0.96, 0.625),
    ],
)
def test_counterexamples(suite, words, left, right):
    check = find(suite, words)
    assert check.status == "refuted"
    assert (check.left, check.right) == pytest.approx((left, right), abs=1e-4)


def test_the_search_finds_large_ratios(suite):
    assert 0.95 < find(suite, "K span² / 2", "three arms").left <= 1.5
    assert find(suite, "d span² / 2", "linear").note == "d = 2"


def test_information_of_opposite_arms():
    sides = information.gain_forms.compute(Setting(air.ModelClass.bernoulli(np.eye(2))))
    assert sides[:2] == pytest.approx((math.log(2), math.log(2)))


def test_the_ratios_and_regrets_of_halving(suite):
    ratios = [
        bayesian.halving_ratio.compute(Setting(air.ModelClass.one_sparse(m))).left
        for m in range(2, 6)
    ]
    assert ratios == pytest.approx([0.3607, 0.6982, 0.8115, 0.9509], abs=5e-5)
    assert find(suite, "log2 d", "one-sparse").left == pytest.approx(2.125)
    assert find(suite, "(d - 1) / 2", "one-sparse").left == pytest.approx(3.5)


def test_the_information_of_three_beta_arms():
    from scipy import integrate, special, stats

    prior = np.array([[8.0, 3], [3, 3], [2, 6]])
    arms, means = stats.beta(*prior.T), prior[:, 0] / prior.sum(1)
    best = integrate.quad_vec(lambda x: arms.pdf(x) * arms.cdf(x).prod() / arms.cdf(x), 1e-9, 1)[0]
    given = np.array(
        [[0 if a == s else beta.conditional_mean(prior, a, s) for a in range(3)] for s in range(3)]
    )
    np.fill_diagonal(given, (means - best @ given) / best)
    gains = best @ (special.rel_entr(given, means) + special.rel_entr(1 - given, 1 - means))
    assert gains == pytest.approx([0.0079, 0.0210, 0.0024], abs=5e-5)


def test_the_corrected_constants_imply_the_printed_ones():
    def implies(size):
        inflation, ratio = math.log(size) / math.log1p(math.log(size)), np.geomspace(1e-3, 1e6, 999)
        return np.all(np.sqrt(inflation * ratio) + 2**-0.5 <= 2 * np.sqrt(ratio / 2 + 2))

    assert [size for size in range(2, 12) if implies(size)] == list(range(2, 9))
    assert phi(lower.SIXTH) >= 1 / 6 > phi(3.0)


class Forgetful:
    """An AMS state that reports its certificate but plays the first action regardless."""

    def __init__(self, state):
        self.state = state

    def __getattr__(self, name):
        return getattr(self.state, name)

    def draw(self, round, generator):
        return -1

    def plan(self, round, policy):
        self.state.plan(round, policy)
        policy[:] = np.arange(len(policy)) == 0


@dataclasses.dataclass(frozen=True)
class Broken(air.AMS):
    def start(self, models):
        return Forgetful(super().start(models))


def test_a_broken_rule_and_a_wrong_constant_are_reported():
    report = air.verify(CORNERS, rules=[Broken()], constants={"thompson": 0.2}, horizon=4)
    assert not report.passed
    broken = [x.method for x in report.violations if "certificate" in x.statement]
    assert broken[:2] == ["exact", "simulation"]
    assert find(report, "K span² / 2").status == "violated"
    assert "VIOLATED" in repr(report)


@pytest.mark.parametrize(
    ("name", "value", "statement"),
    [
        ("air", 0.2, adversarial.AIR_AND_RATIO[1]),
        ("bayes", 0.1, bayesian.RATIO_BOUND[0]),
        ("halving", 0.7, bayesian.ONE_SPARSE[1]),
        ("ams", 0.3, adversarial.REGRET_BOUNDS[1]),
        ("aps", 0.3, adversarial.REGRET_BOUNDS[4]),
        ("dec", 5, lower.LOWER_BOUNDS[0]),
    ],
)
def test_each_constant_matters(name, value, statement):
    problems = {"halving": air.ModelClass.one_sparse(4), "dec": air.ModelClass.two_arms()}
    models = problems.get(
        name, air.ModelClass.bernoulli([[0.6, 0.4], [0.4, 0.6]]) if name == "bayes" else CORNERS
    )
    assert judge(statement, Setting(models, chosen_horizon=3)).status == "holds"
    wrong = Setting(models, constants=CONSTANTS | {name: value}, chosen_horizon=3)
    assert judge(statement, wrong).status == "violated"


def test_what_is_not_decided_never_passes(suite):
    hidden = find(suite, "K span² / 2", "spam filter")
    assert (hidden.status, hidden.note) == (
        "not applicable",
        "the outcomes do not reveal the rewards",
    )
    assert math.isnan(hidden.slack)
    assert (
        judge(lower.minimax_is_bayes, Setting(CORNERS, chosen_horizon=10**6)).status == "too large"
    )


@pytest.mark.parametrize(
    ("sides", "false", "status"),
    [
        (Sides(math.nan, 1), False, "violated"),
        (Sides(math.nan, 1), True, "violated"),
        (Sides(0, 1), True, "violated"),
        (Sides(math.inf, math.inf), False, "violated"),
        (Sides(2, 1, conclusive=False), False, "inconclusive"),
        (Sides(1.3, 1, error=0.1), False, "holds"),
        (Sides(1.5, 1, error=0.1), False, "violated"),
    ],
)
def test_judging(sides, false, status):
    assert judge(Statement("", "", lambda _: sides, false=false), Setting(None)).status == status


@pytest.mark.parametrize(
    "models",
    [
        air.ModelClass.bernoulli([[0.5]]),
        air.ModelClass.bernoulli([[0.5, 0.5]] * 2),
        air.ModelClass.bernoulli([[0, 1], [1, 0.5], [0, 1]], payoff=1e6, prior=[1, 1, 0]),
        air.ModelClass(np.ones((2, 2, 1)), 1e-6 * np.eye(2)),
        air.IndependentArms(2),
        air.GaussianArms(2),
    ],
    ids=["one of each", "constant", "large rewards", "hopeless", "arms", "Gaussian"],
)
def test_unusual_problems_pass(models):
    assert air.verify(models, horizon=2).violations == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "pricing"}, "needs a model class"),
        ({"rules": [air.AMS]}, "list of rules"),
        ({"constants": {"tompson": 1}}, "must be one of"),
        ({"constants": {"air": -1}}, "positive"),
        ({"horizon": 0}, "horizon"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(air.InputError, match=message):
        air.verify(**options)
