"""The terms of the objective, which the certificate and both compiled solvers share.

    joint[s, a, o] = sum over the pairs of index s of mass * likelihood[m, a, o]
    score[s, a, o] = gamma * (log_posterior[s, a, o] - log q[s])
    gradient[pair, a] = gaps[m, a] - gaps[m, comparator] - sum_o likelihood[m, a, o] score[s, a, o]

A pair's value is its gradient averaged over the policy, and an action's over the belief.
"""

import math

from air_solver.algebra.logarithm import log_of
from air_solver.algebra.vectors import add_multiple, less_products
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.lanes import less, repeat, total
from air_solver.games.game import STOCHASTIC, Belief, Game, Pairs

LOG_ROUNDING = 2e-15
"""What rounding can do to a mean of logarithms. A bracket widens by gamma times this each way."""


@formula
def count_pairs(game: Game, s: int) -> int:
    """How many pairs index s has."""
    spans = game.pairs.spans
    return spans[s, 1] - spans[s, 0] if game.log_reference[s] > -math.inf else 0


@formula
def is_pair(pairs: Pairs, s: int, m: int) -> bool:
    """Whether hypothesis m, once a pair of index s, still is one now that the actions differ."""
    return 0 <= m < len(pairs.gaps) and (pairs.kind != STOCHASTIC or pairs.gaps[m, s] == 0)


@formula
def comparator_gap(pairs: Pairs, s: int, m: int) -> float:
    return pairs.gaps[m, pairs.comparator[s]] if pairs.comparator[s] >= 0 else 0.0


@formula
def span(starts: Array, s: int) -> range:
    """Where index s's pairs are listed. The `max` tells LLVM that no position counts backwards."""
    return range(max(starts[s], 0), starts[s + 1])


@formula
def backdrop(gamma: float, outcomes: int, tol: float) -> float:
    """A chance to grant every outcome, which keeps all scores finite and costs under tol / 100."""
    return 2e-4 * tol / max(gamma * outcomes, 2e5 * tol)


@step
def infer(
    pairs: Pairs, belief: Belief, extra: float, joint: Array, marginal: Array, log_posterior: Array
) -> None:
    """Bayes' rule, with `extra` added to each likelihood: fill the last three arguments."""
    indices, cells = joint.shape
    marginal[:] = 1e-300
    for s in range(indices):
        row = joint[s]
        row[:] = 0.0
        for j in span(belief.starts, s):
            likelihood, mass = pairs.likelihood[belief.hypotheses[j]], belief.mass[j]
            for d in range(cells):
                row[d] += mass * (likelihood[d] + extra)
        add_multiple(marginal, 1.0, row)
    for s in range(indices):
        logs, row = log_posterior[s], joint[s]
        for d in range(cells):
            logs[d] = log_of(row[d] / marginal[d])


@step
def value_actions(
    game: Game, belief: Belief, joint: Array, log_posterior: Array, cell_sums: Array, out: Array
) -> None:
    """out[a] = the gradient's mean over the belief. `cell_sums` is scratch, one per cell."""
    pairs, actions = game.pairs, len(out)
    out[:] = 0.0
    cell_sums[:] = 0.0
    for s in range(len(joint)):
        if belief.starts[s] == belief.starts[s + 1]:
            continue
        for j in span(belief.starts, s):
            m, mass = belief.hypotheses[j], belief.mass[j]
            gaps, offset = pairs.gaps[m], comparator_gap(pairs, s, m)
            for a in range(actions):
                out[a] += mass * (gaps[a] - offset)
        log_reference = game.log_reference[s]
        for d in range(len(cell_sums)):
            term = joint[s, d] * (log_posterior[s, d] - log_reference)
            cell_sums[d] += term if joint[s, d] > 0 else 0.0
    for a in range(actions):
        for o in range(pairs.outcomes):
            out[a] -= game.gamma * cell_sums[a * pairs.outcomes + o]


