"""Reading storage format 1, into what today's format holds."""

import sqlite3
import struct
import zlib
from typing import Any

import numpy as np

from air_solver.checks import Array
from air_solver.live.log import DROPPED, PENDING, ROW, STAGES, Event, Log, Memos
from air_solver.live.storage.database import Damage
from air_solver.live.storage.format_2 import decode
from air_solver.live.tally import Tally

SCHEMA = (
    "CREATE TABLE setup (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value NOT NULL)",
    "CREATE TABLE state (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value NOT NULL)",
    """CREATE TABLE decisions (
        id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, action INTEGER NOT NULL,
        probability REAL NOT NULL, status TEXT NOT NULL, outcome REAL)""",
    "CREATE TABLE pending (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, memo BLOB NOT NULL)",
)
TABLES = ("setup", "state", "decisions", "pending")


def read_setup(connection: sqlite3.Connection) -> dict[str, Any]:
    """These experiments draw from the seed's own stream, and go on doing so."""
    return _read_values(connection, "setup") | {"spawn_key": []}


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


def read_memory(models: Any, stored: dict[str, Array], tally: Tally) -> dict[str, Array]:
    """A rule's arrays. Those that format 1 lacks follow from the totals of the outcomes."""
    seen = np.array(tally.seen, float)
    if not models.axes.outcome.labels:
        counts, means, squares = seen.T
        moments = {"counts": counts, "totals": counts * means, "squares": squares}
        unused = {"ceilings": np.zeros((2, 0)), "spells": np.zeros((2, 0, 2)), "plays": np.zeros(0)}
        return moments | unused | {"factors": np.ones(2)} | stored
    counts = seen.sum(1)
    derived = {"counts": counts, "totals": seen[:, -1], "squares": np.zeros(len(seen))}
    if hasattr(models, "high"):
        spells = np.stack(np.broadcast_arrays(counts, seen.T), axis=-1)
        ceilings = np.array([1 - models.low, models.high])
        derived |= {"ceilings": ceilings, "spells": spells, "plays": counts}
    return derived | stored


def read_log(connection: sqlite3.Connection, models: Any, tally: Tally) -> Log:
    """The whole log. Its settled rows carry no checksum, so they are held against the totals."""
    found = connection.execute("SELECT * FROM decisions ORDER BY id")
    rows = np.fromiter(map(_row, range(1, 2**62), found), ROW)
    _compare(rows, tally, bool(models.axes.outcome.labels))
    log, ids = Log(), range(1, len(rows) + 1)
    log.put(ids, rows)
    firsts = np.unique(rows["batch"]).tolist()
    batches = map(range, firsts, [*firsts[1:], ids.stop])
    log.recorded = [Event("asked", None, batch) for batch in batches]
    log.recorded += [Event("migrated", None, ids)] * bool(ids)
    waiting = set(log.pending(tally.asked))
    for id, checksum, data in connection.execute("SELECT * FROM pending ORDER BY id"):
        batch, action, *_ = log.get(id)
        if id not in waiting or checksum != zlib.crc32(
            data, zlib.crc32(struct.pack("<qq", id, action))
        ):
            raise Damage(f"decision {id} is not as it was written")
        waiting.remove(id)
        memo = np.frombuffer(data, "<f8").astype(float)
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
    return batch, action, probability, STAGES.index(stage), np.nan if outcome is None else outcome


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
