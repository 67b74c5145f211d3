"""Adaptive minimax sampling and adaptive posterior sampling, by comparator and by hypothesis."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from air_solver import checks
from air_solver.algebra.vectors import assign, normalise_weights
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.many import sharing
from air_solver.games import game as games
from air_solver.games.air import AIR, ENVIRONMENTS, kind_of
from air_solver.games.index import Index, as_indices, map_indices
from air_solver.games.solution import Solution
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.contextual import Contextual
from air_solver.rules.floor import Floor, FlooredRule
from air_solver.rules.games.catalogue import game_of
from air_solver.rules.games.game import Brief, RoundGame
from air_solver.rules.ledger import Ledger
from air_solver.rules.reference import Reference
from air_solver.rules.rule import Guarantee, compiled_state
from air_solver.solvers.solve import choose_solver
from air_solver.solvers.solver import Solver


@compiled_state
class MinimaxState(NamedTuple):
    game: RoundGame
    ledger: Ledger
    reference: Reference
    floor: Floor
    followed: int  # the policy plays the reference of the indices from this one on

    @property
    def memo_size(self) -> int:
        return self.game.memo_size

    def plan(self, round: Round, policy: Array) -> None:
        if self.game.pose(round):
            self.solve(round, self.reference.learning_rate(self.ledger), policy)
        else:  # every comparator is barred, so no play has any regret
            assign(policy, round.allowed)
            normalise_weights(policy)
            self.floor.mix(round.allowed, policy)
            self.ledger.note(1.0, (0.0, 0.0), 0.0)
            self.ledger.wagers.open(policy)

    def solve(self, round: Round, eta: float, policy: Array) -> None:
        """Solve the game that has been posed, at this learning rate."""
        game, ledger, floor_cost = self.game, self.ledger, 0.0
        self.reference.tilt(ledger, eta, game.log_reference)
        game.raise_floor(self.floor.write(round.allowed, game.floor), self.followed)
        bracket = game.solve(eta, ledger.tolerance(), policy)
        if self.floor.active:
            self.floor.write(round.allowed, self.floor.scratch)
            floor_cost = game.regret_of(self.floor.scratch)
        ledger.note(eta, bracket, floor_cost)
        ledger.wagers.open(policy)
        game.expose(eta, bracket[1], ledger.wagers)

    def remember(self, action: int, repeats: float, memo: Array) -> None:
        latest = self.ledger.latest[0]
        self.ledger.book(self.game.log_reference, repeats)
        self.game.write_scores(action, latest.eta, latest.upper, memo)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        self.game.score(feedback, memo, self.ledger.scored)
        self.ledger.credit(feedback.repeats)
        return True

    def certificate(self) -> float:
        return self.ledger.certificate()


@dataclass(frozen=True, kw_only=True)
class SaddleRule(FlooredRule):
    """Each round, solve the game at the reference q ∝ exp(eta G), G being the scores so far.

    eta: a fixed learning rate. By default it tunes itself, and no horizon is needed.
    tol, solver: as for `solve`.
    """

    eta: float | None = None
    tol: float | None = None
    solver: Solver | None = None

    pinned: ClassVar[bool] = False
    uses_prior, pools_outcomes, on_policy = False, True, True

    def __post_init__(self) -> None:
        choose_solver(self.solver)
        self._check_positive("eta", "tol")
        super().__post_init__()

    @property
    def kind(self) -> int:
        return games.BY_MODEL

    @property
    def name(self) -> str:
        pairs = {games.STOCHASTIC: "stochastic", games.LISTED: "own indices"}.get(self.kind)
        return self._named(type(self).__name__, pairs, f"eta={self.eta:g}" if self.eta else None)

    @property
    def guarantee(self) -> Guarantee:
        return "stochastic" if self.kind in (games.STOCHASTIC, games.BY_MODEL) else "adversarial"

    def start(self, models: Models) -> Any:
        return self._start(models, self.kind, getattr(self, "indices", None))

    def start_each(self, models: Contextual) -> list[Any]:
        if not models.hypotheses:
            return super().start_each(models)
        members = map(models.in_context, range(len(models.contexts)))
        if self.kind == games.BY_MODEL:
            return sharing(list(map(self.start, members)))
        lists = map_indices(models, getattr(self, "indices", None), self.kind == games.STOCHASTIC)
        return sharing(
            [self._start(x, games.LISTED, own) for x, own in zip(members, lists, strict=True)]
        )

    def _start(self, models: Models, kind: int, indices: tuple[Index, ...] | None) -> MinimaxState:
        solver = choose_solver(self.solver)
        game = game_of(models, Brief(self.name, kind, solver, indices))
        count, span = len(game.log_reference), models.reward_range
        ledger = Ledger.empty(count, count, solver, self.tol, span)
        reference = Reference.even(
            self.eta, count, game.paired, span, game.damped and self.guarantee == "adversarial"
        )
        followed = 0 if self.pinned else count
        return MinimaxState(game, ledger, reference, self.floor_on(models), followed)

    def memo_gaps(self, state: MinimaxState) -> list[tuple[int, float]]:
        return state.game.memo_gaps()

    def weights(self, state: MinimaxState) -> tuple[str, Array]:
        return state.game.weights()

    def solution(self, models: Models, state: MinimaxState) -> Solution:
        return state.game.solution(models, *state.ledger.latest.item()[:3])


@dataclass(frozen=True)
class ComparatorRule(SaddleRule):
    """A `SaddleRule` on `AIR`, in its "adversarial" or its "stochastic" environment."""

    environment: str = "adversarial"
    indices: Any = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        checks.choice(self.environment, "environment", ENVIRONMENTS)
        if self.indices is not None:
            object.__setattr__(self, "indices", as_indices(self.indices))
        kind_of(self.environment, self.indices)
        super().__post_init__()

    @property
    def kind(self) -> int:
        return kind_of(self.environment, self.indices)

    @property
    def guarantee(self) -> Guarantee:
        lists_hypotheses = any(index.hypotheses for index in self.indices or ())
        return "stochastic" if lists_hypotheses else super().guarantee

    def uncovered(self, models: Models) -> str | None:
        """Each action needs an index, if the truth may move; else each hypothesis a best one."""
        if self.indices is None:
            return None
        if models.contexts:
            return "the certificate is against the listed maps only"
        game = AIR(models, 1, indices=self.indices).game
        pairs = game.pairs
        if self.guarantee == "adversarial":
            covered = set(pairs.comparator) >= set(range(len(models.actions)))
        else:
            index, hypothesis = games.every_pair(game)
            best = pairs.gaps[hypothesis, pairs.comparator[index]] <= 0
            covered = len(set(hypothesis[best])) == len(pairs.gaps)
        return None if covered else "the certificate is against the listed comparators only"


class AMS(ComparatorRule):
    """Adaptive minimax sampling: play the saddle point of `AIR`.

    environment: "adversarial" allows any mixture of hypotheses in each round. "stochastic"
        assumes that one holds throughout, and learns faster for it.
    eta: a fixed learning rate. By default it tunes itself, and no horizon is needed.
    tol, solver: as for `solve`. With no `tol`, a round is solved to 1% of the last one's value.
    floor, indices: as for `AIR`.
    """


class APS(ComparatorRule):
    """Adaptive posterior sampling: play the reference, and update by the worst belief for it.

    Its settings are those of `AMS`.
    """

    pinned = True


class MAMS(SaddleRule):
    """`AMS` on `MAIR`: it weighs hypotheses, and assumes that one holds throughout."""


class MAPS(SaddleRule):
    """`APS` on `MAIR`: draw a hypothesis from the reference, and play its best action."""

    pinned = True
