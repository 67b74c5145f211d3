"""Reading storage format 1, into what today's format holds."""

import sqlite3
import struct
import zlib
from typing import Any

import numpy as np

from air_solver.arrays import Array
from air_solver.hypotheses.base import Models
from air_solver.live.log import DROPPED, PENDING, ROW, STAGES, Event, Log, Memos
from air_solver.live.storage.database import Damage
from air_solver.live.storage.format_2 import decode
from air_solver.live.tally import Tally
from air_solver.rules.learner import Learner

OLD_SCHEMA = (
    "CREATE TABLE setup (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value NOT NULL)",
    "CREATE TABLE state (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value NOT NULL)",
    """CREATE TABLE decisions (
        id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, action INTEGER NOT NULL,
        probability REAL NOT NULL, status TEXT NOT NULL, outcome REAL)""",
    "CREATE TABLE pending (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, memo BLOB NOT NULL)",
)
TABLES = ("setup", "state", "decisions", "pending")


def read_setup(connection: sqlite3.Connection) -> dict[str, Any]:
    """These experiments draw from the seed's own stream, and Tsallis-INF weighs whole losses."""
    setup = _read_values(connection, "setup")
    if setup["rule"].get("name") == "tsallis-inf":
        setup["rule"]["settings"]["reduced_variance"] = False
    return setup | {"spawn_key": []}


def read_snapshot(connection: sqlite3.Connection) -> dict[str, Any]:
    snapshot = _read_values(connection, "state")
    snapshot["tally"]["unrecorded"] = snapshot["tally"]["asked"]
    return snapshot


def _read_values(connection: sqlite3.Connection, table: str) -> dict[str, Any]:
    values = {}
    for name, checksum, encoded in connection.execute(f"SELECT * FROM {table}"):
        data = encoded if isinstance(encoded, bytes) else str(encoded).encode()
        if checksum != zlib.crc32(data, zlib.crc32(str(name).encode())):
            raise Damage(f"{name} fails its checksum")
        values[name] = decode(encoded)
    return values


def read_memory(
    fresh: dict[str, Array], stored: dict[str, Array], tally: Tally
) -> dict[str, Array]:
    """A rule's arrays, as its `fresh` ones name them. The new ones follow from the totals.

    Format 1 had one flat list of names, which a rule of the user's own still has.
    """
    seen = np.array(tally.seen, float)
    plays = seen.sum(1)
    sums = np.column_stack([plays, seen[:, -1]])
    if any(name.endswith("moments.counts") for name in fresh):
        sums = np.column_stack([seen[:, 0], seen[:, 0] * seen[:, 1]])
    found = dict(stored)
    if "uppers" in stored:
        found["spent"], found["uncertified"] = stored["totals"][:, None]
    for old, new in {"log_weights": "log_joint", "mean": "mean", "root": "root"}.items():
        if old in stored and any(name.startswith("posterior.") for name in fresh):
            found[new] = found.pop(old)[None]  # they have gained an axis, for the rate of drift
    derived = {
        "evidence.sums": sums,
        "posterior.sums": sums[None],
        "ranges.spells": np.stack(np.broadcast_arrays(plays[:, None], seen), axis=-1),
        "ranges.plays": plays,
    }
    if "counts" not in stored and seen.shape[1] == 3:
        derived["moments.counts"], means, derived["moments.squares"] = seen.T
        derived["moments.totals"] = seen[:, 0] * means
    memory: dict[str, Array] = {}
    for name, array in fresh.items():
        tail = name.split(".")[-2:]
        value = derived.get(
            ".".join(tail), None if "warm_" in name or "wagers" in name else found.get(tail[-1])
        )
        if value is None and len(tail) > 1:
            value = array
        if value is not None and tail[0] == "ledger":  # on arms it has gained the forecast's index
            value = np.concatenate([value, array[len(value) :]])
        memory |= {} if value is None else {name: value}
    return memory


