"""The one way that a file is written: whole or not at all, and never over an experiment."""

import contextlib
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import TypeAlias

from air_solver.errors import InputError

FilePath: TypeAlias = str | os.PathLike[str]


@contextlib.contextmanager
def whole_file(name: FilePath, *, replace: bool = True) -> Iterator[Path]:
    """A draft to write, which takes the name if the block ends without an error.

    Without `replace`, a name that is taken raises `FileExistsError`.
    """
    path = Path(name).expanduser()
    try:
        if replace and path.exists() and not path.is_file():
            yield path  # a pipe or a device holds nothing to lose
            return
        if replace:
            require_replaceable(path)
        target = path.resolve() if replace else path
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".air-solver-") as folder:
            yield (draft := Path(folder, path.name))
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            (_replace if replace else _create)(draft, target)
    except FileExistsError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def _replace(draft: Path, target: Path) -> None:
    if target.exists():
        require_replaceable(target)  # again, as the draft may have taken a while
        shutil.copymode(target, draft)
    draft.replace(target)


def _create(draft: Path, target: Path) -> None:
    try:
        os.link(draft, target)
    except OSError:  # no hard links here, or the name is taken, which the next line finds too
        target.touch(exist_ok=False)
        draft.replace(target)


def require_replaceable(path: Path) -> None:
    """Refuse an experiment, its journal, and a file that is marked read-only."""
    if _is_database(path):
        raise InputError(f"{path} is a database, and was left as it is. Choose another name.")
    if _is_database(Path(str(path.resolve()).removesuffix("-journal"))):
        raise InputError(f"{path} names the journal of a database. Choose another name.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InputError(f"Cannot write {path}: it is read-only.")


def _is_database(path: Path) -> bool:
    """SQLite has to look: closing the file by other means would release this process's locks."""
    if not (path.is_file() and path.stat().st_size):
        return False
    try:
        with contextlib.closing(connect(path, "ro")) as connection:
            connection.execute("PRAGMA application_id")
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)
    return True


def connect(path: Path, mode: str) -> sqlite3.Connection:
    """A connection with no transaction begun, which gives up a wait for a lock after 20 ms."""
    uri = f"{sqlite_uri(path.absolute())}?mode={mode}"
    return sqlite3.connect(uri, uri=True, timeout=0.02, isolation_level=None)


def sqlite_uri(path: PurePath) -> str:
    """SQLite refuses a host in a URI, so the server of a UNC path goes into the URI's path."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else f"file://{uri.removeprefix('file:')}"
