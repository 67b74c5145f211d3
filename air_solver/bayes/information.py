"""Expected regret, information gain and their ratio, at a belief over pairs.

A belief is a list of pairs (hypothesis m, comparator c) with a mass on each. For action a,

    regret[a]   = E[ f(m,c) - f(m,a) ]
    gain[a]     = I(c; outcome of a)
    variance[a] = Var_c E[ f(m,a) | c ]
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.algebra.vectors import add_multiple
from air_solver.arrays import Array
from air_solver.bayes.posterior import Standings
from air_solver.compiling.decorators import step
from air_solver.compiling.parts import part
from air_solver.errors import InputError
from air_solver.games.game import best_allowed
from air_solver.games.terms import relative_entropy
from air_solver.hypotheses.base import expect
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import dimensions

NO_DIFFERENCE = 1e-12
"""Relative differences below this are rounding, and carry no information."""

TIE = 1e-9
"""Actions whose regret and information agree to this relative precision are tied."""


@part
class PairMasses(NamedTuple):
    """Masses on pairs, each array (P,)."""

    hypothesis: Array
    comparator: Array
    mass: Array


@part
class Profile(NamedTuple):
    """What `measure` reads, and its scratch."""

    rewards: Array  # (N, K)
    signals: Array  # (N, K O) likelihoods, or (N, K) rewards if `by_variance`
    by_variance: bool
    marginal: Array  # (K,) mass of each comparator
    joint: Array  # (K, signals) E[signal; comparator]
    average: Array  # (signals,) E[signal]


def empty_profile(models: ModelClass, information: str | None) -> Profile:
    """Room to measure beliefs about `models`, by "gain" or by "variance"; for None, no room."""
    hypotheses, actions = len(models.hypotheses), len(models.actions) if information else 0
    by_variance = information == "variance"
    signals = models.rewards if by_variance else models.likelihood.reshape(hypotheses, -1)
    width = signals.shape[1]
    checks.require_memory(8.0 * actions * width, f"The information gain of {actions:,} actions")
    sizes: Any = actions, (actions, width), width
    return Profile(models.rewards, signals, by_variance, *map(np.empty, sizes))


@step
def measure(profile: Profile, belief: PairMasses, count: int, standings: Standings) -> None:
    """Fill in the regret and information of every action, at the first `count` pairs."""
    _, regret, information = standings
    regret[:] = information[:] = profile.marginal[:] = 0.0
    profile.average[:] = 0.0
    for pair in range(count):
        if belief.mass[pair] > 0:
            m, c = belief.hypothesis[pair], belief.comparator[pair]
            _add_pair(profile, m, c, belief.mass[pair], regret)
    for comparator in range(len(profile.marginal)):
        if profile.marginal[comparator] > 0:
            add_multiple(profile.average, 1.0, profile.joint[comparator])
    for comparator in range(len(profile.marginal)):
        if profile.marginal[comparator] > 0:
            _add_information(profile, comparator, information)


@step
def _add_pair(
    profile: Profile, hypothesis: int, comparator: int, mass: float, regret: Array
) -> None:
    joint, signals = profile.joint[comparator], profile.signals[hypothesis]
    if profile.marginal[comparator] == 0:
        joint[:] = 0.0
    profile.marginal[comparator] += mass
    add_multiple(joint, mass, signals)
    rewards = profile.rewards[hypothesis]
    best = rewards[comparator]
    for a in range(len(rewards)):
        regret[a] += mass * (best - rewards[a])


@step
def _add_information(profile: Profile, comparator: int, information: Array) -> None:
    """Add one comparator's terms. Each is non-negative, so a tiny total keeps its precision."""
    mass = profile.marginal[comparator]
    width = len(profile.average) // len(information)
    for a in range(len(information)):
        for cell in range(a * width, (a + 1) * width):
            given, average = profile.joint[comparator, cell] / mass, profile.average[cell]
            if abs(given - average) > NO_DIFFERENCE * abs(average):
                if profile.by_variance:
                    information[a] += mass * (given - average) ** 2
                else:
                    information[a] += mass * relative_entropy(given, average)


