"""The Newton system, as an arrow matrix.

With F the working pairs' likelihoods, G their gradients and c = gamma * policy, a step solves

    (A - F diag(c / marginal) F' + slack / mass) d_mass - G d_policy = right side + a constant
    G' d_mass + (slack / policy) d_policy = right side + a constant

with both changes summing to zero. A has one block per index, F diag(c / joint[s]) F'.

*Coupled*, the usual form, keeps those blocks. Its border is the sum constraints, the change of
the marginal (less one outcome per action, which the others determine) and the policy. *Merged*
folds all that into one block, and is smaller when there are fewer pairs than border columns.
"""

from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.arrow import ROUNDING, Arrow, factor, new_arrow, substitute
from air_solver.algebra.product import PANEL, clear, subtract_product
from air_solver.algebra.vectors import assign
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.parts import part
from air_solver.compiling.pool import integers, reals
from air_solver.games.game import Game
from air_solver.games.terms import pair_gradient, span
from air_solver.solvers.newton.iterate import Inference, Point, curvature, is_free, weigh_curvature


@part
class System(NamedTuple):
    merged: bool
    arrow: Arrow
    columns: Array  # likelihoods, and if merged gradients, one pair per column of the arrow
    weights: Array  # one per row of `columns`
    blocks: Array  # where the arrow's blocks start
    possible: Array  # the cells that can occur
    cells: Array  # those in the border
    sizes: Array  # how many blocks and border columns there are now
    vector: Array


@step
def new_system(pool: Any, game: Game, capacity: int, largest_block: int) -> System:
    actions, cells = len(game.pairs.allowed), game.pairs.likelihood.shape[1]
    border = 2 + max(game.pairs.possible.sum(), actions)
    merged = capacity < border
    width = capacity + 1 if merged else (largest_block if cells else 1) + border
    height = capacity + (1 if merged else border)
    arrow = new_arrow(pool, height, width)
    possible, count = integers(pool, cells), 0
    for d in range(cells):
        possible[count] = d
        count += game.pairs.possible[d]
    return System(
        merged,
        arrow,
        reals(pool, (cells + actions, arrow.rows.shape[1])),
        reals(pool, cells + actions),
        integers(pool, max(capacity, len(game.log_reference)) + 1),
        possible[:count],
        integers(pool, cells),
        integers(pool, 2),
        reals(pool, height),
    )


@formula
def factor_system(game: Game, point: Point, inference: Inference, system: System) -> None:
    if system.merged:
        _assemble_merged(game, point, inference, system)
    else:
        _assemble_coupled(game, point, inference, system)
    factor(system.arrow, system.blocks[: system.sizes[0] + 1], system.sizes[1])


@step
def _assemble_coupled(game: Game, point: Point, inference: Inference, system: System) -> None:
    rows, actions, size = system.arrow.rows, point.actions, point.starts[-1]
    cells = system.cells[: _choose_cells(game, inference, system.cells)]
    border = 1 + len(cells) + (actions + 1 if game.free > 0 else 0)
    edge, blocks = rows.shape[1] - border, 0
    for s in range(len(inference.joint)):
        start, end = point.starts[s], point.starts[s + 1]
        coupled = len(inference.scratch) > 0 and end > start + 1  # otherwise the block is diagonal
        weigh_curvature(inference, s)
        for j in span(point.starts, s):
            if j == start or not coupled:
                system.blocks[blocks] = j
                blocks += 1
            m, diagonal = point.hypotheses[j], edge - (end - j if coupled else 1)
            likelihood, row = game.pairs.likelihood[m], rows[j, edge:]
            clear(rows, j, diagonal - (j - start) % PANEL if coupled else diagonal)
            rows[j, diagonal] = point.slack[actions + j] / point.primal[actions + j]
            if not coupled:
                rows[j, diagonal] += curvature(likelihood, inference.scratch)
            system.arrow.weights[j] = row[0] = 1.0
            for i in range(len(cells)):
                row[1 + i] = likelihood[np.uintp(cells[i])]
            if game.free > 0:
                pair_gradient(game, inference.log_posterior, s, m, row[1 + len(cells) :])
        if coupled:
            _add_block(game, point, inference.scratch, system, s, edge - end)
    system.blocks[blocks], system.sizes[0], system.sizes[1] = size, blocks, border
    _assemble_border(game, point, inference, system, cells)


