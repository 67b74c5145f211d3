"""A round's game on a list of hypotheses."""

import math
from typing import Any, NamedTuple

import numpy as np

from air_solver.algebra.vectors import add_multiple, assign
from air_solver.arrays import Array, frozen
from air_solver.bayes.posterior import Feedback, Forecast, Round
from air_solver.compiling.parts import Kept, in_python, part
from air_solver.games import game as games
from air_solver.games.air import AIR, MAIR
from air_solver.games.game import Pairs, list_pairs, share_among_best
from air_solver.games.index import Listing, indices_of, read_indices
from air_solver.games.solution import ListedSolution, Solution
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.games.game import Brief, swing_of
from air_solver.rules.games.saddle import Saddle
from air_solver.rules.wagers import Wagers
from air_solver.solvers.warm import follow_reference


@part
class ListedRound(NamedTuple):
    """A forecast is one more hypothesis, in the last row of the tables, and one more index."""

    rewards: Array
    pairs: Pairs
    forecast: Forecast  # those rows, to write to; with no forecast, scratch
    floor: Array
    log_reference: Array
    warm_log_reference: Kept[Array]
    saddle: Saddle

    @classmethod
    def of(cls, models: ModelClass, brief: Brief) -> "ListedRound":
        (hypotheses, actions, _), forecast = models.shape, Forecast.empty(models)
        listing = read_indices(brief.indices, models) if brief.indices else None
        tables = [models.likelihood, models.rewards]
        if brief.forecast:
            listing = (listing or Listing.by_action(hypotheses, actions)).with_forecast()
            tables = [np.concatenate([table, table[:1]]) for table in tables]
            forecast = Forecast(*(table[-1] for table in tables))
        kind, everything = games.LISTED if listing else brief.kind, np.ones(actions, np.bool_)
        pairs = games.new_pairs(kind, tables[0], tables[1], everything, listing)
        now, before = np.zeros((2, len(pairs.spans)))
        saddle = Saddle.of(brief.solver, pairs)
        return cls(frozen(tables[1]), pairs, forecast, np.zeros(actions), now, before, saddle)

    @property
    def memo_size(self) -> int:
        return self.pairs.outcomes * len(self.log_reference)

    @property
    def paired(self) -> int:
        return int(np.count_nonzero(np.diff(self.pairs.spans)))

    @property
    def damped(self) -> bool:
        return self.pairs.full > 0

    def pose(self, round: Round) -> bool:
        pairs, live = self.pairs, False
        for a in range(len(round.allowed)):
            if round.allowed[a] != pairs.allowed[a]:
                if len(self.rewards) > pairs.full > 0:
                    pairs.mixtures[-1, :] = 0.0  # the last advice may be barred now
                list_pairs(pairs, self.rewards, round.allowed)
        for s in range(len(self.log_reference)):
            paired = pairs.spans[s, 1] > pairs.spans[s, 0]
            self.log_reference[s], live = 0.0 if paired else -math.inf, live or paired
        return live

    def foresee(self, forecast: Forecast, advice: Array) -> None:
        assign(self.pairs.mixtures[-1], advice)
        assign(self.forecast.rewards, forecast.rewards)
        for a in range(len(advice)):
            assign(self.forecast.likelihood[a], forecast.likelihood[a])
        games.write_gaps(self.pairs, len(self.rewards) - 1, self.rewards[-1])

    def raise_floor(self, share: float, first: int) -> None:
        """A hypothesis splits its weight among its best actions."""
        pairs, actions = self.pairs, len(self.floor)
        for s in range(first, len(self.log_reference)):
            weight, comparator = share * math.exp(self.log_reference[s]), pairs.comparator[s]
            if pairs.kind == games.BY_MODEL:
                share_among_best(self.rewards[s], pairs.allowed, weight, self.floor)
            elif comparator < actions:
                self.floor[comparator] += weight
            else:
                add_multiple(self.floor, weight, pairs.mixtures[comparator - actions])

    def solve(self, eta: float, tol: float, policy: Array) -> tuple[float, float]:
        follow_reference(self.saddle.warm_belief, self.warm_log_reference, self.log_reference)
        assign(self.warm_log_reference, self.log_reference)
        game = games.game_on(self.pairs, self.log_reference, 1 / eta, self.floor)
        return self.saddle.find(game, tol, policy)

    def regret_of(self, weights: Array) -> float:
        return self.saddle.regret_of(weights, self.pairs.gaps, self.pairs.comparator)

    def swing(self, eta: float, upper: float, decisions: float) -> float:
        chances, largest = self.pairs.likelihood[-1], 0.0
        for s, log_reference in enumerate(self.log_reference[:-1]):
            mean = square = 0.0
            for d in range(len(chances) if log_reference > -math.inf else 0):
                chance = chances[d] * self.saddle.warm_policy[d // self.pairs.outcomes]
                change = self.saddle.log_posterior[s, d] - log_reference if chance > 0 else 0.0
                mean, square = mean + chance * change, square + chance * change**2
            largest = max(largest, swing_of(mean, square, decisions))
        return largest

    def write_scores(self, action: int, eta: float, upper: float, memo: Array) -> None:
        """The score of each outcome, for each index in turn."""
        log_reference, outcomes = self.log_reference, self.pairs.outcomes
        for o in range(outcomes):
            for s in range(len(log_reference)):
                live, score = log_reference[s] > -math.inf, 0.0
                if live:
                    score = self.saddle.log_posterior[s, action * outcomes + o] - log_reference[s]
                memo[o * len(log_reference) + s] = score / eta

    def expose(self, eta: float, upper: float, wagers: Wagers) -> None:
        outcomes, possible = self.pairs.outcomes, self.pairs.possible
        for s in range(len(wagers.excess)):
            logs, log_reference = self.saddle.log_posterior[s], self.log_reference[s]
            for a in range(len(self.floor) if log_reference > -math.inf else 0):
                top = -math.inf
                for d in range(max(a * outcomes, 0), (a + 1) * outcomes):
                    top = max(top, logs[d]) if possible[d] else top
                if top - log_reference > eta * wagers.caps[0]:
                    chance = self.saddle.warm_policy[a]
                    wagers.exceed(wagers.excess[s], chance, (top - log_reference) / eta)

    def score(self, feedback: Feedback, memo: Array, scores: Array) -> None:
        assign(scores, memo[int(feedback.outcome) * len(scores) :])

    @in_python
    def memo_gaps(self) -> list[tuple[int, float]]:
        count, by_action = (
            len(self.log_reference),
            self.pairs.kind not in (games.BY_MODEL, games.LISTED),
        )
        rows = self.pairs.outcomes * (by_action or len(self.rewards) > self.pairs.full > 0)
        return [(o * count + len(self.floor), 0.0) for o in range(rows)]

    @in_python
    def weights(self) -> tuple[str, Array]:
        pairs, weights = self.pairs, np.exp(self.log_reference)
        if pairs.kind == games.BY_MODEL:
            return "hypothesis", weights
        pure, mixed = np.split(
            np.bincount(pairs.comparator, weights, pairs.gaps.shape[1]), [len(self.floor)]
        )
        return "action", pure + mixed @ pairs.mixtures

    @in_python
    def solution(self, models: Models, eta: float, lower: float, upper: float) -> Solution:
        strategies, kind = self.saddle.strategies, self.pairs.kind
        settings: Any = {"log_reference": self.log_reference, "allowed": self.pairs.allowed}
        settings["policy" if self.floor.sum() > 1 - 1e-12 else "floor"] = self.floor
        if kind == games.BY_MODEL:
            return ListedSolution(MAIR(models, eta, **settings), strategies)
        if kind == games.LISTED:
            models = self._with_forecast(models)
            settings["indices"] = indices_of(Listing(*self.pairs[-5:]), models)
        environment = "stochastic" if kind == games.STOCHASTIC else "adversarial"
        return ListedSolution(AIR(models, eta, environment, **settings), strategies)

    @in_python
    def _with_forecast(self, models: Models) -> Models:
        if len(self.rewards) == len(models.hypotheses):
            return models
        label = "forecast"
        while label in models.hypotheses:
            label += "'"
        likelihood = self.pairs.likelihood.reshape(*self.rewards.shape, -1)
        tables = {"likelihood": likelihood, "rewards": self.rewards}
        return models.replace(**tables, hypotheses=[*models.hypotheses, label], prior=None)
