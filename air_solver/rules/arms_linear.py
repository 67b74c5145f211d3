"""Thompson sampling and variance IDS on a linear-Gaussian bandit."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.compiling import step
from air_solver.hypotheses.checks import Array
from air_solver.hypotheses.gaussian import LinearGaussian
from air_solver.objectives.arms_information import Standings
from air_solver.objectives.arms_linear import LinearWorkspace, measure_actions, rank_actions
from air_solver.objectives.information import minimise_ratio
from air_solver.objectives.terms import dot
from air_solver.rules.rule import compiled_state


class LinearMemory(NamedTuple):
    """The posterior is that of mean + root @ z. A root, unlike a covariance, cannot go negative."""

    mean: Array  # (d,)
    root: Array  # (d, d)


@compiled_state
class LinearState(NamedTuple):
    memory: LinearMemory
    directed: bool  # IDS, or else Thompson
    features: Array  # (K, d)
    noise: Array  # (K,) variances
    vectors: Array  # (2, d), scratch
    work: LinearWorkspace
    standings: Array  # (3, K): the latest `Standings` of IDS

    def plan(self, allowed: Array, policy: Array) -> None:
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
        """Potter's square-root form of the Kalman update."""
        mean, root = self.memory
        loading, noise = self.vectors[0], self.noise[action]
        surprise = outcome - _project(self.memory, self.features[action], loading)
        variance = dot(loading, loading) + noise
        shrink = 1 / (1 + math.sqrt(noise / variance))
        for i in range(len(mean)):
            gain = dot(root[i], loading) / variance
            mean[i] += gain * surprise
            for j in range(len(mean)):
                root[i, j] -= shrink * gain * loading[j]
        return True


def start_linear(bandit: LinearGaussian, directed: bool) -> LinearState:
    """The state at the prior."""
    count, dimension = bandit.features.shape
    root = np.ascontiguousarray(np.linalg.cholesky(bandit.covariance))
    scratch = np.zeros((2, dimension)), LinearWorkspace.empty(bandit.features)
    memory, noise = LinearMemory(bandit.mean.copy(), root), bandit.noise**2
    return LinearState(memory, directed, bandit.features, noise, *scratch, np.zeros((3, count)))


@step
def _project(memory: LinearMemory, features: Array, loading: Array) -> float:
    """An action's posterior mean reward; `loading` gets its slope in z."""
    for j in range(len(loading)):
        loading[j] = 0.0
    for i in range(len(loading)):
        for j in range(len(loading)):
            loading[j] += features[i] * memory.root[i, j]
    return dot(features, memory.mean)
