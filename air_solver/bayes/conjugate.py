"""Posteriors of independent arms: each arm's is a Beta or a Gaussian."""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.drift import Drift, rates_for
from air_solver.bayes.filters import Filters
from air_solver.bayes.posterior import Feedback, Forecast, Round, Standings, summary_by_action
from air_solver.bayes.priors import conditioned
from air_solver.bayes.ranking import RankingRoom, measure_arms, rank_arms
from air_solver.compiling.parts import Kept, in_python, part, slots
from air_solver.hypotheses.arms import PSEUDO_COUNTS


@part
class Counts(NamedTuple):
    """Evidence that fades at a known rate, which may be 0."""

    sums: Kept[Array]  # (K, 2): each arm's plays and total outcome, as they weighed when last told
    told: Kept[Array]
    log_stay: float
    gaussian: bool

    def observe(self, feedback: Feedback) -> None:
        weight, sums, elapsed = feedback.repeats, self.sums, feedback.clock - self.told[0].clock
        if self.log_stay < 0 and elapsed > 0:
            self.told[0].clock, share = feedback.clock, math.exp(elapsed * self.log_stay)
            for a in range(len(sums)):
                sums[a, 0], sums[a, 1] = share * sums[a, 0], share * sums[a, 1]
        elif self.log_stay < 0:
            weight *= math.exp(-elapsed * self.log_stay)
        sums[feedback.action, 0] += weight
        sums[feedback.action, 1] += weight * feedback.outcome

    def apply(self, round: Round, table: Array, noise: Array) -> None:
        elapsed = max(round.clock - self.told[0].clock, 0)
        share = math.exp(elapsed * self.log_stay) if self.log_stay < 0 else 1.0
        for a in range(len(table)):
            plays, total = share * self.sums[a, 0], share * self.sums[a, 1]
            found = conditioned(self.gaussian, table[a, 0], table[a, 1], plays, total, noise[a])
            table[a, 0], table[a, 1] = found


@part
class ArmsPosterior(NamedTuple):
    """The `prior` describes the arms in `table` and `noise`, and the `evidence` then moves it.

    Beta arms with unlike payoffs are ranked by their rewards, as shares of the largest payoff. Each
    of those is taken to be the Beta with its mean and variance.
    """

    prior: Any
    evidence: Any
    gaussian: bool
    by_variance: bool
    payoff: Array  # (K,), of a success; 1 for Gaussian arms
    top: float  # the largest
    table: Array  # (K, 2): Beta parameters, or means and variances
    noise: Array  # (K,) variances of the rewards, by which information is divided
    room: RankingRoom
    weighed: Array  # (K, 3): the table and the allowed actions that `standings` were found for
    standings: Standings

    @classmethod
    def of(
        cls, prior: Any, payoff: Array, gaussian: bool, by_variance: bool, drift: Drift
    ) -> "ArmsPosterior":
        count = len(payoff)
        room = RankingRoom.empty(count)
        evidence: Any
        if drift == "auto":
            evidence = Filters.empty(count, gaussian)
        else:
            evidence = Counts(
                np.zeros((count, 2)), slots("clock"), rates_for(drift)[0][0], gaussian
            )
        tables = np.ones((count, 2)), np.ones(count), room, np.zeros((count, 3))
        scratch = payoff.copy(), float(payoff.max()), *tables, Standings.empty(count)
        return cls(prior, evidence, gaussian, by_variance or gaussian, *scratch)

    def condition(self, feedback: Feedback) -> bool:
        self.prior.watch(feedback)
        self.evidence.observe(feedback)
        return True

    def look_ahead(self, round: Round) -> None:
        self.prior.describe(self.table, self.noise)
        self.evidence.apply(round, self.table, self.noise)
        for a in range(len(self.table)):
            if self.payoff[a] < self.top:
                self._shrink(a, self.payoff[a] / self.top)

    def _shrink(self, a: int, share: float) -> None:
        """The outcome tells more than a draw from the shrunken rate would, so its noise is less."""
        wins, losses = self.table[a, 0], self.table[a, 1]
        rest = losses + (1 - share) * wins
        stretch = ((wins + losses + 1) * rest / (share * losses) - 1) / (wins + losses)
        stretch = min(stretch, PSEUDO_COUNTS[1] / (wins + losses))
        self.table[a, 0], self.table[a, 1] = stretch * share * wins, stretch * rest
        self.noise[a] = 1.0 if self.by_variance else share * losses / rest

    def forecast(self, forecast: Forecast) -> None:
        for a in range(len(self.table)):
            reward = self.top * self.table[a, 0] / (self.table[a, 0] + self.table[a, 1])
            forecast.rewards[a], rate = reward, min(reward / self.payoff[a], 1.0)
            forecast.likelihood[a, 0], forecast.likelihood[a, 1] = 1 - rate, rate

    def rank(self, round: Round, best: Array) -> None:
        rank_arms(self.table, self.gaussian, round.allowed, self.room, best)

    def sample(self, round: Round, generator: np.random.Generator) -> int:
        self.look_ahead(round)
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
        table, weighed, found, moved = self.table, self.weighed, self.standings, False
        for a in range(len(table)):
            now = table[a, 0], table[a, 1], 1.0 * round.allowed[a]
            moved |= now != (weighed[a, 0], weighed[a, 1], weighed[a, 2])
            weighed[a, 0], weighed[a, 1], weighed[a, 2] = now
        if moved:
            measure_arms(table, self.gaussian, round.allowed, self.by_variance, self.room, found)
        for a in range(len(table)):
            standings.best[a], standings.regret[a] = found.best[a], self.top * found.regret[a]
            standings.information[a] = found.information[a] / self.noise[a]

    @in_python
    def summary(self) -> tuple[str, Array]:
        return summary_by_action(self, np.ones(len(self.table), np.bool_))
