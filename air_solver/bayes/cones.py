"""Who is best, at what regret and information, when mean rewards are linear in a Gaussian.

These are integrals over cones in d dimensions, with no closed form. They are taken over a fixed
set of weighted quasi-random points, so that a policy is a function of the posterior alone.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple, dot
from air_solver.arrays import Array, frozen
from air_solver.bayes.posterior import Standings
from air_solver.compiling.decorators import step
from air_solver.compiling.parts import part

POINTS = 2048


@part
class Cones(NamedTuple):
    """The mean reward of action a at point z is `centres[a] + loadings[a] @ z`."""

    points: Array  # (d, POINTS), standard normal under `masses`
    masses: Array  # (POINTS,)
    originals: Array  # (K,): the first action with the same features
    centres: Array  # (K,)
    loadings: Array  # (K, d)
    moments: Array  # (K, d): E[z; the action is best]
    copies: Array  # (K,): how many allowed actions share an original's features
    rewards: Array  # (2, POINTS): of one action, and of the best so far
    winners: Array  # (POINTS,)

    @classmethod
    def empty(cls, features: Array) -> "Cones":
        count, dimension = features.shape
        _, firsts, groups = np.unique(features, axis=0, return_index=True, return_inverse=True)
        sizes = count, features.shape, features.shape, count, (2, POINTS)
        scratch = [*map(np.zeros, sizes), np.zeros(POINTS, np.int64)]
        return cls(*normal_points(dimension), firsts[groups.ravel()], *scratch)


@functools.cache
def normal_points(dimension: int) -> tuple[Array, Array]:
    """Weighted points with exactly a standard normal's mean, and its covariance if d is modest.

    Radii are oversampled in the tail, down to a chance of 1e-10, so that an action does not
    vanish from view as soon as its chance of being best falls below 1 / POINTS.
    """
    from scipy.special import chdtri, ndtri
    from scipy.stats import qmc

    half = POINTS // 2
    cube = qmc.Sobol(dimension + 1, scramble=False).random(half)
    directions = ndtri((cube[:, 1:] + np.random.default_rng(0).random(dimension)) % 1)
    levels = cube[:, 0] + 0.5 / half
    radii = np.sqrt(chdtri(dimension, levels**3))
    points = directions * (radii / np.linalg.norm(directions, axis=1))[:, None]
    masses = levels**2 / (levels @ levels)
    if dimension <= half / 4:
        variances, axes = np.linalg.eigh(points.T * masses @ points)
        points = points @ (axes / np.sqrt(variances)) @ axes.T
    return frozen(np.vstack([points, -points]).T), frozen(np.tile(masses / 2, 2))


@step
def rank_actions(allowed: Array, work: Cones, best: Array) -> None:
    """Write each allowed action's chance of being the best of them, and its `moments`."""
    _find_winners(allowed, work)
    best[:], work.moments[:] = 0.0, 0.0
    for point in range(POINTS):
        winner, mass = work.winners[point], work.masses[point]
        best[winner] += mass
        for i in range(len(work.points)):
            work.moments[winner, i] += mass * work.points[i, point]
    # An original comes before its copies, so going backwards it is divided last.
    for a in range(len(best) - 1, -1, -1):
        original = work.originals[a]
        share = 1 / work.copies[original] if allowed[a] else 0.0
        best[a] = share * best[original]
        for i in range(len(work.points)):
            work.moments[a, i] = share * work.moments[original, i]


@step
def measure_actions(allowed: Array, work: Cones, standings: Standings) -> None:
    """Fill in the standings. Information is Var E[mean | best action]."""
    best, regret, information = standings
    rank_actions(allowed, work, best)
    top, least_regret = -math.inf, 0.0
    for a in range(len(best)):
        information[a] = 0.0
        if allowed[a]:
            top = max(top, work.centres[a])
    for s in range(len(best)):
        if best[s] > 0:
            least_regret += best[s] * (work.centres[s] - top) + dot(
                work.loadings[s], work.moments[s]
            )
            for a in range(len(best)):
                information[a] += dot(work.loadings[a], work.moments[s]) ** 2 / best[s]
    for a in range(len(best)):
        regret[a] = max(least_regret, 0.0) + (top - work.centres[a])


@step
def _find_winners(allowed: Array, work: Cones) -> None:
    """At each point, the original of the best allowed action."""
    rewards, records, winners = work.rewards[0], work.rewards[1], work.winners
    records[:] = -math.inf
    for a in range(len(allowed)):
        original = work.originals[a]
        work.copies[a] = 0
        work.copies[original] += allowed[a]
        if not allowed[a] or work.copies[original] > 1:
            continue
        rewards[:] = work.centres[a]
        for i in range(len(work.points)):
            add_multiple(rewards, work.loadings[a, i], work.points[i])
        for point in range(POINTS):
            reward, record, winner = rewards[point], records[point], winners[point]
            winners[point] = original if reward > record else winner
            records[point] = reward if reward > record else record
