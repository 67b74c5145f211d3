"""Each kind of class's game."""

import functools

from air_solver.games.air import require_adversarial
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, unsuited
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.games.arms import ArmsRound
from air_solver.rules.games.game import Brief, RoundGame
from air_solver.rules.games.listed import ListedRound
from air_solver.solvers.arms.solve import require_newton


@functools.singledispatch
def game_of(models: Models, brief: Brief) -> RoundGame:
    """The game that a rule asks for, or an `InputError` if the class has none such."""
    raise unsuited(models, brief.rule, "a ModelClass or IndependentArms")


game_of.register(ModelClass, ListedRound.of)


@game_of.register
def _(arms: IndependentArms, brief: Brief) -> RoundGame:
    require_adversarial(brief.kind)
    return ArmsRound.of(arms, require_newton(brief.solver).max_steps, brief.forecast)
