"""Which truth a run met, and when."""

from typing import NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.hypotheses.base import Models
from air_solver.simulation.worlds import World


class Spell(NamedTuple):
    """A truth that held from round `start`, counted from 0, until the next spell's.

    hypothesis: its label; None if it was not taken from a class's list.
    rewards: (K,), the mean reward of each action; None for a truth that reacts to the rule.
    best: the best action, or an adversary's comparator.
    """

    start: int
    hypothesis: str | None
    rewards: Array | None
    best: str | None


def spells_of(world: World, models: Models, horizon: int) -> list[Spell]:
    table, schedule, offset, (spells, rounds), comparator = world
    if not len(schedule):
        return [Spell(0, None, None, models.actions[comparator] if comparator >= 0 else None)]
    listed = np.may_share_memory(table.rewards, getattr(models, "rewards", np.empty(0)))
    starts = (offset - -np.arange(len(schedule)) * rounds // spells).clip(0, horizon)
    starts[0] = 0
    held = np.flatnonzero(np.diff(starts, append=horizon))
    held = held[np.diff(schedule[held], prepend=-1) != 0]
    return [
        Spell(
            start,
            models.hypotheses[row] if listed else None,
            rewards,
            models.actions[rewards.argmax()],
        )
        for start, row in zip(starts[held].tolist(), schedule[held].tolist(), strict=True)
        for rewards in [table.rewards[row]]
    ]
