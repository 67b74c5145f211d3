"""A simulation's settings, and one run of it that can be advanced any number of rounds."""

import functools
from dataclasses import dataclass

import numpy as np

from air_solver import checks
from air_solver.compiling.parts import is_compiled
from air_solver.hypotheses.base import Models
from air_solver.rules.rule import Rule
from air_solver.simulation.loop import (
    UNIFORMS_PER_ROUND,
    WAITING,
    Play,
    Trace,
    play_compiled,
    play_rounds,
)
from air_solver.simulation.sources import source_of
from air_solver.simulation.truths import Environment, Worlds
from air_solver.simulation.worlds import World


@dataclass(frozen=True)
class Study:
    """Everything that decides how run number i goes, and what is kept of it."""

    rule: Rule
    models: Models
    truth: Environment
    horizon: int
    delay: int
    seed: int
    batch: int = 1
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
    def changes(self) -> bool:
        return self.truth.changes(source_of(self.models), self.horizon)

    def worlds(self) -> Worlds:
        return self.truth.worlds(source_of(self.models), self.horizon)

    def world_of(self, run: int, worlds: Worlds) -> tuple[World, np.random.Generator]:
        """A run's truth, and the stream that goes on to give its luck."""
        common = _stream(self.seed, run, 0)
        return worlds(common), common

    def empty_trace(self, runs: int, certified: bool) -> Trace:
        actions, recorded = len(self.models.actions), self.horizon * self.keeps_policies
        return Trace(
            regret=np.empty((runs, self.columns)),
            dynamic_regret=np.empty((runs, self.columns * self.changes)),
            certificate=np.full((runs, self.columns * certified), np.nan),
            actions=np.empty((runs, self.horizon * self.keeps_actions), np.int32),
            outcomes=np.empty((runs, recorded)),
            policies=np.empty((runs, recorded, actions)),
            plays=np.zeros((runs, actions), np.int64),
            skipped=np.zeros(runs, np.int64),
            uncertified=np.zeros(runs, np.int64),
        )

    def require_room(self, runs: int, copies: int = 1) -> None:
        """Refuse if `copies` traces would not fit in memory."""
        runs, actions = checks.whole(runs, "runs"), len(self.models.actions)
        per_round = 4 * self.keeps_actions + 8 * (1 + actions) * self.keeps_policies
        size = copies * runs * (24.0 * self.columns + per_round * self.horizon + 8 * actions)
        advice = " (summary=True keeps less)" if self.keeps_actions else ""
        what = f"Keeping {copies * runs:,} runs of {self.horizon:,} rounds{advice}"
        checks.require_memory(size, what)


class Episode:
    """Run number `run` of a study. How its rounds are split into calls changes nothing."""

    def __init__(self, study: Study, worlds: Worlds, run: int, row: int = 0) -> None:
        self.run = run
        self.t = 0
        self.world, self._common = study.world_of(run, worlds)
        self.state = study.rule.start(study.models)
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
            planned=study.keeps_policies or len(self.world.schedule) == 0,
            allowed=np.ones(actions, np.bool_),
            policy=np.zeros(actions),
            leads=np.zeros(actions + 1),
            waiting=np.recarray(lag, WAITING),
            memos=np.zeros((lag, memo_size)),
        )

    def advance(self, rounds: int, trace: Trace, planned: bool = False) -> None:
        """Play on. `planned` computes policies even for a rule that can draw without them."""
        play = self.play._replace(planned=True) if planned else self.play
        uniforms = self._common.random((rounds, UNIFORMS_PER_ROUND))
        self._loop(self.state, self.world, play, trace, self.t, uniforms, self._private)
        self.t += rounds


def _stream(seed: int, run: int, purpose: int) -> np.random.Generator:
    sequence = np.random.SeedSequence(seed, spawn_key=(run, purpose))
    return np.random.Generator(np.random.PCG64(sequence))
