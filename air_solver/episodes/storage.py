"""Storage format 1: what an experiment's file holds."""

import contextlib
import dataclasses
import io
import json
import secrets
import sqlite3
import struct
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

import numpy as np

from air_solver.episodes import codec, database
from air_solver.episodes.database import Damage
from air_solver.episodes.log import Entry, Log, Stage, Tally
from air_solver.errors import InputError
from air_solver.hypotheses.checks import Array
from air_solver.rules.rule import Rule, State

# `setup` never changes and `state` is rewritten by each call. Their values are JSON text or
# .npy blobs, under a CRC-32, since SQLite does not notice damage within a value.
_SCHEMA = (
    "CREATE TABLE setup (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value NOT NULL)",
    "CREATE TABLE state (name TEXT PRIMARY KEY, checksum INTEGER NOT NULL, value NOT NULL)",
    """CREATE TABLE decisions (
        id INTEGER PRIMARY KEY, batch INTEGER NOT NULL, action INTEGER NOT NULL,
        probability REAL NOT NULL, status TEXT NOT NULL, outcome REAL)""",
    "CREATE TABLE pending (id INTEGER PRIMARY KEY, checksum INTEGER NOT NULL, memo BLOB NOT NULL)",
)

CHECKED_BYTES = 2**21
"""A file up to this size has every page checked on loading; a larger one, as pages are used."""

_STAGES = get_args(Stage)


class Storage:
    """An experiment's file. `identity` tells it from another that has taken its name."""

    def __init__(self, path: Path, identity: str) -> None:
        self.path, self.identity = path.absolute(), identity

    @contextlib.contextmanager
    def session(self, models: Any, state: State, write: bool) -> Iterator[tuple[Log, Tally]]:
        """One transaction. `state` takes the stored memory, and with `write` is stored again."""
        with database.transaction(self.path, write) as connection:
            with _decoding():
                stored = _read(connection, "state")
                identity, tally = stored["identity"], Tally(**stored["tally"])
                if identity == self.identity:
                    codec.restore_memory(state, _under("memory.", stored))
            if identity != self.identity:
                raise InputError(f"{self.path} now holds another experiment; load it again.")
            yield StoredLog(connection, models), tally
            if write:
                _write_state(connection, state, tally)


def create(path: Path, rule: Rule, models: Any, seed: int, state: State, tally: Tally) -> Storage:
    """Start a file, where there is none."""
    described = {f"class.{name}": x for name, x in codec.describe_class(models).items()}
    setup = {"rule": codec.describe_rule(rule), "seed": seed} | described
    storage = Storage(path, secrets.token_hex(8))
    with database.creating(path) as connection:
        for statement in _SCHEMA:
            connection.execute(statement)
        _write(connection, "setup", setup)
        _write(connection, "state", {"identity": storage.identity})
        _write_state(connection, state, tally)
    return storage


def reopen(path: Path, rule: Rule | None) -> tuple[Storage, Rule, Any, int]:
    """A file's storage, rule, class and seed. `rule` stands in for one that is not built in."""
    with database.transaction(path, write=False) as connection, _decoding():
        if path.stat().st_size <= CHECKED_BYTES:
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise Damage(" ".join(verdict.split()))
        setup = _read(connection, "setup")
        storage = Storage(path, _read(connection, "state")["identity"])
        models, seed = codec.build_class(_under("class.", setup)), setup["seed"]
        custom = setup["rule"].get("custom")
        stored = None if custom else codec.build_rule(setup["rule"])
    if custom and (rule is None or type(rule).__name__ != custom):
        raise InputError(f"{path} uses a rule of your own: air.Agent.load(path, {custom}(...)).")
    if stored and rule not in (None, stored):
        raise InputError(f"{path} uses {stored!r}, and an experiment cannot change its rule.")
    return storage, stored or rule, models, seed  # type: ignore[return-value]


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise Damage(f"{error} is missing, or known only to a newer version") from None
    except (TypeError, ValueError) as error:
        raise Damage(str(error)) from None


def _write_state(connection: sqlite3.Connection, state: State, tally: Tally) -> None:
    memory = {f"memory.{name}": x for name, x in codec.memory_of(state).items()}
    totals = {field.name: getattr(tally, field.name) for field in dataclasses.fields(tally)}
    _write(connection, "state", {"tally": totals} | memory)