@formula
def weigh_cells(game: Game, policy: Array, out: Array) -> None:
    """out[cell] = gamma * policy[its action]."""
    for a in range(len(policy)):
        for o in range(game.pairs.outcomes):
            out[a * game.pairs.outcomes + o] = game.gamma * policy[a]


@formula
def weigh_scores(game: Game, cell_weights: Array, log_posterior: Array, s: int, out: Array) -> None:
    """out[cell] = policy * score for index s, or 0 where the posterior is 0."""
    log_reference = game.log_reference[s]
    for d in range(len(cell_weights)):
        term = cell_weights[d] * (log_posterior[s, d] - log_reference)
        out[d] = term if log_posterior[s, d] > -math.inf else 0.0


@formula
def at_vertices(game: Game, values: Array) -> None:
    """Turn each action's value into that of the policy which gives it all that the floor leaves.

    Those policies are the vertices of the learner's set, so a solver that sees only their values
    need know nothing of the floor.
    """
    if game.free < 1:
        held = mean_of(game.floor, values)
        for a in range(len(game.floor)):
            values[a] = held + game.free * values[a] if game.free > 0 else held


@formula
def mean_of(policy: Array, values: Array) -> float:
    """An action that is not played counts for nothing, even if its value is infinite."""
    mean = 0.0
    for a in range(len(policy)):
        mean += policy[a] * values[a] if policy[a] > 0 else 0.0
    return mean


@formula
def pair_value(pairs: Pairs, policy: Array, weighted_scores: Array, s: int, m: int) -> float:
    gains = less_products(repeat(0.0), policy, pairs.gaps[m])
    losses = less_products(repeat(0.0), weighted_scores, pairs.likelihood[m])
    return total(less(losses, gains, repeat(1.0))) - comparator_gap(pairs, s, m)


@formula
def pair_gradient(game: Game, log_posterior: Array, s: int, m: int, out: Array) -> None:
    """Write the pair's gradient, one entry per vertex. The posterior must be positive."""
    pairs, outcomes, log_reference = game.pairs, game.pairs.outcomes, game.log_reference[s]
    likelihood, logs, gaps = pairs.likelihood[m], log_posterior[s], pairs.gaps[m]
    offset, actions = comparator_gap(pairs, s, m), len(pairs.allowed)
    if outcomes == 2:  # the common case, which vectorises only with the count spelled out
        for a in range(actions):
            gain = likelihood[2 * a] * (logs[2 * a] - log_reference)
            gain += likelihood[2 * a + 1] * (logs[2 * a + 1] - log_reference)
            out[a] = gaps[a] - offset - game.gamma * gain
    else:
        for a in range(actions):
            gain = 0.0
            for d in range(max(a * outcomes, 0), (a + 1) * outcomes):
                gain += likelihood[d] * (logs[d] - log_reference)
            out[a] = gaps[a] - offset - game.gamma * gain
    at_vertices(game, out)


@formula
def least_allowed(values: Array, allowed: Array) -> float:
    least = math.inf
    for a in range(len(allowed)):
        if allowed[a] and not values[a] >= least:
            least = values[a] if values[a] == values[a] else -math.inf
    return least


@formula
def starting_mass(game: Game, s: int) -> float:
    """The reference, with a floor from which a solver can still reach an index that matters."""
    return math.exp(max(game.log_reference[s], -12.0))


@formula
def in_order(lower: float, upper: float, rounding: float) -> tuple[float, float]:
    """A bracket with room for its `rounding`. Bounds that have crossed show as much again."""
    return min(lower, upper) - rounding, max(upper, lower) + rounding


@step
def relative_entropy(x: float, y: float) -> float:
    """x log(x / y) - x + y."""
    if x == 0:
        return y
    excess = (x - y) / y
    if abs(excess) < 1e-4:
        return y * excess**2 * (1 / 2 - excess * (1 / 6 - excess / 12))
    return x * (math.log1p(excess) if abs(excess) < 0.01 else math.log(x / y)) - y * excess
