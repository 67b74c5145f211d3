"""Certified AIR and DEC saddle points, decision rules built on them, and their regret bounds."""

from air_solver.errors import ConvergenceError as ConvergenceError
from air_solver.errors import InputError as InputError
from air_solver.files.load import example as example
from air_solver.files.load import load as load
from air_solver.hypotheses.arms import IndependentArms as IndependentArms
from air_solver.hypotheses.gaussian import GaussianArms as GaussianArms
from air_solver.hypotheses.gaussian import LinearGaussian as LinearGaussian
from air_solver.hypotheses.model_class import ModelClass as ModelClass
from air_solver.rules.rule import Rule as Rule
