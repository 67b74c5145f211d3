"""Which truth a run met, and when."""

from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.hypotheses.base import Models
from air_solver.simulation.worlds import World


class Spell(NamedTuple):
    """A truth that held from round `start`, counted from 0, until the next spell's.

    hypothesis: its label; None if it was not taken from a class's list.
    rewards: (K,), the mean reward of each action; None for a truth that reacts to the rule.
    best: the best action, or an adversary's comparator.
    With contexts, `rewards` is (C, K) and `best` has a label for each.
    """

    start: int
    hypothesis: str | None
    rewards: Array | None
    best: Any


def spells_of(world: World, models: Models, horizon: int) -> list[Spell]:
    table, schedule, offset, (spells, rounds), maps = world
    shape = (len(models.contexts), -1) if models.contexts else -1

    def named(positions: Array) -> Any:
        labels = tuple(models.actions[a] for a in positions.ravel())
        return labels if models.contexts else labels[0]

    if not len(schedule):
        return [Spell(0, None, None, named(maps))]
    listed = np.may_share_memory(table.rewards, getattr(models.flat, "rewards", np.empty(0)))
    starts = (offset - -np.arange(len(schedule)) * rounds // spells).clip(0, horizon)
    starts[0] = 0
    held = np.flatnonzero(np.diff(starts, append=horizon))
    held = held[np.diff(schedule[held], prepend=-1) != 0]
    return [
        Spell(
            start,
            models.hypotheses[row] if listed else None,
            rewards,
            named(rewards.argmax(-1)),
        )
        for start, row in zip(starts[held].tolist(), schedule[held].tolist(), strict=True)
        for rewards in [table.rewards[row].reshape(shape)]
    ]
