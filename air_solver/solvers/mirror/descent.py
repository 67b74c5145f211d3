"""`MirrorDescent`: accelerated entropic steps for the adversary, against a best response.

Each step takes the gradient at a blend of the belief and a `leader`, tilts the leader by

    exp(length * gradient @ policy),   for the policy that minimises what that gains,

and blends it into the belief. The learner's answer is the average of its policies and scores,
weighted by the steps. AIR is gamma-smooth relative to entropy, so a step of about t / (2 gamma)
is always safe; the method takes far longer ones for as long as the gradient predicts their gain.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from air_solver.algebra.vectors import assign, dot, log_normalise
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, kernel, step
from air_solver.compiling.interrupt import check_interrupt
from air_solver.compiling.parts import part
from air_solver.compiling.pool import new_pool, reals, release, zeros
from air_solver.games.game import Belief, Game, Pairs, Strategies
from air_solver.games.terms import (
    at_vertices,
    backdrop,
    count_pairs,
    infer,
    least_allowed,
    pair_gradient,
    span,
    starting_mass,
    value_actions,
)
from air_solver.solvers.mirror.reply import Leader, Reply, divergence, new_reply, reply_to
from air_solver.solvers.solver import CompiledSolver


@part
class Descent(NamedTuple):
    blend: Belief
    leader: Leader
    lead: Array  # the leader's mass on each pair
    earned: Array  # by each pair: the sum of step * gradient @ policy
    played: Array  # the sum of step * policy
    scored: Array  # the sum of step * policy * log posterior
    joint: Array
    log_posterior: Array  # where the gradient was taken
    scratch: Array  # shaped like `joint`
    marginal: Array
    by_action: Array


@kernel
def descend(game: Game, strategies: Strategies, tol: float, warm: bool, steps: int) -> int:
    """Overwrite `strategies`, and return the number of steps tried."""
    pool = new_pool()
    state = _start(pool, game, strategies)
    belief = strategies.belief
    reply = new_reply(pool, game, belief.starts)
    extra = backdrop(game.gamma, game.pairs.outcomes, tol)
    smoothness, total, gap = 1e3 * tol + 0.1 * game.gamma, 0.0, math.inf
    for count in range(1, steps + 1):  # noqa: B007
        length = (1 + math.sqrt(1 + 4 * smoothness * total)) / (2 * smoothness)
        share = length / (total + length)
        _differentiate(game, belief, share, extra, state, reply)
        slop = min(0.1 * gap, 0.1 * tol + 0.1 / (total + length))
        settled = reply_to(game, state.leader, length, slop, reply)
        lower, error = _try_step(game, belief, share, state, reply)
        sound = settled and error <= share * (divergence(state.leader, reply) / length + 0.1 * tol)
        if total > 0 and not sound and (smoothness < game.gamma or not settled):
            smoothness *= 3
            if smoothness < 1e3 * game.gamma + 1e9 * tol:
                continue
        smoothness, total = smoothness / 1.5, total + length
        gap = _accept(game, belief, length, state, reply) / total - lower
        if gap <= 0.98 * tol:
            break
        check_interrupt()
    _average(game, state, total, strategies)
    release(pool)
    return count


@step
def _start(pool: Any, game: Game, strategies: Strategies) -> Descent:
    """List every pair in the belief, with each index's mass spread evenly."""
    starts, hypotheses, mass = strategies.belief
    (indices, cells), actions, size = strategies.log_posterior.shape, len(strategies.policy), 0
    total = 0.0
    for s in range(indices):
        starts[s], count = size, count_pairs(game, s)
        total += starting_mass(game, s) if count else 0.0
        for i in range(count):
            hypotheses[size] = game.pairs.members[game.pairs.spans[s, 0] + i]
            mass[size] = starting_mass(game, s) / count
            size += 1
    starts[-1], lead = size, reals(pool, size)
    leader = Leader(starts, zeros(pool, indices), reals(pool, size))
    for s in range(indices):
        leader.log_mass[s] = math.log(starting_mass(game, s) / total)
        for j in span(starts, s):
            lead[j] = mass[j] = mass[j] / total
            leader.log_share[j] = -math.log(count_pairs(game, s))
    return Descent(
        Belief(starts, hypotheses, reals(pool, size)),
        leader,
        lead,
        zeros(pool, size),
        zeros(pool, actions),
        zeros(pool, (indices, cells)),
        reals(pool, (indices, cells)),
        reals(pool, (indices, cells)),
        reals(pool, (indices, cells)),
        reals(pool, cells),
        reals(pool, actions),
    )


