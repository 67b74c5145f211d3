"""An experiment's SQLite file: making it, and transactions on it."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from air_solver.errors import InputError
from air_solver.output.whole import connect, whole_file

APPLICATION_ID = int.from_bytes(b"AIRs")
FORMAT = 2

PATIENCE = 600.0
"""Seconds to wait for other processes, one of which may be compiling."""

_DAMAGE = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT


class Damage(ValueError):
    """A file's contents are not what was written."""


@contextlib.contextmanager
def creating(path: Path) -> Iterator[sqlite3.Connection]:
    """Fill a new file, which appears whole or not at all, and never in place of another."""
    try:
        # SQLite would roll a stray journal back into the new file.
        for taken in (path, Path(f"{path}-journal")):
            if os.path.lexists(taken):
                raise FileExistsError(None, None, taken)
        with (
            whole_file(path, replace=False) as draft,
            _explained(path),
            contextlib.closing(connect(draft, "rwc")) as connection,
        ):
            connection.execute("BEGIN")
            connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
            yield connection
            connection.execute("COMMIT")
    except FileExistsError as error:
        raise InputError(
            f"{error.filename2 or error.filename} already exists, and was left as it is. Choose "
            "another name, or carry on with that experiment: air.Agent.load, air-solver live ask."
        ) from None


@contextlib.contextmanager
def transaction(
    path: Path, write: bool, schemas: Mapping[int, Sequence[str]]
) -> Iterator[tuple[sqlite3.Connection, int]]:
    """One transaction, and the file's format, whose statements `schemas` has.

    It has a connection of its own, so that none outlives a call or a fork.
    The journal is SQLite's default, not its write-ahead log: between calls the one file holds
    everything, and can be copied.
    """
    if not path.is_file():
        raise InputError(f"There is no experiment at {path}.")
    with _explained(path), contextlib.closing(connect(path, "rw")) as connection:
        _patiently(connection, "PRAGMA synchronous = EXTRA")
        _patiently(connection, "BEGIN IMMEDIATE" if write else "BEGIN")
        if _patiently(connection, "PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise InputError(f"{path} is not an air-solver experiment. It was left as it is.")
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT:
            raise InputError(
                f"{path} is in format {version}, from a newer air-solver; this one reads format "
                f"{FORMAT}. Upgrade to use it. It was left as it is."
            )
        if version not in schemas:
            raise Damage(f"there is no format {version}")
        _require_schema(connection, schemas[version])
        yield connection, version
        _patiently(connection, "COMMIT")  # on any exception, closing rolls back


def _require_schema(connection: sqlite3.Connection, statements: Sequence[str]) -> None:
    """Others may add tables, views and indices to read by, but nothing that acts on a write."""
    found = {sql: name for name, sql in connection.execute("SELECT name, sql FROM sqlite_master")}
    for statement in statements:
        if found.pop(statement, None) is None:
            raise Damage(f"its {' '.join(statement.split()[1:3]).lower()} was altered or removed")
    for sql, name in found.items():
        if str(sql).startswith(("CREATE TRIGGER", "CREATE UNIQUE")):
            raise Damage(f'"{name}" was added to its schema')


def _patiently(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """SQLite's own waits grow longer, which starves a process, and cannot be interrupted."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            return connection.execute(statement)
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, Damage, UnicodeDecodeError) as error:
        if _code(error) == sqlite3.SQLITE_NOTADB:
            fault = "is not an air-solver experiment, or is damaged"
        elif _code(error) in _DAMAGE:
            fault = "is damaged"
        else:
            raise OSError(f"Cannot use {path}: {error}. The call had no effect.") from None
        raise InputError(f"{path} {fault} ({error}). It was left as it is.") from None