def _write(connection: sqlite3.Connection, table: str, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            np.save(buffer := io.BytesIO(), value, allow_pickle=False)
            encoded: bytes | str = buffer.getvalue()
        else:
            encoded = json.dumps(value)
        if len(encoded) + 1000 > connection.getlimit(sqlite3.SQLITE_LIMIT_LENGTH):
            raise InputError(f"{name} takes {len(encoded):,} bytes, over SQLite's limit of 1 GB.")
        connection.execute(
            f"INSERT INTO {table} VALUES (?, ?, ?) "
            "ON CONFLICT (name) DO UPDATE SET checksum = excluded.checksum, value = excluded.value",
            (name, _checksum(name, encoded), encoded),
        )


def _read(connection: sqlite3.Connection, table: str) -> dict[str, Any]:
    values = {}
    for name, checksum, encoded in connection.execute(f"SELECT * FROM {table}"):
        if checksum != _checksum(str(name), encoded):
            raise Damage(f"{name} fails its checksum")
        is_array = isinstance(encoded, bytes)
        values[name] = (
            np.load(io.BytesIO(encoded), allow_pickle=False) if is_array else json.loads(encoded)
        )
    return values


def _checksum(name: str, encoded: bytes | str) -> int:
    data = encoded.encode() if isinstance(encoded, str) else encoded
    return zlib.crc32(data, zlib.crc32(name.encode()))


def _under(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): x for name, x in values.items() if name.startswith(prefix)}


class StoredLog(Log):
    """The log, in the file."""

    _SELECT = "SELECT decisions.*, checksum, memo FROM "

    def __init__(self, connection: sqlite3.Connection, models: Any) -> None:
        self._connection = connection
        self._actions, self._outcomes = (len(axis.labels) for axis in models.axes[-2:])

    def get(self, id: int) -> Entry:
        query = self._SELECT + "decisions LEFT JOIN pending USING (id) WHERE id = ?"
        row = self._connection.execute(query, (id,)).fetchone()
        if row is None:
            raise Damage(f"decision {id} is missing")
        return self._entry(*row)

    def add(self, entries: list[Entry]) -> None:
        self._connection.executemany(
            "INSERT INTO decisions VALUES (?, ?, ?, ?, 'pending', NULL)",
            ((x.id, x.batch, x.action, x.probability) for x in entries),
        )
        memos = ((x, np.asarray(x.memo, "<f8").tobytes()) for x in entries)
        self._connection.executemany(
            "INSERT INTO pending VALUES (?, ?, ?)",
            ((x.id, _seal(x.id, x.action, memo), memo) for x, memo in memos),
        )

    def settle(self, entry: Entry, stage: Stage, outcome: float | None) -> None:
        update = "UPDATE decisions SET status = ?, outcome = ? WHERE id = ?"
        self._connection.execute(update, (stage, outcome, entry.id))
        self._connection.execute("DELETE FROM pending WHERE id = ?", (entry.id,))

    def entries(self, pending: bool = False) -> Iterator[Entry]:
        tables = "pending CROSS JOIN decisions" if pending else "decisions LEFT JOIN pending"
        order = "pending.id" if pending else "decisions.id"
        rows = self._connection.execute(f"{self._SELECT}{tables} USING (id) ORDER BY {order}")
        return (self._entry(*row) for row in rows)

    def _entry(
        self,
        id: int,
        batch: int,
        action: int,
        probability: float,
        stage: Stage,
        outcome: float | None,
        checksum: int | None,
        memo: bytes | None,
    ) -> Entry:
        """A row, checked: compiled code would follow a wrong position out of its arrays."""
        sound = (
            stage in _STAGES
            and action in range(self._actions)
            and (outcome is None) == (stage in ("pending", "dropped"))
            and (outcome is None or not self._outcomes or outcome in range(self._outcomes))
            and (stage == "pending") == isinstance(memo, bytes)
            and (memo is None or checksum == _seal(id, action, memo))
        )
        if not sound:
            raise Damage(f"decision {id} is not as it was written")
        array: Array | None = None if memo is None else np.frombuffer(memo, "<f8").astype(float)
        return Entry(id, batch, action, probability, array, stage, outcome)


def _seal(id: int, action: int, memo: bytes) -> int:
    return zlib.crc32(memo, zlib.crc32(struct.pack("<qq", id, int(action))))
