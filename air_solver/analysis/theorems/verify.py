"""`verify`: every statement, on one problem or on a built-in suite."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from air_solver import checks
from air_solver.analysis.inputs import TooLargeError
from air_solver.analysis.theorems import adversarial, bayesian, beta, information, lower
from air_solver.analysis.theorems.circumstances import under_circumstances
from air_solver.analysis.theorems.counterexamples import COUNTEREXAMPLES
from air_solver.analysis.theorems.report import Check, Verification
from air_solver.analysis.theorems.setting import CONSTANTS, Setting
from air_solver.analysis.theorems.statement import NotApplicable, Statement
from air_solver.errors import ConvergenceError, InputError
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, expect
from air_solver.hypotheses.gaussian import LinearGaussian
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.e2d import E2D
from air_solver.rules.guarded import Guarded
from air_solver.rules.minimax import AMS, APS, MAMS, MAPS
from air_solver.rules.rule import Rule
from air_solver.simulation.workers import Progress


def verify(
    models: Models | None = None,
    *,
    rules: Iterable[Rule] | None = None,
    constants: Mapping[str, float] | None = None,
    horizon: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Verification:
    """Compute both sides of every result behind the rules, on `models` or on a built-in suite.

    rules: those whose regret certificates are checked; by default every built-in one that has one.
    constants: factors to try in place of the proved ones, such as {"thompson": 0.4}. The names
        are air, bayes, thompson, halving, ams, aps and dec.
    horizon: of the checks that enumerate histories; by default as long as is quick, up to 6.
    progress: called with the number of checks done, and the number in all.
    """
    options: dict[str, Any] = {
        "constants": _constants(constants or {}),
        "chosen_horizon": None if horizon is None else checks.whole(horizon, "horizon"),
        "seed": checks.whole(seed, "seed", least=0),
    }
    problems = _suite() if models is None else {"": expect(models, Models, "verify")}
    settings = {name: Setting(problem, name, **options) for name, problem in problems.items()}
    chosen = _rules(rules)
    jobs = [
        (statement, settings[name])
        for statement, names in _statements(chosen)
        for name in (names if models is None else [""])
    ]
    jobs += [(statement, Setting(ModelClass.two_arms())) for statement in COUNTEREXAMPLES]
    results = []
    for statement, setting in jobs:
        results.append(judge(statement, setting))
        if progress:
            progress(len(results), len(jobs))
    decided = [x.rule for (x, _), check in zip(jobs, results, strict=True) if check.method]
    unchecked = [rule.name for rule in chosen or () if not any(rule is x for x in decided)]
    return Verification(results, unchecked)


def judge(statement: Statement, setting: Setting) -> Check:
    """Compute a statement's sides, and say how it fared."""
    heading = statement.text, statement.source, setting.name
    try:
        sides = statement.compute(setting)
    except NotApplicable as reason:
        return Check(*heading, "not applicable", note=str(reason))
    except TooLargeError as reason:
        return Check(*heading, "too large", note=str(reason))
    except ConvergenceError as reason:
        return Check(*heading, "inconclusive", note=str(reason))
    satisfied = sides.satisfy(statement.relation)
    if statement.false:
        status = "violated" if satisfied or np.isnan(sides[:2]).any() else "refuted"
    else:
        status = "holds" if satisfied else "violated" if sides.conclusive else "inconclusive"
    figures = float(sides.left), statement.relation, float(sides.right)
    return Check(*heading, status, *figures, sides.method, sides.error, sides.note)


_GENERAL = ("two arms", "three arms", "linear", "apple tasting", "spam filter")


def _suite() -> dict[str, Any]:
    angles = np.linspace(0, np.pi / 2, 4)
    features = np.column_stack([np.cos(angles), np.sin(angles)])
    guesses, blind = [[0, 1], [1, 0]], ["nothing"] * 2
    return {
        "two arms": ModelClass.two_arms(),
        "three arms": ModelClass.feedback_graph(np.eye(3)),
        "linear": ModelClass.linear(features, [[0.7, 0.1], [0.1, 0.7], [0.5, 0.3], [0.2, 0.3]]),
        "apple tasting": ModelClass.partial_monitoring(guesses, [["good", "bad"], blind]),
        "spam filter": ModelClass.partial_monitoring(
            [*guesses, [1, 1]], [blind, blind, ["ham", "spam"]]
        ),
        "one-sparse": ModelClass.one_sparse(8),
        "Beta arms": IndependentArms(3, prior=[[8, 3], [3, 3], [2, 6]]),
        "linear-Gaussian": LinearGaussian(np.vstack([features, -features]), 0, 1, 1),
    }


def _statements(rules: Sequence[Rule] | None) -> list[tuple[Statement, Sequence[str]]]:
    """The statements in the primer's order, each with the suite's problems that it is tried on."""

    def general(*statements: Statement) -> list[tuple[Statement, Sequence[str]]]:
        return [(statement, _GENERAL) for statement in statements]

    certified = AMS(), AMS(environment="stochastic"), Guarded(), APS(), MAMS(), MAPS(), E2D()
    return [
        *general(information.gain_forms, *adversarial.AIR_AND_RATIO, *bayesian.RATIO_BOUND),
        *general(*information.THOMPSON),
        (bayesian.linear_gaussian, ["linear-Gaussian"]),
        *general(information.two_actions),
        *((statement, ["one-sparse"]) for statement in bayesian.ONE_SPARSE),
        (beta.conditional_means, ["Beta arms"]),
        *general(lower.minimax_is_bayes, lower.minimax_over_sequences),
        *general(*adversarial.certificates(rules or certified, rules or certified[:3])),
        *((x, _GENERAL[::4]) for x in under_circumstances(rules or certified[:1])),
        *general(*adversarial.REGRET_BOUNDS, *lower.LOWER_BOUNDS),
    ]


def _rules(rules: Iterable[Rule] | None) -> list[Rule] | None:
    if rules is None:
        return None
    listed = list(rules) if isinstance(rules, Iterable) else [rules]
    if not (listed and all(isinstance(rule, Rule) for rule in listed)):
        raise InputError(f"rules must be a list of rules, such as [air.AMS()], not {rules!r}.")
    return listed


def _constants(changes: Mapping[str, float]) -> dict[str, float]:
    if not isinstance(changes, Mapping):
        raise InputError(f"constants must map names to numbers, not {changes!r}.")
    return CONSTANTS | {
        checks.choice(name, "A constant's name", CONSTANTS): checks.positive(value, name)
        for name, value in changes.items()
    }
