"""One run's truth as tables, and how it answers an action.

Every environment, on every kind of class, comes down to one `World`, so that the episode loop
is compiled once per rule. A table has a column for each context's actions in turn.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array, frozen
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.hypotheses.base import Models
from air_solver.rules.sampling import sample


class Possibilities(NamedTuple):
    """M ways that a round can go, which need not be hypotheses of the class."""

    likelihood: Array  # (M, C K, O); O is 0 if an outcome is the mean reward plus Gaussian noise
    rewards: Array  # (M, C K)
    deviation: Array = np.empty(0)  # (C K,), of that noise

    def rows(self, positions: Any) -> "Possibilities":
        return Possibilities(self.likelihood[positions], self.rewards[positions], self.deviation)


@part
class World(NamedTuple):
    table: Possibilities
    schedule: Array  # the row of each spell; empty for an adversary
    # Round t lies in spell (t - offset) * pace[0] // pace[1]. The ends hold before and after.
    offset: int
    pace: tuple[int, int]
    # (S, C): regret is against the best in total of these maps from context to action.
    # With none, each context has its own best action in total.
    maps: Array


def scheduled(
    models: Models,
    table: Possibilities,
    schedule: Any,
    offset: int = 0,
    pace: tuple[int, int] = (1, 1),
    fixed: bool = True,
) -> World:
    """A world that plays the given rows in order. Unless `fixed`, a row may be rewritten."""
    schedule, maps = (
        np.array(schedule, np.int64),
        getattr(models, "maps", np.empty((0, 1), np.int64)),
    )
    if len(schedule) == 1 and fixed:
        best = table.rewards[schedule[0]].reshape(-1, len(models.actions)).argmax(1)
        maps = best[None] if not len(maps) or (maps == best).all(1).any() else maps
    return World(Possibilities(*map(frozen, table)), schedule, offset, pace, maps)


def adversarial(table: Possibilities, comparators: Array) -> World:
    """A world that picks the row in which the policy loses most to its context's comparator."""
    frozen_table = Possibilities(*map(frozen, table))
    return World(frozen_table, np.empty(0, np.int64), 0, (1, 1), comparators[None])


@part
class Leads(NamedTuple):
    """By how much each comparator is ahead of the actions played."""

    each: Array  # (S,) for maps, or else (C K,)
    by_context: Array  # (C,): the largest in each
    totals: Array  # the regret, and the dynamic regret

    @classmethod
    def empty(cls, world: World) -> "Leads":
        sizes = len(world.maps) or world.table.rewards.shape[1], world.maps.shape[1], 2
        return cls(*map(np.zeros, sizes))


@formula
def _respond(
    world: World, t: int, context: int, policy: Array, action: int, luck: Array
) -> tuple[float, Array]:
    """The outcome of round t from two uniform numbers, and the mean reward of each action."""
    table, schedule, first = world.table, world.schedule, context * len(policy)
    if len(schedule) == 1:
        row = schedule[0]
    elif len(schedule):
        spell = (t - world.offset) * world.pace[0] // world.pace[1]
        row = schedule[min(max(spell, 0), len(schedule) - 1)]
    else:
        row = _worst_row(table.rewards, first, policy, world.maps[0, context])
    rewards = table.rewards[row, first : first + len(policy)]
    if table.likelihood.shape[2]:
        return float(sample(table.likelihood[row, first + action], luck[0])), rewards
    noise = math.sqrt(-2 * math.log1p(-luck[0])) * math.cos(2 * math.pi * luck[1])  # Box-Muller
    return rewards[action] + table.deviation[first + action] * noise, rewards


@step
def _worst_row(rewards: Array, first: int, policy: Array, comparator: int) -> int:
    worst, largest = 0, -math.inf
    for row in range(len(rewards)):
        regret, means = 0.0, rewards[row, first:]
        for a in range(len(policy)):
            regret += policy[a] * (means[comparator] - means[a])
        if regret > largest:
            worst, largest = row, regret
    return worst


@formula
def play_out(
    world: World,
    t: int,
    context: int,
    policy: Array,
    action: int,
    luck: Array,
    leads: Leads,
    dynamic: bool,
) -> float:
    """Return the outcome of round t, and add its regrets to the `leads`."""
    outcome, rewards = _respond(world, t, context, policy, action, luck)
    each, largest, best = leads.each, -math.inf, -math.inf
    for s in range(len(world.maps)):
        each[s] += rewards[world.maps[s, context]] - rewards[action]
        largest = max(largest, each[s])
    if len(world.maps) == 0:
        each = each[context * len(rewards) :]
        for a in range(len(rewards)):
            each[a] += rewards[a] - rewards[action]
            largest = max(largest, each[a])
        others = leads.totals[0] - leads.by_context[context]
        leads.by_context[context], largest = largest, others + largest
    for a in range(len(rewards) if dynamic else 0):
        best = max(best, rewards[a])
    leads.totals[0] = largest
    leads.totals[1] += best - rewards[action] if dynamic else 0.0
    return outcome
