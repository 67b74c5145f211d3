"""Posteriors of independent arms: each arm's is a Beta or a Gaussian."""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.moments import Moments, Scales, learn_scales, observe, scales_of
from air_solver.bayes.posterior import Feedback, Round, Standings, summary_by_action
from air_solver.bayes.ranges import Ranges
from air_solver.bayes.ranking import RankingRoom, measure_arms, rank_arms
from air_solver.compiling.decorators import formula
from air_solver.compiling.parts import Kept, in_python, part
from air_solver.hypotheses.arms import IndependentArms, beta_like_uniform
from air_solver.hypotheses.gaussian import GaussianArms

_beta_like_uniform = formula(beta_like_uniform)


@part
class BetaMarginals(NamedTuple):
    counts: Kept[Array]  # (K, 2): successes and failures
    prior: Kept[Array]  # (K, 2)
    follows_range: bool  # whether the prior is that of a range that could widen
    ranges: Ranges

    @classmethod
    def of(cls, arms: IndependentArms) -> "BetaMarginals":
        follows = arms.prior is None and bool(arms.low.any() or (arms.high < 1).any())
        prior, ranges = arms.beta_prior.copy(), Ranges.of(arms.low, arms.high)
        return cls(np.zeros_like(prior), prior, follows, ranges)

    def observe(self, feedback: Feedback) -> None:
        self.counts[feedback.action, 1 - int(feedback.outcome)] += feedback.repeats
        if self.follows_range:
            self.ranges.watch(feedback)

    def describe(self, round: Round, table: Array, noise: Array) -> None:
        prior, low, high = self.prior, self.ranges.low, self.ranges.high
        for a in range(len(low) if self.follows_range and self.ranges.review() else 0):
            prior[a, 0], prior[a, 1] = _beta_like_uniform(low[a], high[a])
        for a in range(len(table)):
            for i in range(2):
                table[a, i] = prior[a, i] + self.counts[a, i]


@part
class GaussianMarginals(NamedTuple):
    moments: Kept[Moments]
    scales: Scales

    @classmethod
    def of(cls, arms: GaussianArms) -> "GaussianMarginals":
        return cls(Moments.empty(len(arms.actions)), scales_of(arms))

    def observe(self, feedback: Feedback) -> None:
        observe(self.moments, feedback.action, feedback.outcome, feedback.repeats)

    def describe(self, round: Round, table: Array, noise: Array) -> None:
        (counts, totals, _), scales = self.moments, self.scales
        _, shift, stretch = learn_scales(self.moments, scales, noise)
        for a in range(len(table)):
            centre, variance = scales.centres[a] + shift, stretch * scales.variances[a]
            gain = variance / (counts[a] * variance + noise[a])
            table[a, 0] = centre + gain * (totals[a] - counts[a] * centre)
            table[a, 1] = gain * noise[a]


@part
class ArmsPosterior(NamedTuple):
    """The `marginals` observe each outcome, and describe the arms in `table` and `noise`."""

    marginals: Any
    gaussian: bool
    by_variance: bool
    table: Array  # (K, 2): Beta parameters, or means and variances
    noise: Array  # (K,) variances of the rewards, by which information is divided; 1 for Beta arms
    room: RankingRoom

    @classmethod
    def of(cls, marginals: Any, count: int, gaussian: bool, by_variance: bool) -> "ArmsPosterior":
        scratch = np.zeros((count, 2)), np.ones(count), RankingRoom.empty(count)
        return cls(marginals, gaussian, by_variance or gaussian, *scratch)

    def condition(self, feedback: Feedback) -> bool:
        self.marginals.observe(feedback)
        return True

    def rank(self, round: Round, best: Array) -> None:
        self.marginals.describe(round, self.table, self.noise)
        rank_arms(self.table, self.gaussian, round.allowed, self.room, best)

    def sample(self, round: Round, generator: np.random.Generator) -> int:
        self.marginals.describe(round, self.table, self.noise)
        action, best = -1, -math.inf
        for a in range(len(self.table)):
            if round.allowed[a]:
                first, second = self.table[a, 0], self.table[a, 1]
                if self.gaussian:
                    draw = first + math.sqrt(second) * generator.standard_normal()
                else:  # the odds, which unlike the rate do not round to a tie near 1
                    draw = generator.standard_gamma(first) / generator.standard_gamma(second)
                if draw > best:
                    action, best = a, draw
        return action

    def weigh(self, round: Round, standings: Standings) -> None:
        self.marginals.describe(round, self.table, self.noise)
        measure_arms(
            self.table, self.gaussian, round.allowed, self.by_variance, self.room, standings
        )
        for a in range(len(self.noise)):
            standings.information[a] /= self.noise[a]

    @in_python
    def summary(self) -> tuple[str, Array]:
        return summary_by_action(self, len(self.table))
