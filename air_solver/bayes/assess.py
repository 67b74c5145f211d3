"""The Bayesian view of a bandit: the states behind Thompson and IDS, and `assess`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.bayes.conjugate import ConjugateState, start_conjugate
from air_solver.bayes.information import ratio_of
from air_solver.bayes.linear import LinearState, start_linear
from air_solver.bayes.ranking import Standings
from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.hypotheses.arms import Bandit, IndependentArms
from air_solver.hypotheses.gaussian import LinearGaussian
from air_solver.labels import Key, listed, outcome_position, position_of, shown

BanditState: TypeAlias = ConjugateState | LinearState


def start_bandit(bandit: Any, *, directed: bool, by_variance: bool = False) -> BanditState:
    """The state of IDS if `directed`, and otherwise of Thompson sampling."""
    if isinstance(bandit, LinearGaussian):
        return start_linear(bandit, directed)
    return start_conjugate(bandit, directed, by_variance)


def chances_of_best(state: BanditState) -> Array:
    """The posterior probability, (K,), that each action is the best."""
    chances = np.empty(len(state.noise))
    state._replace(directed=False).plan(np.ones(len(chances), np.bool_), chances)
    return chances


@dataclass(frozen=True, eq=False)
class Assessment:
    """A bandit's posterior, summarised in (K,) arrays.

    best: the probability that each action is the best, which is Thompson's policy.
    regret: each action's expected regret.
    variance: the variance, over which action is best, of each action's expected mean reward.
    information: what each action's outcome tells of the best action, in nats; None if Gaussian.
    """

    bandit: Bandit
    best: Array
    regret: Array
    variance: Array
    information: Array | None

    def ratio(self, policy: ArrayLike | None = None, *, variance: bool = False) -> float:
        """(expected regret)² / (information) of a policy, by default Thompson's.

        With `variance`, and always on a Gaussian bandit, the denominator is the variance. For
        Thompson that ratio is at most the dimension: K, or the number of features.
        """
        axes = [self.bandit.axes.action]
        chances = self.best if policy is None else checks.distributions(policy, "policy", axes)
        gain = self.variance if variance or self.information is None else self.information
        return ratio_of(chances, self.regret, gain)

    def __repr__(self) -> str:
        import pandas as pd

        columns = {name: value for name, value in vars(self).items() if np.ndim(value) == 1}
        return repr(pd.DataFrame(columns, index=[repr(a)[1:-1] for a in self.bandit.actions]))


def assess(bandit: Bandit, history: Iterable[tuple[Key, Any]] = ()) -> Assessment:
    """Summarise the posterior of a bandit after a history of (action, outcome) pairs."""
    if not isinstance(bandit, Bandit):
        raise InputError(
            f"assess takes IndependentArms, GaussianArms or LinearGaussian, not {bandit!r}. "
            "For a ModelClass use regret_and_information."
        )
    state = start_bandit(bandit, directed=True, by_variance=True)
    for number, entry in enumerate(listed(history, "history")):
        state.update(*_observation(bandit, entry, number), np.empty(0))
    best, regret, variance = _standings(state)
    information = None
    if isinstance(bandit, IndependentArms) and isinstance(state, ConjugateState):
        information = _standings(state._replace(by_variance=False)).information
    return Assessment(bandit, best, regret, variance * state.noise, information)


def _standings(state: BanditState) -> Standings:
    count = len(state.noise)
    state.plan(np.ones(count, np.bool_), np.empty(count))
    return Standings(*state.standings.copy())


def _observation(bandit: Bandit, entry: Any, number: int) -> tuple[int, float]:
    try:
        action, outcome = entry
        if isinstance(bandit, IndependentArms):
            outcome = outcome_position(outcome, bandit.axes.outcome)
        elif not math.isfinite(outcome):
            raise InputError(f"The outcome {outcome} is not a finite number.")
        return position_of(action, bandit.axes.action), float(outcome)
    except InputError as error:
        raise InputError(f"history, entry {number}: {error}") from None
    except OverflowError:
        raise InputError(f"history, entry {number}: the outcome is too large.") from None
    except (TypeError, ValueError):
        raise InputError(
            f"history, entry {number}: {shown(entry)} is not (action, outcome)."
        ) from None