@formula
def _choose_cells(game: Game, inference: Inference, cells: Array) -> int:
    """List each played action's possible outcomes but the likeliest, the safest to infer."""
    count, outcomes, marginal = 0, game.pairs.outcomes, inference.marginal
    for first in range(0, len(marginal), max(outcomes, 1)):
        likeliest, played = -1, inference.cell_weights[first] > 1e-100 * game.gamma
        for d in range(first, first + outcomes * played):
            if game.pairs.possible[d] and likeliest < 0:
                likeliest = d
            elif game.pairs.possible[d]:
                cells[count] = d if marginal[d] <= marginal[likeliest] else likeliest
                likeliest = likeliest + d - cells[count]
                count += 1
    return count


@formula
def _add_block(game: Game, point: Point, metric: Array, system: System, s: int, shift: int) -> None:
    """Add F diag(metric) F' for index s, whose pair j owns column j + shift."""
    columns, weights, possible = system.columns, system.weights, system.possible
    start, end = point.starts[s], point.starts[s + 1]
    if game.pairs.outcomes == 2:
        _add_binary_block(game, point, metric, system, s, shift)
        return
    for i in range(len(possible)):
        clear(columns, i, start + shift)
        weights[i] = -metric[np.uintp(possible[i])]
    for j in span(point.starts, s):
        likelihood, column = game.pairs.likelihood[point.hypotheses[j]], np.uintp(j + shift)
        for i in range(len(possible)):
            columns[i, column] = likelihood[np.uintp(possible[i])]
    _subtract_gram(system, start, end, shift, len(possible))


@formula
def _add_binary_block(
    game: Game, point: Point, metric: Array, system: System, s: int, shift: int
) -> None:
    """With two outcomes it takes half the terms: as f + g = 1, and with t = x + y,

    x f f' + y g g' = (x f - y g) (x f' - y g') / t + x y / t.
    """
    columns, weights, actions = system.columns, system.weights, point.actions
    start, end = point.starts[s], point.starts[s + 1]
    weights[actions] = 0.0
    for a in range(actions):
        clear(columns, a, start + shift)
        weights[a] = -(metric[2 * a] + metric[2 * a + 1] + 1e-300)
        weights[actions] += metric[2 * a] / weights[a] * metric[2 * a + 1]
        metric[2 * a], metric[2 * a + 1] = (
            metric[2 * a] / weights[a],
            metric[2 * a + 1] / weights[a],
        )
    clear(columns, actions, start + shift)
    for j in span(point.starts, s):
        chances, column = game.pairs.likelihood[point.hypotheses[j]], np.uintp(j + shift)
        for a in range(actions):
            columns[a, column] = (
                metric[2 * a] * chances[2 * a] - metric[2 * a + 1] * chances[2 * a + 1]
            )
        columns[actions, column] = 1.0
    _subtract_gram(system, start, end, shift, actions + 1)


@formula
def _subtract_gram(system: System, start: int, end: int, shift: int, terms: int) -> None:
    rows, columns = system.arrow.rows, system.columns
    for r in range(start, end, PANEL):
        panel, upper = (r, min(r + PANEL, end)), (r + shift, end + shift)
        subtract_product(rows, panel, upper, columns, shift, system.weights, columns, (0, terms))


@formula
def _assemble_border(
    game: Game, point: Point, inference: Inference, system: System, cells: Array
) -> None:
    """The border's own corner. The order of its rows gives every pivot a known sign."""
    (rows, signs, _), size, border = system.arrow, point.starts[-1], system.sizes[1]
    shift, marginal = rows.shape[1] - border - size, inference.marginal
    for r in range(size, size + border):
        clear(rows, r, size + shift)
        signs[r] = -1.0
    following = 0  # the first cell of the next action
    for i in range(len(cells)):  # the covariance of an action's outcomes, over gamma * policy
        r, d = size + 1 + i, cells[i]
        share, signs[r] = marginal[d] / inference.cell_weights[d], 1.0
        if d >= following:
            following = d - d % game.pairs.outcomes + game.pairs.outcomes
        for k in range(i, len(cells)):
            if cells[k] >= following:
                break
            rows[r, r + shift + k - i] = -share * marginal[cells[k]]
        rows[r, r + shift] += share * (1 + 8 * ROUNDING)
    if game.free > 0:
        for a in range(point.actions):
            r = size + 1 + len(cells) + a
            rows[r, r + shift] = -point.slack[a] / point.primal[a] if is_free(game, a) else -1e200
            rows[r, -1] = 1.0
        signs[size + border - 1] = 1.0


