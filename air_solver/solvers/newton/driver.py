"""The iteration: evaluate, price, revise the working set, step.

There are three attempts, each safer and slower than the one before. *Warm* and *bold* change the
working set at every step. *Careful* solves the game on a fixed set, adds what pricing finds and
starts afresh, so it only ever asks the interior-point method for what that method is sure of.
"""

import math
from typing import Any, NamedTuple

from air_solver.algebra.vectors import assign
from air_solver.compiling.decorators import formula, kernel, step
from air_solver.compiling.interrupt import check_interrupt
from air_solver.compiling.parts import part
from air_solver.compiling.pool import new_pool, release
from air_solver.games.game import Game, Strategies
from air_solver.games.response import new_response
from air_solver.games.terms import LOG_ROUNDING, backdrop, count_pairs, least_allowed
from air_solver.solvers.newton.advance import Move, advance, new_move
from air_solver.solvers.newton.iterate import Inference, Point, evaluate, new_inference, new_point
from air_solver.solvers.newton.levelling import can_level, level
from air_solver.solvers.newton.start import loosen, seed, spread_evenly, widen
from air_solver.solvers.newton.system import System, factor_system, new_system
from air_solver.solvers.newton.working_set import PAIRS_PER_RANK, Rules, price_outsiders, revise

WARM, BOLD, CAREFUL = range(3)

_WARM_STEPS = 30
_BOLD_STEPS = (40, 100)  # if all the pairs fit in the working set, and if they do not
_STEPS_PER_SET = 60  # of the careful attempt
_GOAL = 0.98  # of the tolerance; the rest covers the backdrop


@part
class Workspace(NamedTuple):
    rank: int
    all_pairs: int
    largest: int  # the most pairs that an index has room for
    point: Point
    spare: Point
    inference: Inference
    system: System
    move: Move


@kernel
def find_saddle(game: Game, strategies: Strategies, tol: float, warm: bool, steps: int) -> int:
    """Overwrite `strategies` with the best found in at most `steps` steps. Returns the number."""
    pool, tol = new_pool(), max(tol - 3 * LOG_ROUNDING * game.gamma, tol / 2)
    workspace = _new_workspace(pool, game)
    bold_steps = _BOLD_STEPS[int(workspace.all_pairs > len(workspace.point.hypotheses))]
    taken, best = 0, math.inf
    for tactic in range(WARM if warm else BOLD, CAREFUL + 1):
        budget = min(steps - taken, (_WARM_STEPS, bold_steps, steps)[tactic])
        count, best = _attempt(pool, game, strategies, workspace, tactic, budget, tol, best)
        taken += count
        if best <= _GOAL * tol:
            break
    release(pool)
    return taken


@step
def _new_workspace(pool: Any, game: Game) -> Workspace:
    pairs, indices, actions = game.pairs, len(game.log_reference), len(game.pairs.allowed)
    rank = pairs.rank
    capacity = all_pairs = largest = 0
    for s in range(indices):
        room = min(count_pairs(game, s), PAIRS_PER_RANK * rank)
        capacity, largest = capacity + room, max(largest, room)
        all_pairs += count_pairs(game, s)
    return Workspace(
        rank,
        all_pairs,
        largest,
        new_point(pool, actions, indices, capacity),
        new_point(pool, actions, indices, capacity),
        new_inference(pool, actions, indices, pairs.likelihood.shape[1]),
        new_system(pool, game, capacity, largest),
        new_move(pool, actions + capacity),
    )


@step
def _attempt(
    pool: Any,
    game: Game,
    strategies: Strategies,
    workspace: Workspace,
    tactic: int,
    steps: int,
    tol: float,
    best: float,
) -> tuple[int, float]:
    """Returns the steps taken, and the least gap seen so far: that of `strategies`."""
    rank, all_pairs, largest, point, spare, inference, system, move = workspace
    warm, careful = tactic == WARM, tactic == CAREFUL
    extra = backdrop(game.gamma, game.pairs.outcomes, tol)
    size, intake, keep = _appetite(game, workspace, careful)
    response = new_response(pool, game.pairs, min(largest, intake))
    seed(game, strategies, warm, size, PAIRS_PER_RANK * rank, inference.scratch, point)
    age = 0  # steps since the slacks were set
    for count in range(steps + 1):
        upper = evaluate(game, point, extra, inference)
        lower = least_allowed(point.value, game.pairs.allowed)
        gap = inner_gap = upper - lower
        complete, goal = point.starts[-1] == all_pairs, lower + _GOAL * tol
        # A warm start's first steps would price pairs against a policy that is about to move.
        early = warm and count < min(2, steps) and gap > tol
        priced = not complete and (not early or can_level(game, point, inference, goal))
        if priced:
            gap = price_outsiders(game, inference, response) - lower
        levelled = (priced or complete) and can_level(game, point, inference, goal)
        gap = min(gap, _GOAL * tol) if levelled else gap
        last = gap <= _GOAL * tol or count == steps or not inner_gap < math.inf
        if (priced or complete) and gap < best and (last or careful or not warm):
            best = gap
            _publish(point, inference, strategies)
            if levelled:
                level(inference, strategies.log_posterior)
        if last:
            break
        if age == 0 and warm:
            loosen(game, point, lower, tol)
        elif age == 0:
            margin = gap if careful else 0.3 * gap
            widen(game, point, lower - margin, upper + margin)
        settled = inner_gap < max(1e-3 * gap, tol / 2) or age > _STEPS_PER_SET
        age += 1
        if settled if careful else largest > 1:
            enough = keep + (1.2 if warm else 2.0) * rank
            thin = warm and count == 0 and not keep
            rules = Rules(rank, tol, inner_gap, enough, priced, keep, thin)
            gained = revise(game, point, inference, response, rules, spare)
            point, spare = spare, point
            if careful and gained:
                spread_evenly(game, point)
                age = 0
                continue
        factor_system(game, point, inference, system)
        advance(game, point, system, move, tol, careful)
        if all_pairs * rank > 50_000 or rank > 200:
            check_interrupt()
    return count, best


@formula
def _appetite(game: Game, workspace: Workspace, careful: bool) -> tuple[int, int, int]:
    """How many pairs an index starts with, may gain at a time, and keeps even if they are idle."""
    rank, limit = workspace.rank, PAIRS_PER_RANK * workspace.rank
    if careful:
        return limit if workspace.largest < limit else 2 * rank, rank + 1, limit
    if game.gamma == 0:
        # With no curvature a pair costs little, and one that is dropped is soon wanted again.
        return 2 * rank, 3 * rank, 2 * rank
    # The dearer pricing is beside a step, the more pairs it should bring.
    share = min(0.2 + workspace.all_pairs / (400 * len(workspace.point.primal)), 0.6)
    return 1 + int(1.7 * math.sqrt(rank)), 1 + int(share * min(rank, 40 + rank // 10)), 0


@step
def _publish(point: Point, inference: Inference, strategies: Strategies) -> None:
    policy, (starts, hypotheses, mass), log_posterior = strategies
    assign(policy, inference.policy)
    assign(starts, point.starts)
    for j in range(starts[-1]):
        hypotheses[j], mass[j] = point.hypotheses[j], point.primal[point.actions + j]
    for s in range(len(log_posterior)):
        assign(log_posterior[s], inference.log_posterior[s])
