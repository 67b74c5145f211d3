"""Playing many runs: in slices of time short enough to interrupt, on one core or on many."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeAlias

from air_solver.compiling.parts import is_compiled
from air_solver.simulation.episode import Episode, Study
from air_solver.simulation.loop import Trace

Progress: TypeAlias = Callable[[int, int], object]
"""Called with how much of a long job is done, and how much there is."""

SLICE_SECONDS = 0.05
"""How long compiled code runs before Python can report progress or notice Ctrl-C."""

LONGEST_SLICE = 2**14
"""In rounds, which bounds the memory for their random numbers."""

BATCHES_PER_WORKER = 8


class Monitor:
    """Links the threads of this process to their caller. A copy sent elsewhere is silent."""

    def __init__(self, progress: Progress | None = None, total: int = 0) -> None:
        self.stopped = False
        self._progress, self._done, self._total = progress, 0, total
        self._lock = threading.Lock()
        self._reported: dict[int, int] = {}

    def report(self, batch: range, rounds: int) -> None:
        """Note that a batch has played `rounds` in all."""
        if self._progress is not None:
            with self._lock:
                self._done += rounds - self._reported.get(batch.start, 0)
                self._reported[batch.start] = rounds
                self._progress(self._done, self._total)

    def __reduce__(self) -> tuple[Any, ...]:
        return Monitor, ()


def play_runs(study: Study, runs: int, n_jobs: int, progress: Progress | None) -> Trace:
    """The trace of runs 0 to `runs` - 1, whoever plays them."""
    monitor = Monitor(progress, runs * study.horizon)
    if n_jobs == 1 or runs == 1:
        return play_batch(study, range(runs), monitor)

    import joblib

    # Bad input is refused here, and kernels are compiled once and not by every worker.
    trial = Episode(study, study.worlds(), 0)
    trace = study.empty_trace(runs, trial.state)
    trial.advance(0, trace)
    # Compiled rounds release the GIL, and threads cost nothing to start.
    prefer = "threads" if is_compiled(trial.state) and not study.truth.reacts else "processes"
    streams = joblib.parallel.get_active_backend(prefer)[0].supports_return_generator
    pool = joblib.Parallel(
        n_jobs, prefer=prefer, return_as="generator" if streams else "list", max_nbytes=None
    )
    count = min(runs, BATCHES_PER_WORKER * joblib.effective_n_jobs(n_jobs))
    batches = [range(runs * i // count, runs * (i + 1) // count) for i in range(count)]
    try:
        parts = pool(joblib.delayed(play_batch)(study, batch, monitor) for batch in batches)
        for part, batch in zip(parts, batches, strict=True):
            for whole, rows in zip(trace, part, strict=True):
                whole[batch.start : batch.stop] = rows
            monitor.report(batch, len(batch) * study.horizon)
    finally:
        monitor.stopped = True
    return trace


def play_batch(study: Study, batch: range, monitor: Monitor) -> Trace:
    """The trace of some consecutive runs; unfinished if the monitor was stopped."""
    worlds, end = study.worlds(), study.horizon + 1
    opening = 1
    for row, (run, state) in enumerate(zip(batch, study.states(), strict=False)):
        episode = Episode(study, worlds, run, row, state)
        if row == 0:
            trace = study.empty_trace(len(batch), episode.state)
        rounds, began = opening, time.perf_counter()
        while episode.t < end:
            if monitor.stopped:
                return trace
            rounds = advance_briefly(episode, min(rounds, end - episode.t), trace)
            monitor.report(batch, row * study.horizon + min(episode.t, study.horizon))
        trace.uncertified[row] = study.player.uncertified(episode.state)
        if trace.exposures.size:
            trace.exposures[row] = study.player.exposures(episode.state)
        # A run's first rounds are often its slowest, so a long run starts cautiously again.
        opening = LONGEST_SLICE if time.perf_counter() - began < SLICE_SECONDS else 1
    return trace


def advance_briefly(episode: Episode, rounds: int, trace: Trace) -> int:
    """Play `rounds`, and return how many to play next so as to fill a slice of time."""
    began = time.perf_counter()
    episode.advance(rounds, trace)
    growth = SLICE_SECONDS / max(time.perf_counter() - began, SLICE_SECONDS / 256)
    return max(1, min(int(rounds * growth), LONGEST_SLICE))
