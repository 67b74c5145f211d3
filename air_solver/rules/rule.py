"""What a decision rule is: settings that start a state, and a state that plans and learns.

The simulator, the live agent and the exact analyses all drive a rule through `State`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round, condition_on
from air_solver.compiling.many import sharing
from air_solver.compiling.parts import Constant, part
from air_solver.errors import InputError
from air_solver.games.solution import Solution
from air_solver.hypotheses.base import Models
from air_solver.hypotheses.contextual import Contextual

Guarantee = Literal["adversarial", "stochastic", "bayesian", "none"]
"""When a rule's regret bound holds: under any mixture of hypotheses in each round, under one
fixed hypothesis, on average over the prior, or never."""

StateClass = TypeVar("StateClass", bound=type)


class State(ABC):
    """One run of a rule. Subclass this, or for speed make a NamedTuple with `@compiled_state`.

    To be stored or enumerated it needs a `memory`: a NamedTuple of every array that carries over
    between rounds, changed in place. A compiled state may mark such fields `Kept` instead.
    """

    memo_size: int = 0
    """How many floats `remember` writes."""

    @abstractmethod
    def plan(self, round: Round, policy: Array) -> None:
        """Write a distribution over the round's allowed actions into `policy`.

        It uses no randomness: tied actions share their probability equally.
        """

    def draw(self, round: Round, generator: np.random.Generator) -> int:
        """Sample an action from the policy without computing it, or return -1 to be planned."""
        return -1

    def remember(self, action: int, repeats: float, memo: Array) -> None:  # noqa: B027
        """Book so many decisions of the latest plan, and write what `update` will need of them."""

    @abstractmethod
    def update(self, feedback: Feedback, memo: Array) -> bool:
        """Learn from an outcome. False if it contradicts every remaining hypothesis."""

    def certificate(self) -> float:
        """The regret certificate so far; NaN if the rule has none."""
        return math.nan


class Rule(ABC):
    """A rule's settings: a frozen dataclass, each of whose fields has a default."""

    uses_prior: ClassVar[bool] = True
    """False if the rule is known to play the same whatever the class's prior."""

    uses_hypotheses: ClassVar[bool] = True
    """Whether its guarantee needs a truth that the class describes."""

    on_policy: ClassVar[bool] = False
    """Whether it learns rightly only from decisions drawn from its own policy."""

    learns_across_contexts: ClassVar[bool] = False
    """Whether its memory is about the hypotheses alone, so that one serves every context."""

    pools_outcomes: ClassVar[bool] = False
    """Whether a batch's like outcomes may come in one `Feedback`, and not one by one."""

    amendable: ClassVar[bool] = False
    """Whether it can take an outcome back, and carry its memory over to one more action."""

    @abstractmethod
    def start(self, models: Models) -> Any:
        """A fresh `State`, or an `InputError` if the rule cannot play on `models`."""

    def start_each(self, models: Contextual) -> list[Any]:
        """A fresh state for each context. They learn alone, unless they share their memory."""
        states = [self.start(models.in_context(c)) for c in range(len(models.contexts))]
        return sharing(states) if self.learns_across_contexts and models.hypotheses else states

    @property
    def name(self) -> str:
        """The rule's label in tables and plots."""
        return type(self).__name__

    @property
    def guarantee(self) -> Guarantee:
        return "none"

    def uncovered(self, models: Models) -> str | None:
        """A reason why, on this class, the bound is not one on regret against the best action."""
        return None

    def unused_prior(self, models: Models) -> str | None:
        """A sentence, if the class was given a prior and the rule does not use it."""
        if self.uses_prior or not models.has_prior:
            return None
        return "The class's prior does not enter this rule's decisions; IDS and Thompson use it."

    def _check_positive(self, *names: str) -> None:
        """Refuse any of these settings that is neither None nor positive; keep it as a float."""
        for name in names:
            if getattr(self, name) is not None:
                object.__setattr__(self, name, checks.positive(getattr(self, name), name))

    def uncertified(self, state: Any) -> int:
        """How many rounds so far were played from a solve that missed its tolerance."""
        return int(state.ledger.totals[0].uncertified) if hasattr(state, "ledger") else 0

    def exposures(self, state: Any) -> Array | None:
        """For `bound_regret`, a row per learner; None if the rule keeps no ledger."""
        return state.ledger.wagers.exposure()[None] if hasattr(state, "ledger") else None

    def posterior(self, state: Any) -> Any:
        """The `Posterior` that it keeps, if any."""
        return getattr(state, "posterior", None)

    def inform(self, state: Any, lessons: Sequence[Feedback]) -> int | None:
        """Learn from one period of a history, and leave the certificate alone.

        Returns how many outcomes contradicted every hypothesis; None if it has no way to learn.
        """
        posterior = self.posterior(state)
        return None if posterior is None else condition_on(posterior, lessons)

    def memo_gaps(self, state: Any) -> list[tuple[int, float]]:
        """What to insert where in a memo, to make it one of a class with one more action."""
        return []

    def welcome(self, state: Any) -> None:
        """Set up the last action, which has just been added with a fresh state's memory."""
        return

    def weights(self, state: Any) -> tuple[str, Array] | None:
        """What the rule believes now: ("action" or "hypothesis", a distribution over them)."""
        return None

    def remarks(self, state: Any) -> list[str]:
        """Sentences for a live status, on a state that has just planned."""
        return []

    def solution(self, models: Models, state: Any) -> Solution:
        """The `Solution` behind the latest plan. Call it before the next `update`."""
        raise InputError(f"{self.name} solves no saddle point, so it has no solution to show.")


def as_rule(rule: Any) -> Rule:
    if not isinstance(rule, Rule):
        is_class = isinstance(rule, type) and issubclass(rule, Rule)
        hint = f"{rule.__name__}(), with brackets" if is_class else "air.AMS()"
        raise InputError(f"Expected a rule, such as {hint}, but got {rule!r}.")
    return rule


def compiled_state(cls: StateClass) -> StateClass:
    """Make a `part` of a NamedTuple with `State`'s methods; the optional ones may be left out."""
    for name, value in {"draw": -1, "remember": None, "certificate": math.nan}.items():
        if name not in vars(cls):
            setattr(cls, name, Constant(value))
    cls.memo_size = vars(cls).get("memo_size", 0)  # type: ignore[attr-defined]
    return part(cls)
