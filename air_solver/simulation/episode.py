"""A simulation's settings, and one run of it that can be advanced any number of rounds."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.compiling.parts import is_compiled
from air_solver.hypotheses.base import Models
from air_solver.rules.contexts import player_of
from air_solver.rules.learner import Learner
from air_solver.rules.rule import Rule
from air_solver.rules.wagers import EXPOSURE
from air_solver.simulation.loop import (
    ACTING,
    PLANNING,
    UNIFORMS_PER_ROUND,
    WAITING,
    WHOLE,
    Play,
    Stretch,
    Trace,
    play_compiled,
    play_rounds,
)
from air_solver.simulation.sources import source_of
from air_solver.simulation.truths import Environment, Worlds
from air_solver.simulation.worlds import Leads, World


@dataclass(frozen=True, eq=False)
class Study:
    """Everything that decides how run number i goes, and what is kept of it."""

    rule: Rule
    models: Models
    truth: Environment
    horizon: int
    delay: int
    seed: int
    batch: int = 1
    order: Array | None = None  # of the contexts, if they do not arrive by their weights
    stride: int = 1
    keeps_actions: bool = True
    keeps_policies: bool = False

    @property
    def lag(self) -> int:
        """The most outcomes that are ever on their way."""
        return min(self.delay + self.batch, self.horizon)

    @property
    def columns(self) -> int:
        return -(-self.horizon // self.stride)

    @functools.cached_property
    def player(self) -> Rule:
        return player_of(self.rule, self.models)

    @functools.cached_property
    def changes(self) -> bool:
        return self.truth.changes(source_of(self.models), self.horizon)

    def states(self) -> Iterator[Any]:
        """A fresh state for each run. That of many contexts is slow to build, so it is reset."""
        if self.models.contexts:
            learner = Learner(self.rule, self.models)
            fresh = learner.save() if is_compiled(learner.state) else {}
            while fresh:
                yield learner.state
                learner.restore(fresh)
        while True:
            yield self.player.start(self.models)

    def worlds(self) -> Worlds:
        return self.truth.worlds(source_of(self.models), self.horizon)

    def world_of(self, run: int, worlds: Worlds) -> tuple[World, np.random.Generator]:
        """A run's truth, and the stream that goes on to give its luck."""
        common = _stream(self.seed, run, 0)
        return worlds(common), common

    def arrivals(self, run: int) -> Callable[[int, int], Array]:
        """What gives a run's contexts, for each start and number of rounds in turn."""
        if (order := self.order) is not None:
            return lambda start, rounds: order.take(range(start, start + rounds), mode="clip")
        if not self.models.contexts:
            return lambda start, rounds: np.zeros(rounds, np.int64)
        generator, ends = _stream(self.seed, run, 2), self.models.weights.cumsum()  # type: ignore[attr-defined]
        return lambda start, rounds: ends.searchsorted(ends[-1] * generator.random(rounds), "right")

    def empty_trace(self, runs: int, state: Any = None) -> Trace:
        """With room for what a `state` has of a certificate and a bound."""
        certified = state is not None and not math.isnan(state.certificate())
        exposures = self.player.exposures(state) if certified else None
        actions, recorded = len(self.models.actions), self.horizon * self.keeps_policies
        return Trace(
            regret=np.empty((runs, self.columns)),
            dynamic_regret=np.empty(
                (runs, self.columns * (self.changes or bool(self.models.contexts)))
            ),
            certificate=np.full((runs, self.columns * certified), np.nan),
            actions=np.empty((runs, self.horizon * self.keeps_actions), np.int32),
            outcomes=np.empty((runs, recorded)),
            policies=np.empty((runs, recorded, actions)),
            plays=np.zeros((runs, len(self.models.flat.actions)), np.int64),
            skipped=np.zeros(runs, np.int64),
            uncertified=np.zeros(runs, np.int64),
            exposures=np.zeros((runs, 0 if exposures is None else len(exposures), EXPOSURE)),
            outside=np.zeros(runs, np.bool_),
        )

    def require_room(self, runs: int, copies: int = 1) -> None:
        """Refuse if `copies` traces would not fit in memory."""
        runs, actions = checks.whole(runs, "runs"), len(self.models.actions)
        cells = (actions + EXPOSURE) * max(len(self.models.contexts), 1)
        per_round = 4 * self.keeps_actions + 8 * (1 + actions) * self.keeps_policies
        size = copies * runs * (24.0 * self.columns + per_round * self.horizon + 8 * cells)
        advice = " (summary=True keeps less)" if self.keeps_actions else ""
        what = f"Keeping {copies * runs:,} runs of {self.horizon:,} rounds{advice}"
        checks.require_memory(size, what)


class Episode:
    """Run number `run` of a study. How its rounds are split into calls changes nothing."""

    def __init__(
        self, study: Study, worlds: Worlds, run: int, row: int = 0, state: Any = None
    ) -> None:
        self.run = run
        self.t = 0
        self.world, self._common = study.world_of(run, worlds)
        self.state = study.player.start(study.models) if state is None else state
        self._arrivals, self._horizon = study.arrivals(run), study.horizon
        self._reaction = study.truth.reaction(source_of(study.models), self.world)
        # A rule that draws for itself uses up random numbers at its own pace.
        self._private = _stream(study.seed, run, 1)
        self._loop = play_compiled if is_compiled(self.state) else play_rounds.function  # type: ignore[attr-defined]
        actions, lag = len(study.models.actions), study.lag
        memo_size = self.state.memo_size
        checks.require_memory(8.0 * lag * (3 + memo_size), f"A wait of {lag:,} rounds")
        self.play = Play(
            row=row,
            horizon=study.horizon,
            stride=study.stride,
            batch=study.batch,
            delay=study.delay,
            planned=study.keeps_policies or len(self.world.schedule) == 0 or bool(self._reaction),
            allowed=np.ones(actions, np.bool_),
            policy=np.zeros(actions),
            leads=Leads.empty(self.world),
            context=np.zeros(1, np.int64),
            waiting=np.recarray(lag, WAITING),
            memos=np.zeros((lag, memo_size)),
        )

    def advance(self, rounds: int, trace: Trace, planned: bool = False) -> None:
        """Play on. `planned` computes policies even for a rule that can draw without them."""
        play = self.play._replace(planned=True) if planned else self.play
        uniforms = self._common.random((rounds, UNIFORMS_PER_ROUND))
        contexts = self._arrivals(self.t, rounds)

        def play_on(first: int, last: int, half: int) -> None:
            stretch = Stretch(self.t + first, half, contexts[first:last], uniforms[first:last])
            self._loop(self.state, self.world, play, trace, stretch, self._private)

        if self._reaction is None:
            play_on(0, rounds, WHOLE)
        for i in range(rounds if self._reaction else 0):
            play_on(i, i + 1, PLANNING)
            if self._reaction and self.t + i < self._horizon:
                trace.outside[play.row] |= not self._reaction.choose(contexts.item(i), play.policy)
                play_on(i, i + 1, ACTING)
                self._reaction.witness(*play.waiting.item((self.t + i) % len(play.waiting))[:2])
        self.t += rounds


def _stream(seed: int, run: int, purpose: int) -> np.random.Generator:
    sequence = np.random.SeedSequence(seed, spawn_key=(run, purpose))
    return np.random.Generator(np.random.PCG64(sequence))
