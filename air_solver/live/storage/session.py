"""An experiment in a file: starting one, opening one, and each call's transaction on it."""

import contextlib
import dataclasses
import os
import secrets
import sqlite3
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.catalogue import build_class, describe_class
from air_solver.live.experiment import Experiment, Setup
from air_solver.live.log import Log
from air_solver.live.storage import codec, database, format_1, format_2
from air_solver.live.storage.database import FORMAT, Damage
from air_solver.live.tally import Tally
from air_solver.rules.learner import Learner
from air_solver.rules.rule import Rule

CHECKED_BYTES = 2**21
"""A file up to this size has its structure checked on loading; a larger one, as it is used."""

_SCHEMAS = {1: format_1.OLD_SCHEMA, FORMAT: format_2.SCHEMA}


class ExperimentFile:
    """An experiment's file. `identity` tells it from another that has taken its name."""

    def __init__(self, path: Path, identity: str) -> None:
        self.path, self.identity = path.absolute(), identity
        self._old: tuple[Tally, Log] | None = None  # a log in format 1, which is read whole

    @contextlib.contextmanager
    def session(self, experiment: Experiment, write: bool) -> Iterator[None]:
        """One transaction. `experiment` takes what is stored, and with `write` is stored again."""
        with database.transaction(self.path, write, _SCHEMAS) as (connection, version):
            with _decoding():
                snapshot = _read_snapshot(connection, version)
                identity, tally = snapshot["identity"], Tally(**snapshot["tally"])
            if identity != self.identity:
                raise InputError(f"{self.path} now holds another experiment; load it again.")
            with _decoding():
                self._read(connection, version, snapshot, tally, experiment, write)
            models = experiment.models
            yield
            if write and version == 1:
                self._migrate(connection)
            if experiment.models is not models:
                format_2.write_values(connection, "setup", _class_values(experiment.models))
            if write:
                _write(connection, experiment, snapshot.get("events", 0))

    def _read(
        self,
        connection: sqlite3.Connection,
        version: int,
        snapshot: dict[str, Any],
        tally: Tally,
        experiment: Experiment,
        write: bool,
    ) -> None:
        if tally.added != experiment.tally.added:  # by another process, or by a call that failed
            models = build_class(_under("class.", _read_setup(connection, version)))
            experiment.adopt(
                experiment.setup._replace(models=models), Learner(experiment.rule, models)
            )
        learner, memory, experiment.tally = experiment.learner, _under("memory.", snapshot), tally
        if version == 1:
            memory = format_1.read_memory(learner.memory, memory, tally)
            if write or self._old is None or self._old[0] != tally:
                self._old = tally, format_1.read_log(connection, experiment.models, learner, tally)
            experiment.log, self._old = self._old[1], None if write else self._old
        else:
            counts = tally.asked, snapshot["events"], snapshot["closed"]
            experiment.log = log = format_2.StoredLog(connection, learner.memo_size > 0, *counts)
            if format_2.count_edits(connection) != snapshot["edits"]:
                log.audit()
        learner.resume(memory)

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


def create(name: str | os.PathLike[str], experiment: Experiment) -> ExperimentFile:
    """Start a file, where there is none, from an experiment that is all in memory."""
    path, setup, learner = Path(name).expanduser(), experiment.setup, experiment.learner
    if not learner.memory or any(x.dtype.hasobject for x in learner.memory.values()):
        raise InputError(
            f"{setup.rule.name} keeps its state in Python objects, which cannot be stored. "
            "For that, subclass Rule and give its state a `memory` of arrays."
        )
    values = _class_values(setup.models)
    values |= {"rule": codec.describe_rule(setup.rule), "seed": setup.seed}
    storage = ExperimentFile(path, secrets.token_hex(8))
    with database.creating(path) as connection:
        storage.lay_out(connection, values | {"spawn_key": setup.spawn_key})
        _write(connection, experiment, 0)
    return storage


def reopen(path: Path, rule: Rule | None) -> tuple[ExperimentFile, Setup]:
    """`rule` stands in for one that is not built in."""
    with database.transaction(path, False, _SCHEMAS) as (connection, version), _decoding():
        if path.stat().st_size <= CHECKED_BYTES:
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                raise Damage(" ".join(verdict.split()))
        setup = _read_setup(connection, version)
        storage = ExperimentFile(path, _read_snapshot(connection, version)["identity"])
        models, stream = build_class(_under("class.", setup)), tuple(setup["spawn_key"])
        custom, seed = setup["rule"].get("custom"), setup["seed"]
        stored = None if custom else codec.build_rule(setup["rule"])
    if stored and rule not in (None, stored):
        raise InputError(f"{path} uses {stored!r}, and an experiment cannot change its rule.")
    if (rule := stored or rule) is None or (custom and type(rule).__name__ != custom):
        raise InputError(f"{path} uses a rule of your own: air.Agent.load(path, {custom}(...)).")
    return storage, Setup(rule, models, seed, stream)


def _class_values(models: Models) -> dict[str, Any]:
    return {f"class.{name}": x for name, x in describe_class(models).items()}


def _read_setup(connection: sqlite3.Connection, version: int) -> dict[str, Any]:
    if version == 1:
        return format_1.read_setup(connection)
    return format_2.read_values(connection, "setup")


def _read_snapshot(connection: sqlite3.Connection, version: int) -> dict[str, Any]:
    if version == 1:
        return format_1.read_snapshot(connection)
    return format_2.read_values(connection, "snapshot")


def _write(connection: sqlite3.Connection, experiment: Experiment, events: int) -> None:
    log, tally, learner = experiment.log, experiment.tally, experiment.learner
    events = format_2.write_log(connection, log, events)
    memory = {f"memory.{name}": x for name, x in learner.memory.items()}
    totals = {field.name: getattr(tally, field.name) for field in dataclasses.fields(tally)}
    counts = {"tally": totals, "events": events, "closed": log.closed}
    counts["edits"] = format_2.count_edits(connection)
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
