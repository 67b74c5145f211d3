"""`Conic`: the game stated in CVXPY. It is the readable reference, and not the fast one."""

import contextlib
import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.games.game import Game, Pairs, Strategies, every_pair
from air_solver.games.problem import Problem
from air_solver.solvers.solver import Search, Solver

# At their defaults these solvers often stop with a certified gap above 1e-6.
_SETTINGS = {
    "CLARABEL": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12},
    "ECOS": {"abstol": 1e-12, "reltol": 1e-12, "feastol": 1e-12, "max_iters": 200},
}


@dataclass(frozen=True)
class Conic(Solver):
    """Solve through CVXPY, with "CLARABEL" or "ECOS". Unreliable at small eta or references."""

    backend: str = "CLARABEL"

    relative_tol: ClassVar[float] = 1e-3

    def __post_init__(self) -> None:
        name = checks.choice(str(self.backend).upper(), "backend", _SETTINGS)
        object.__setattr__(self, "backend", name)

    def formulate(self, problem: Problem) -> Any:
        """The `cvxpy.Problem` whose optimal value is `problem`'s. See its `var_dict["policy"]`."""
        program = _Program(problem.game, 1.0, problem.pinned_mass())
        program.assign(problem.game)
        return program.problem

    def memory(self, pairs: Pairs, capacity: int) -> float:
        return 400.0 * capacity * (pairs.likelihood.shape[1] + len(pairs.allowed))

    def prepare(self, pairs: Pairs) -> Search:
        import cvxpy as cp

        if self.backend not in cp.installed_solvers():
            raise InputError(
                f'{self.backend} is not installed; install it, or use Conic("CLARABEL").'
            )
        programs: dict[bytes, _Program] = {}

        def search(game: Game, strategies: Strategies, tol: float, warm: bool) -> int:
            masks = pairs.allowed, np.isfinite(game.log_reference), [game.free > 0, game.free < 1]
            shape = np.hstack(masks).tobytes()
            # A forecast's pair, or a context's tables, are other constants each round.
            shape += pairs.gaps.tobytes() + pairs.likelihood.tobytes()
            if shape not in programs:
                programs.clear()
                programs[shape] = _Program(game, float(np.ptp(pairs.gaps)) or 1.0)
            programs[shape].assign(game)
            return programs[shape].solve(self.backend, game, strategies)

        return search


class _Program:
    """The learner's side of the game, in rewards divided by `unit`:

        minimise value, such that for every pair (m, s)
            regret[pair] @ policy + gamma * (log q[s] + sum(likelihood[m] * cost[s])) <= value,
        where cost[s, a, o] >= policy[a] * -log Q(s | a, o), a relative entropy in policy * Q.

    The belief is the multiplier of the pairs' constraints. Gamma, the reference and the floor
    are parameters, so CVXPY compiles an episode's program once.
    """

    def __init__(self, game: Game, unit: float, belief: Array | None = None) -> None:
        import cvxpy as cp
        from scipy import sparse

        pairs, outcomes = game.pairs, game.pairs.outcomes
        self.unit, self.pairs = unit, pairs
        self.index, self.hypotheses = index, hypotheses = every_pair(game)
        self.live, group = np.unique(index, return_inverse=True)
        gaps, comparator = pairs.gaps[hypotheses], pairs.comparator[index]
        regret = gaps - np.where(comparator < 0, 0, gaps[np.arange(len(gaps)), comparator])[:, None]

        value = cp.Variable(name="value")
        self.policy = cp.Variable(len(pairs.allowed), nonneg=True, name="policy")
        self.floor = cp.Parameter(len(pairs.allowed), name="floor")
        if game.free == 0:
            constraints = [self.policy == self.floor]
        else:
            constraints = [cp.sum(self.policy) == 1]
            constraints += [self.policy >= self.floor] if game.free < 1 else []
            constraints += [] if pairs.allowed.all() else [self.policy[~pairs.allowed] == 0]
        payoff = regret[:, : len(pairs.allowed)] / unit @ self.policy

        self.gamma = cp.Parameter(nonneg=True, name="gamma")
        self.offset = cp.Parameter(len(self.live), name="gamma * log reference")
        if outcomes:
            shape = len(self.live), pairs.likelihood.shape[1]
            self.posterior = cp.Variable(shape, name="policy * posterior")
            cost = cp.Variable(shape, name="cost")
            played = self.policy[np.arange(shape[1]) // outcomes]
            columns = group[:, None] * shape[1] + np.arange(shape[1])
            rows = np.arange(columns.size + 1, step=shape[1])
            entries = pairs.likelihood[hypotheses].ravel(), columns.ravel(), rows
            likelihood = sparse.csr_array(entries, shape=(len(index), cost.size))
            likelihood.eliminate_zeros()
            constraints += [
                cp.sum(self.posterior, axis=0) == played,
                cost >= cp.rel_entr(cp.outer(np.ones(shape[0]), played), self.posterior),
            ]
            payoff += self.offset[group] + self.gamma * (likelihood @ cp.vec(cost, order="C"))
        self.bound = (payoff if belief is None else belief @ payoff) <= value
        self.problem = cp.Problem(cp.Minimize(value), [self.bound, *constraints])

    def assign(self, game: Game) -> None:
        self.gamma.value = game.gamma / self.unit
        self.offset.value = game.gamma / self.unit * game.log_reference[self.live]
        self.floor.value = game.floor.copy()

    def solve(self, backend: str, game: Game, strategies: Strategies) -> int:
        """Fill in `strategies`; with uniform ones wherever the solver gave no numbers."""
        import cvxpy as cp

        # Where a backend cannot get as close as we ask, it may still meet its own defaults.
        for settings in (_SETTINGS[backend], {}):
            # The certificate judges accuracy. Without a warm start, a run can be resumed exactly.
            with warnings.catch_warnings(action="ignore"), contextlib.suppress(cp.SolverError):
                self.problem.solve(solver=backend, warm_start=False, **settings)
                break
        else:  # after an error CVXPY still holds the last round's numbers
            for variable in (*self.problem.variables(), *self.bound.dual_variables):
                variable.value = None
        policy, belief, log_posterior = strategies
        above = None if self.policy.value is None else self.policy.value - game.floor
        shares = _positive(above, policy.shape) * self.pairs.allowed
        policy[:] = game.floor + game.free * shares / shares.sum()
        mass = _positive(self.bound.dual_value, self.index.shape)
        belief.starts[:] = np.searchsorted(self.index, np.arange(len(belief.starts)))
        belief.hypotheses[: len(mass)] = self.hypotheses
        belief.mass[: len(mass)] = mass / mass.sum()
        log_posterior[:] = -np.inf
        if self.pairs.outcomes:
            posterior = _positive(self.posterior.value, self.posterior.shape)
            log_posterior[self.live] = np.log(posterior / posterior.sum(0))
        statistics = self.problem.solver_stats
        return int(statistics.num_iters or 0) if statistics else 0


def _positive(values: Any, shape: tuple[int, ...]) -> Array:
    if values is None or not np.isfinite(values).all():
        return np.ones(shape)
    return np.maximum(np.reshape(values, shape), 1e-30)
