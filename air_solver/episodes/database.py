"""An experiment's SQLite file: making it, and transactions on it."""

import contextlib
import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from air_solver.errors import InputError

APPLICATION_ID = int.from_bytes(b"AIRs")
FORMAT = 1

PATIENCE = 600.0
"""Seconds to wait for other processes, one of which may be compiling."""

_POLL = 0.02
"""SQLite's own waits grow longer, which starves a process, and they cannot be interrupted."""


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
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".air-solver-") as folder:
            draft = Path(folder, "draft")
            with _explained(path), contextlib.closing(_connect(draft, "rwc")) as connection:
                connection.execute("BEGIN")
                connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                connection.execute(f"PRAGMA user_version = {FORMAT}")
                yield connection
                connection.execute("COMMIT")
            _publish(draft, path)
    except FileExistsError as error:
        raise InputError(
            f"{error.filename2 or error.filename} already exists, and was left as it is. Choose "
            "another name, or carry on with that experiment: air.Agent.load, air-solver live ask."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot create {path}: {error.strerror}.") from None


def _publish(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except OSError:  # no hard links here, or the name is taken, which the next line finds too
        path.touch(exist_ok=False)
        draft.replace(path)


@contextlib.contextmanager
def transaction(path: Path, write: bool) -> Iterator[sqlite3.Connection]:
    """One transaction, on a connection of its own, so that none outlives a call or a fork.

    The journal is SQLite's default, not its write-ahead log: between calls the one file holds
    everything, and can be copied.
    """
    if not path.is_file():
        raise InputError(f"There is no experiment at {path}.")
    with _explained(path), contextlib.closing(_connect(path, "rw")) as connection:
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
        if version != FORMAT:
            raise Damage(f"there is no format {version}")
        yield connection
        _patiently(connection, "COMMIT")  # on any exception, closing rolls back


def is_database(path: Path) -> bool:
    """Whether a file is SQLite's. Reading it by other means would release this process's locks."""
    if not (path.is_file() and path.stat().st_size):
        return False
    try:
        with contextlib.closing(_connect(path, "ro")) as connection:
            connection.execute("PRAGMA application_id")
    except sqlite3.DatabaseError as error:
        return _code(error) not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=_POLL, isolation_level=None)


def _patiently(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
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
    except (sqlite3.DatabaseError, Damage) as error:
        if _code(error) == sqlite3.SQLITE_NOTADB:
            fault = "is not an air-solver experiment, or is damaged"
        elif _code(error) in (
            sqlite3.SQLITE_CORRUPT,
            sqlite3.SQLITE_ERROR,
            sqlite3.SQLITE_CONSTRAINT,
        ):
            fault = "is damaged"
        else:
            raise OSError(f"Cannot use {path}: {error}. The call had no effect.") from None
        raise InputError(f"{path} {fault} ({error}). It was left as it is.") from None
