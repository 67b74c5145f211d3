"""Certified AIR and DEC saddle points, decision rules built on them, and their regret bounds."""

from air_solver.analysis.classification import classify as classify
from air_solver.analysis.lower_bounds import regret_lower_bound as regret_lower_bound
from air_solver.analysis.minimax import bayes_regret as bayes_regret
from air_solver.analysis.minimax import minimax_regret as minimax_regret
from air_solver.episodes.environments import Adversary as Adversary
from air_solver.episodes.environments import Means as Means
from air_solver.episodes.environments import Outcomes as Outcomes
from air_solver.episodes.environments import Schedule as Schedule
from air_solver.episodes.environments import Switch as Switch
from air_solver.episodes.runs import Runs as Runs
from air_solver.episodes.simulate import simulate as simulate
from air_solver.errors import ConvergenceError as ConvergenceError
from air_solver.errors import InputError as InputError
from air_solver.files.load import example as example
from air_solver.files.load import load as load
from air_solver.hypotheses.arms import IndependentArms as IndependentArms
from air_solver.hypotheses.gaussian import GaussianArms as GaussianArms
from air_solver.hypotheses.gaussian import LinearGaussian as LinearGaussian
from air_solver.hypotheses.model_class import ModelClass as ModelClass
from air_solver.objectives.information import information_ratio as information_ratio
from air_solver.objectives.information import regret_and_information as regret_and_information
from air_solver.rules.ids import IDS as IDS
from air_solver.rules.rule import Rule as Rule
from air_solver.rules.thompson import Thompson as Thompson
from air_solver.rules.uniform import Uniform as Uniform
