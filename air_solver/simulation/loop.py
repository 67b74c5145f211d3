"""The episode loop: compiled for the built-in states, and run as Python for any other."""

from typing import Any, NamedTuple

import numpy as np

from air_solver.checks import Array
from air_solver.compiling.decorators import kernel
from air_solver.compiling.parts import borrowed
from air_solver.rules.sampling import sample
from air_solver.simulation.worlds import World, respond

UNIFORMS_PER_ROUND = 3
"""One picks the action and two the outcome, whatever is played, so all rules have the same luck."""


class Trace(NamedTuple):
    """What is kept of R runs. An array that is not wanted has no columns."""

    regret: Array  # (R, C), a column for every `stride` rounds
    certificate: Array  # (R, C)
    actions: Array  # (R, T)
    outcomes: Array  # (R, T)
    policies: Array  # (R, T, K)
    plays: Array  # (R, K)
    skipped: Array  # (R,)
    uncertified: Array  # (R,)


class Play(NamedTuple):
    """One run in progress."""

    row: int  # of the trace
    horizon: int
    stride: int
    planned: bool  # whether the policy is needed even if the rule can draw without it
    allowed: Array  # (K,)
    policy: Array  # (K,)
    leads: Array  # (K,), see `respond`
    # Feedback on its way: round t waits in slot t % lag, until round t + lag begins.
    actions: Array  # (lag,)
    outcomes: Array  # (lag,)
    memos: Array  # (lag, memo size)


@kernel
def play_rounds(
    state: Any,
    world: World,
    play: Play,
    trace: Trace,
    start: int,
    uniforms: Array,
    generator: np.random.Generator | None,
) -> None:
    """Play one round per row of `uniforms`, from round `start`.

    A round begins by learning what is due, so the loop always stops between a plan and the next
    update. The `lag` rounds past the horizon only deliver the remaining feedback.
    """
    state, world, play, trace = borrowed((state, world, play, trace))
    uniforms, generator = borrowed((uniforms, generator))
    row, horizon, stride, planned, allowed, policy, leads, actions, outcomes, memos = play
    lag = len(actions)
    for t in range(start, start + len(uniforms)):
        slot = t % lag
        if t >= lag:
            if not state.update(actions[slot], outcomes[slot], memos[slot]):
                trace.skipped[row] += 1
            # The certificate is a bound only when no feedback is outstanding.
            settled = t - lag == horizon - 1 or (lag == 1 and t % stride == 0)
            if trace.certificate.shape[1] and settled:
                trace.certificate[row, (t - lag) // stride] = state.certificate()
        if t >= horizon:
            continue

        action = state.draw(allowed, generator)
        if action < 0 or planned:
            state.plan(allowed, policy)
        if action < 0:
            action = sample(policy, uniforms[t - start, 0])
        state.remember(action, memos[slot])
        outcome, regret = respond(world, t, policy, action, uniforms[t - start, 1:], leads)
        actions[slot], outcomes[slot] = action, outcome

        trace.regret[row, t // stride] = regret
        trace.plays[row, action] += 1
        if trace.actions.shape[1]:
            trace.actions[row, t] = action
        if trace.policies.shape[1]:
            trace.outcomes[row, t] = outcome
            for a in range(len(policy)):
                trace.policies[row, t, a] = policy[a]
