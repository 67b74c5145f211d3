"""Storage format 2: an experiment's tables, and the encoding of their rows.

Every row ends in a CRC-32 of the rest, since SQLite does not notice damage within a value.
"""

import io
import json
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.live.log import PAGE, PENDING, ROW, Event, Log, Memos
from air_solver.live.storage.database import Damage

_COLUMNS = {
    "setup": "name TEXT PRIMARY KEY, value",
    "snapshot": "name TEXT PRIMARY KEY, value",
    "events": "number INTEGER PRIMARY KEY, kind TEXT, time REAL, first INTEGER, count INTEGER, "
    "label TEXT, members BLOB, numbers BLOB",
    "decisions": "page INTEGER PRIMARY KEY, pending INTEGER, rows BLOB",
    "memos": "batch INTEGER PRIMARY KEY, waiting INTEGER, closed INTEGER, shared BLOB, "
    "changes BLOB",
}
SCHEMA = (
    *(f"CREATE TABLE {name} ({columns}, checksum INTEGER)" for name, columns in _COLUMNS.items()),
    "CREATE INDEX waiting ON decisions (page) WHERE pending > 0",
    "CREATE INDEX by_label ON events (label) WHERE label IS NOT NULL",
    "CREATE INDEX labelled ON events (first) WHERE label IS NOT NULL",
    "CREATE INDEX settled ON memos (closed) WHERE closed > 0",
    # Whoever changes the log moves this count, and only we copy it into the snapshot.
    "CREATE TABLE edits (count INTEGER)",
    *(
        f"CREATE TRIGGER {table}_{verb.lower()} AFTER {verb} ON {table} "
        "BEGIN UPDATE edits SET count = count + 1; END"
        for table in ("events", "decisions", "memos")
        for verb in ("INSERT", "UPDATE", "DELETE")
    ),
)

_CHANGE = np.dtype([("action", "<i4"), ("place", "<i4"), ("value", "<f8")])


def create_tables(connection: sqlite3.Connection) -> None:
    for statement in (*SCHEMA, "INSERT INTO edits VALUES (0)"):
        connection.execute(statement)


def count_edits(connection: sqlite3.Connection) -> Any:
    return connection.execute("SELECT sum(count) FROM edits").fetchone()[0]


def _checksum(values: Iterable[Any]) -> int:
    total = 0
    for value in values:
        total = zlib.crc32(value if isinstance(value, bytes) else ascii(value).encode(), total)
    return total


def _put(connection: sqlite3.Connection, table: str, rows: Iterable[tuple[Any, ...]]) -> None:
    marks = "?, " * len(_COLUMNS[table].split(","))
    sealed = ((*row, _checksum(row)) for row in rows)
    connection.executemany(f"INSERT OR REPLACE INTO {table} VALUES ({marks}?)", sealed)


def _select(
    connection: sqlite3.Connection, table: str, rest: str = "", *keys: Any
) -> Iterator[Any]:
    for *row, checksum in connection.execute(f"SELECT * FROM {table} {rest}", keys):
        if checksum != _checksum(row):
            raise Damage(f"row {row[0]!r} of its {table} fails its checksum")
        yield row


def write_values(connection: sqlite3.Connection, table: str, values: Mapping[str, Any]) -> None:
    """Arrays go in as .npy blobs, and anything else as JSON text."""
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            encoded: bytes | str = buffer.getvalue()
        else:
            encoded = json.dumps(value)
        if len(encoded) + 1000 > connection.getlimit(sqlite3.SQLITE_LIMIT_LENGTH):
            raise InputError(f"{name} takes {len(encoded):,} bytes, over SQLite's limit of 1 GB.")
        _put(connection, table, [(name, encoded)])


def read_values(connection: sqlite3.Connection, table: str) -> dict[str, Any]:
    return {name: decode(encoded) for name, encoded in _select(connection, table)}


def decode(encoded: bytes | str) -> Any:
    if isinstance(encoded, bytes):
        return np.load(io.BytesIO(encoded), allow_pickle=False)
    return json.loads(encoded)


def _pack(values: Any, dtype: Any) -> bytes | None:
    """Every item's first byte, then every item's second, and so on, which deflates better."""
    if values is None:
        return None
    items = np.ascontiguousarray(values, dtype)
    return zlib.compress(items.view(np.uint8).reshape(-1, items.itemsize).T.tobytes(), 1, -15)


def _unpack(blob: bytes | None, dtype: Any) -> Any:
    if blob is None:
        return None
    planes = np.frombuffer(zlib.decompress(blob, -15), np.uint8)
    return planes.reshape(np.dtype(dtype).itemsize, -1).T.flatten().view(dtype)


def _event_row(number: int, event: Any) -> tuple[Any, ...]:
    kind, time, ids, policy, allowed, outcomes, label = event
    if outcomes is None and kind != "dropped":
        members, numbers = _pack(allowed, np.bool_), _pack(policy, "<f8")
    else:
        members, numbers = _pack(np.diff(ids, prepend=ids[0]), "<i8"), _pack(outcomes, "<f8")
    first, text = int(ids[0]) if len(ids) else 0, None if label is None else json.dumps(label)
    return number, kind, time, first, len(ids), text, members, numbers


