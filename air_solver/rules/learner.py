"""A rule's state, as Python drives it: for the live agent, and for enumerating histories."""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.parts import Method, is_compiled, memory_of
from air_solver.hypotheses.base import Models
from air_solver.rules.contexts import player_of
from air_solver.rules.rule import Rule

_ONE = np.ones(1)


class Learner:
    """Its methods are the state's, and take exactly the types of `State`'s.

    memory: the arrays that carry the run over, by name. They are the state's own, not copies.
    """

    def __init__(self, rule: Rule, models: Models) -> None:
        self.player = player_of(rule, models)
        self.state = self.player.start(models)
        self.memory, self.memo_size = memory_of(self.state), self.state.memo_size

    # Each is compiled when it is first used.
    plan = functools.cached_property(lambda x: x._bound("plan", Round(_ONE > 0), _ONE))
    remember = functools.cached_property(lambda x: x._bound("remember", 0, 1.0, _ONE))
    update = functools.cached_property(lambda x: x._bound("update", Feedback(0, 0.0), _ONE))
    certificate = functools.cached_property(lambda x: x._bound("certificate"))

    def _bound(self, name: str, *examples: object) -> Callable[..., Any]:
        method = getattr(type(self.state), name, None)
        if not (isinstance(method, Method) and is_compiled(self.state)):
            return getattr(self.state, name)
        return functools.partial(method.specialised(self.state, *examples), self.state)

    def save(self) -> dict[str, Array]:
        return {name: _copy(array) for name, array in self.memory.items()}

    def restore(self, saved: Mapping[str, Array]) -> None:
        for name, array in saved.items():
            self.memory[name][...] = _copy(array) if array.dtype.hasobject else array

    def resume(self, stored: Mapping[str, Array]) -> None:
        """`restore`, with checks. A solver's hints, named warm_*, are taken only if all fit."""
        hints = {name for name in self.memory if name.startswith("warm_") or ".warm_" in name}
        misfits = {
            name
            for name, ours in self.memory.items()
            if name not in stored
            or (stored[name].shape, stored[name].dtype) != (ours.shape, ours.dtype)
        }
        if misfits - hints:
            raise ValueError(f'the rule\'s "{min(misfits - hints)}" is missing or misshapen')
        self.restore({x: stored[x] for x in self.memory.keys() - (hints if misfits else set())})


def _copy(array: Array) -> Array:
    return copy.deepcopy(array) if array.dtype.hasobject else array.copy()
