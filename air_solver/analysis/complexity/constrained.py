"""The constrained DEC as a mixed-integer programme, with a flag per hypothesis ruled out.

    minimise v  subject to  E_p gap_m <= v + z_m max gap_m,   E_p distance_m >= z_m,   z in {0, 1}

Distances are in units of epsilon².
"""

import time

import numpy as np

from air_solver.analysis.linear import Equilibrium, distribution, largest, minimise
from air_solver.arrays import Array

_BATCH = 20
_STRICTLY = 1 + 1e-9
_CLEARLY = 1 + 1e-5
_MAGNIFIED = 1e3
"""HiGHS's tolerances on the objective are absolute, and about 1e-6."""


def solve_constrained(gaps: Array, distances: Array, tol: float, seconds: float) -> Equilibrium:
    """min_p max{ gaps[m] @ p : distances[m] @ p <= 1 }, from two (N, K) arrays."""
    unit, deadline = float(gaps.max()) or 1.0, time.monotonic() + seconds
    # Ruling out needs a distance above 1. A programme can ask only for 1 or more, which is
    # the same unless 1 is the most on offer; then it must ask for clearly more.
    for needed in (1.0, _CLEARLY):
        found = _generate_hypotheses(gaps / unit, distances, needed, tol / unit, deadline)
        if found.upper - found.lower <= tol / unit or time.monotonic() > deadline:
            break
    return found._replace(lower=unit * found.lower, upper=unit * found.upper)


def _generate_hypotheses(
    gaps: Array, distances: Array, needed: float, tol: float, deadline: float
) -> Equilibrium:
    """Fewer hypotheses give a lower bound, so add only those that beat the last policy."""
    policy, lower = np.full(gaps.shape[1], 1 / gaps.shape[1]), 0.0
    met = np.zeros(len(gaps), dtype=np.bool_)
    tried: list[tuple[float, int, Array, Array]] = []
    while True:
        regrets = np.where(distances @ policy <= 1, gaps @ policy, -1)
        tried.append((max(float(regrets.max()), 0.0), len(tried), policy, regrets))
        missed = np.flatnonzero(~met & (regrets > lower + tol / 2))
        seconds = deadline - time.monotonic()
        if not len(missed) or min(tried)[0] <= lower + tol or seconds <= 0:
            break
        met[missed[largest(regrets[missed], _BATCH)]] = True
        if found := _programme(gaps[met], distances[met] / needed, seconds):
            lower, policy = max(lower, found[0]), _polish(gaps[met], distances[met], found[1])
    upper, _, policy, regrets = min(tried)
    belief = np.zeros(len(gaps))
    belief[regrets.argmax()] = regrets.max() >= 0
    return Equilibrium(policy, belief, min(lower, upper), upper)


def _programme(gaps: Array, distances: Array, seconds: float) -> tuple[float, Array] | None:
    """A lower bound and the best (p, v, z) found. SciPy's copy of HiGHS would print as it went."""
    import highspy
    from scipy import sparse

    count, actions = gaps.shape
    size, ones = actions + 1 + count, np.ones((count, 1))
    blocks = [
        [gaps, -ones, -sparse.diags_array(gaps.max(1))],
        [distances, None, -sparse.eye_array(count)],
        [np.ones((1, actions)), None, None],
    ]
    matrix = sparse.block_array(blocks, format="csr")
    least, most = (np.repeat(x, [count, count, 1]) for x in ([-np.inf, 0, 1], [0, np.inf, 1]))
    highs = highspy.Highs()
    options = {"output_flag": False, "mip_rel_gap": 1e-8, "time_limit": seconds}
    for name, value in options.items():
        highs.setOptionValue(name, value)
    highs.addVars(size, np.zeros(size), np.ones(size))
    highs.changeColCost(actions, _MAGNIFIED)
    highs.changeColsIntegrality(count, np.arange(actions + 1, size), np.ones(count, np.uint8))
    highs.addRows(len(least), least, most, matrix.nnz, matrix.indptr, matrix.indices, matrix.data)
    highs.run()
    found = highs.getSolution()
    bound = highs.getInfo().mip_dual_bound / _MAGNIFIED
    return (bound, np.array(found.col_value)) if found.value_valid else None


def _polish(gaps: Array, distances: Array, solution: Array) -> Array:
    """The best policy that strictly rules out the flagged hypotheses, at full precision."""
    actions = gaps.shape[1]
    out = solution[actions + 1 :] > 0.5
    result = minimise(
        np.append(np.zeros(actions), 1),
        A_ub=np.column_stack([np.where(out[:, None], -distances, gaps), out - 1]),
        b_ub=-_STRICTLY * out,
        A_eq=[np.append(np.ones(actions), 0)],
        b_eq=[1],
    )
    return distribution((solution if result is None else result.x)[:actions])
