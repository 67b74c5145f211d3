"""Bayes' rule on a list of hypotheses, and the belief over (hypothesis, best action) it gives."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple, normalise_weights
from air_solver.arrays import Array
from air_solver.bayes.information import PairMasses, Profile, empty_profile, measure
from air_solver.bayes.posterior import Feedback, Round, Standings
from air_solver.compiling.decorators import step
from air_solver.compiling.parts import Kept, in_python, part
from air_solver.games.game import best_allowed
from air_solver.hypotheses.model_class import ModelClass

NEGLIGIBLE = -64 * math.log(2)
"""A hypothesis this far below the leader, in logs, is left out of a plan. It can still return."""


class Leaders(NamedTuple):
    """Each hypothesis's best actions."""

    rewards: Array  # (N, K)
    allowed: Array  # (K,) the actions among which the next two were found
    first: Array  # (N,)
    ties: Array  # (N,) how many there are


@part
class ListedPosterior(NamedTuple):
    log_weights: Kept[Array]  # (N,), the largest being 0
    likelihood: Array  # (N, K, O)
    log_likelihood: Array  # (K, O, N)
    leaders: Leaders
    belief: PairMasses
    profile: Profile

    @classmethod
    def of(cls, models: ModelClass, information: str | None) -> "ListedPosterior":
        hypotheses, actions, _ = models.shape
        with np.errstate(divide="ignore"):
            log_weights = np.log(models.prior / models.prior.max())
            log_likelihood = np.log(models.likelihood.transpose(1, 2, 0), order="C")
        first, ties = np.empty((2, hypotheses), np.int64)
        hypothesis, comparator = np.empty((2, hypotheses * actions), np.int64)
        belief = PairMasses(hypothesis, comparator, np.empty(hypotheses * actions))
        leaders = Leaders(models.rewards, np.zeros(actions, np.bool_), first, ties)
        profile = empty_profile(models, information)
        return cls(log_weights, models.likelihood, log_likelihood, leaders, belief, profile)

    def condition(self, feedback: Feedback) -> bool:
        logs = self.log_likelihood[feedback.action, int(feedback.outcome)]
        weights = self.log_weights
        largest = -math.inf
        for m in range(len(weights)):
            largest = max(largest, weights[m] + feedback.repeats * logs[m])
        for m in range(len(weights) if largest > -math.inf else 0):
            weights[m] = min(weights[m] + feedback.repeats * logs[m] - largest, 0.0)
        return largest > -math.inf

    def rank(self, round: Round, best: Array) -> None:
        best[:] = 0.0
        for pair in range(_pair_up(self.log_weights, self.leaders, round.allowed, self.belief)):
            best[self.belief.comparator[pair]] += self.belief.mass[pair]

    def sample(self, round: Round, generator: np.random.Generator) -> int:
        return -1

    def weigh(self, round: Round, standings: Standings) -> None:
        count = _pair_up(self.log_weights, self.leaders, round.allowed, self.belief)
        measure(self.profile, self.belief, count, standings)

    def forecast(self, round: Round, likelihood: Array) -> None:
        """Write the chance of each outcome of each action, (K, O)."""
        likelihood[:] = 0.0
        for m in range(len(self.likelihood)):
            for a in range(len(likelihood)):
                add_multiple(likelihood[a], math.exp(self.log_weights[m]), self.likelihood[m, a])
        for a in range(len(likelihood)):
            normalise_weights(likelihood[a])

    @in_python
    def summary(self) -> tuple[str, Array]:
        weights = np.exp(self.log_weights)
        return "hypothesis", weights / weights.sum()


@step
def _pair_up(log_weights: Array, leaders: Leaders, allowed: Array, belief: PairMasses) -> int:
    """Write the belief over (hypothesis, best allowed action), and return how many pairs it has.

    A hypothesis with several best actions splits its weight among them.
    """
    _find_leaders(leaders, allowed)
    hypothesis, comparator, mass = belief
    count = 0
    for m in range(len(log_weights)):
        if log_weights[m] > NEGLIGIBLE:
            weight, ties, a = math.exp(log_weights[m]), leaders.ties[m], leaders.first[m]
            best, stop = leaders.rewards[m, a], count + ties
            while count < stop:
                if allowed[a] and leaders.rewards[m, a] == best:
                    hypothesis[count], comparator[count], mass[count] = m, a, weight / ties
                    count += 1
                a += 1
    normalise_weights(mass[:count])
    return count


@step
def _find_leaders(leaders: Leaders, allowed: Array) -> None:
    changed = False
    for a in range(len(allowed)):
        changed |= allowed[a] != leaders.allowed[a]
        leaders.allowed[a] = allowed[a]
    for m in range(len(leaders.rewards) if changed else 0):
        rewards, ties = leaders.rewards[m], 0
        leaders.first[m] = best = best_allowed(rewards, allowed, 1.0)
        for a in range(len(allowed)):
            ties += allowed[a] and rewards[a] == rewards[best]
        leaders.ties[m] = ties
