"""The prior of each independent arm, which gives way when the outcomes contradict its scale."""

from typing import NamedTuple

from air_solver.arrays import Array
from air_solver.bayes.moments import Moments, Scales, learn_scales, observe, scales_of
from air_solver.bayes.posterior import Feedback
from air_solver.bayes.ranges import Ranges
from air_solver.compiling.decorators import formula
from air_solver.compiling.parts import Kept, part
from air_solver.hypotheses.arms import IndependentArms, beta_like_uniform
from air_solver.hypotheses.gaussian import GaussianArms


@part
class BetaPrior(NamedTuple):
    parameters: Kept[Array]  # (K, 2)
    follows_range: bool  # whether they are those of a range that could widen
    ranges: Ranges

    @classmethod
    def of(cls, arms: IndependentArms) -> "BetaPrior":
        follows = arms.prior is None and bool(arms.low.any() or (arms.high < 1).any())
        return cls(arms.beta_prior.copy(), follows, Ranges.of(arms.low, arms.high))

    def watch(self, feedback: Feedback) -> None:
        if self.follows_range:
            self.ranges.watch(feedback)

    def describe(self, table: Array, noise: Array) -> None:
        prior, low, high = self.parameters, self.ranges.low, self.ranges.high
        for a in range(len(low) if self.follows_range and self.ranges.review() else 0):
            prior[a, 0], prior[a, 1] = beta_like_uniform(low[a], high[a])
        for a in range(len(table)):
            table[a, 0], table[a, 1] = prior[a, 0], prior[a, 1]


@part
class GaussianPrior(NamedTuple):
    moments: Kept[Moments]
    scales: Scales

    @classmethod
    def of(cls, arms: GaussianArms) -> "GaussianPrior":
        return cls(Moments.empty(len(arms.actions)), scales_of(arms))

    def watch(self, feedback: Feedback) -> None:
        observe(self.moments, feedback.action, feedback.outcome, feedback.repeats)

    def describe(self, table: Array, noise: Array) -> None:
        scales = self.scales
        _, shift, stretch = learn_scales(self.moments, scales, noise)
        for a in range(len(table)):
            table[a, 0], table[a, 1] = scales.centres[a] + shift, stretch * scales.variances[a]


@formula
def conditioned(
    gaussian: bool, first: float, second: float, plays: float, total: float, noise: float
) -> tuple[float, float]:
    """Beta parameters, or a mean and a variance, after so many plays with this total outcome.

    A failure that is revised leaves a total beyond the plays.
    """
    if not gaussian:
        return max(first + total, first / 10), max(second + (plays - total), second / 10)
    gain = second / (plays * second + noise)
    return first + gain * (total - plays * first), gain * noise
