"""An experiment in a file: starting one, opening one, and each call's transaction on it."""

import contextlib
import dataclasses
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.catalogue import build_class, describe_class
from air_solver.live.log import Log
from air_solver.live.storage import codec, database, format_1, format_2
from air_solver.live.storage.database import FORMAT, Damage
from air_solver.live.tally import Tally
from air_solver.rules.learner import Learner
from air_solver.rules.rule import Rule

CHECKED_BYTES = 2**21
"""A file up to this size has its structure checked on loading; a larger one, as it is used."""

_SCHEMAS = {1: format_1.OLD_SCHEMA, FORMAT: format_2.SCHEMA}


class Setup(NamedTuple):
    """What never changes. The last two name the stream of random numbers."""

    rule: Rule
    models: Models
    seed: int
    spawn_key: tuple[int, ...]


class ExperimentFile:
    """An experiment's file. `identity` tells it from another that has taken its name."""

    def __init__(self, path: Path, identity: str) -> None:
        self.path, self.identity = path.absolute(), identity
        self._old: tuple[Tally, Log] | None = None  # a log in format 1, which is read whole

    @contextlib.contextmanager
    def session(self, models: Models, learner: Learner, write: bool) -> Iterator[tuple[Log, Tally]]:
        """One transaction. `learner` takes the stored memory, and with `write` is stored again."""
        with database.transaction(self.path, write, _SCHEMAS) as (connection, version):
            with _decoding():
                snapshot = _read_snapshot(connection, version)
                identity, tally = snapshot["identity"], Tally(**snapshot["tally"])
            if identity != self.identity:
                raise InputError(f"{self.path} now holds another experiment; load it again.")
            with _decoding():
                memory, log = _under("memory.", snapshot), Log()
                if version == 1:
                    memory = format_1.read_memory(learner.memory, memory, tally)
                    log = self._old_log(connection, models, learner, tally, write)
                else:
                    log = format_2.StoredLog(connection, tally.asked, snapshot["events"])
                    if format_2.count_edits(connection) != snapshot["edits"]:
                        log.audit()
                learner.resume(memory)
            yield log, tally
            if write and version == 1:
                self._migrate(connection)
            if write:
                _write(connection, learner, log, tally, snapshot.get("events", 0))

    def _old_log(
        self,
        connection: sqlite3.Connection,
        models: Models,
        learner: Learner,
        tally: Tally,
        write: bool,
    ) -> Log:
        if write or self._old is None or self._old[0] != tally:
            self._old = tally, format_1.read_log(connection, models, learner, tally)
        log, self._old = self._old[1], None if write else self._old
        return log

    def _migrate(self, connection: sqlite3.Connection) -> None:
        setup = format_1.read_setup(connection)
        for table in format_1.TABLES:
            connection.execute(f"DROP TABLE {table}")
        self.lay_out(connection, setup)

    def lay_out(self, connection: sqlite3.Connection, setup: Mapping[str, Any]) -> None:
        connection.execute(f"PRAGMA user_version = {FORMAT}")
        format_2.create_tables(connection)
        format_2.write_values(connection, "setup", setup)
        format_2.write_values(connection, "snapshot", {"identity": self.identity})


def create(path: Path, setup: Setup, learner: Learner, log: Log, tally: Tally) -> ExperimentFile:
    """Start a file, where there is none."""
    if not learner.memory or any(x.dtype.hasobject for x in learner.memory.values()):
        raise InputError(
            f"{setup.rule.name} keeps its state in Python objects, which cannot be stored. "
            "For that, subclass Rule and give its state a `memory` of arrays."
        )
    values = {f"class.{name}": x for name, x in describe_class(setup.models).items()}
    values |= {"rule": codec.describe_rule(setup.rule), "seed": setup.seed}
    storage = ExperimentFile(path, secrets.token_hex(8))
    with database.creating(path) as connection:
        storage.lay_out(connection, values | {"spawn_key": setup.spawn_key})
        _write(connection, learner, log, tally, 0)
    return storage


def reopen(path: Path, rule: Rule | None) -> tuple[ExperimentFile, Setup]:
    """`rule` stands in for one that is not built in."""
    with database.transaction(path, False, _SCHEMAS) as (connection, version), _decoding():
        if path.stat().st_size <= CHECKED_BYTES:
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise Damage(" ".join(verdict.split()))
        if version == 1:
            setup = format_1.read_setup(connection)
        else:
            setup = format_2.read_values(connection, "setup")
        storage = ExperimentFile(path, _read_snapshot(connection, version)["identity"])
        models, stream = build_class(_under("class.", setup)), tuple(setup["spawn_key"])
        custom, seed = setup["rule"].get("custom"), setup["seed"]
        stored = None if custom else codec.build_rule(setup["rule"])
    if stored and rule not in (None, stored):
        raise InputError(f"{path} uses {stored!r}, and an experiment cannot change its rule.")
    if (rule := stored or rule) is None or (custom and type(rule).__name__ != custom):
        raise InputError(f"{path} uses a rule of your own: air.Agent.load(path, {custom}(...)).")
    return storage, Setup(rule, models, seed, stream)


def _read_snapshot(connection: sqlite3.Connection, version: int) -> dict[str, Any]:
    if version == 1:
        return format_1.read_snapshot(connection)
    return format_2.read_values(connection, "snapshot")


def _write(
    connection: sqlite3.Connection, learner: Learner, log: Log, tally: Tally, events: int
) -> None:
    events = format_2.write_log(connection, log, events)
    memory = {f"memory.{name}": x for name, x in learner.memory.items()}
    totals = {field.name: getattr(tally, field.name) for field in dataclasses.fields(tally)}
    counts = {"tally": totals, "events": events, "edits": format_2.count_edits(connection)}
    format_2.write_values(connection, "snapshot", counts | memory)


@contextlib.contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise Damage(f"{error} is missing, or known only to a newer version") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise Damage(str(error)) from None


def _under(prefix: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(prefix): x for name, x in values.items() if name.startswith(prefix)}
