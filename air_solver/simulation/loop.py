"""The episode loop: compiled for the built-in states, and run as Python for any other."""

from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.decorators import formula, routine, step
from air_solver.compiling.parts import part
from air_solver.rules.sampling import sample
from air_solver.simulation.worlds import Leads, World, play_out

UNIFORMS_PER_ROUND = 3
"""One picks the action and two the outcome, whatever is played, so all rules have the same luck."""


@part
class Trace(NamedTuple):
    """What is kept of R runs. An array that is not wanted has no columns."""

    regret: Array  # (R, columns), one for every `stride` rounds
    dynamic_regret: Array  # likewise
    certificate: Array  # likewise
    actions: Array  # (R, T)
    outcomes: Array  # (R, T)
    policies: Array  # (R, T, K)
    plays: Array  # (R, C K)
    skipped: Array  # (R,)
    uncertified: Array  # (R,)
    exposures: Array  # (R, learners, EXPOSURE)
    outside: Array  # (R,): whether a truth that reacts left the class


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
    leads: Leads
    context: Array  # (1,): that of the latest plan
    # Feedback on its way: that of round t waits in slot t % lag.
    waiting: Array  # (lag,) of `WAITING`
    memos: Array  # (lag, memo size)


WHOLE, PLANNING, ACTING = range(3)
"""A round may be played in two halves, so that a truth in Python can see the policy."""

WAITING = np.dtype([("action", np.int64), ("outcome", float), ("probability", float)])


@part
class Stretch(NamedTuple):
    """Some consecutive rounds."""

    start: int
    half: int
    contexts: Array  # one per round
    uniforms: Array  # a row per round


@step
def play_rounds(
    state: Any, world: World, play: Play, trace: Trace, stretch: Stretch, generator: Any
) -> None:
    """A batch begins by learning what is due, so the loop always stops between a plan and the
    next update. The round past the horizon only delivers the remaining feedback."""
    row, horizon, stride, batch, delay, planned, allowed, policy, leads, _, waiting, memos = play
    start, half, contexts, uniforms = stretch
    lag, dynamic = len(waiting), trace.dynamic_regret.shape[1] > 0
    for t in range(start, start + len(uniforms)):
        opening, context = _opening(t, batch), contexts[t - start]
        due = t if t == horizon else max(opening - delay, 0)
        opens = t == opening and half != ACTING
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

        round = Round(allowed, min(opening + batch, horizon) - t, t - due, opening, context)
        action = -1 if half == PLANNING else state.draw(round, generator)
        if (opens or context != play.context[0]) and (action < 0 or planned):
            state.plan(round, policy)
        play.context[0] = context
        if half == PLANNING:
            break
        if action < 0:
            action = sample(policy, uniforms[t - start, 0])
        state.remember(action, 1.0, memos[t % lag])
        luck, told = uniforms[t - start, 1:], waiting[t % lag]
        outcome = play_out(world, t, context, policy, action, luck, leads, dynamic)
        told.action, told.outcome, told.probability = action, outcome, policy[action]

        trace.regret[row, t // stride] = leads.totals[0]
        trace.plays[row, context * len(policy) + action] += 1
        if dynamic:
            trace.dynamic_regret[row, t // stride] = leads.totals[1]
        if trace.actions.shape[1]:
            trace.actions[row, t] = action
        if trace.policies.shape[1]:
            trace.outcomes[row, t] = outcome
            for a in range(len(policy)):
                trace.policies[row, t, a] = policy[a]


@routine
def play_compiled(
    state: Any, world: World, play: Play, trace: Trace, stretch: Stretch, generator: Any
) -> None:
    """Only this outer call counts references, as it must for the generator."""
    play_rounds(state, world, play, trace, stretch, generator)


@formula
def _opening(t: int, batch: int) -> int:
    """The first round of the batch that holds round t."""
    return t if batch == 1 else t - t % batch