def _event(row: Any) -> Event:
    _, kind, time, first, count, label, members, numbers = row
    if kind in ("asked", "migrated", "added", "retired"):
        plan = _unpack(numbers, "<f8"), _unpack(members, np.bool_)
        return Event(
            kind, time, range(first, first + count), *plan, None, label and json.loads(label)
        )
    outcomes = None if numbers is None else _unpack(numbers, "<f8").tolist()
    return Event(kind, time, (first + _unpack(members, "<i8").cumsum()).tolist(), outcomes=outcomes)


def _memos_row(batch: int, memos: Memos) -> tuple[Any, ...]:
    changes = [np.zeros(0, _CHANGE)]
    for action, (places, values) in memos.changes.items():
        changes.append(np.rec.fromarrays([np.full(len(places), action), places, values], _CHANGE))
    blobs = _pack(memos.shared, "<f8"), _pack(np.hstack(changes), _CHANGE)
    return batch, memos.waiting, memos.closed, *blobs


def _memos(row: Any) -> Memos:
    memos, changes = Memos(_unpack(row[3], "<f8"), row[1]), _unpack(row[4], _CHANGE)
    memos.closed = row[2]
    for part in np.split(changes, np.flatnonzero(np.diff(changes["action"])) + 1):
        if len(part):
            memos.changes[int(part["action"][0])] = part["place"], part["value"]
    return memos


def write_log(connection: sqlite3.Connection, log: Log, events: int) -> int:
    """Store all that `log` holds in memory, after so many events. Returns how many there are."""
    _put(connection, "events", map(_event_row, range(events + 1, 2**62), log.recorded))
    pages = (
        (number, int(np.count_nonzero(x["batch"][x["stage"] == PENDING])), _pack(x, ROW))
        for number, x in log.pages.items()
    )
    _put(connection, "decisions", pages)
    _put(connection, "memos", (_memos_row(*item) for item in log.memos.items()))
    return events + len(log.recorded)


class StoredLog(Log):
    """The log in a file. Only what a call touches comes into memory."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        keeps_memos: bool,
        asked: int,
        events: int,
        closed: int,
    ) -> None:
        super().__init__(keeps_memos)
        self.closed = closed
        self._connection, self._pages, self._events = connection, -(-asked // PAGE), events

    def _row(self, table: str, key: str, value: int) -> Any:
        for row in _select(self._connection, table, f"WHERE {key} = ?", value):
            return row
        raise Damage(f"{key} {value} of its {table} is missing")

    def page(self, number: int) -> Array:
        if number not in self.pages and number < self._pages:
            self.pages[number] = _unpack(self._row("decisions", "page", number)[2], ROW)
        return super().page(number)

    def memos_of(self, batch: int) -> Memos:
        if batch not in self.memos:
            self.memos[batch] = _memos(self._row("memos", "batch", batch))
        return self.memos[batch]

    def kept_memos(self, batch: int) -> Memos | None:
        found = self._connection.execute("SELECT 1 FROM memos WHERE batch = ?", (batch,)).fetchone()
        return found and self.memos_of(batch)

    def all_memos(self) -> dict[int, Memos]:
        stored = {row[0]: _memos(row) for row in _select(self._connection, "memos")}
        self.memos = stored | self.memos
        return self.memos

    def _forget(self, kept: int) -> None:
        query = "DELETE FROM memos WHERE closed > 0 AND closed <= ?"
        self._connection.execute(query, (self.closed - kept,))

    def _asked(self, column: str, value: object) -> Event | None:
        condition = f"WHERE label IS NOT NULL AND {column} = ? AND kind = 'asked'"
        return next(map(_event, _select(self._connection, "events", condition, value)), None)

    def asked_with(self, key: str) -> Event | None:
        return self._asked("label", json.dumps(key))

    def key_of(self, batch: int) -> str | None:
        return (asked := self._asked("first", batch)) and asked.label

    def events(self) -> list[Event]:
        rows = list(_select(self._connection, "events", "ORDER BY number"))
        if [row[0] for row in rows] != list(range(1, self._events + 1)):
            raise Damage(f"it has {len(rows):,} events where {self._events:,} were written")
        return list(map(_event, rows))

    def waiting_pages(self) -> list[int]:
        query = "SELECT page FROM decisions WHERE pending > 0 ORDER BY page"
        return [number for (number,) in self._connection.execute(query)]

    def audit(self) -> None:
        """Read every row, so that any that was edited or deleted shows."""
        self.events()
        for number in range(self._pages):
            rows = self.page(number)
            waiting = set(rows["batch"][rows["stage"] == PENDING].tolist()) - {0}
            for batch in waiting if self.keeps_memos else ():
                self.memos_of(batch)
        self.pages.clear()
        self.memos.clear()