def _arms_memo(scores: Array, action: int) -> Array:
    """From each outcome's score for each comparator, 0 if it was barred, to drifts and tilts."""
    failure, success = scores.reshape(2, -1)
    live, rise = (failure != 0) | (success != 0), success - failure
    others = np.flatnonzero(live & (np.arange(len(live)) != action))
    common = rise[others[0]] if len(others) else 0.0
    tilts = [0, 0, 0, common, rise[action] - common, 0]
    return np.hstack([np.where(live, failure, -np.inf), -np.inf, tilts])


def read_log(connection: sqlite3.Connection, models: Models, learner: Learner, tally: Tally) -> Log:
    """The whole log. Its settled rows carry no checksum, so they are held against the totals."""
    found = connection.execute("SELECT * FROM decisions ORDER BY id")
    rows = np.fromiter(map(_row, range(1, 2**62), found), ROW)
    _compare(rows, tally, bool(models.axes.outcome.labels))
    log, ids = Log(learner.memo_size > 0), range(1, len(rows) + 1)
    log.put(ids, rows)
    firsts = np.unique(rows["batch"]).tolist()
    batches = map(range, firsts, [*firsts[1:], ids.stop])
    log.recorded = [Event("asked", None, batch) for batch in batches]
    log.recorded += [Event("migrated", None, ids)] * bool(ids)
    waiting = set(np.flatnonzero(rows["stage"] == PENDING) + 1)
    for id, checksum, data in connection.execute("SELECT * FROM pending ORDER BY id"):
        batch, _, action, *_ = log.get(id)
        if id not in waiting or checksum != zlib.crc32(
            data, zlib.crc32(struct.pack("<qq", id, action))
        ):
            raise Damage(f"decision {id} is not as it was written")
        waiting.remove(id)
        if not log.keeps_memos:
            continue
        memo = np.frombuffer(data, "<f8").astype(float)
        memo = _arms_memo(memo, action) if "game.ranges.plays" in learner.memory else memo
        memos = log.memos.setdefault(batch, Memos(memo, 0))
        memos.put(action, memo)
        memos.waiting += 1
    if waiting:
        raise Damage(f"decision {min(waiting)} is not as it was written")
    return log


def _row(number: int, row: Any) -> tuple[Any, ...]:
    id, batch, action, probability, stage, outcome = row
    if id != number:
        raise Damage(f"decision {number} is missing")
    sound = stage in STAGES and (outcome is None) == (stage in ("pending", "dropped"))
    if not (sound and 1 <= batch <= id and 0 <= action < 2**31 and 0 < probability <= 1 + 1e-9):
        raise Damage(f"decision {id} is not as it was written")
    told = np.nan if outcome is None else outcome
    return batch, 0, action, probability, np.nan, STAGES.index(stage), told


def _compare(rows: Array, tally: Tally, finite: bool) -> None:
    actions, seen = len(tally.plays), np.array(tally.seen, float)
    if len(rows) != tally.asked or rows["action"].max(initial=0) >= actions:
        raise Damage(f"its log is not that of the {tally.asked:,} decisions that were written")
    told = rows[~np.isin(rows["stage"], (PENDING, DROPPED))]

    def total(weights: Array) -> Array:
        return np.bincount(told["action"], weights, actions)

    if finite:
        counts = np.transpose([total(told["outcome"] == o) for o in range(seen.shape[1])])
        agrees = np.array_equal(counts, seen)
    else:
        error = abs(total(told["outcome"]) - seen[:, 0] * seen[:, 1])
        agrees = bool((error <= 1e-9 * total(abs(told["outcome"]))).all())
    plays = np.bincount(rows["action"], minlength=actions).tolist()
    same = plays == tally.plays and len(told) == tally.answered
    if not (agrees and same and np.count_nonzero(rows["stage"] == DROPPED) == tally.dropped):
        raise Damage("its log disagrees with the totals that were written, so a row was edited")
