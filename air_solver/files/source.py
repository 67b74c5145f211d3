"""A file's bytes, within the size limits, and the encoding of its text."""

import contextlib
import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from air_solver.errors import InputError

LIMITS = {"table": 128 * 2**20, "workbook": 256 * 2**20, "TOML": 16 * 2**20, "npz": 2 * 2**30}
"""The most bytes that each kind of file may hold, once unpacked."""

MAX_CELLS = 25_000_000

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
"""Other code pages cannot be told from these on a few labels, so they have to be named."""


def require_size(path: Path, size: int, kind: str, verb: str = "holds") -> None:
    """Refuse a file of `size` bytes if that is past the limit for its kind."""
    if size > LIMITS[kind]:
        advice = "" if kind == "npz" else " Save large classes as npz."
        raise InputError(
            f"{path} {verb} {size / 2**20:,.1f} MiB; "
            f"the limit for a {kind} file is {LIMITS[kind] // 2**20:,} MiB.{advice}"
        )


def require_cells(name: object, cells: int) -> None:
    """Refuse a table with too many cells, empty ones included."""
    if cells > MAX_CELLS:
        raise InputError(
            f"{name} has over {MAX_CELLS:,} cells, the limit for a table. "
            "Save large classes as npz."
        )


def read_bytes(path: Path, kind: str) -> bytes:
    """The whole of a file, or of a pipe, that is neither empty nor too large."""
    try:
        size = path.stat().st_size
        require_size(path, size, kind)
        with path.open("rb") as file:
            data = file.read() if size else file.read(LIMITS[kind] + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    require_size(path, len(data), kind, "holds at least")
    if not data:
        raise InputError(f"{path} is empty.")
    return data


def read_archive(path: Path, kind: str) -> io.BytesIO:
    """A zip file that unpacks within the limit. `zipfile` stops at the sizes that it declares."""
    archive = io.BytesIO(read_bytes(path, kind))
    with unreadable_as(path, f"a readable {kind} file"), zipfile.ZipFile(archive) as members:
        size = sum(member.file_size for member in members.infolist())
    require_size(path, size, kind, "unpacks to")
    archive.seek(0)
    return archive


def text_encoding(data: bytes) -> str:
    """UTF-8, UTF-16 with its byte-order mark, or Windows-1252."""
    if data.isascii():
        return "utf-8"
    import chardet

    found = chardet.detect(
        data, include_encodings=_ENCODINGS, max_bytes=len(data), compat_names=False
    )
    return found["encoding"] or "utf-8"


@contextlib.contextmanager
def decoding(path: Path, encoding: str) -> Iterator[None]:
    """Explain bytes that are not text in `encoding`, and a name that is no encoding."""
    try:
        yield
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} cannot be read as {encoding} text ({error}). Save it as UTF-8, "
            'or name its encoding: encoding="cp1250", or --encoding cp1250.'
        ) from None


@contextlib.contextmanager
def unreadable_as(path: Path, what: str) -> Iterator[None]:
    """Explain a library's failure to parse a file. Damage surfaces as almost any exception."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path} is not {what}: {error}") from None


@contextlib.contextmanager
def blaming(name: object) -> Iterator[None]:
    """Put a file's name before the messages of checks that know of no file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
