"""Thompson sampling and variance IDS on a linear-Gaussian bandit."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.bayes.cones import LinearWorkspace, measure_actions, rank_actions
from air_solver.bayes.information import minimise_ratio
from air_solver.bayes.moments import Moments, Scales, learn_scales, observe
from air_solver.bayes.ranking import Standings
from air_solver.checks import Array
from air_solver.compiling.decorators import step
from air_solver.games.terms import dot
from air_solver.hypotheses.gaussian import LinearGaussian
from air_solver.rules.rule import compiled_state


class LinearMemory(NamedTuple):
    """The posterior is that of mean + root @ z. A root, unlike a covariance, cannot go negative."""

    mean: Array  # (d,)
    root: Array  # (d, d)
    factors: Array  # (2,): on the noise's variance and the prior's, as these were worked out
    counts: Array  # the `Moments` of the rewards
    totals: Array
    squares: Array


@compiled_state
class LinearState(NamedTuple):
    memory: LinearMemory
    directed: bool  # IDS, or else Thompson
    features: Array  # (K, d)
    prior: Array  # (d + 1, d): the root, and then the mean
    scales: Scales
    noise: Array  # (K,) variances
    vectors: Array  # (2, d), scratch
    work: LinearWorkspace
    standings: Array  # (3, K): the latest `Standings` of IDS

    def plan(self, allowed: Array, policy: Array) -> None:
        _rescale(self)
        work = self.work
        for a in range(len(policy)):
            work.centres[a] = _project(self.memory, self.features[a], work.loadings[a])
        if self.directed:
            standings = Standings(self.standings[0], self.standings[1], self.standings[2])
            measure_actions(allowed, work, standings)
            for a in range(len(policy)):
                standings.information[a] /= self.noise[a]
            minimise_ratio(standings.regret, standings.information, allowed, policy)
        else:
            rank_actions(allowed, work, policy)

    def draw(self, allowed: Array, generator: np.random.Generator) -> int:
        if self.directed:
            return -1
        _rescale(self)
        normal, theta = self.vectors[0], self.vectors[1]
        for i in range(len(theta)):
            normal[i] = generator.standard_normal()
        for i in range(len(theta)):
            theta[i] = self.memory.mean[i] + dot(self.memory.root[i], normal)
        action, best, ties = -1, -math.inf, 0
        for a in range(len(allowed)):
            reward = dot(self.features[a], theta)
            if allowed[a] and reward >= best:
                ties = ties + 1 if reward == best else 1
                if ties == 1 or generator.random() * ties < 1:
                    action, best = a, reward
        return action

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        memory = self.memory
        observe(Moments(memory.counts, memory.totals, memory.squares), action, outcome)
        _condition(self, action, outcome, 1.0)
        return True


@step
def _condition(state: LinearState, action: int, average: float, count: float) -> None:
    """Potter's square-root form of the Kalman update."""
    mean, root, loading = state.memory.mean, state.memory.root, state.vectors[0]
    noise = state.memory.factors[0] * state.scales.noise[action] / count
    surprise = average - _project(state.memory, state.features[action], loading)
    variance = dot(loading, loading) + noise
    shrink = 1 / (1 + math.sqrt(noise / variance))
    for i in range(len(mean)):
        gain = dot(root[i], loading) / variance
        mean[i] += gain * surprise
        for j in range(len(mean)):
            root[i, j] -= shrink * gain * loading[j]


@step
def _rescale(state: LinearState) -> None:
    """Work the posterior out again, if the scales have moved by a tenth since it last was."""
    mean, root, factors, counts, totals, squares = state.memory
    noise, _, stretch = learn_scales(Moments(counts, totals, squares), state.scales, state.noise)
    if not (0.8 < noise / factors[0] < 1.2 and 0.8 < stretch / factors[1] < 1.2):
        factors[0], factors[1] = noise, stretch
        for i in range(len(mean)):
            mean[i] = state.prior[-1, i]
            for j in range(len(mean)):
                root[i, j] = math.sqrt(stretch) * state.prior[i, j]
        for a in range(len(counts)):
            if counts[a] > 0:
                _condition(state, a, totals[a] / counts[a], counts[a])
    for a in range(len(counts)):
        state.noise[a] = factors[0] * state.scales.noise[a]


def start_linear(bandit: LinearGaussian, directed: bool) -> LinearState:
    """The state at the prior."""
    count, dimension = bandit.features.shape
    prior = np.vstack([np.linalg.cholesky(bandit.covariance), bandit.mean]).copy()
    memory = LinearMemory(prior[-1].copy(), prior[:-1].copy(), np.ones(2), *Moments.empty(count))
    scratch = np.ones(count), np.zeros((2, dimension)), LinearWorkspace.empty(bandit.features)
    tables = bandit.features, prior, Scales.of(bandit)
    return LinearState(memory, directed, *tables, *scratch, np.zeros((3, count)))


@step
def _project(memory: LinearMemory, features: Array, loading: Array) -> float:
    """An action's posterior mean reward; `loading` gets its slope in z."""
    for j in range(len(loading)):
        loading[j] = 0.0
    for i in range(len(loading)):
        for j in range(len(loading)):
            loading[j] += features[i] * memory.root[i, j]
    return dot(features, memory.mean)
