"""Bayes' rule on a finite class, and the belief over (hypothesis, best action) that it gives."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.bayes.information import Belief
from air_solver.checks import Array
from air_solver.compiling.decorators import step
from air_solver.hypotheses.model_class import ModelClass

NEGLIGIBLE = -64 * math.log(2)
"""A hypothesis this far below the leader, in logs, is left out of a plan. It can still return."""


class PosteriorMemory(NamedTuple):
    log_weights: Array  # (N,), the largest being 0


class Posterior(NamedTuple):
    """The tables that Bayes' rule reads, and room for the belief."""

    log_likelihood: Array  # (K, O, N)
    rewards: Array  # (N, K)
    allowed: Array  # (K,) the actions among which the next two were found
    leader: Array  # (N,) each hypothesis's first best action
    ties: Array  # (N,) and how many it has
    belief: Belief


def start_posterior(models: ModelClass) -> tuple[PosteriorMemory, Posterior]:
    """The prior, and the tables to update it with."""
    hypotheses, actions, _ = models.shape
    with np.errstate(divide="ignore"):
        log_weights = np.log(models.prior / models.prior.max())
        log_likelihood = np.log(models.likelihood.transpose(1, 2, 0), order="C")
    leader, ties = np.empty((2, hypotheses), np.int64)
    hypothesis, comparator = np.empty((2, hypotheses * actions), np.int64)
    belief = Belief(hypothesis, comparator, np.empty(hypotheses * actions))
    unranked = np.zeros(actions, np.bool_)
    posterior = Posterior(log_likelihood, models.rewards, unranked, leader, ties, belief)
    return PosteriorMemory(log_weights), posterior


def posterior_weights(memory: PosteriorMemory) -> Array:
    """The posterior probability of each hypothesis, (N,)."""
    weights = np.exp(memory.log_weights)
    return weights / weights.sum()


@step
def condition(log_weights: Array, log_likelihood: Array) -> bool:
    """Multiply the weights by a likelihood, both (N,) logs, unless that would leave none."""
    largest = -math.inf
    for m in range(len(log_weights)):
        largest = max(largest, log_weights[m] + log_likelihood[m])
    if largest == -math.inf:
        return False
    for m in range(len(log_weights)):
        log_weights[m] = min(log_weights[m] + log_likelihood[m] - largest, 0.0)
    return True


@step
def list_pairs(posterior: Posterior, log_weights: Array, allowed: Array) -> int:
    """Write the belief over (hypothesis, best allowed action), and return how many pairs it has.

    A hypothesis with several best actions splits its weight among them.
    """
    _rank_actions(posterior, allowed)
    hypothesis, comparator, mass = posterior.belief
    count, total = 0, 0.0
    for m in range(len(log_weights)):
        if log_weights[m] > NEGLIGIBLE:
            weight, ties, a = math.exp(log_weights[m]), posterior.ties[m], posterior.leader[m]
            best, stop = posterior.rewards[m, a], count + ties
            total += weight
            while count < stop:
                if allowed[a] and posterior.rewards[m, a] == best:
                    hypothesis[count], comparator[count], mass[count] = m, a, weight / ties
                    count += 1
                a += 1
    for pair in range(count):
        mass[pair] /= total
    return count


@step
def _rank_actions(posterior: Posterior, allowed: Array) -> None:
    """Find each hypothesis's best allowed actions, if the allowed ones have changed."""
    changed = False
    for a in range(len(allowed)):
        changed |= allowed[a] != posterior.allowed[a]
        posterior.allowed[a] = allowed[a]
    if not changed:
        return
    for m in range(len(posterior.rewards)):
        best = -math.inf
        for a in range(len(allowed)):
            if allowed[a] and posterior.rewards[m, a] > best:
                best = posterior.rewards[m, a]
                posterior.leader[m], posterior.ties[m] = a, 1
            elif allowed[a] and posterior.rewards[m, a] == best:
                posterior.ties[m] += 1
