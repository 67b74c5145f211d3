"""Reading an experiment's log."""

import functools
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from air_solver.errors import InputError
from air_solver.labels import shown
from air_solver.live.decisions import Batch, Record
from air_solver.live.experiment import Experiment
from air_solver.live.log import DROPPED, STAGES, as_datetime

LONGEST_KEY = 1000


def as_key(key: object) -> str:
    """17 and "17" are the same key."""
    if isinstance(key, bool) or not isinstance(key, str | int | np.integer) or key == "":
        raise InputError(f"A key must be some text or a whole number, not {shown(key)}.")
    if (isinstance(key, int) and key.bit_length() > 3000) or len(str(key)) > LONGEST_KEY:
        raise InputError(f"A key may have up to {LONGEST_KEY:,} characters.")
    return str(key)


def find_batch(experiment: Experiment, key: object, needed: bool = True) -> Batch | None:
    """The decisions that were asked for with this key."""
    asked = experiment.log.asked_with(as_key(key))
    if asked is None:
        if needed:
            raise InputError(f"No decision has the key {shown(as_key(key))}.")
        return None
    rows = experiment.log.rows(range(asked.ids[0], asked.ids[-1] + 1))
    return Batch(asked, rows["action"].astype(np.int64), experiment.models.actions)


def read_records(experiment: Experiment, ids: Iterable[Any] | None) -> list[Record]:
    """Those with these ids, or all."""
    log, asked, models = experiment.log, experiment.tally.asked, experiment.models
    if ids is None:
        found: Any = range(1, asked + 1)
        rows = log.rows(found).tolist()
    else:
        found = [experiment.reader.known(asked, id) for id in ids]
        rows = map(log.get, found)
    key_of, time_of = functools.lru_cache(1)(log.key_of), functools.lru_cache(1)(as_datetime)
    actions, contexts, outcome_of = (
        models.actions,
        models.contexts or [None],
        experiment.reader.shown,
    )
    return [
        Record(
            id,
            batch,
            actions[a],
            p,
            STAGES[stage],
            outcome_of(o),
            time_of(t),
            key_of(batch),
            contexts[c],
        )
        for id, (batch, c, a, p, t, stage, o) in zip(found, rows, strict=True)
    ]


def read_pending(experiment: Experiment, limit: int | None) -> list[Record]:
    pages = map(np.ndarray.tolist, experiment.log.pending(experiment.tally.asked))
    return read_records(experiment, itertools.islice(itertools.chain.from_iterable(pages), limit))


def batch_sizes(experiment: Experiment, batch: Any) -> dict[str, int]:
    rows = experiment.reader.batch(experiment.log, experiment.tally.asked, batch)
    counts = np.bincount(rows["action"][rows["stage"] != DROPPED]).tolist()
    return {experiment.models.actions[a]: count for a, count in enumerate(counts) if count}
