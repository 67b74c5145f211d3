"""Thompson sampling and IDS on independent arms with conjugate posteriors, Beta or Gaussian."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.bayes.information import minimise_ratio
from air_solver.bayes.moments import Moments, Scales, learn_scales, observe
from air_solver.bayes.ranges import Ranges, review, watch
from air_solver.bayes.ranking import (
    Standings,
    Storage,
    measure_arms,
    rank_arms,
    workspace,
)
from air_solver.checks import Array
from air_solver.compiling.decorators import formula, step
from air_solver.hypotheses.arms import IndependentArms, beta_like_uniform
from air_solver.hypotheses.gaussian import GaussianArms
from air_solver.rules.rule import compiled_state

_beta_like_uniform = formula(beta_like_uniform)


class ConjugateMemory(NamedTuple):
    counts: Array  # the `Moments` of the rewards
    totals: Array
    squares: Array
    ceilings: Array  # and the `Ranges` of Bernoulli arms
    spells: Array
    plays: Array


@compiled_state
class ConjugateState(NamedTuple):
    memory: ConjugateMemory
    gaussian: bool
    directed: bool  # IDS, or else Thompson
    by_variance: bool
    prior: Array  # (K, 2) Beta parameters; NaN for those of the range
    scales: Scales
    posterior: Array  # (K, 2): Beta parameters (successes, failures), or means and variances
    noise: Array  # (K,) variances; 1 for Bernoulli arms
    storage: Storage
    standings: Array  # (3, K): the latest `Standings` of IDS

    def plan(self, allowed: Array, policy: Array) -> None:
        _infer(self)
        posterior, work = self.posterior, workspace(self.storage, self.gaussian)
        if self.directed:
            standings = Standings(self.standings[0], self.standings[1], self.standings[2])
            measure_arms(posterior, allowed, self.by_variance, work, standings)
            for a in range(len(policy)):
                standings.information[a] /= self.noise[a]
            minimise_ratio(standings.regret, standings.information, allowed, policy)
        else:
            rank_arms(posterior, allowed, work, policy)

    def draw(self, allowed: Array, generator: np.random.Generator) -> int:
        if self.directed:
            return -1
        _infer(self)
        action, best = -1, -math.inf
        for a in range(len(allowed)):
            if allowed[a]:
                first, second = self.posterior[a, 0], self.posterior[a, 1]
                if self.gaussian:
                    sample = first + math.sqrt(second) * generator.standard_normal()
                else:
                    sample = _beta_odds(first, second, generator)
                if sample > best:
                    action, best = a, sample
        return action

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        counts, totals, squares, ceilings, spells, plays = self.memory
        observe(Moments(counts, totals, squares), action, outcome)
        if not self.gaussian:
            watch(Ranges(ceilings, spells, plays), action, int(outcome), 1.0)
        return True


@step
def _infer(state: ConjugateState) -> None:
    counts, totals, squares, ceilings, spells, plays = state.memory
    posterior, scales = state.posterior, state.scales
    if state.gaussian:
        _, shift, stretch = learn_scales(Moments(counts, totals, squares), scales, state.noise)
        for a in range(len(counts)):
            centre, variance = scales.centres[a] + shift, stretch * scales.variances[a]
            gain = variance / (counts[a] * variance + state.noise[a])
            posterior[a, 0] = centre + gain * (totals[a] - counts[a] * centre)
            posterior[a, 1] = gain * state.noise[a]
        return
    review(Ranges(ceilings, spells, plays))
    for a in range(len(counts)):
        successes, failures = state.prior[a, 0], state.prior[a, 1]
        if math.isnan(successes):
            successes, failures = _beta_like_uniform(1 - ceilings[0, a], ceilings[1, a])
        posterior[a, 0], posterior[a, 1] = successes + totals[a], failures + counts[a] - totals[a]


@formula
def _beta_odds(a: float, b: float, generator: np.random.Generator) -> float:
    """The odds of a Beta draw, which unlike the draw do not round to a tie near 1.

    They are a ratio of gamma variates. Marsaglia and Tsang's method proposes each as d (1 + y)^3,
    with d = shape - 1/3 and y normal. Testing both at once halves the cost of two library calls.
    """
    if min(a, b) < 1:
        return generator.standard_gamma(a) / generator.standard_gamma(b)
    d, e = a - 1 / 3, b - 1 / 3
    while True:
        y = generator.standard_normal() / math.sqrt(9 * d)
        z = generator.standard_normal() / math.sqrt(9 * e)
        least, chance = 1 + min(y, z, 0.0), generator.random()
        # The first test implies the second, by Taylor's remainder, and needs no logarithm.
        if least > 0 and (
            (1 - chance) * least > 0.75 * (d * y**4 + e * z**4)
            or math.log(chance) < 3 * (d * _log_remainder(y) + e * _log_remainder(z))
        ):
            return d * (1 + y) ** 3 / (e * (1 + z) ** 3)


@formula
def _log_remainder(y: float) -> float:
    return math.log1p(y) - y + y**2 / 2 - y**3 / 3


def start_conjugate(
    arms: IndependentArms | GaussianArms, directed: bool, by_variance: bool
) -> ConjugateState:
    """The state at the prior. Gaussian information is always measured by variance."""
    count, gaussian = len(arms.actions), isinstance(arms, GaussianArms)
    prior, ranges = np.full((count, 2), np.nan), Ranges.of(np.zeros(0), np.ones(0))
    if isinstance(arms, GaussianArms):
        scales = Scales.of(arms)
    else:
        scales, ranges = (
            Scales.stated(np.ones(0)),
            Ranges.of(arms.low, arms.high),
        )
        prior[:] = np.nan if arms.prior is None else arms.prior
    memory = ConjugateMemory(*Moments.empty(count), *ranges)
    settings = gaussian, directed, by_variance or gaussian, prior, scales
    scratch = np.zeros((count, 2)), np.ones(count), Storage.empty(count), np.zeros((3, count))
    return ConjugateState(memory, *settings, *scratch)
