"""Who is best, at what regret and information, among arms with Beta or Gaussian posteriors.

With f the densities, F the distribution functions, h = f / F and P the product of every F,

    best[s] = ∫ h_s P,        C[a, s] = ∫ h_a h_s P.

Integrating by parts, E[mean_a - E mean_a; s is best] = -stiffness_a C[a, s] for s != a, where the
stiffness is a Gaussian's variance, or 1 / (successes + failures). Over s these sum to 0, which
gives the term s = a. Regret and information follow from those terms, with no double integral.
"""

from typing import NamedTuple

import numpy as np

from air_solver import checks
from air_solver.algebra.vectors import add_multiple, dot
from air_solver.arrays import Array
from air_solver.bayes.posterior import Standings
from air_solver.bayes.quadrature import MOST_PANELS, ORDER, Densities, Grid, tabulate
from air_solver.compiling.decorators import formula, kernel, step
from air_solver.compiling.parts import part
from air_solver.games.terms import relative_entropy

_KINDS_SEARCHED = 64
"""Arms with the same posterior are measured once, if it is among the first so many met."""

_RIVALS = 32
"""With more kinds than this, those less likely than 1 in this many to be best count as one rival.
That keeps the cost linear, and understates the information only a little."""


@part
class Ranking(NamedTuple):
    """Room to rank K arms."""

    densities: Densities
    grid: Grid
    kinds: Array  # (K,): each allowed arm's row in `densities`
    by_kind: Standings
    crowd: Array  # (G,): the sum of h P over the kinds that count as one
    lifts: Array  # (K,) by kind: the sum over s != a of C[a, s]


@part
class RankingRoom(NamedTuple):
    """A `Ranking` in four arrays. A state is copied at every call, so it should hold few."""

    reals: Array
    integers: Array
    by_node: Array
    hazards: Array

    @classmethod
    def empty(cls, count: int) -> "RankingRoom":
        nodes = ORDER * MOST_PANELS
        checks.require_memory(8.0 * count * nodes, f"Quadrature on {count:,} arms")
        by_kind = np.empty((7, count)), np.empty((3, count), np.int64)
        return cls(*by_kind, np.empty((6, nodes)), np.empty((count, nodes)))


@formula
def _unpacked(room: RankingRoom, gaussian: bool) -> Ranking:
    reals, integers, by_node, hazards = room
    densities = Densities(gaussian, reals[0], reals[1], integers[0], reals[2], integers[1])
    grid = Grid(by_node[0], by_node[1:3], by_node[3], by_node[4], hazards)
    by_kind = Standings(reals[3], reals[4], reals[5])
    return Ranking(densities, grid, integers[2], by_kind, by_node[5], reals[6])


@kernel
def rank_arms(
    posterior: Array, gaussian: bool, allowed: Array, room: RankingRoom, best: Array
) -> int:
    """Write each allowed arm's chance of being the best of them. Returns how many kinds there are.

    posterior: (K, 2) Beta parameters, or means and variances.
    """
    work = _unpacked(room, gaussian)
    densities, chances = work.densities, work.by_kind.best
    count = _group(posterior, allowed, densities, work.kinds)
    tabulate(densities, count, work.grid)
    total = 0.0
    for s in range(count):
        chances[s] = _integrate(work, s, work.grid.measure)
        total += densities.copies[s] * chances[s]
    for s in range(count):
        chances[s] /= total
    for a in range(len(best)):
        best[a] = abs(chances[work.kinds[a]]) if allowed[a] else 0.0  # a sum can give -0.0
    return count


@kernel
def measure_arms(
    posterior: Array,
    gaussian: bool,
    allowed: Array,
    by_variance: bool,
    room: RankingRoom,
    standings: Standings,
) -> None:
    """Fill in the standings. Information is in nats, or is Var E[mean | best arm]."""
    work = _unpacked(room, gaussian)
    densities, (best, _, information) = work.densities, work.by_kind
    count = rank_arms(posterior, gaussian, allowed, room, standings.best)
    _add_rivals(work, count, by_variance)
    top = -np.inf
    for s in range(count):
        top = max(top, _mean(densities, s))
    least_regret = 0.0
    for s in range(count):
        lift = _stiffness(densities, s) * work.lifts[s]
        information[s] += _surprise(_mean(densities, s), lift, best[s], by_variance)
        least_regret += densities.copies[s] * (best[s] * (_mean(densities, s) - top) + lift)
    for a in range(len(allowed)):
        if allowed[a]:
            standings.regret[a] = max(least_regret, 0.0) + (top - _mean(densities, work.kinds[a]))
            standings.information[a] = information[work.kinds[a]]