@step
def _assemble_merged(game: Game, point: Point, inference: Inference, system: System) -> None:
    (rows, signs, _), columns, weights = system.arrow, system.columns, system.weights
    actions, size, cells = point.actions, point.starts[-1], len(inference.marginal)
    shift, gradient = rows.shape[1] - 1 - size, weights[cells:]
    for j in range(size + 1):
        clear(rows, j, shift)
        rows[j, -1], signs[j] = (1.0, 1.0) if j < size else (0.0, -1.0)
    for s in range(len(inference.joint)):
        if point.starts[s + 1] > point.starts[s]:
            weigh_curvature(inference, s)
            _add_block(game, point, inference.scratch, system, s, shift)
    for d in range(cells + actions):
        clear(columns, d, shift)
    for s in range(len(inference.joint)):
        for j in span(point.starts, s):
            m, diagonal = point.hypotheses[j], rows[j, j + shift]
            barrier = point.slack[actions + j] / point.primal[actions + j]
            rows[j, j + shift] = diagonal * (1 + 8 * ROUNDING) + barrier
            pair_gradient(game, inference.log_posterior, s, m, gradient)
            centre = _mobile_mean(game, point, gradient)
            for d in range(cells):
                columns[d, j + shift] = game.pairs.likelihood[m, d]
            for a in range(actions):
                columns[cells + a, j + shift] = gradient[a] - centre
    for d in range(cells):
        weights[d] = inference.cell_weights[d] / inference.marginal[d]
    for a in range(actions):
        weights[cells + a] = -_mobility(game, point, a)
    _subtract_gram(system, 0, size, shift, cells + actions)
    system.blocks[0], system.blocks[1], system.sizes[0], system.sizes[1] = 0, size, 1, 1


@formula
def _mobility(game: Game, point: Point, a: int) -> float:
    """How far action a's probability falls for each unit by which its value rises."""
    return point.primal[a] / point.slack[a] if is_free(game, a) else 0.0


@formula
def _mobile_mean(game: Game, point: Point, values: Array) -> float:
    """The shift of `values` that leaves the policy's sum unchanged."""
    mean, total = 0.0, 1e-300
    for a in range(point.actions):
        mean += _mobility(game, point, a) * values[a]
        total += _mobility(game, point, a)
    return mean / total


@step
def solve_system(game: Game, point: Point, system: System, change: Array) -> None:
    """Replace the right side, laid out like `point.primal`, by the step."""
    actions, size, vector, border = point.actions, point.starts[-1], system.vector, system.sizes[1]
    for j in range(size):
        vector[j] = change[actions + j]
    vector[size : size + border] = 0.0
    policy_rows = vector[size + border - 1 - actions :]
    gradients = system.columns[len(system.cells) :]
    shift = gradients.shape[1] - 1 - size
    if system.merged:
        centre = _mobile_mean(game, point, change)
        for a in range(actions):
            change[a] = _mobility(game, point, a) * (change[a] - centre)
            for j in range(size):
                vector[j] += gradients[a, j + shift] * change[a]
    elif game.free > 0:
        assign(policy_rows[:actions], change)
    substitute(system.arrow, system.blocks[: system.sizes[0] + 1], border, vector)
    for j in range(size):
        change[actions + j] = vector[j]
    for a in range(actions):
        if not is_free(game, a):
            change[a] = 0.0
        elif system.merged:
            for j in range(size):
                change[a] -= _mobility(game, point, a) * gradients[a, j + shift] * vector[j]
        else:
            change[a] = -policy_rows[a]
