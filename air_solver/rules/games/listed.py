"""A round's game on a list of hypotheses."""

import copy
import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import assign
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.parts import Kept, in_python, part
from air_solver.games import game as games
from air_solver.games.air import AIR, MAIR
from air_solver.games.certificate import certify_listed, tighten
from air_solver.games.game import Belief, Game, Pairs, Strategies, list_pairs, share_among_best
from air_solver.games.solution import ListedSolution, Solution
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.model_class import ModelClass
from air_solver.solvers.solver import Solver
from air_solver.solvers.warm import follow_reference


@part
class Saddle(NamedTuple):
    """The latest solution, from which the next search starts."""

    search: Any
    warm_policy: Kept[Array]
    warm_belief: Kept[Belief]
    log_posterior: Array

    @classmethod
    def of(cls, solver: Solver, pairs: Pairs) -> "Saddle":
        """With room for the pairs under any set of allowed actions."""
        room = len(pairs.spans) * min(games.most_members(pairs), solver.pairs_per_index(pairs))
        return cls(solver.searcher(pairs), *solver.allocate(pairs, room))

    def find(self, game: Game, tol: float, policy: Array) -> tuple[float, float]:
        strategies = Strategies(self.warm_policy, self.warm_belief, self.log_posterior)
        self.search.run(game, strategies, tol, bool(self.warm_belief.starts[-1] > 0))
        if game.gamma > 0:
            tighten(game, strategies)
        assign(policy, strategies.policy)
        return certify_listed(game, strategies)

    @property
    def strategies(self) -> Strategies:
        return copy.deepcopy(Strategies(self.warm_policy, self.warm_belief, self.log_posterior))


@part
class ListedRound(NamedTuple):
    rewards: Array
    pairs: Pairs
    log_reference: Array
    warm_log_reference: Kept[Array]
    saddle: Saddle

    @classmethod
    def of(cls, models: ModelClass, kind: int, solver: Solver) -> "ListedRound":
        everything = np.ones(len(models.actions), np.bool_)
        pairs = games.new_pairs(kind, models.likelihood, models.rewards, everything)
        now, before = np.zeros((2, len(pairs.spans)))
        return cls(models.rewards, pairs, now, before, Saddle.of(solver, pairs))

    @property
    def memo_size(self) -> int:
        return self.pairs.outcomes * len(self.log_reference)

    @property
    def paired(self) -> int:
        return int(np.count_nonzero(np.diff(self.pairs.spans)))

    @property
    def damped(self) -> bool:
        return self.pairs.kind == games.ADVERSARIAL

    def pose(self, round: Round) -> None:
        pairs = self.pairs
        for a in range(len(round.allowed)):
            if round.allowed[a] != pairs.allowed[a]:
                list_pairs(pairs, self.rewards, round.allowed)
        for s in range(len(self.log_reference)):
            self.log_reference[s] = 0.0 if pairs.spans[s, 1] > pairs.spans[s, 0] else -math.inf

    def solve(self, eta: float, pinned: bool, tol: float, policy: Array) -> tuple[float, float]:
        follow_reference(self.saddle.warm_belief, self.warm_log_reference, self.log_reference)
        assign(self.warm_log_reference, self.log_reference)
        if pinned:
            self._play_reference(self.saddle.warm_policy)
        held = games.POLICY_PINNED if pinned else games.FREE
        return self.saddle.find(Game(self.pairs, self.log_reference, 1 / eta, held), tol, policy)

    def _play_reference(self, policy: Array) -> None:
        """Each comparator gets its weight. A hypothesis splits its own among its best actions."""
        policy[:] = 0.0
        for s in range(len(self.log_reference)):
            weight = math.exp(self.log_reference[s])
            if self.pairs.kind == games.BY_MODEL:
                share_among_best(self.rewards[s], self.pairs.allowed, weight, policy)
            else:
                policy[self.pairs.comparator[s]] += weight

    def write_scores(self, action: int, eta: float, upper: float, memo: Array) -> None:
        """The score of each outcome, for each index in turn."""
        log_reference, outcomes = self.log_reference, self.pairs.outcomes
        for o in range(outcomes):
            for s in range(len(log_reference)):
                live, score = log_reference[s] > -math.inf, 0.0
                if live:
                    score = self.saddle.log_posterior[s, action * outcomes + o] - log_reference[s]
                memo[o * len(log_reference) + s] = score / eta

    def credit(self, feedback: Feedback, memo: Array, scores: Array) -> None:
        for s in range(len(scores)):
            scores[s] += feedback.repeats * memo[int(feedback.outcome) * len(scores) + s]

    @in_python
    def weights(self) -> tuple[str, Array]:
        noun = "hypothesis" if self.pairs.kind == games.BY_MODEL else "action"
        return noun, np.exp(self.log_reference)

    @in_python
    def solution(
        self, models: Models, eta: float, pinned: bool, lower: float, upper: float
    ) -> Solution:
        strategies, kind = self.saddle.strategies, self.pairs.kind
        settings: Any = {"log_reference": self.log_reference, "allowed": self.pairs.allowed}
        settings["policy"] = strategies.policy if pinned else None
        if kind == games.BY_MODEL:
            return ListedSolution(MAIR(models, eta, **settings), strategies)
        environment = "stochastic" if kind == games.STOCHASTIC else "adversarial"
        return ListedSolution(AIR(models, eta, environment, **settings), strategies)
