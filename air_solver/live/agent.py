"""The live agent: the simulator's rules, asked for decisions and told outcomes by you."""

import datetime
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, overload

import numpy as np

from air_solver import checks
from air_solver.errors import InputError
from air_solver.files.results.table import load_results
from air_solver.hypotheses.base import Models, expect
from air_solver.labels import Key, shown
from air_solver.live import records
from air_solver.live.decisions import Batch, Decision, Record
from air_solver.live.experiment import Experiment, Setup
from air_solver.live.history import take_history
from air_solver.live.log import ANSWERED, COUNTED, Event
from air_solver.live.news import as_ids, as_pairs
from air_solver.live.reports.report import Report, report_on
from air_solver.live.reports.trials import trial_of
from air_solver.live.revisions import Reviser
from air_solver.live.status import Status, status_of
from air_solver.live.storage import session as stores
from air_solver.output.csv import Destination, write_csv
from air_solver.rules.rule import Rule, as_rule
from air_solver.simulation.simulate import as_seed

Result = TypeVar("Result")
Allowed = Iterable[Key] | None

MAX_BATCH = 1_000_000

_SPAWN_KEY = (int.from_bytes(b"AIRs"),)
"""Sets our draws apart from those of `default_rng(seed)`, from which a user may draw outcomes."""


