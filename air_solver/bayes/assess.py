"""`assess`: a bandit's posterior, in a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.bayes.catalogue import posterior_of
from air_solver.bayes.information import ratio_of
from air_solver.bayes.posterior import Feedback, Round, Standings
from air_solver.errors import InputError
from air_solver.hypotheses.arms import Bandit
from air_solver.hypotheses.base import expect
from air_solver.labels import Key, listed, position_of, shown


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
    expect(bandit, Bandit, "Unlike regret_and_information, assess")
    posterior, count = posterior_of(bandit, "variance"), len(bandit.actions)
    for number, entry in enumerate(listed(history, "history")):
        posterior.condition(_observation(bandit, entry, number))
    everything, found = Round(np.ones(count, np.bool_)), Standings.empty(count)
    posterior.look_ahead(everything)
    posterior.weigh(everything, found)
    variance = found.information * posterior.noise * getattr(posterior, "top", 1) ** 2
    if bandit.outcomes:
        posterior = posterior._replace(by_variance=False, weighed=0 * posterior.weighed)
        posterior.look_ahead(everything)
        posterior.weigh(everything, found)
    information = found.information if bandit.outcomes else None
    return Assessment(bandit, found.best, found.regret, variance, information)


def _observation(bandit: Bandit, entry: Any, number: int) -> Feedback:
    try:
        action, told = entry
        outcome = checks.outcome(told, bandit.axes.outcome)
        return Feedback(position_of(action, bandit.axes.action), float(outcome))
    except InputError as error:
        raise InputError(f"history, entry {number}: {error}") from None
    except (TypeError, ValueError):
        fault = f"{shown(entry)} is not (action, outcome)"
        raise InputError(f"history, entry {number}: {fault}.") from None
