"""The live agent: the simulator's rules, asked for decisions and told outcomes by you."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, overload

import numpy as np

from air_solver.episodes import codec
from air_solver.episodes import storage as stores
from air_solver.episodes.database import is_database
from air_solver.episodes.decisions import Batch, Decision, Record
from air_solver.episodes.export import Destination, write_csv
from air_solver.episodes.learner import Learner
from air_solver.episodes.log import Entry, Log, Stage, Tally
from air_solver.episodes.reports import News, Reports, as_ids, as_pairs
from air_solver.episodes.simulate import as_rule, as_seed
from air_solver.episodes.status import Status, make_status
from air_solver.errors import InputError
from air_solver.hypotheses import checks
from air_solver.hypotheses.checks import Array, Key
from air_solver.rules.rule import Rule
from air_solver.rules.sampling import sample

Result = TypeVar("Result")

MAX_BATCH = 1_000_000


class Agent:
    """One run of `rule` on `models`, for as long as you keep asking.

    seed: decides the draws; by default one is picked, and kept in `seed`.
    storage: a new SQLite file to keep the experiment in. Any number of processes may `load` it.

    A call takes effect in full or, if it raises, not at all. Threads may share an agent.
    """

    def __init__(
        self,
        rule: Rule,
        models: Any,
        seed: int | None = None,
        storage: str | os.PathLike[str] | None = None,
    ) -> None:
        codec.describe_class(models)
        self.rule, self.models, self.seed = as_rule(rule), models, as_seed(seed)
        self._learner = Learner(rule, models)
        self._everything = checks.allowed_mask(None, models.axes.action)
        self._reports = Reports(models)
        self._log, self._tally = Log(), Tally.empty(models)
        self._lock = threading.Lock()
        self._generator, self._drawn = _stream(self.seed, 0), 0
        self._storage = None
        if storage is not None:
            path = Path(storage).expanduser()
            self._storage = stores.create(
                path, rule, models, self.seed, self._learner.state, self._tally
            )

    @classmethod
    def load(cls, storage: str | os.PathLike[str], rule: Rule | None = None) -> Self:
        """Carry on with a stored experiment. `rule` is needed only if it is not a built-in one."""
        opened, rule, models, seed = stores.reopen(Path(storage).expanduser(), rule)
        agent = cls(rule, models, seed)
        agent._storage = opened
        agent._call(False, lambda log, tally: None)  # so that damage shows now
        return agent

    @overload
    def ask(self, allowed: Iterable[Key] | None = None, batch: None = None) -> Decision: ...
    @overload
    def ask(self, allowed: Iterable[Key] | None = None, *, batch: int) -> Batch: ...
    def ask(self, allowed: Iterable[Key] | None = None, batch: int | None = None) -> Any:
        """A decision among the `allowed` actions, or a `Batch` of that many from one policy."""
        mask = self._mask(allowed)
        if batch is None:
            return self._call(True, self._decide, mask, 1)[0]
        if checks.whole(batch, "batch") > MAX_BATCH:
            raise InputError(f"A batch of {batch:,} is too large; the limit is {MAX_BATCH:,}.")
        checks.require_memory(16.0 * batch * self._learner.memo_size, f"A batch of {batch:,}")
        return Batch(self._call(True, self._decide, mask, int(batch)))

    def tell(self, id: Any, outcome: Any = None, *, counts: Mapping[Any, Any] | None = None) -> int:
        """Report outcomes, late and in any order. Returns how many were not known already.

        tell(id, outcome), tell(ids, outcomes) or tell({id: outcome}): an outcome is a label, a
            position or, on a Gaussian bandit, the reward.
        tell(batch.id, counts=...): each action's totals over that batch, as
            {action: {outcome: count}} or {action: successes}. Actions left out stay pending.
        """
        if counts is None:
            pairs = as_pairs(id, outcome)
            return self._call(True, self._learn, self._reports.singly, pairs, "answered")
        if outcome is not None:
            raise InputError("Give an outcome or counts, not both.")
        return self._call(True, self._learn, self._reports.counted, (id, counts), "counted")

    def drop(self, ids: Any) -> int:
        """Give up, for good, on one or more pending decisions. Returns how many were pending.

        This ends the regret guarantee. If no news means no sale, `tell` that instead.
        """
        return self._call(True, self._drop, as_ids(ids))

    def status(self, allowed: Iterable[Key] | None = None) -> Status:
        """Where the experiment stands, with the policy over `allowed`. It changes nothing."""
        return self._call(False, self._describe, self._mask(allowed))

    def log(self, ids: Any = None) -> list[Record]:
        """Every decision, or those with these ids. `pandas.DataFrame` takes the list as it is."""

        def read(log: Log, tally: Tally) -> list[Record]:
            found = (self._reports.find(log, tally.asked, id) for id in as_ids(ids))
            return list(map(self._record, log.entries() if ids is None else found))

        return self._call(False, read)

    def pending(self, limit: int | None = None) -> list[Record]:
        """The decisions that wait for an outcome, oldest first."""

        def read(log: Log, tally: Tally) -> list[Record]:
            return list(map(self._record, itertools.islice(log.entries(pending=True), limit)))

        return self._call(False, read)

    def export(self, destination: Destination, pending: bool = False) -> None:
        """Write the log, or only what is pending, as CSV to a path or an open file."""
        if isinstance(destination, str | os.PathLike) and is_database(Path(destination)):
            raise InputError(f"{destination} is a database; export the log under another name.")
        write_csv(destination, [Record._fields, *(self.pending() if pending else self.log())])

    @property
    def storage(self) -> Path | None:
        return self._storage.path if self._storage else None

    def __repr__(self) -> str:
        return f"<Agent: {self.rule.name} on {self.models!r}, in {self.storage or 'memory'}>"

    def _call(self, write: bool, work: Callable[..., Result], *arguments: Any) -> Result:
        """Run `work(log, tally, ...)` alone, and as one transaction if there is a file."""
        with self._lock:
            if self._storage is None:
                return work(self._log, self._tally, *arguments)
            with self._storage.session(self.models, self._learner.state, write) as (log, tally):
                return work(log, tally, *arguments)

    def _mask(self, allowed: Iterable[Key] | None) -> Array:
        if allowed is None:
            return self._everything
        return checks.allowed_mask(allowed, self.models.axes.action)

    def _decide(self, log: Log, tally: Tally, mask: Array, size: int) -> list[Decision]:
        learner, labels, first = self._learner, self.models.actions, tally.asked + 1
        policy, entries, decisions = np.zeros(len(labels)), [], []
        if self._drawn != tally.asked:
            self._generator = _stream(self.seed, tally.asked)
        self._drawn = -1  # until every draw below belongs to a decision
        # One step of a rule cannot be left half done, and a copy would cost more than it does.
        undo = learner.checkpoint() if size > 1 else _nothing
        try:
            learner.plan(mask, policy)
            for id in range(first, first + size):
                action, memo = sample(policy, self._generator.random()), np.zeros(learner.memo_size)
                learner.remember(action, memo)
                probability = policy.item(action)
                entries.append(Entry(id, first, action, probability, memo))
                decisions.append(Decision(id, labels[action], probability, policy))
        except BaseException:
            undo()
            raise
        log.add(entries)
        tally.note_decisions(entries, mask)
        self._drawn = tally.asked
        return decisions

    def _learn(
        self, log: Log, tally: Tally, read: Callable[..., News], told: Any, stage: Stage
    ) -> int:
        news, skipped = read(log, tally.asked, told), 0
        undo = self._learner.checkpoint() if len(news) > 1 else _nothing
        try:
            for entry, outcome in news:
                skipped += not self._learner.update(entry.action, float(outcome), entry.memo)
        except BaseException:
            undo()
            raise
        tally.skipped += skipped
        for entry, outcome in news:
            log.settle(entry, stage, outcome)
            tally.note_outcome(entry.action, outcome)
        return len(news)

    def _drop(self, log: Log, tally: Tally, ids: list[Any]) -> int:
        found = (self._reports.find(log, tally.asked, id) for id in ids)
        entries = {entry.id: entry for entry in found if entry.stage != "dropped"}.values()
        for entry in entries:
            if entry.stage != "pending":
                raise InputError(f"Decision {entry.id} has its outcome, so it cannot be dropped.")
        for entry in entries:
            log.settle(entry, "dropped", None)
        tally.dropped += len(entries)
        return len(entries)

    def _describe(self, log: Log, tally: Tally, mask: Array) -> Status:
        policy = np.zeros(len(mask))
        undo = (
            self._learner.checkpoint()
        )  # planning moves a solver's warm start, and so later decisions
        try:
            self._learner.plan(mask, policy)
        finally:
            undo()
        return make_status(self.rule, self.models, self._learner.state, tally, policy)

    def _record(self, entry: Entry) -> Record:
        action, outcome = self.models.actions[entry.action], self._reports.shown(entry.outcome)
        return Record(entry.id, entry.batch, action, entry.probability, entry.stage, outcome)


def _nothing() -> None:
    pass


def _stream(seed: int, drawn: int) -> np.random.Generator:
    """The seed's numbers from position `drawn` on. Each decision takes one, whoever asks for it."""
    return np.random.Generator(np.random.PCG64(seed).advance(drawn))
