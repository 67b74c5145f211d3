"""The posterior of a linear-Gaussian bandit."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple, dot
from air_solver.arrays import Array
from air_solver.bayes.cones import Cones, measure_actions, rank_actions
from air_solver.bayes.moments import Moments, Scales, learn_scales, observe, scales_of
from air_solver.bayes.posterior import Feedback, Round, Standings, summary_by_action
from air_solver.compiling.decorators import step
from air_solver.compiling.parts import Kept, in_python, part, slots
from air_solver.hypotheses.gaussian import LinearGaussian


class Normal(NamedTuple):
    """The law of mean + root @ z. A root, unlike a covariance, cannot go negative."""

    mean: Array  # (d,)
    root: Array  # (d, d)


@part
class LinearPosterior(NamedTuple):
    theta: Kept[Normal]
    factors: Kept[Array]  # on the variances of the `noise` and the `prior`, as theta was worked out
    moments: Kept[Moments]
    prior: Normal
    scales: Scales
    features: Array  # (K, d)
    noise: Array  # (K,) variances
    vectors: Array  # (2, d), scratch
    cones: Cones

    @classmethod
    def of(cls, bandit: LinearGaussian) -> "LinearPosterior":
        (count, dimension), factors = bandit.features.shape, slots("noise", "prior")
        factors.noise = factors.prior = 1
        root = np.linalg.cholesky(bandit.covariance)
        theta, prior = (Normal(bandit.mean.copy(), root.copy()) for _ in range(2))
        tables = Moments.empty(count), prior, scales_of(bandit), bandit.features
        scratch = np.ones(count), np.zeros((2, dimension)), Cones.empty(bandit.features)
        return cls(theta, factors, *tables, *scratch)

    def condition(self, feedback: Feedback) -> bool:
        observe(self.moments, feedback.action, feedback.outcome, feedback.repeats)
        self._take_in(feedback.action, feedback.outcome, feedback.repeats)
        return True

    def _take_in(self, action: int, average: float, count: float) -> None:
        noise = self.factors[0].noise * self.scales.noise[action] / count
        _filter(self.theta, self.features[action], average, noise, self.vectors[0])

    def _rescale(self) -> None:
        """Work theta out again, if the scales have moved by a tenth since it last was."""
        (mean, root), (counts, totals, _), factors = self.theta, self.moments, self.factors[0]
        noise, _, stretch = learn_scales(self.moments, self.scales, self.noise)
        if not (0.8 < noise / factors.noise < 1.2 and 0.8 < stretch / factors.prior < 1.2):
            factors.noise, factors.prior = noise, stretch
            for i in range(len(mean)):
                mean[i] = self.prior.mean[i]
                for j in range(len(mean)):
                    root[i, j] = math.sqrt(stretch) * self.prior.root[i, j]
            for a in range(len(counts)):
                if counts[a] > 0:
                    self._take_in(a, totals[a] / counts[a], counts[a])
        for a in range(len(counts)):
            self.noise[a] = factors.noise * self.scales.noise[a]

    def _load_cones(self) -> None:
        self._rescale()
        for a in range(len(self.features)):
            self.cones.centres[a] = _project(self.theta, self.features[a], self.cones.loadings[a])

    def rank(self, round: Round, best: Array) -> None:
        self._load_cones()
        rank_actions(round.allowed, self.cones, best)

    def sample(self, round: Round, generator: np.random.Generator) -> int:
        self._rescale()
        normal, theta = self.vectors[0], self.vectors[1]
        for i in range(len(theta)):
            normal[i] = generator.standard_normal()
        for i in range(len(theta)):
            theta[i] = self.theta.mean[i] + dot(self.theta.root[i], normal)
        action, best, ties = -1, -math.inf, 0
        for a in range(len(self.features)):
            reward = dot(self.features[a], theta)
            if round.allowed[a] and reward >= best:
                ties = ties + 1 if reward == best else 1
                if ties == 1 or generator.random() * ties < 1:
                    action, best = a, reward
        return action

    def weigh(self, round: Round, standings: Standings) -> None:
        self._load_cones()
        measure_actions(round.allowed, self.cones, standings)
        for a in range(len(self.noise)):
            standings.information[a] /= self.noise[a]

    @in_python
    def summary(self) -> tuple[str, Array]:
        return summary_by_action(self, len(self.features))


@step
def _filter(theta: Normal, features: Array, reward: float, noise: float, loading: Array) -> None:
    """Potter's square-root form of the Kalman update."""
    mean, root = theta
    surprise = reward - _project(theta, features, loading)
    variance = dot(loading, loading) + noise
    shrink = 1 / (1 + math.sqrt(noise / variance))
    for i in range(len(mean)):
        gain = dot(root[i], loading) / variance
        mean[i] += gain * surprise
        add_multiple(root[i], -shrink * gain, loading)


@step
def _project(theta: Normal, features: Array, loading: Array) -> float:
    """An action's posterior mean reward; `loading` gets its slope in z."""
    loading[:] = 0.0
    for i in range(len(loading)):
        add_multiple(loading, features[i], theta.root[i])
    return dot(features, theta.mean)
