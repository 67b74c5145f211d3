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
    """The `prior` describes the arms in `table` and `noise`, and the `evidence` then moves it."""

    prior: Any
    evidence: Any
    gaussian: bool
    by_variance: bool
    table: Array  # (K, 2): Beta parameters, or means and variances
    noise: Array  # (K,) variances of the rewards, by which information is divided; 1 for Beta arms
    room: RankingRoom
    weighed: Array  # (K, 3): the table and the allowed actions that `standings` were found for
    standings: Standings

    @classmethod
    def of(
        cls, prior: Any, count: int, gaussian: bool, by_variance: bool, drift: Drift
    ) -> "ArmsPosterior":
        room = RankingRoom.empty(count)
        evidence: Any
        if drift == "auto":
            evidence = Filters.empty(count, gaussian)
        else:
            evidence = Counts(
                np.zeros((count, 2)), slots("clock"), rates_for(drift)[0][0], gaussian
            )
        scratch = (
            np.ones((count, 2)),
            np.ones(count),
            room,
            np.zeros((count, 3)),
            Standings.empty(count),
        )
        return cls(prior, evidence, gaussian, by_variance or gaussian, *scratch)

    def condition(self, feedback: Feedback) -> bool:
        self.prior.watch(feedback)
        self.evidence.observe(feedback)
        return True

    def look_ahead(self, round: Round) -> None:
        self.prior.describe(self.table, self.noise)
        self.evidence.apply(round, self.table, self.noise)

    def forecast(self, forecast: Forecast) -> None:
        for a in range(len(self.table)):
            forecast.rewards[a] = rate = self.table[a, 0] / (self.table[a, 0] + self.table[a, 1])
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
            standings.best[a], standings.regret[a] = found.best[a], found.regret[a]
            standings.information[a] = found.information[a] / self.noise[a]

    @in_python
    def summary(self) -> tuple[str, Array]:
        return summary_by_action(self, len(self.table))
