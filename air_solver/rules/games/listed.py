"""The state behind AMS, APS, MAMS and MAPS: pose this round's game, solve it, keep its scores."""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.checks import Array
from air_solver.compiling.decorators import kernel, step
from air_solver.games import game as games
from air_solver.games.certificate import bracket, tighten
from air_solver.games.game import Belief, Game, Pairs, Strategies, list_pairs, new_pairs
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules import ledger
from air_solver.rules.ledger import ETA, LOWER, UPPER, Tuning
from air_solver.rules.rule import compiled_state
from air_solver.solvers.compiled import CompiledSolver, Link, search_by
from air_solver.solvers.solver import Search, Solver
from air_solver.solvers.warm import follow_reference


class SaddleMemory(NamedTuple):
    scores: Array
    uppers: Array
    totals: Array
    # The latest solution, from which the next solve starts.
    warm_log_reference: Array
    warm_policy: Array
    warm_starts: Array
    warm_hypotheses: Array
    warm_mass: Array


@compiled_state
class SaddleState(NamedTuple):
    memory: SaddleMemory
    tuning: Tuning
    pinned: int
    link: Link
    rewards: Array
    pairs: Pairs
    log_reference: Array
    log_posterior: Array
    latest: Array

    def plan(self, allowed: Array, policy: Array) -> None:
        game, strategies, warm = pose(self, allowed)
        search_by(self.link, game, strategies, self.tuning.tol, warm)
        settle(game, strategies, self.latest, policy)

    def remember(self, action: int, memo: Array) -> None:
        """Book the round, and keep the score of each outcome for each index."""
        ledger.book(self.tuning, self.memory, self.latest, self.log_reference)
        indices, outcomes = len(self.log_reference), self.pairs.outcomes
        gamma = 1 / self.latest[ETA]
        for o in range(outcomes):
            for s in range(indices):
                gain = self.log_posterior[s, action * outcomes + o] - self.log_reference[s]
                memo[o * indices + s] = gamma * gain if self.log_reference[s] > -math.inf else 0.0

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        ledger.add_scores(self.memory, outcome, memo)
        return True

    def certificate(self) -> float:
        return ledger.regret_certificate(self.memory)


@kernel
def pose(state: SaddleState, allowed: Array) -> tuple[Game, Strategies, bool]:
    """This round's game, the strategies to overwrite, and whether they hold a warm start."""
    pairs, memory, log_reference = state.pairs, state.memory, state.log_reference
    for a in range(len(allowed)):
        if allowed[a] != pairs.allowed[a]:
            list_pairs(pairs, state.rewards, allowed)
    for s in range(len(log_reference)):
        log_reference[s] = 0.0 if pairs.spans[s, 1] > pairs.spans[s, 0] else -math.inf
    state.latest[ETA] = eta = ledger.learning_rate(state.tuning, memory)
    ledger.tilt_reference(memory.scores, eta, log_reference)
    belief = Belief(memory.warm_starts, memory.warm_hypotheses, memory.warm_mass)
    follow_reference(belief, memory.warm_log_reference, log_reference)
    for s in range(len(log_reference)):
        memory.warm_log_reference[s] = log_reference[s]
    if state.pinned == games.POLICY_PINNED:  # play each comparator with its reference's weight
        for a in range(len(allowed)):
            memory.warm_policy[a] = 0.0
        for s in range(len(log_reference)):
            _favour(state, s, allowed, math.exp(log_reference[s]))
    strategies = Strategies(memory.warm_policy, belief, state.log_posterior)
    return Game(pairs, log_reference, 1 / eta, state.pinned), strategies, belief.starts[-1] > 0


@step
def _favour(state: SaddleState, s: int, allowed: Array, weight: float) -> None:
    """Add an index's weight to the policy. A hypothesis splits it among its best actions."""
    policy, comparator = state.memory.warm_policy, state.pairs.comparator[s]
    if state.pairs.kind != games.BY_MODEL:
        policy[comparator] += weight
        return
    rewards, ties = state.rewards[s], 0
    for a in range(len(policy)):
        ties += allowed[a] and rewards[a] == rewards[comparator]
    for a in range(len(policy)):
        if allowed[a] and rewards[a] == rewards[comparator]:
            policy[a] += weight / ties


@kernel
def settle(game: Game, strategies: Strategies, latest: Array, policy: Array) -> None:
    """Certify what the search left, and hand out its policy."""
    tighten(game, strategies)
    latest[LOWER], latest[UPPER] = bracket(game, strategies)
    for a in range(len(policy)):
        policy[a] = strategies.policy[a]


class SearchingState:
    """A `SaddleState` whose games go to a solver that is called from Python."""

    def __init__(self, state: SaddleState, search: Search) -> None:
        self.state, self.search = state, search

    def plan(self, allowed: Array, policy: Array) -> None:
        game, strategies, warm = pose(self.state, allowed)
        self.search(game, strategies, self.state.tuning.tol, warm)
        settle(game, strategies, self.state.latest, policy)

    def draw(self, allowed: Array, generator: np.random.Generator | None) -> int:
        return -1

    def __getattr__(self, name: str) -> Any:
        return getattr(self.state, name)


def start_saddle(
    models: ModelClass, kind: int, pinned: int, eta: float | None, tol: float, solver: Solver
) -> SaddleState | SearchingState:
    pairs = new_pairs(kind, models.likelihood, models.rewards, np.ones(models.shape[1], np.bool_))
    indices, paired = len(pairs.spans), np.count_nonzero(pairs.spans[:, 1] > pairs.spans[:, 0])
    # Room for the pairs under any set of allowed actions.
    capacity = indices * min(games.most_members(pairs), solver.pairs_per_index(pairs))
    policy, belief, log_posterior = solver.allocate(pairs, capacity)
    memory = SaddleMemory(*ledger.new_accounts(indices), np.zeros(indices), policy, *belief)
    tuning = ledger.new_tuning(
        eta, int(paired), models.reward_range, tol, damped=kind == games.ADVERSARIAL
    )
    link = solver.link() if isinstance(solver, CompiledSolver) else Link(0, 0)
    state = SaddleState(
        memory,
        tuning,
        pinned,
        link,
        models.rewards,
        pairs,
        np.zeros(indices),
        log_posterior,
        np.zeros(3),
    )
    return state if link.address else SearchingState(state, solver.prepare(pairs))
