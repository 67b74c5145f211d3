"""Thompson sampling and IDS on independent arms with conjugate posteriors, Beta or Gaussian."""

import math
from typing import NamedTuple

import numpy as np

from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.checks import Array
from air_solver.hypotheses.gaussian import GaussianArms
from air_solver.objectives.arms_information import Standings, Workspace, measure_arms, rank_arms
from air_solver.objectives.information import minimise_ratio
from air_solver.rules.rule import compiled_state


class ConjugateMemory(NamedTuple):
    posterior: Array  # (K, 2): Beta parameters (successes, failures), or means and variances


@compiled_state
class ConjugateState(NamedTuple):
    memory: ConjugateMemory
    directed: bool  # IDS, or else Thompson
    by_variance: bool
    noise: Array  # (K,) variances; 1 for Bernoulli arms
    work: Workspace
    standings: Standings

    def plan(self, allowed: Array, policy: Array) -> None:
        posterior, standings = self.memory.posterior, self.standings
        if self.directed:
            measure_arms(posterior, allowed, self.by_variance, self.work, standings)
            for a in range(len(policy)):
                standings.information[a] /= self.noise[a]
            minimise_ratio(standings.regret, standings.information, allowed, policy)
        else:
            rank_arms(posterior, allowed, self.work, policy)

    def draw(self, allowed: Array, generator: np.random.Generator) -> int:
        if self.directed:
            return -1
        action, best = -1, -math.inf
        for a in range(len(allowed)):
            if allowed[a]:
                first, second = self.memory.posterior[a, 0], self.memory.posterior[a, 1]
                if self.work.densities.gaussian:
                    sample = first + math.sqrt(second) * generator.standard_normal()
                else:
                    # The odds of a Beta draw, which unlike the draw do not round to a tie near 1.
                    sample = generator.standard_gamma(first) / generator.standard_gamma(second)
                if sample > best:
                    action, best = a, sample
        return action

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        posterior = self.memory.posterior[action]
        if self.work.densities.gaussian:
            gain = posterior[1] / (posterior[1] + self.noise[action])
            posterior[0] += gain * (outcome - posterior[0])
            posterior[1] = gain * self.noise[action]
        else:
            posterior[1 - int(outcome)] += 1
        return True


def start_conjugate(
    arms: IndependentArms | GaussianArms, directed: bool, by_variance: bool
) -> ConjugateState:
    """The state at the prior. Gaussian information is always measured by variance."""
    count, gaussian = len(arms.actions), isinstance(arms, GaussianArms)
    if isinstance(arms, GaussianArms):
        posterior, noise = np.column_stack([arms.mean, arms.deviation**2]), arms.noise**2
    else:
        posterior, noise = arms.beta_prior.copy(), np.ones(count)
    memory, work = ConjugateMemory(posterior), Workspace.empty(count, gaussian)
    by_variance = by_variance or gaussian
    return ConjugateState(memory, directed, by_variance, noise, work, Standings.empty(count))
