"""The episode loop: compiled for the built-in states, and run as Python for any other."""

from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.decorators import formula, routine, step
from air_solver.compiling.parts import part
from air_solver.rules.sampling import sample
from air_solver.simulation.worlds import World, respond

UNIFORMS_PER_ROUND = 3
"""One picks the action and two the outcome, whatever is played, so all rules have the same luck."""


@part
class Trace(NamedTuple):
    """What is kept of R runs. An array that is not wanted has no columns."""

    regret: Array  # (R, C), a column for every `stride` rounds
    dynamic_regret: Array  # (R, C)
    certificate: Array  # (R, C)
    actions: Array  # (R, T)
    outcomes: Array  # (R, T)
    policies: Array  # (R, T, K)
    plays: Array  # (R, K)
    skipped: Array  # (R,)
    uncertified: Array  # (R,)


@part
class Play(NamedTuple):
    """One run in progress."""

    row: int  # of the trace
    horizon: int
    stride: int
    batch: int
    delay: int
    planned: bool  # whether the policy is needed even if the rule can draw without it
    allowed: Array  # (K,)
    policy: Array  # (K,)
    leads: Array  # (K + 1,), see `respond`
    # Feedback on its way: that of round t waits in slot t % lag.
    waiting: Array  # (lag,) of `WAITING`
    memos: Array  # (lag, memo size)


WAITING = np.dtype([("action", np.int64), ("outcome", float), ("probability", float)])


@step
def play_rounds(
    state: Any,
    world: World,
    play: Play,
    trace: Trace,
    start: int,
    uniforms: Array,
    generator: np.random.Generator,
) -> None:
    """Play one round per row of `uniforms`, from round `start`.

    A batch begins by learning what is due, so the loop always stops between a plan and the next
    update. The round past the horizon only delivers the remaining feedback.
    """
    row, horizon, stride, batch, delay, planned, allowed, policy, leads, waiting, memos = play
    lag = len(waiting)
    for t in range(start, start + len(uniforms)):
        opens = batch == 1 or t % batch == 0
        due = t if t == horizon else max(t - delay, 0)
        if opens or t == horizon:
            for past in range(max(_opening(t - 1, batch) - delay, 0), due):
                told = waiting[past % lag]
                clock = _opening(past, batch)
                feedback = Feedback(told.action, told.outcome, 1.0, told.probability, clock)
                if not state.update(feedback, memos[past % lag]):
                    trace.skipped[row] += 1
            # The certificate is a bound only when no feedback is outstanding.
            if trace.certificate.shape[1] and 0 < t == due and (t % stride == 0 or t == horizon):
                trace.certificate[row, (t - 1) // stride] = state.certificate()
        if t == horizon:
            break

        round = Round(allowed, min(batch, horizon - t), t - due, _opening(t, batch))
        action = state.draw(round, generator)
        if opens and (action < 0 or planned):
            state.plan(round, policy)
        if action < 0:
            action = sample(policy, uniforms[t - start, 0])
        state.remember(action, 1.0, memos[t % lag])
        outcome, regret = respond(world, t, policy, action, uniforms[t - start, 1:], leads)
        told = waiting[t % lag]
        told.action, told.outcome, told.probability = action, outcome, policy[action]

        trace.regret[row, t // stride] = regret
        trace.plays[row, action] += 1
        if trace.dynamic_regret.shape[1]:
            trace.dynamic_regret[row, t // stride] = leads[-1]
        if trace.actions.shape[1]:
            trace.actions[row, t] = action
        if trace.policies.shape[1]:
            trace.outcomes[row, t] = outcome
            for a in range(len(policy)):
                trace.policies[row, t, a] = policy[a]


@routine
def play_compiled(
    state: Any, world: World, play: Play, trace: Trace, start: int, uniforms: Array, generator: Any
) -> None:
    """Only this outer call counts references, as it must for the generator."""
    play_rounds(state, world, play, trace, start, uniforms, generator)


@formula
def _opening(t: int, batch: int) -> int:
    """The first round of the batch that holds round t."""
    return t if batch == 1 else t - t % batch