@step
def minimise_ratio(regret: Array, information: Array, allowed: Array, policy: Array) -> None:
    """Write the policy that minimises (p · regret)² / (p · information); all arrays are (K,).

    The minimiser lies on the lower convex hull of the points (information, regret), along which
    the ratio is convex. So walk it from the least regret, until the best mixture of an edge, at
    x = D_i / (D_j - D_i) - 2 g_i / (g_j - g_i), falls short of its far end. With no information
    to be had, that is the least regret. Tied actions share their probability equally.
    """
    policy[:] = 0.0
    near = far = best_allowed(regret, allowed, -1.0)
    mixture = 1.0
    while mixture >= 1:
        near = far
        far = _next_vertex(regret, information, allowed, near)
        cost, gain = regret[far] - regret[near], information[far] - information[near]
        if far == near:
            mixture = 0.0
        elif cost > 0:
            mixture = max(regret[near] / cost - 2 * information[near] / gain, 0.0)
    _share(regret, information, allowed, near, 1 - mixture, policy)
    _share(regret, information, allowed, far, mixture, policy)


@step
def _next_vertex(regret: Array, information: Array, allowed: Array, near: int) -> int:
    """The action that adds information at the least regret per unit; `near` if none adds any."""
    far, least = near, math.inf
    for a in range(len(regret)):
        gain = information[a] - information[near]
        if allowed[a] and gain > TIE * information[a]:
            slope = (regret[a] - regret[near]) / gain
            # Of collinear actions take the farthest, whatever their positions.
            margin = TIE * abs(slope) if information[a] > information[far] else -TIE * abs(slope)
            if slope - margin <= least:
                far, least = a, slope
    return far


@step
def _share(
    regret: Array, information: Array, allowed: Array, action: int, mass: float, policy: Array
) -> None:
    ties = 0
    for a in range(len(policy)):
        ties += allowed[a] and _tied(regret, information, a, action)
    for a in range(len(policy)):
        if allowed[a] and _tied(regret, information, a, action):
            policy[a] += mass / ties


@step
def _tied(regret: Array, information: Array, a: int, b: int) -> bool:
    same_regret = abs(regret[a] - regret[b]) <= TIE * abs(regret[b])
    return same_regret and abs(information[a] - information[b]) <= TIE * abs(information[b])


def regret_and_information(
    models: ModelClass, belief: ArrayLike | None = None, *, variance: bool = False
) -> tuple[Array, Array]:
    """Each action's expected regret, and its information gain in nats (or its variance).

    belief: (N,) weights on the hypotheses, each compared with its best actions, or (N, K)
    probabilities of (hypothesis, comparator); by default the prior. Returns two (K,) arrays.
    """
    expect(models, ModelClass, "regret_and_information")
    masses = _pair_masses(models, models.prior if belief is None else belief)
    hypothesis, comparator = map(np.ascontiguousarray, np.nonzero(masses))
    pairs = PairMasses(hypothesis, comparator, masses[hypothesis, comparator])
    standings = Standings.empty(len(models.actions))
    measure(
        empty_profile(models, "variance" if variance else "gain"), pairs, len(hypothesis), standings
    )
    return standings.regret, standings.information


def over_pairs(models: ModelClass, weights: Array) -> Array:
    """(N, K): each hypothesis's weight, split among its best actions."""
    best = models.gaps == 0
    return best * (weights / best.sum(1))[:, None]


def _pair_masses(models: ModelClass, belief: ArrayLike) -> Array:
    if dimensions(belief) == 2:
        axes = models.axes[:2]
        masses = checks.finite(belief, "belief", axes)
        checks.refuse_where(masses < 0, masses, "belief", axes, "the weight {} is negative")
        if not masses.any():
            raise InputError("belief is zero everywhere; give some pair a positive weight.")
        return masses / masses.sum()
    return over_pairs(models, checks.weights(belief, "belief", models.axes.hypothesis))


def information_ratio(
    models: ModelClass,
    policy: ArrayLike,
    belief: ArrayLike | None = None,
    *,
    variance: bool = False,
) -> float:
    """(expected regret)² / (information gain) of a policy, (K,), at a belief.

    The belief is as for `regret_and_information`. The ratio is 0 where the regret is not
    positive, and infinite where regret buys no information.
    """
    regret, information = regret_and_information(models, belief, variance=variance)
    policy = checks.distributions(policy, "policy", [models.axes.action])
    return ratio_of(policy, regret, information)


def ratio_of(policy: Array, regret: Array, information: Array) -> float:
    """The information ratio from three (K,) arrays."""
    cost, gain = float(policy @ regret), float(policy @ information)
    if cost <= 0:
        return 0.0
    return cost * cost / gain if gain > 0 else math.inf