class Agent:
    """One run of `rule` on `models`, for as long as you keep asking.

    seed: decides the draws; by default one is picked, and kept in `seed`.
    storage: a new SQLite file to keep the experiment in. Any number of processes may `load` it.
    history: earlier results, as a path or a DataFrame. They inform the rule's posterior, and enter
        neither its certificate nor the report.

    A call takes effect in full or, if it raises, not at all. Threads may share an agent.
    """

    def __init__(
        self,
        rule: Rule,
        models: Models,
        seed: int | None = None,
        storage: str | os.PathLike[str] | None = None,
        *,
        history: Any = None,
    ) -> None:
        setup = Setup(as_rule(rule), expect(models, Models, "An Agent"), as_seed(seed), _SPAWN_KEY)
        experiment = Experiment(setup)
        unused = None if history is None else take_history(experiment, load_results(history))
        self._begin(experiment, None if storage is None else stores.create(storage, experiment))
        for note in filter(None, [rule.unused_prior(models), unused, _unused_contexts(models)]):
            warnings.warn(note, stacklevel=2)

    def _begin(self, experiment: Experiment, storage: stores.ExperimentFile | None) -> Self:
        self._experiment, self._storage, self._lock = experiment, storage, threading.Lock()
        self.rule, self.seed = experiment.rule, experiment.setup.seed
        return self

    @classmethod
    def load(cls, storage: str | os.PathLike[str], rule: Rule | None = None) -> Self:
        """Carry on with a stored experiment. `rule` is needed only if it is not a built-in one."""
        opened, setup = stores.reopen(Path(storage).expanduser(), rule)
        agent = cls.__new__(cls)._begin(Experiment(setup), opened)
        agent._call(False, lambda _: None)  # so that damage shows now
        return agent

    @property
    def models(self) -> Models:
        """The class, with the actions that had been added by the time of the last call."""
        return self._experiment.models

    @property
    def storage(self) -> Path | None:
        return self._storage.path if self._storage else None

    @overload
    def ask(
        self,
        allowed: Allowed = None,
        batch: None = None,
        *,
        context: Key | None = None,
        key: Key | None = None,
    ) -> Decision: ...
    @overload
    def ask(
        self,
        allowed: Allowed = None,
        *,
        batch: int,
        context: Key | None = None,
        key: Key | None = None,
    ) -> Batch: ...
    def ask(
        self,
        allowed: Allowed = None,
        batch: int | None = None,
        *,
        context: Key | None = None,
        key: Key | None = None,
    ) -> Any:
        """A decision among the `allowed` actions, or a `Batch` of that many from one policy.

        context: needed on a `Contextual` class.
        key: your own name for it, such as a visitor's id. Asking again with that returns the same.
        """
        if batch is not None and checks.whole(batch, "batch") > MAX_BATCH:
            raise InputError(f"A batch of {batch:,} is too large; the limit is {MAX_BATCH:,}.")
        return self._call(True, _ask, allowed, batch, context, key)

    def tell(
        self,
        id: Any = None,
        outcome: Any = None,
        *,
        counts: Mapping[Any, Any] | None = None,
        key: Key | None = None,
    ) -> int:
        """Report outcomes, late and in any order. Returns how many were not known already.

        tell(id, outcome), tell(ids, outcomes) or tell({id: outcome}): an outcome is a label or a
            position; on independent arms also a fraction, and on a Gaussian bandit the reward.
        tell(batch.id, counts=...): each action's totals over that batch, as
            {action: {outcome: count}} or {action: successes}. Actions left out stay pending.
        key: in place of the id.
        """
        return self._call(True, _tell, id, outcome, counts, key, False)

    def revise(
        self,
        id: Any = None,
        outcome: Any = None,
        *,
        counts: Mapping[Any, Any] | None = None,
        key: Key | None = None,
    ) -> int:
        """As `tell`, for late conversions: an outcome may replace one that paid less."""
        return self._call(True, _tell, id, outcome, counts, key, True)

    def expire(self, older_than: datetime.timedelta | float, outcome: Any = None) -> int:
        """Settle, as failures, the decisions pending for longer than this. Returns how many.

        older_than: a timedelta, or seconds. outcome: in place of a failure, or of a reward of 0.
        """
        age = (
            older_than.total_seconds() if isinstance(older_than, datetime.timedelta) else older_than
        )
        before = time.time() - (0 if age == 0 else checks.positive(age, "older_than"))
        return self._call(
            True,
            lambda x: x.learn(x.reader.overdue(x.log, x.tally.asked, before, outcome), ANSWERED),
        )

    def drop(self, ids: Any) -> int:
        """Give up, for good, on one or more pending decisions. Returns how many were pending.

        This ends the regret guarantee. If no news means no sale, `tell` or `expire` them instead.
        """
        return self._call(True, Experiment.drop, as_ids(ids))

    def add(self, action: object, **settings: Any) -> None:
        """Add an action, or bring back a retired one. All that was learnt is kept.

        settings: its part of the class's arguments, such as `payoff`, where the actions differ.
        The certificate covers it from now on, and the other actions as before.
        """
        if not isinstance(action, str | checks.REAL) or action == "":
            raise InputError(f"A new action needs a label, not {shown(action)}.")
        self._call(True, Experiment.add, str(action), settings)

    def retire(self, action: Key) -> None:
        """Never draw this action again. Its pending decisions still take their outcomes."""
        self._call(True, Experiment.retire, action)

    def status(self, allowed: Allowed = None, *, context: Key | None = None) -> Status:
        """Where the experiment stands, with the policy over `allowed`. It changes nothing.

        A `context` narrows the policy, the plays and the mean rewards to its own.
        """
        return self._call(False, status_of, allowed, context)

    def report(
        self, confidence: float = 0.95, *, context: Key | None = None, since: int = 1
    ) -> Report:
        """Which action wins, if any does yet. It holds however often you look.

        context: needed on a `Contextual` class. since: the id of the first decision to count.
        """
        return report_on(self._call(False, trial_of, context, since), confidence)

    def find(self, key: Key) -> Decision | Batch:
        """What was asked for with this key."""
        found: Any = self._call(False, records.find_batch, key)
        return found if len(found) > 1 else found[0]

    def log(self, ids: Any = None) -> list[Record]:
        """Every decision, or those with these ids. `pandas.DataFrame` takes the list as it is."""
        return self._call(False, records.read_records, None if ids is None else as_ids(ids))

    def pending(self, limit: int | None = None) -> list[Record]:
        """The decisions that wait for an outcome, oldest first."""
        most = None if limit is None else checks.whole(limit, "limit", least=0)
        return self._call(False, records.read_pending, most)

    def sizes(self, batch: Any) -> dict[str, int]:
        """How many of a batch's decisions took each action, without those that were dropped."""
        return self._call(False, records.batch_sizes, batch)

    def events(self) -> list[Event]:
        """Every call that changed the experiment, in order, with each plan's policy."""
        return self._call(False, lambda x: list(map(Event.published, x.log.events())))

    def export(self, destination: Destination, pending: bool = False) -> None:
        """Write the log, or only what is pending, as CSV to a path or an open file."""
        rows, width = (
            self.pending() if pending else self.log(),
            None if self.models.contexts else -1,
        )
        write_csv(destination, (row[:width] for row in [Record._fields, *rows]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the experiment as it stands to a new file, which `load` opens."""
        stores.create(path, self._call(False, Experiment.copy))

    def copy(self) -> Self:
        """An agent in memory that goes on from here, with the same draws, and on its own."""
        return type(self).__new__(type(self))._begin(self._call(False, Experiment.copy), None)

    __copy__ = copy

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to another process, a stored agent opens its file again."""
        if self._storage:
            return type(self).load, (self.storage, self.rule)
        return object.__new__, (type(self),), self.copy()._experiment

    def __setstate__(self, experiment: Experiment) -> None:
        self._begin(experiment, None)

    def __repr__(self) -> str:
        return f"<Agent: {self.rule.name} on {self.models!r}, in {self.storage or 'memory'}>"

    def _call(self, write: bool, work: Callable[..., Result], *arguments: Any) -> Result:
        """Run `work(experiment, ...)` alone, and as one transaction if there is a file."""
        with self._lock:
            if self._storage is None:
                return work(self._experiment, *arguments)
            with self._storage.session(self._experiment, write):
                return work(self._experiment, *arguments)


def _unused_contexts(models: Models) -> str | None:
    first, *others = map(models.in_context, range(len(models.contexts) or 1))
    if not (models.hypotheses and others and all(other == first for other in others)):
        return None
    return (
        "Every hypothesis says the same of all the contexts, so the rule cannot learn that they "
        "differ. To learn in each alone, give each IndependentArms, with a payoff if need be."
    )


def _ask(experiment: Experiment, allowed: Allowed, batch: Any, context: Any, key: Any) -> Any:
    models, size = experiment.models, int(batch or 1)
    where = models.context_position(context) if context is not None or models.contexts else 0
    if key is not None and (found := records.find_batch(experiment, key, needed=False)):
        if (len(found), experiment.log.get(found.id)[1]) != (size, where):
            fault = "another size of batch" if len(found) != size else "another context"
            raise InputError(f"The key {shown(found.key)} was first asked with {fault}.")
        return found if batch else found[0]
    name = None if key is None else records.as_key(key)
    asked, actions = experiment.decide(experiment.mask(allowed), size, where, name)
    if batch:
        return Batch(asked, np.asarray(actions), models.actions)
    policy, (action,) = asked.policy.copy(), actions  # type: ignore[union-attr]
    return Decision(
        asked.ids[0], models.actions[action], policy.item(action), policy, name, asked.time
    )


def _tell(experiment: Experiment, id: Any, outcome: Any, counts: Any, key: Any, late: bool) -> int:
    if (id is None) == (key is None):
        raise InputError("Give a decision's id, or its key.")
    if counts is not None and outcome is not None:
        raise InputError("Give an outcome or counts, not both.")
    if key is not None:
        found: Any = records.find_batch(experiment, key)
        id = found.ids if counts is None and len(found) > 1 else found.id
    reader: Any = Reviser(experiment.models, experiment.reader) if late else experiment.reader
    apply: Any = experiment.revise if late else experiment.learn
    books = experiment.log, experiment.tally.asked
    if counts is None:
        return apply(reader.singly(*books, as_pairs(id, outcome)), ANSWERED)
    return apply(reader.counted(*books, (id, counts)), COUNTED)