@step
def _differentiate(
    game: Game, belief: Belief, share: float, extra: float, state: Descent, reply: Reply
) -> None:
    blend = state.blend
    for j in range(len(blend.mass)):
        blend.mass[j] = (1 - share) * belief.mass[j] + share * state.lead[j] + 1e-200
    infer(game.pairs, blend, extra, state.joint, state.marginal, state.log_posterior)
    for s in range(len(state.joint)):
        for j in span(blend.starts, s):
            pair_gradient(game, state.log_posterior, s, blend.hypotheses[j], reply.gradient[j])


@step
def _try_step(
    game: Game, belief: Belief, share: float, state: Descent, reply: Reply
) -> tuple[float, float]:
    """The lower bound after the step, and by how much the gradient overrates it."""
    blend, predicted = state.blend, 0.0
    for j in range(len(blend.mass)):
        blend.mass[j] = (1 - share) * belief.mass[j] + share * reply.weights[j]
        predicted += blend.mass[j] * reply.by_pair[j]
    infer(game.pairs, blend, 0.0, state.joint, state.marginal, state.scratch)
    value_actions(game, blend, state.joint, state.scratch, state.marginal, state.by_action)
    at_vertices(game, state.by_action)
    lower = least_allowed(state.by_action, game.pairs.allowed)
    return lower, predicted - dot(reply.policy, state.by_action)


@formula
def _accept(game: Game, belief: Belief, length: float, state: Descent, reply: Reply) -> float:
    """Keep the step. Returns the most that any pair has earned."""
    most = -math.inf
    for j in range(len(state.earned)):
        belief.mass[j], state.lead[j] = state.blend.mass[j], reply.weights[j]
        state.leader.log_share[j] = reply.tilted.log_share[j]
        state.earned[j] += length * reply.by_pair[j]
        most = max(most, state.earned[j])
    assign(state.leader.log_mass, reply.tilted.log_mass)
    for a in range(len(state.played)):
        weight = length * (game.floor[a] + game.free * reply.policy[a] + 1e-200)
        state.played[a] += weight
        for s in range(len(state.scored)):
            for d in range(a * game.pairs.outcomes, (a + 1) * game.pairs.outcomes):
                state.scored[s, d] += weight * state.log_posterior[s, d]
    return most


@formula
def _average(game: Game, state: Descent, total: float, strategies: Strategies) -> None:
    """The mean policy, and the geometric mean of the posteriors, which normalising only helps."""
    policy, _, log_posterior = strategies
    for a in range(len(policy)):
        moves = game.free > 0 and game.pairs.allowed[a]
        policy[a] = max(state.played[a] / total if moves else 0.0, game.floor[a])
    for d in range(log_posterior.shape[1]):
        for s in range(len(log_posterior)):
            log_posterior[s, d] = state.scored[s, d] / state.played[d // game.pairs.outcomes]
        log_normalise(log_posterior[:, d])


@part
class MirrorSearch(NamedTuple):
    max_steps: int

    def run(self, game: Game, strategies: Strategies, tol: float, warm: bool) -> int:
        return descend(game, strategies, tol, warm, self.max_steps)


@dataclass(frozen=True)
class MirrorDescent(CompiledSolver):
    """A first-order solver, for modest accuracy. It starts afresh each time."""

    max_steps: int = 100_000

    relative_tol: ClassVar[float] = 1e-3
    kernel, part = descend, MirrorSearch

    def memory(self, pairs: Pairs, capacity: int) -> float:
        return 8.0 * (capacity + len(pairs.allowed)) * (len(pairs.allowed) + 20)
