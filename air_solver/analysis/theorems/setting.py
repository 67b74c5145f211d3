"""One problem as the checks see it, with the work that several of them share."""

import functools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from air_solver.analysis.complexity.references import ReferenceSearch
from air_solver.analysis.inputs import TooLargeError
from air_solver.analysis.regret.exact import ExactRegret, exact_regret
from air_solver.analysis.regret.minimax import MinimaxRegret, minimax_regret
from air_solver.analysis.theorems.statement import NotApplicable
from air_solver.arrays import Array
from air_solver.compiling.parts import is_compiled
from air_solver.hypotheses.base import Kind, Models
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.rule import Rule
from air_solver.simulation.runs import Runs
from air_solver.simulation.simulate import simulate

CONSTANTS = {
    "air": 1 / 4,
    "bayes": 1.0,
    "thompson": 1 / 2,
    "halving": 1 / math.log(2),
    "ams": 1.0,
    "aps": 1.0,
    "dec": 1 / 6,
}
"""The factor in each bound, which a caller may replace to try a sharper one."""

SOLVE_LIMIT = 30_000
"""The largest N K O on which checks solve many saddle points or play many rounds."""

SIMULATED_ROUNDS = 200

_HISTORIES = 10_000
_LONGEST = 6


@dataclass
class Setting:
    """A class or a bandit, and `verify`'s options."""

    problem: Models
    name: str = ""
    constants: Mapping[str, float] = field(default_factory=CONSTANTS.copy)
    chosen_horizon: int | None = None
    seed: int = 0
    _enumerations: dict[int, ExactRegret] = field(default_factory=dict)

    @property
    def models(self) -> ModelClass:
        return self.of_kind(ModelClass, "a list of hypotheses")

    def of_kind(self, kind: type[Kind], needed: str) -> Kind:
        if not isinstance(self.problem, kind):
            raise NotApplicable(f"it needs {needed}")
        return self.problem

    @property
    def small_models(self) -> ModelClass:
        """The class, for a check that solves or plays on it many times."""
        size = self.models.likelihood.size
        if size > SOLVE_LIMIT:
            raise TooLargeError(f"N K O is {size:,}, and the limit is {SOLVE_LIMIT:,}")
        return self.models

    @property
    def actions(self) -> int:
        return len(self.problem.actions)

    @property
    def rounding(self) -> float:
        """An error in a reward that means nothing."""
        return 1e-9 * self.models.reward_range + 1e-13 * float(abs(self.models.rewards).max())

    def generator(self) -> np.random.Generator:
        """A fresh one, so that no check's result depends on the checks before it."""
        return np.random.default_rng(self.seed)

    @functools.cached_property
    def span(self) -> float:
        """The widest range of the payoffs of one action, which is 1 for rewards in {0, 1}."""
        payoffs = self.models.revealed_payoffs
        if payoffs is None:
            raise NotApplicable("the outcomes do not reveal the rewards")
        seen = np.where(self.models.likelihood.any(0), payoffs, np.nan)
        return float((np.nanmax(seen, 1) - np.nanmin(seen, 1)).max())

    @property
    def bandit_ratio(self) -> float:
        """K span² / 2, which bounds Thompson's ratio, and so IDS's, at every belief."""
        return self.constants["thompson"] * self.actions * self.span**2

    @property
    def horizon(self) -> int:
        """The horizon of exact checks: as asked, or as long as is quick."""
        moves = max(int(self.models.likelihood.any(0).sum()), 2)
        quick = int(math.log(_HISTORIES) / math.log(moves))
        return self.chosen_horizon or min(max(quick, 2), _LONGEST)

    def require_certificate(self, rule: Rule) -> None:
        if math.isnan(rule.start(self.small_models).certificate()):
            raise NotApplicable("the rule has no certificate")
        if why := rule.uncovered(self.models):
            raise NotApplicable(why)

    def exact(self, rule: Rule) -> ExactRegret:
        """Kept by the identity of the rule, which need not be hashable."""
        if id(rule) not in self._enumerations:
            self._enumerations[id(rule)] = exact_regret(rule, self.small_models, self.horizon)
        return self._enumerations[id(rule)]

    def simulate(self, rule: Rule, truth: Any = None) -> Runs:
        size = self.small_models.likelihood.size if self.problem.hypotheses else 20 * self.actions
        runs = int(np.clip(30_000 // size, 30, 100))
        threads = -1 if is_compiled(rule.start(self.problem)) else 1
        settings = SIMULATED_ROUNDS, runs, self.seed
        return simulate(rule, self.problem, truth, *settings, n_jobs=threads, summary=True)

    @functools.cached_property
    def minimax(self) -> MinimaxRegret:
        return minimax_regret(self.models, self.horizon)

    @functools.cached_property
    def references(self) -> ReferenceSearch:
        return ReferenceSearch(self.small_models)

    @property
    def etas(self) -> Array:
        """Learning rates from bold to cautious, in the class's units."""
        return np.array([10, 1, 0.1, 0.01]) / self.references.unit
