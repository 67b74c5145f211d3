"""The posterior of a linear-Gaussian bandit."""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple, assign, dot
from air_solver.arrays import Array
from air_solver.bayes.cones import Cones, measure_actions, rank_actions
from air_solver.bayes.drift import Drift, least_log_weight, rates_for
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
    """A posterior per rate of drift, R in all, which discount the evidence. The likeliest plays."""

    thetas: Kept[Normal]  # (R, d) and (R, d, d)
    sums: Kept[Array]  # (R, K, 2): each action's plays and total reward
    faded: Kept[Array]  # (R,): the clock at which they were last discounted
    log_weights: Kept[Array]  # (R,)
    factors: Kept[Array]  # on the variances of the `noise` and the `prior`, as theta was worked out
    moments: Kept[Moments]
    log_stays: Array  # (R,)
    prior: Normal
    scales: Scales
    features: Array  # (K, d)
    noise: Array  # (K,) variances
    vectors: Array  # (2, d), scratch
    cones: Cones

    @classmethod
    def of(cls, bandit: LinearGaussian, drift: Drift) -> "LinearPosterior":
        (count, dimension), factors = bandit.features.shape, slots("noise", "prior")
        factors.noise = factors.prior = 1
        log_stays, log_weights = rates_for(drift)
        prior, rates = (
            Normal(bandit.mean.copy(), np.linalg.cholesky(bandit.covariance)),
            len(log_stays),
        )
        thetas = Normal(*(np.repeat(x[None], rates, 0) for x in prior))
        by_rate: Any = thetas, np.zeros((rates, count, 2)), np.zeros(rates), log_weights
        tables: Any = (
            factors,
            Moments.empty(count),
            log_stays,
            prior,
            scales_of(bandit),
            bandit.features,
        )
        scratch: Any = np.ones(count), np.zeros((2, dimension)), Cones.empty(bandit.features)
        return cls(*by_rate, *tables, *scratch)

    def _theta(self, r: Any) -> Normal:
        return Normal(self.thetas.mean[r], self.thetas.root[r])

    def condition(self, feedback: Feedback) -> bool:
        action, reward, count = feedback.action, feedback.outcome, feedback.repeats
        observe(self.moments, action, reward, count)
        for r in range(len(self.sums)):
            self.sums[r, action, 0] += count
            self.sums[r, action, 1] += count * reward
            self.log_weights[r] += self._take_in(r, action, reward, count) if count > 0 else 0.0
        if count < 0:  # the filter cannot run backwards, so the next plan starts from the sums
            self.factors[0].prior = 0.0
        top = self.log_weights[self.log_weights.argmax()]
        for r in range(len(self.sums)):
            self.log_weights[r] = max(self.log_weights[r] - top, least_log_weight(feedback.clock))
        return True

    def _take_in(self, r: int, action: int, average: float, count: float) -> float:
        noise = self.factors[0].noise * self.scales.noise[action] / count
        return _filter(self._theta(r), self.features[action], average, noise, self.vectors[0])

    def look_ahead(self, round: Round) -> None:
        """Work theta out again, once the scales have moved by a tenth or a twentieth has faded."""
        factors = self.factors[0]
        noise, _, stretch = learn_scales(self.moments, self.scales, self.noise)
        rescaled = not (0.8 < noise / factors.noise < 1.2 and 0.8 < stretch / factors.prior < 1.2)
        if rescaled:
            factors.noise, factors.prior = noise, stretch
        for a in range(len(self.noise)):
            self.noise[a] = factors.noise * self.scales.noise[a]
        for r, sums in enumerate(self.sums):
            share = math.exp((round.clock - self.faded[r]) * self.log_stays[r])
            if rescaled or share < 0.95:
                mean, root = self._theta(r)
                self.faded[r], root[:] = round.clock, 0.0
                assign(mean, self.prior.mean)
                for i in range(len(mean)):
                    add_multiple(root[i], math.sqrt(factors.prior), self.prior.root[i])
                for a in range(len(sums)):
                    sums[a, 0], sums[a, 1] = share * sums[a, 0], share * sums[a, 1]
                    if sums[a, 0] > 1e-30:
                        self._take_in(r, a, sums[a, 1] / sums[a, 0], sums[a, 0])

    def _load_cones(self) -> None:
        theta = self._theta(self.log_weights.argmax())
        for a in range(len(self.features)):
            self.cones.centres[a] = _project(theta, self.features[a], self.cones.loadings[a])

    def rank(self, round: Round, best: Array) -> None:
        self._load_cones()
        rank_actions(round.allowed, self.cones, best)

    def sample(self, round: Round, generator: np.random.Generator) -> int:
        self.look_ahead(round)
        mean, root = self._theta(self.log_weights.argmax())
        normal, theta = self.vectors[0], self.vectors[1]
        for i in range(len(theta)):
            normal[i] = generator.standard_normal()
        for i in range(len(theta)):
            theta[i] = mean[i] + dot(root[i], normal)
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
        return summary_by_action(self, np.ones(len(self.features), np.bool_))


@step
def _filter(theta: Normal, features: Array, reward: float, noise: float, loading: Array) -> float:
    """Potter's square-root form of the Kalman update. Returns the reward's log density."""
    mean, root = theta
    surprise = reward - _project(theta, features, loading)
    variance = dot(loading, loading) + noise
    shrink = 1 / (1 + math.sqrt(noise / variance))
    for i in range(len(mean)):
        gain = dot(root[i], loading) / variance
        mean[i] += gain * surprise
        add_multiple(root[i], -shrink * gain, loading)
    return -(math.log(variance) + surprise**2 / variance) / 2


@step
def _project(theta: Normal, features: Array, loading: Array) -> float:
    """An action's posterior mean reward; `loading` gets its slope in z."""
    loading[:] = 0.0
    for i in range(len(loading)):
        add_multiple(loading, features[i], theta.root[i])
    return dot(features, theta.mean)