@step
def _group(posterior: Array, allowed: Array, densities: Densities, kinds: Array) -> int:
    count = 0
    for a in range(len(allowed)):
        if not allowed[a]:
            continue
        kind = count
        for d in range(min(count, _KINDS_SEARCHED)):
            if densities.first[d] == posterior[a, 0] and densities.second[d] == posterior[a, 1]:
                kind = d
        if kind == count:
            densities.first[kind], densities.second[kind] = posterior[a, 0], posterior[a, 1]
            densities.copies[kind] = 0
            count += 1
        densities.copies[kind] += 1
        kinds[a] = kind
    return count


@step
def _add_rivals(work: Ranking, count: int, by_variance: bool) -> None:
    """Start each kind's lift and information with the terms in which another arm is best."""
    densities, grid, best, crowd = work.densities, work.grid, work.by_kind.best, work.crowd
    work.lifts[:count] = work.by_kind.information[:count] = 0.0
    least, crowd_chance = 1 / _RIVALS if count > _RIVALS else 0.0, 0.0
    crowd[: len(crowd) if least else 0] = 0.0
    for s in range(count):
        row, copies = grid.hazards[s, : ORDER * densities.reach[s]], densities.copies[s]
        weighted = grid.below[: len(row)]
        for node in range(len(row)):
            weighted[node] = row[node] * grid.measure[node]
        if copies * best[s] < least:
            add_multiple(crowd[: len(row)], float(copies), weighted)
            crowd_chance += copies * best[s]
            work.by_kind.regret[s] = dot(weighted, row)  # its own part of the crowd's overlap
            continue
        for a in range(count if len(row) else 0):
            in_crowd = densities.copies[a] * best[a] < least
            if densities.reach[a] and (a < s or in_crowd or (a == s and copies > 1)):
                overlap = _integrate(work, a, weighted)
                _add_rival(work, a, best[s], copies - (a == s), overlap, by_variance)
                if a < s and not in_crowd:
                    _add_rival(work, s, best[a], densities.copies[a], overlap, by_variance)
    for a in range(count if crowd_chance > 0 else 0):
        overlap, chance = _integrate(work, a, crowd), crowd_chance
        if densities.copies[a] * best[a] < least:
            overlap, chance = max(overlap - work.by_kind.regret[a], 0.0), chance - best[a]
        _add_rival(work, a, chance, 1, overlap, by_variance)


@step
def _add_rival(
    work: Ranking, a: int, chance: float, copies: int, overlap: float, by_variance: bool
) -> None:
    mean, drop = _mean(work.densities, a), _stiffness(work.densities, a) * overlap
    work.lifts[a] += copies * overlap
    work.by_kind.information[a] += copies * _surprise(mean, -drop, chance, by_variance)


@step
def _surprise(mean: float, moment: float, chance: float, by_variance: bool) -> float:
    """The information in an event with this chance, which moves the mean by moment / chance."""
    if chance <= 0:
        return 0.0
    if by_variance:
        return moment * (moment / chance)
    given = min(max(mean + moment / chance, 0.0), 1.0)
    return chance * (relative_entropy(given, mean) + relative_entropy(1 - given, 1 - mean))


@step
def _mean(densities: Densities, d: int) -> float:
    return densities.first[d] * (1.0 if densities.gaussian else _stiffness(densities, d))


@step
def _stiffness(densities: Densities, d: int) -> float:
    a, b = densities.first[d], densities.second[d]
    return b if densities.gaussian else 1 / (a + b)


@step
def _integrate(work: Ranking, d: int, weights: Array) -> float:
    """The sum of h_d times `weights` over the nodes that both reach."""
    return dot(weights[: ORDER * work.densities.reach[d]], work.grid.hazards[d])
