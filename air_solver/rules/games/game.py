"""What a rule's game is."""

from typing import Protocol

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.games.solution import Solution
from air_solver.hypotheses.base import Models


class RoundGame(Protocol):
    """A part that poses each round's game on one class, solves it, and gives its scores."""

    @property
    def log_reference(self) -> Array:
        """One entry per index. `pose` marks those in the game, and a `Reference` fills them in."""

    @property
    def memo_size(self) -> int: ...

    @property
    def paired(self) -> int:
        """How many indices have a pair when every action is allowed."""

    @property
    def damped(self) -> bool:
        """See `Reference.learning_rate`."""

    def pose(self, round: Round) -> None:
        """Set up the round's pairs, with a `log_reference` of 0 for each index that has any."""

    def solve(self, eta: float, pinned: bool, tol: float, policy: Array) -> tuple[float, float]:
        """Write the policy, and return the bracket. If `pinned`, the policy plays the reference."""

    def write_scores(self, action: int, eta: float, upper: float, memo: Array) -> None:
        """Keep what `credit` needs to score any outcome of this action."""

    def credit(self, feedback: Feedback, memo: Array, scores: Array) -> None:
        """Add the outcome's score to each index's."""

    def weights(self) -> tuple[str, Array]:
        """In Python: what the indices are, and the reference over them."""

    def solution(
        self, models: Models, eta: float, pinned: bool, lower: float, upper: float
    ) -> Solution:
        """In Python: a copy of what `solve` found."""
