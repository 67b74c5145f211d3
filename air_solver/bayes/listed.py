"""Bayes' rule on a list of hypotheses, and the belief over (hypothesis, best action) it gives."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple, normalise_weights
from air_solver.arrays import Array
from air_solver.bayes.drift import Drift, least_log_weight, rates_for
from air_solver.bayes.information import PairMasses, Profile, empty_profile, measure
from air_solver.bayes.posterior import Feedback, Forecast, Round, Standings
from air_solver.compiling.decorators import step
from air_solver.compiling.parts import Kept, in_python, part, slots
from air_solver.games.game import best_allowed
from air_solver.hypotheses.model_class import ModelClass

NEGLIGIBLE = -64 * math.log(2)
"""A hypothesis this far below the leader, in logs, is left out of a plan. It can still return."""


@part
class Leaders(NamedTuple):
    """Each hypothesis's best actions."""

    rewards: Array  # (N, K)
    allowed: Array  # (K,) the actions among which the next two were found
    first: Array  # (N,)
    ties: Array  # (N,) how many there are


@part
class ListedPosterior(NamedTuple):
    """Weights on (rate of drift, hypothesis), as they stood at the latest decision to be told."""

    log_joint: Kept[Array]  # (R, N), the largest being 0
    told: Kept[Array]  # that decision's `clock`
    log_stays: Array  # (R,)
    prior: Array  # (N,)
    weights: Array  # (N,), in the round being planned
    likelihood: Array  # (N, K, O)
    log_likelihood: Array  # (K, O, N)
    leaders: Leaders
    belief: PairMasses
    profile: Profile

    @classmethod
    def of(cls, models: ModelClass, information: str | None, drift: Drift = 0) -> "ListedPosterior":
        (hypotheses, actions, _), (log_stays, log_rates) = models.shape, rates_for(drift)
        with np.errstate(divide="ignore"):
            log_joint = log_rates[:, None] + np.log(models.prior / models.prior.max())
            log_likelihood = np.log(models.likelihood.transpose(1, 2, 0), order="C")
        first, ties = np.empty((2, hypotheses), np.int64)
        hypothesis, comparator = np.empty((2, hypotheses * actions), np.int64)
        belief = PairMasses(hypothesis, comparator, np.empty(hypotheses * actions))
        leaders = Leaders(models.rewards, np.zeros(actions, np.bool_), first, ties)
        over_time = log_joint, slots("clock"), log_stays, models.prior, models.prior.copy()
        tables = models.likelihood, log_likelihood, leaders, belief
        return cls(*over_time, *tables, empty_profile(models, information))

    def condition(self, feedback: Feedback) -> bool:
        """An outcome that comes after a later one's is taken to speak of that later time."""
        logs, joint = self.log_likelihood[feedback.action, int(feedback.outcome)], self.log_joint
        elapsed = feedback.clock - self.told[0].clock
        if elapsed > 0 and self.log_stays[-1] < 0:
            self.told[0].clock = feedback.clock
            for r in range(len(joint)):
                if self.log_stays[r] < 0:
                    _redraw(joint[r], self.prior, elapsed * self.log_stays[r], feedback.clock)
        largest = -math.inf
        for r in range(len(joint)):
            for m in range(len(logs)):
                largest = max(largest, joint[r, m] + feedback.repeats * logs[m])
        for r in range(len(joint) if largest > -math.inf else 0):
            for m in range(len(logs)):
                joint[r, m] = min(joint[r, m] + feedback.repeats * logs[m] - largest, 0.0)
        return largest > -math.inf

    def look_ahead(self, round: Round) -> None:
        weights, redrawn = self.weights, 0.0
        weights[:] = 0.0
        for r, logs in enumerate(self.log_joint):
            change = -math.expm1(max(round.clock - self.told[0].clock, 0) * self.log_stays[r])
            for m in range(len(weights)):
                weight = math.exp(logs[m]) if logs[m] > NEGLIGIBLE else 0.0
                weights[m] += weight - change * weight
                redrawn += change * weight
        add_multiple(weights, redrawn, self.prior)

    def forecast(self, forecast: Forecast) -> None:
        likelihood, rewards = forecast
        likelihood[:], rewards[:], total = 0.0, 0.0, self.weights.sum()
        for m, weight in enumerate(self.weights):
            if weight > 0:
                add_multiple(rewards, weight / total, self.leaders.rewards[m])
                for a in range(len(rewards)):
                    add_multiple(likelihood[a], weight / total, self.likelihood[m, a])

    def rank(self, round: Round, best: Array) -> None:
        best[:] = 0.0
        for pair in range(_pair_up(self.weights, self.leaders, round.allowed, self.belief)):
            best[self.belief.comparator[pair]] += self.belief.mass[pair]

    def sample(self, round: Round, generator: np.random.Generator) -> int:
        return -1

    def weigh(self, round: Round, standings: Standings) -> None:
        count = _pair_up(self.weights, self.leaders, round.allowed, self.belief)
        measure(self.profile, self.belief, count, standings)

    @in_python
    def summary(self) -> tuple[str, Array]:
        return "hypothesis", self.weights / self.weights.sum()


@step
def _redraw(logs: Array, prior: Array, log_stay: float, clock: float) -> None:
    """Move the weight of a truth that was drawn afresh back to the prior, within one rate."""
    top, mass = -math.inf, 0.0
    for m in range(len(logs)):
        top = max(top, logs[m])
    for m in range(len(logs)):
        logs[m] = math.exp(logs[m] - top) if top > -math.inf else prior[m]
        mass += logs[m]
    level, change = max(top, least_log_weight(clock)), -math.expm1(log_stay)
    for m in range(len(logs)):
        logs[m] = level + math.log(logs[m] + change * (mass * prior[m] - logs[m]))


@step
def _pair_up(weights: Array, leaders: Leaders, allowed: Array, belief: PairMasses) -> int:
    """Write the belief over (hypothesis, best allowed action), and return how many pairs it has.

    A hypothesis with several best actions splits its weight among them.
    """
    _find_leaders(leaders, allowed)
    hypothesis, comparator, mass = belief
    count = 0
    for m in range(len(weights)):
        if weights[m] > 0:
            weight, ties, a = weights[m], leaders.ties[m], leaders.first[m]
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
