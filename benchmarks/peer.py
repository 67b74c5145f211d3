"""The peer: a game written by hand in CVXPY, from either player's side, at default tolerances."""

import time
import warnings
from collections.abc import Callable

import cvxpy as cp
import numpy as np
from scipy import sparse

import air_solver as air
from air_solver.games.game import every_pair

BACKENDS = [name for name in ("ECOS", "CLARABEL") if name in cp.installed_solvers()]


def learner(problem: air.AIR | air.MAIR) -> cp.Problem:
    """Minimise over the policy and the update rule: the product's own statement."""
    return air.Conic().formulate(problem)


def adversary(problem: air.AIR | air.MAIR) -> cp.Problem:
    """Maximise over the belief."""
    index, hypothesis = every_pair(problem.game)
    rewards, (_, actions, outcomes) = problem.models.rewards[hypothesis], problem.models.shape
    best = rewards[np.arange(len(index)), problem.game.pairs.comparator[index]]
    likelihood = problem.models.likelihood[hypothesis].reshape(len(index), -1)
    members = [index == s for s in np.unique(index)]
    to_joint = sparse.block_diag([sparse.csr_array(likelihood[rows].T) for rows in members], "csr")
    belief, value = cp.Variable(len(index), nonneg=True), cp.Variable()
    joint, marginal = (
        cp.Variable((len(members), actions * outcomes)),
        cp.Variable(actions * outcomes),
    )
    entropy = cp.sum(cp.rel_entr(joint, cp.outer(np.ones(len(members)), marginal)), axis=0)
    information = cp.sum(cp.reshape(entropy, (actions, outcomes), order="C"), axis=1)
    regret = (best + problem.log_reference[index] / problem.eta)[:, None] - rewards
    constraints = [
        cp.sum(belief) == 1,
        cp.vec(joint, order="C") == to_joint @ belief,
        marginal == cp.sum(joint, axis=0),
        belief @ regret - information / problem.eta >= value,
    ]
    return cp.Problem(cp.Maximize(value), constraints)


Configuration = tuple[Callable[..., cp.Problem], str]


def seconds(problem: air.AIR | air.MAIR, configuration: Configuration) -> float:
    """CPU time in the backend alone, without CVXPY's compiling; infinite if it gives no number."""
    side, backend = configuration
    program = side(problem)
    data, chain, inverse = program.get_problem_data(backend, ignore_dpp=True, solver_opts={})
    started = time.process_time()
    answer = chain.solve_via_data(program, data)
    elapsed = time.process_time() - started
    try:
        with warnings.catch_warnings(action="ignore"):
            program.unpack_results(answer, chain, inverse)
    except cp.SolverError:
        return np.inf
    return elapsed


def fastest(problem: air.AIR | air.MAIR) -> tuple[float, Configuration]:
    """The best time of the four configurations, and the one that took it."""
    options = [(side, backend) for side in (learner, adversary) for backend in BACKENDS]
    return min(((seconds(problem, option), option) for option in options), key=lambda x: x[0])
