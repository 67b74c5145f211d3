"""Each kind of class's game."""

import functools

from air_solver.games.air import require_adversarial
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, unsuited
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.games.arms import ArmsRound
from air_solver.rules.games.game import RoundGame
from air_solver.rules.games.listed import ListedRound
from air_solver.solvers.arms.solve import require_newton
from air_solver.solvers.solver import Solver


@functools.singledispatch
def game_of(models: Models, kind: int, solver: Solver, rule: str) -> RoundGame:
    """The game of that `kind`, or an `InputError` that names the `rule` if the class has none."""
    raise unsuited(models, rule, "a ModelClass or IndependentArms")


@game_of.register
def _(models: ModelClass, kind: int, solver: Solver, rule: str) -> RoundGame:
    return ListedRound.of(models, kind, solver)


@game_of.register
def _(arms: IndependentArms, kind: int, solver: Solver, rule: str) -> RoundGame:
    require_adversarial(kind)
    return ArmsRound.of(arms, require_newton(solver).max_steps)
