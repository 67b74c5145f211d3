"""The adversary's best response: the value of every pair against a policy and an update rule."""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.product import clear, padded, subtract_product
from air_solver.algebra.vectors import dot
from air_solver.arrays import Array
from air_solver.compiling.decorators import formula, step
from air_solver.compiling.interrupt import check_interrupt
from air_solver.compiling.parts import part
from air_solver.compiling.pool import integers, reals
from air_solver.games.game import STOCHASTIC, Game, Pairs, Strategies
from air_solver.games.terms import count_pairs, pair_value, weigh_cells, weigh_scores

_CHUNK = 32
_BETWEEN_CHECKS = 2**14 - 1


@part
class Response(NamedTuple):
    """The best pairs found. Hypotheses are dealt into buckets, and each keeps its best per index.

    That is cheaper than keeping the top few overall, and gives pairs that differ more.
    """

    values: Array  # (buckets, S)
    hypotheses: Array  # (buckets, S); -1 if no pair beat the value that the bucket started with
    cell_weights: Array
    scores: Array  # policy * score for one index
    all_scores: Array  # (cells, S), for pricing by a product
    products: Array  # (chunk, S), likewise


@formula
def _suits_a_product(pairs: Pairs) -> bool:
    """Whether hypotheses meet many indices each, or are so many that reading them in order wins."""
    out_of_cache = pairs.likelihood.size > 2**20 and len(pairs.comparator) <= 32
    return pairs.full > 0 or (pairs.kind == STOCHASTIC and out_of_cache)


@formula
def _in_product(game: Game, s: int) -> bool:
    pairs, count = game.pairs, count_pairs(game, s)
    return count > 0 and _suits_a_product(pairs) and (pairs.full == 0 or pairs.spans[s, 0] == 0)


@step
def new_response(pool: Any, pairs: Pairs, buckets: int) -> Response:
    indices, cells = len(pairs.comparator), pairs.likelihood.shape[1]
    width = padded(indices) if _suits_a_product(pairs) else 0
    return Response(
        reals(pool, (buckets, indices)),
        integers(pool, (buckets, indices)),
        reals(pool, cells),
        reals(pool, cells),
        reals(pool, (cells, width)),
        reals(pool, (_CHUNK, width)),
    )


@formula
def open_buckets(response: Response, s: int, threshold: float) -> None:
    """Look for pairs of index s that are worth more than `threshold`."""
    for bucket in range(len(response.values)):
        response.values[bucket, s], response.hypotheses[bucket, s] = threshold, -1


@step
def price_pairs(game: Game, policy: Array, log_posterior: Array, response: Response) -> float:
    """Fill the opened buckets, and return the largest value in them."""
    weigh_cells(game, policy, response.cell_weights)
    if _suits_a_product(game.pairs):
        _price_by_product(game, policy, log_posterior, response)
    _price_one_by_one(game, policy, log_posterior, response)
    best = -math.inf
    for bucket in range(len(response.values)):
        for s in range(len(game.log_reference)):
            if count_pairs(game, s):
                best = max(best, response.values[bucket, s])
    return best


@step
def best_responses(
    pool: Any, game: Game, strategies: Strategies, buckets: int
) -> tuple[float, Response]:
    """The best pair's value, and the best pairs."""
    response = new_response(pool, game.pairs, buckets)
    for s in range(len(game.log_reference)):
        open_buckets(response, s, -math.inf)
    return price_pairs(game, strategies.policy, strategies.log_posterior, response), response


@formula
def _offer(response: Response, bucket: int, s: int, m: int, value: float) -> None:
    if not value <= response.values[bucket, s]:
        response.values[bucket, s] = value if value == value else math.inf
        response.hypotheses[bucket, s] = m


@formula
def _price_one_by_one(game: Game, policy: Array, log_posterior: Array, response: Response) -> None:
    pairs, bucket = game.pairs, 0
    for s in range(len(game.log_reference)):
        if _in_product(game, s) or not count_pairs(game, s):
            continue
        weigh_scores(game, response.cell_weights, log_posterior, s, response.scores)
        first = pairs.spans[s, 0]
        for i in range(first, first + count_pairs(game, s)):
            m = pairs.members[i]
            _offer(response, bucket, s, m, pair_value(pairs, policy, response.scores, s, m))
            bucket = bucket + 1 if bucket + 1 < len(response.values) else 0


@formula
def _price_by_product(game: Game, policy: Array, log_posterior: Array, response: Response) -> None:
    likelihood, gaps = game.pairs.likelihood, game.pairs.gaps
    hypotheses, cells = game.pairs.full or len(gaps), likelihood.shape[1]
    indices, comparator = len(game.log_reference), game.pairs.comparator
    all_scores, products, ones = response.all_scores, response.products, response.scores
    for d in range(cells):
        clear(all_scores, d, 0)
    for s in range(indices):
        if _in_product(game, s):
            weigh_scores(game, response.cell_weights, log_posterior, s, all_scores[:, s])
    ones[:] = 1.0
    bucket, any_comparator = 0, game.pairs.full > 0
    for first in range(0, hypotheses, _CHUNK):
        count = min(_CHUNK, hypotheses - first)
        for i in range(count):
            clear(products, i, 0)
        subtract_product(
            products, (0, count), (0, indices), likelihood.T, first, ones, all_scores, (0, cells)
        )
        for i in range(count):
            row = gaps[first + i]
            shortfall = dot(policy, row)
            values, bars = products[i], response.values[bucket]
            for s in range(indices):
                gap = row[np.uintp(comparator[s])]
                value = shortfall - gap + values[s]
                if not value <= bars[s] and (any_comparator or gap == 0) and _in_product(game, s):
                    _offer(response, bucket, s, first + i, value)
            bucket = bucket + 1 if bucket + 1 < len(response.values) else 0
        if first and not first & _BETWEEN_CHECKS:
            check_interrupt()
