"""An experiment's books, and each change to them. A change is made in full or not at all."""

import copy
import time
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.errors import InputError
from air_solver.hypotheses.base import Models
from air_solver.labels import Key, allowed_mask, position_of
from air_solver.live.log import DROPPED, PENDING, Event, Log, Memos
from air_solver.live.news import News, NewsReader
from air_solver.live.revisions import Revision
from air_solver.live.tally import Tally
from air_solver.rules.learner import Learner
from air_solver.rules.rule import Rule
from air_solver.rules.sampling import draw_actions


class Setup(NamedTuple):
    """The last two name the stream of random numbers. Only `add` changes the class."""

    rule: Rule
    models: Models
    seed: int
    spawn_key: tuple[int, ...]


class Experiment:
    """With storage, the `log`, the `tally` and the learner's memory are read anew for each call."""

    def __init__(self, setup: Setup) -> None:
        self.adopt(setup, Learner(setup.rule, setup.models))
        self.log, self.tally = Log(self.learner.memo_size > 0), Tally.empty(setup.models.flat)
        self._drawn = -1  # how many numbers the generator has given, if it is known

    def adopt(self, setup: Setup, learner: Learner) -> None:
        self.setup, self.rule, self.models, self.learner = setup, setup.rule, setup.models, learner
        self.reader = NewsReader(self.models)
        self._everything = allowed_mask(None, self.models.axes.action)

    def __getstate__(self) -> tuple[Any, ...]:
        """A copy is made by the rule's `memory`, as its state may point into itself."""
        if not self.learner.memory:
            raise InputError(f"{self.rule.name} has no `memory` of arrays, so it cannot be copied.")
        return self.setup, self.learner.save(), self.log.copy(self.tally.asked), self.tally

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        setup, memory, self.log, self.tally = state
        self.adopt(setup, Learner(setup.rule, setup.models))
        self.learner.restore(memory)
        self._drawn = -1

    def copy(self) -> "Experiment":
        *shared, tally = self.__getstate__()
        twin = Experiment.__new__(Experiment)
        twin.__setstate__((*shared, copy.deepcopy(tally)))
        return twin

    def mask(self, allowed: Iterable[Key] | None) -> Array:
        """The allowed actions, less those that are retired."""
        if allowed is None and not self.tally.retired:
            return self._everything
        mask = allowed_mask(allowed, self.models.axes.action)
        mask[self.tally.retired] = False
        if not mask.any():
            raise InputError("Every action that is allowed has been retired.")
        return mask

    def round(self, mask: Array, size: int, context: int) -> Round:
        tally = self.tally
        waiting = tally.asked - tally.answered - tally.dropped
        return Round(mask, size, waiting, tally.history + tally.asked, context)

    def decide(self, mask: Array, size: int, context: int, key: str | None) -> tuple[Event, Any]:
        """The event, and the actions' positions."""
        learner, tally, policy = self.learner, self.tally, np.zeros(len(mask))
        if self._drawn != tally.asked:
            # Each decision takes one number, whoever asks for it.
            sequence = np.random.SeedSequence(self.setup.seed, spawn_key=self.setup.spawn_key)
            self._generator = np.random.Generator(np.random.PCG64(sequence).advance(tally.asked))
        self._drawn = -1  # until every draw below belongs to a decision
        # One step of a rule cannot be left half done, and a copy would cost more than it does.
        saved = learner.save() if size > 1 else {}
        try:
            learner.plan(self.round(mask, size, context), policy)
            actions, sizes = draw_actions(policy, self._generator, size)
            memos = None
            for action, count in sizes.items():
                memo = np.zeros(learner.memo_size) if learner.memo_size else _NO_MEMO
                learner.remember(action, float(count), memo)
                if learner.memo_size:
                    memos = memos or Memos(memo, size)
                    memos.put(action, memo)
        except BaseException:
            learner.restore(saved)
            raise
        ids = range(tally.asked + 1, tally.asked + 1 + size)
        asked = Event("asked", time.time(), ids, policy, mask, None, key)
        self.log.add(asked, context, actions, memos)
        tally.note_decisions(sizes, mask, context * len(mask))
        self._drawn = tally.asked
        return asked, actions

    def learn(self, news: News, stage: int) -> int:
        ids, outcomes, groups = news
        lessons: Iterable[Any] = groups.items()
        if not self.rule.pools_outcomes:
            rows = zip(map(self.log.get, map(int, ids)), outcomes, strict=True)
            lessons = (((*row[:4], outcome), 1) for row, outcome in rows)
        self._teach(lessons, several=len(ids) > 1)
        self.log.settle(stage, ids, outcomes)
        self._count(groups.items())
        return len(ids)

    def revise(self, revision: Revision, stage: int) -> int:
        """Each new outcome goes in before the old one comes out, so no count passes through 0."""
        ids, outcomes, groups, fresh = revision
        self._require_amendable("take an outcome back")
        for batch in {group[0] for group in groups}:
            if self.learner.memo_size and self.log.kept_memos(batch) is None:
                raise InputError(f"Batch {batch} was settled too long ago to be revised.")
        lessons = [
            ((*decision, outcome), sign * count)
            for (*decision, new, old), count in groups.items()
            for outcome, sign in ((new, 1), (old, -1))
        ]
        self._teach(lessons, several=True)
        self.log.revise(stage, ids, outcomes)
        self._count(lessons)
        return len(ids) + self.learn(fresh, stage)

    def _teach(self, lessons: Iterable[Any], several: bool) -> None:
        learner, offset, skipped = self.learner, self.tally.history - 1, 0
        saved = learner.save() if several else {}
        try:
            for (batch, _, action, probability, outcome), count in lessons:
                memo = self.log.memos_of(batch).of(action) if learner.memo_size else _NO_MEMO
                told = Feedback(action, float(outcome), float(count), probability, batch + offset)
                skipped += 0 if learner.teach(told, memo) else count
        except BaseException:
            learner.restore(saved)
            raise
        self.tally.skipped += skipped

    def _count(self, lessons: Iterable[Any]) -> None:
        actions, finite = len(self._everything), bool(self.models.outcomes)
        for (_, context, action, _, outcome), count in lessons:
            self.tally.note_outcome(context * actions + action, outcome, count, finite)

    def drop(self, ids: Iterable[Any]) -> int:
        known = [self.reader.known(self.tally.asked, id) for id in ids]
        stages = {id: self.log.get(id)[5] for id in known}
        for id, stage in stages.items():
            if stage not in (PENDING, DROPPED):
                raise InputError(f"Decision {id} has its outcome, so it cannot be dropped.")
        pending = [id for id, stage in stages.items() if stage == PENDING]
        self.log.settle(DROPPED, pending, None)
        self.tally.dropped += len(pending)
        return len(pending)

    def add(self, label: str, settings: dict[str, Any]) -> None:
        """To the rule's accounts, the new action is one that was barred until now."""
        old, tally = self.models, self.tally
        if label in old.actions:
            if (position := old.actions.index(label)) not in tally.retired or settings:
                raise InputError(f'There is an action "{label}" already.')
            tally.retired.remove(position)
        else:
            self._require_amendable("take a new action")
            models = old.with_action(label, **settings)
            learner = Learner(self.rule, models)
            learner.inherit(self.learner, len(old.actions))
            if gaps := self.learner.player.memo_gaps(self.learner.state):
                for memos in self.log.all_memos().values():
                    memos.widen(gaps)
            self.adopt(self.setup._replace(models=models), learner)
            tally.note_addition(label, len(old.actions))
            tally.rescaled |= tally.asked > 0 and models.reward_range != old.reward_range
        self.log.record(Event("added", time.time(), range(0), label=label))

    def retire(self, action: Key) -> None:
        position, retired = position_of(action, self.models.axes.action), self.tally.retired
        if position not in retired:
            label = self.models.actions[position]
            if len(retired) + 1 == len(self.models.actions):
                raise InputError(f'"{label}" is the last action, so it cannot be retired.')
            retired.append(position)
            self.log.record(Event("retired", time.time(), range(0), label=label))

    def _require_amendable(self, what: str) -> None:
        if not self.rule.amendable:
            raise InputError(f"{self.rule.name} has no way to {what}; the built-in rules have.")


_NO_MEMO = np.zeros(0)
