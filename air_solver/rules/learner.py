"""A rule's state, as the live agent drives it from Python."""

import copy
import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from air_solver.live.storage import codec
from air_solver.rules.custom import CustomState
from air_solver.rules.rule import Rule


class Learner:
    """`plan`, `remember` and `update` are the state's, and take exactly the types of `State`'s."""

    def __init__(self, rule: Rule, models: Any) -> None:
        self.models = models
        self.state = rule.start(models)
        self.memo_size = rule.memo_size(models)

    @functools.cached_property
    def plan(self) -> Callable[..., None]:
        return self._bound("plan", np.ones(1, np.bool_), np.ones(1))

    @functools.cached_property
    def remember(self) -> Callable[..., None]:
        return self._bound("remember", 0, np.ones(1))

    @functools.cached_property
    def update(self) -> Callable[..., bool]:
        return self._bound("update", 0, 0.0, np.ones(1))

    def _bound(self, name: str, *examples: object) -> Callable[..., Any]:
        """Numba takes longer to work out a state's type than a cheap rule to run; do it once."""
        method: Any = getattr(type(self.state), name, None)
        if not is_jitted(method):
            return getattr(self.state, name)
        signature = tuple(map(numba.typeof, (self.state, *examples)))
        return functools.partial(method.compile(signature), self.state)

    def checkpoint(self) -> Callable[[], None]:
        """A function that takes the state back to where it is now."""
        if isinstance(self.state, CustomState):
            saved = copy.deepcopy(vars(self.state), {id(self.models): self.models})
            return functools.partial(vars(self.state).update, saved)
        saved = copy.deepcopy(codec.memory_of(self.state))
        return functools.partial(codec.restore_memory, self.state, saved)
