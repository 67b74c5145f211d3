"""What a rule's game is."""

import math
from typing import NamedTuple, Protocol

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Forecast, Round
from air_solver.compiling.decorators import formula
from air_solver.games.index import Index
from air_solver.games.solution import Solution
from air_solver.hypotheses.base import Models
from air_solver.rules.wagers import Wagers
from air_solver.solvers.solver import Solver


class Brief(NamedTuple):
    """Which game a rule wants."""

    rule: str  # its name, for messages
    kind: int
    solver: Solver
    indices: tuple[Index, ...] | None = None
    forecast: bool = False


@formula
def swing_of(mean: float, square: float, decisions: float) -> float:
    """Of a sum of so many steps, each with this mean and mean square."""
    return decisions * max(mean, 0.0) + math.sqrt(decisions * max(square, 0.0))


class RoundGame(Protocol):
    """A part that poses each round's game on one class, solves it, and gives its scores."""

    @property
    def log_reference(self) -> Array:
        """One entry per index. `pose` marks those in the game, and a `Reference` fills them in."""

    @property
    def floor(self) -> Array:
        """(K,), which the rule writes before each solve."""

    @property
    def memo_size(self) -> int: ...

    @property
    def paired(self) -> int:
        """How many indices have a pair when every action is allowed."""

    @property
    def damped(self) -> bool:
        """See `Reference.learning_rate`."""

    def pose(self, round: Round) -> bool:
        """Set up the round's pairs, with a `log_reference` of 0 for each index that has any.

        False if none has.
        """

    def foresee(self, forecast: Forecast, advice: Array) -> None:
        """After `pose`, in a game with a forecast: its last index's hypothesis and comparator."""

    def raise_floor(self, share: float, first: int) -> None:
        """Play the comparators of the indices from `first` on, each with `share` of its weight."""

    def solve(self, eta: float, tol: float, policy: Array) -> tuple[float, float]:
        """Write the policy, and return the bracket."""

    def regret_of(self, weights: Array) -> float:
        """What playing the actions with these weights loses, under the belief just found."""

    def swing(self, eta: float, upper: float, decisions: float) -> float:
        """About how far so many outcomes, drawn from the forecast, could move an action's log q."""

    def write_scores(self, action: int, eta: float, upper: float, memo: Array) -> None:
        """Keep what `score` needs to score any outcome of this action."""

    def expose(self, eta: float, upper: float, wagers: Wagers) -> None:
        """Report the highest score that each action can bring to each index, or more."""

    def score(self, feedback: Feedback, memo: Array, scores: Array) -> None:
        """Write the outcome's score for each index."""

    def memo_gaps(self) -> list[tuple[int, float]]:
        """In Python: as `Rule.memo_gaps`."""

    def weights(self) -> tuple[str, Array]:
        """In Python: what the indices are, and the reference over them."""

    def solution(self, models: Models, eta: float, lower: float, upper: float) -> Solution:
        """In Python: a copy of what `solve` found."""
