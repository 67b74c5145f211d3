"""What a decision rule is: settings that start a state, and a state that plans and learns.

The simulator, the live agent and the exact analyses all drive a rule through `State`.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numba.extending import is_jitted

from air_solver import checks
from air_solver.checks import Array
from air_solver.compiling.decorators import kernel
from air_solver.compiling.parts import Constant, register_state
from air_solver.errors import InputError

Guarantee = Literal["adversarial", "stochastic", "bayesian", "none"]
"""When a rule's regret bound holds: under any mixture of hypotheses in each round, under one
fixed hypothesis, on average over the prior, or never."""

StateClass = TypeVar("StateClass", bound=type)


class State(Protocol):
    """One run of a rule. Built-in states are NamedTuples marked `@compiled_state`."""

    @property
    def memory(self) -> Any:
        """A flat NamedTuple of every array that carries over between rounds, changed in place.

        Copying these into a freshly started state resumes the run exactly.
        """

    def plan(self, allowed: Array, policy: Array) -> None:
        """Write this round's distribution over the `allowed` actions, (K,) bools, into `policy`.

        It uses no randomness: tied actions share their probability equally.
        """

    def draw(self, allowed: Array, generator: np.random.Generator) -> int:
        """Sample an action from the policy without computing it, or return -1 to be planned."""

    def remember(self, action: int, memo: Array) -> None:
        """After `plan`, write into `memo` what `update` will need to know about `action`."""

    def update(self, action: int, outcome: float, memo: Array) -> bool:
        """Learn from an outcome, which may be late: its position, or a Gaussian observation.

        False, with nothing changed, if it contradicts every remaining hypothesis.
        """

    def certificate(self) -> float:
        """The regret certificate so far; NaN if the rule has none."""


class Rule(ABC):
    """A rule's settings: a frozen dataclass, each of whose fields has a default."""

    @abstractmethod
    def start(self, models: Any) -> State:
        """A fresh state, or an `InputError` if the rule cannot play on `models`."""

    @property
    def name(self) -> str:
        """The rule's label in tables and plots."""
        return type(self).__name__

    @property
    def guarantee(self) -> Guarantee:
        return "none"

    @property
    def uses_prior(self) -> bool:
        """False if the rule is known to play the same whatever the class's prior."""
        return True

    @property
    def uses_hypotheses(self) -> bool:
        """Whether its guarantee needs a truth that the class describes."""
        return True

    def unused_prior(self, models: Any) -> str | None:
        """A sentence, if the class was given a prior and the rule does not use it."""
        prior = getattr(models, "prior", None)
        if self.uses_prior or prior is None or (prior.ndim == 1 and np.ptp(prior) == 0):
            return None
        return "The class's prior does not enter this rule's decisions; IDS and Thompson use it."

    def _check_positive(self, *names: str) -> None:
        """Refuse any of these settings that is neither None nor positive; keep it as a float."""
        for name in names:
            if getattr(self, name) is not None:
                object.__setattr__(self, name, checks.positive(getattr(self, name), name))

    def memo_size(self, models: Any) -> int:
        """How many floats `State.remember` writes."""
        return 0

    def uncertified(self, state: Any) -> int:
        """How many rounds so far were played from a solve that missed its tolerance."""
        return 0

    def weights(self, state: Any) -> tuple[str, Array] | None:
        """What the rule believes now: ("action" or "hypothesis", a distribution over them)."""
        return None

    def solution(self, models: Any, state: Any) -> Any:
        """The `Solution` behind the latest plan. Call it before the next `update`."""
        raise InputError(f"{self.name} solves no saddle point, so it has no solution to show.")


_DEFAULTS = {"draw": Constant(-1), "remember": Constant(None), "certificate": Constant(math.nan)}


def compiled_state(cls: StateClass) -> StateClass:
    """Compile a NamedTuple's `State` methods, for Python and compiled callers alike.

    `draw`, `remember` and `certificate` may be left out. Arguments keep `State`'s names, and
    the class needs a name that no other state has: Numba tells tuples apart by name.
    """
    for name in ("plan", "update", *_DEFAULTS):
        setattr(cls, name, kernel(vars(cls)[name]) if name in vars(cls) else _DEFAULTS[name])
    register_state(cls)
    return cls


def is_compiled(state: State) -> bool:
    """Whether a kernel can take this state."""
    return isinstance(state, tuple) and is_jitted(type(state).plan)


def can_draw(state: State) -> bool:
    """Whether the state has a `draw` of its own, and so needs a generator."""
    return type(state).draw is not _DEFAULTS["draw"]
