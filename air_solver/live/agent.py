"""The live agent: the simulator's rules, asked for decisions and told outcomes by you."""

import itertools
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeVar, overload

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models, expect
from air_solver.labels import Key, allowed_mask
from air_solver.live.decisions import Batch, ContextRecord, Decision, Record
from air_solver.live.log import ANSWERED, COUNTED, DROPPED, PENDING, STAGES, Event, Log, Memos
from air_solver.live.news import News, NewsReader, as_ids, as_pairs
from air_solver.live.status import Plan, Status, make_status
from air_solver.live.storage import session as stores
from air_solver.live.tally import Tally
from air_solver.output.csv import Destination, write_csv
from air_solver.rules.learner import Learner
from air_solver.rules.rule import Rule, as_rule
from air_solver.rules.sampling import draw_actions
from air_solver.simulation.simulate import as_seed

Result = TypeVar("Result")

MAX_BATCH = 1_000_000

_SPAWN_KEY = (int.from_bytes(b"AIRs"),)
"""Sets our draws apart from those of `default_rng(seed)`, from which a user may draw outcomes."""


class Agent:
    """One run of `rule` on `models`, for as long as you keep asking.

    seed: decides the draws; by default one is picked, and kept in `seed`.
    storage: a new SQLite file to keep the experiment in. Any number of processes may `load` it.

    A call takes effect in full or, if it raises, not at all. Threads may share an agent.
    """

    def __init__(
        self,
        rule: Rule,
        models: Models,
        seed: int | None = None,
        storage: str | os.PathLike[str] | None = None,
    ) -> None:
        self._begin(rule, models, seed, storage)
        if note := rule.unused_prior(models):
            warnings.warn(note, stacklevel=2)

    def _begin(self, rule: Rule, models: Models, seed: int | None, storage: Any) -> None:
        expect(models, Models, "An Agent")
        self.rule, self.models, self.seed = as_rule(rule), models, as_seed(seed)
        self._learner = Learner(rule, models)
        self._everything = allowed_mask(None, models.axes.action)
        self._reader = NewsReader(models)
        self._log, self._tally = Log(), Tally.empty(models.flat)
        self._lock = threading.Lock()
        self._spawn_key: tuple[int, ...] = _SPAWN_KEY
        self._drawn = -1  # how many numbers the generator has given, if it is known
        self._storage = None
        if storage is not None:
            setup = stores.Setup(rule, models, self.seed, self._spawn_key)
            parts = self._learner, self._log, self._tally
            self._storage = stores.create(Path(storage).expanduser(), setup, *parts)

    @classmethod
    def load(cls, storage: str | os.PathLike[str], rule: Rule | None = None) -> Self:
        """Carry on with a stored experiment. `rule` is needed only if it is not a built-in one."""
        opened, setup = stores.reopen(Path(storage).expanduser(), rule)
        agent = cls.__new__(cls)
        agent._begin(setup.rule, setup.models, setup.seed, None)
        agent._storage, agent._spawn_key = opened, setup.spawn_key
        agent._call(False, lambda log, tally: None)  # so that damage shows now
        return agent

    @overload
    def ask(
        self,
        allowed: Iterable[Key] | None = None,
        batch: None = None,
        *,
        context: Key | None = None,
    ) -> Decision: ...
    @overload
    def ask(
        self, allowed: Iterable[Key] | None = None, *, batch: int, context: Key | None = None
    ) -> Batch: ...
    def ask(
        self,
        allowed: Iterable[Key] | None = None,
        batch: int | None = None,
        *,
        context: Key | None = None,
    ) -> Any:
        """A decision among the `allowed` actions, or a `Batch` of that many from one policy.

        On a `Contextual` class it needs the `context`.
        """
        mask = self._mask(allowed)
        where = (
            self.models.context_position(context)
            if context is not None or self.models.contexts
            else 0
        )
        if batch is None:
            id, (action,), policy = self._call(True, self._decide, mask, 1, where)
            return Decision(id, self.models.actions[action], policy.item(action), policy)
        if (size := checks.whole(batch, "batch")) > MAX_BATCH:
            raise InputError(f"A batch of {batch:,} is too large; the limit is {MAX_BATCH:,}.")
        id, actions, policy = self._call(True, self._decide, mask, size, where)
        return Batch(id, np.asarray(actions), policy, self.models.actions)

    def tell(self, id: Any, outcome: Any = None, *, counts: Mapping[Any, Any] | None = None) -> int:
        """Report outcomes, late and in any order. Returns how many were not known already.

        tell(id, outcome), tell(ids, outcomes) or tell({id: outcome}): an outcome is a label, a
            position or, on a Gaussian bandit, the reward.
        tell(batch.id, counts=...): each action's totals over that batch, as
            {action: {outcome: count}} or {action: successes}. Actions left out stay pending.
        """
        if counts is None:
            pairs = as_pairs(id, outcome)
            return self._call(True, self._learn, self._reader.singly, pairs, ANSWERED)
        if outcome is not None:
            raise InputError("Give an outcome or counts, not both.")
        return self._call(True, self._learn, self._reader.counted, (id, counts), COUNTED)

    def drop(self, ids: Any) -> int:
        """Give up, for good, on one or more pending decisions. Returns how many were pending.

        This ends the regret guarantee. If no news means no sale, `tell` that instead.
        """
        return self._call(True, self._drop, as_ids(ids))

    def status(self, allowed: Iterable[Key] | None = None, *, context: Key | None = None) -> Status:
        """Where the experiment stands, with the policy over `allowed`. It changes nothing.

        A `context` narrows the policy, the plays and the mean rewards to its own.
        """
        where = None if context is None else self.models.context_position(context)
        return self._call(False, self._describe, self._mask(allowed), where)

    def log(self, ids: Any = None) -> list[Record]:
        """Every decision, or those with these ids. `pandas.DataFrame` takes the list as it is."""

        def read(log: Log, tally: Tally) -> list[Record]:
            if ids is None:
                every = range(1, tally.asked + 1)
                return list(map(self._record, every, log.rows(every).tolist()))
            found = (self._reader.known(tally.asked, id) for id in as_ids(ids))
            return [self._record(id, log.get(id)) for id in found]

        return self._call(False, read)

    def pending(self, limit: int | None = None) -> list[Record]:
        """The decisions that wait for an outcome, oldest first."""

        def read(log: Log, tally: Tally) -> list[Record]:
            most = None if limit is None else checks.whole(limit, "limit", least=0)
            found = itertools.islice(log.pending(tally.asked), most)
            return [self._record(id, log.get(id)) for id in found]

        return self._call(False, read)

    def sizes(self, batch: Any) -> dict[str, int]:
        """How many of a batch's decisions took each action, without those that were dropped."""

        def read(log: Log, tally: Tally) -> dict[str, int]:
            rows = self._reader.batch(log, tally.asked, batch)
            counts = np.bincount(
                rows["action"][rows["stage"] != DROPPED] % len(self._everything)
            ).tolist()
            return {self.models.actions[a]: count for a, count in enumerate(counts) if count}

        return self._call(False, read)

    def events(self) -> list[Event]:
        """Every call that changed the experiment, in order, with each plan's policy."""
        return self._call(False, lambda log, tally: list(map(Event.copy, log.events())))

    def export(self, destination: Destination, pending: bool = False) -> None:
        """Write the log, or only what is pending, as CSV to a path or an open file."""
        header = (ContextRecord if self.models.contexts else Record)._fields
        write_csv(destination, [header, *(self.pending() if pending else self.log())])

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
            with self._storage.session(self.models, self._learner, write) as (log, tally):
                return work(log, tally, *arguments)

    def _mask(self, allowed: Iterable[Key] | None) -> Array:
        if allowed is None:
            return self._everything
        return allowed_mask(allowed, self.models.axes.action)

    def _decide(
        self, log: Log, tally: Tally, mask: Array, size: int, context: int
    ) -> tuple[int, Any, Array]:
        """The first id, the actions' positions, and their policy."""
        learner, first, policy = self._learner, tally.asked + 1, np.zeros(len(mask))
        if self._drawn != tally.asked:
            # Each decision takes one number, whoever asks for it.
            sequence = np.random.SeedSequence(self.seed, spawn_key=self._spawn_key)
            self._generator = np.random.Generator(np.random.PCG64(sequence).advance(tally.asked))
        self._drawn = -1  # until every draw below belongs to a decision
        # One step of a rule cannot be left half done, and a copy would cost more than it does.
        saved = learner.save() if size > 1 else {}
        try:
            learner.plan(_round(tally, mask, size, context), policy)
            actions, sizes = draw_actions(policy, self._generator, size)
            memos = None
            for action, count in sizes.items():
                memo = np.zeros(learner.memo_size)
                learner.remember(action, float(count), memo)
                memos = memos or Memos(memo, size)
                memos.put(action, memo)
        except BaseException:
            learner.restore(saved)
            raise
        assert memos is not None
        offset = context * len(mask)
        log.add(range(first, first + size), policy.copy(), mask, actions, memos, offset)
        tally.note_decisions(sizes, mask, offset)
        self._drawn = tally.asked
        return first, actions, policy

    def _learn(
        self, log: Log, tally: Tally, read: Callable[..., News], told: Any, stage: int
    ) -> int:
        (ids, outcomes, groups), learner, skipped = read(log, tally.asked, told), self._learner, 0
        lessons: Iterable[Any] = groups.items()
        if not self.rule.pools_outcomes:
            rows = zip(map(log.get, map(int, ids)), outcomes, strict=True)
            lessons = (((*row[:3], outcome), 1) for row, outcome in rows)
        saved = learner.save() if len(ids) > 1 else {}
        try:
            for (batch, column, probability, outcome), count in lessons:
                action = column % len(self._everything)
                feedback = Feedback(action, float(outcome), float(count), probability, batch - 1)
                skipped += 0 if learner.update(feedback, log.memos_of(batch).of(action)) else count
        except BaseException:
            learner.restore(saved)
            raise
        tally.skipped += skipped
        log.settle(stage, ids, outcomes)
        for (_, action, _, outcome), count in groups.items():
            tally.note_outcome(action, outcome, count)
        return len(ids)

    def _drop(self, log: Log, tally: Tally, ids: list[Any]) -> int:
        known = [self._reader.known(tally.asked, id) for id in ids]
        stages = {id: log.get(id)[3] for id in known}
        for id, stage in stages.items():
            if stage not in (PENDING, DROPPED):
                raise InputError(f"Decision {id} has its outcome, so it cannot be dropped.")
        pending = [id for id, stage in stages.items() if stage == PENDING]
        log.settle(DROPPED, pending, None)
        tally.dropped += len(pending)
        return len(pending)

    def _describe(self, log: Log, tally: Tally, mask: Array, context: int | None) -> Status:
        learner, shares = self._learner, getattr(self.models, "weights", np.ones(1))
        # Planning moves a solver's warm start, and so later decisions.
        saved, plans = learner.save(), []
        try:
            for c in range(len(shares)) if context is None else [context]:
                learner.plan(_round(tally, mask, 1, c), policy := np.zeros(len(mask)))
                plans.append(Plan(c, policy, learner.player.weights(learner.state)))
            return make_status(self.rule, self.models, learner, tally, plans)
        finally:
            self._learner.restore(saved)

    def _record(self, id: int, row: tuple[Any, ...]) -> Any:
        batch, column, probability, stage, outcome = row
        context, action = divmod(column, len(self._everything))
        label, shown = self.models.actions[action], self._reader.shown(outcome)
        record = Record(id, batch, label, probability, STAGES[stage], shown)
        return (
            ContextRecord(*record, self.models.contexts[context])
            if self.models.contexts
            else record
        )


def _round(tally: Tally, mask: Array, size: int, context: int) -> Round:
    return Round(mask, size, tally.asked - tally.answered - tally.dropped, tally.asked, context)
