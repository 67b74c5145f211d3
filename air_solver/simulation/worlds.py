"""One run's truth as tables, and how it answers an action.

Every environment, on every kind of class, comes down to one `World`, so that the episode loop
is compiled once per rule.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array, frozen
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.rules.sampling import sample

HINDSIGHT = -1
"""In place of a comparator: whichever action is best in total so far."""


class Possibilities(NamedTuple):
    """M ways that a round can go, which need not be hypotheses of the class."""

    likelihood: Array  # (M, K, O); O is 0 if an outcome is the mean reward plus Gaussian noise
    rewards: Array  # (M, K)
    deviation: Array = np.empty(0)  # (K,), of that noise

    def rows(self, positions: Any) -> "Possibilities":
        return Possibilities(self.likelihood[positions], self.rewards[positions], self.deviation)


@part
class World(NamedTuple):
    table: Possibilities
    schedule: Array  # the row of each spell; empty for an adversary
    # Round t lies in spell (t - offset) * pace[0] // pace[1]. The ends hold before and after.
    offset: int
    pace: tuple[int, int]
    comparator: int  # the action that regret is measured against, or HINDSIGHT


def scheduled(
    table: Possibilities, schedule: Any, offset: int = 0, pace: tuple[int, int] = (1, 1)
) -> World:
    """A world that plays the given rows in order."""
    schedule = np.array(schedule, np.int64)
    best = table.rewards[schedule[0]].argmax() if len(schedule) == 1 else HINDSIGHT
    return World(Possibilities(*map(frozen, table)), schedule, offset, pace, int(best))


def adversarial(table: Possibilities, comparator: int) -> World:
    """A world that picks the row in which the policy loses most to `comparator`."""
    return World(Possibilities(*map(frozen, table)), np.empty(0, np.int64), 0, (1, 1), comparator)


@formula
def respond(
    world: World, t: int, policy: Array, action: int, luck: Array, leads: Array
) -> tuple[float, float]:
    """The outcome of round t, and the regret so far.

    `luck` is two uniform numbers. `leads` accumulates by how much each comparator is ahead of
    the actions played, and last by how much each round's best action is.
    """
    table, schedule = world.table, world.schedule
    if len(schedule) == 1:
        row = schedule[0]
    elif len(schedule):
        spell = (t - world.offset) * world.pace[0] // world.pace[1]
        row = schedule[min(max(spell, 0), len(schedule) - 1)]
    else:
        row = _worst_row(table.rewards, policy, world.comparator)
    if table.likelihood.shape[2]:
        outcome = float(sample(table.likelihood[row, action], luck[0]))
    else:
        noise = math.sqrt(-2 * math.log1p(-luck[0])) * math.cos(2 * math.pi * luck[1])  # Box-Muller
        outcome = table.rewards[row, action] + table.deviation[action] * noise
    moves = len(schedule) != 1
    return outcome, _add_regret(table.rewards[row], action, world.comparator, moves, leads)


@step
def _worst_row(rewards: Array, policy: Array, comparator: int) -> int:
    worst, largest = 0, -math.inf
    for row in range(len(rewards)):
        regret = 0.0
        for a in range(len(policy)):
            regret += policy[a] * (rewards[row, comparator] - rewards[row, a])
        if regret > largest:
            worst, largest = row, regret
    return worst


@step
def _add_regret(rewards: Array, action: int, comparator: int, moves: bool, leads: Array) -> float:
    largest = best = -math.inf
    for a in range(len(rewards)) if moves else range(max(comparator, 0), comparator + 1):
        leads[a] += rewards[a] - rewards[action]
        largest, best = max(largest, leads[a]), max(best, rewards[a])
    leads[-1] += best - rewards[action]
    return largest if comparator == HINDSIGHT else leads[comparator]
