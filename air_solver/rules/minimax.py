"""Adaptive minimax sampling and adaptive posterior sampling, by comparator and by hypothesis."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from air_solver import checks
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.games import game as games
from air_solver.games.air import ENVIRONMENTS
from air_solver.games.solution import Solution
from air_solver.hypotheses.base import Models
from air_solver.rules.games.catalogue import game_of
from air_solver.rules.games.game import RoundGame
from air_solver.rules.ledger import Ledger
from air_solver.rules.reference import Reference
from air_solver.rules.rule import Guarantee, Rule, compiled_state
from air_solver.solvers.solve import choose_solver
from air_solver.solvers.solver import Solver


@compiled_state
class MinimaxState(NamedTuple):
    game: RoundGame
    ledger: Ledger
    reference: Reference
    pinned: bool

    @property
    def memo_size(self) -> int:
        return self.game.memo_size

    def plan(self, round: Round, policy: Array) -> None:
        game, ledger = self.game, self.ledger
        game.pose(round)
        eta = self.reference.learning_rate(ledger)
        self.reference.tilt(ledger, eta, game.log_reference)
        ledger.note(eta, game.solve(eta, self.pinned, ledger.tol, policy))

    def remember(self, action: int, repeats: float, memo: Array) -> None:
        latest = self.ledger.latest[0]
        self.ledger.book(self.game.log_reference, repeats)
        self.game.write_scores(action, latest.eta, latest.upper, memo)

    def update(self, feedback: Feedback, memo: Array) -> bool:
        self.game.credit(feedback, memo, self.ledger.scores)
        return True

    def certificate(self) -> float:
        return self.ledger.certificate()


@dataclass(frozen=True, kw_only=True)
class SaddleRule(Rule):
    """Each round, solve the game at the reference q ∝ exp(eta G), G being the scores so far.

    eta: a fixed learning rate. By default it tunes itself, and no horizon is needed.
    tol, solver: as for `solve`.
    """

    eta: float | None = None
    tol: float | None = None
    solver: Solver | None = None

    pinned: ClassVar[bool] = False
    uses_prior, pools_outcomes = False, True

    def __post_init__(self) -> None:
        choose_solver(self.solver)
        self._check_positive("eta", "tol")

    @property
    def kind(self) -> int:
        return games.BY_MODEL

    @property
    def name(self) -> str:
        notes = ["stochastic"] * (self.kind == games.STOCHASTIC)
        notes += [] if self.eta is None else [f"eta={self.eta:g}"]
        return type(self).__name__ + (f" ({', '.join(notes)})" if notes else "")

    @property
    def guarantee(self) -> Guarantee:
        return "adversarial" if self.kind == games.ADVERSARIAL else "stochastic"

    def start(self, models: Models) -> Any:
        solver = choose_solver(self.solver)
        game = game_of(models, self.kind, solver, self.name)
        tol = solver.tolerance(self.tol, models.reward_range)
        reference = Reference.of(self.eta, game.paired, models.reward_range, game.damped)
        return MinimaxState(
            game, Ledger.empty(len(game.log_reference), tol), reference, self.pinned
        )

    def weights(self, state: MinimaxState) -> tuple[str, Array]:
        return state.game.weights()

    def solution(self, models: Models, state: MinimaxState) -> Solution:
        eta, lower, upper = state.ledger.latest.item()
        return state.game.solution(models, eta, self.pinned, lower, upper)


@dataclass(frozen=True)
class ComparatorRule(SaddleRule):
    """A `SaddleRule` on `AIR`, in its "adversarial" or its "stochastic" environment."""

    environment: str = "adversarial"

    def __post_init__(self) -> None:
        checks.choice(self.environment, "environment", ENVIRONMENTS)
        super().__post_init__()

    @property
    def kind(self) -> int:
        return ENVIRONMENTS[self.environment]


class AMS(ComparatorRule):
    """Adaptive minimax sampling: play the saddle point of `AIR`.

    environment: "adversarial" allows any mixture of hypotheses in each round. "stochastic"
        assumes that one holds throughout, and learns faster for it.
    eta: a fixed learning rate. By default it tunes itself, and no horizon is needed.
    tol, solver: as for `solve`.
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
