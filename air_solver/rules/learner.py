"""A rule's state, as Python drives it: for the live agent, and for enumerating histories."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.parts import Method, is_compiled, is_hint, memory_of
from air_solver.hypotheses.base import Models
from air_solver.rules.contexts import player_of
from air_solver.rules.rule import Rule

_ONE = np.ones(1)


class Learner:
    """Its methods are the state's, and take exactly the types of `State`'s.

    memory: the arrays that carry the run over, by name. They are the state's own, not copies.
    """

    def __init__(self, rule: Rule, models: Models) -> None:
        self._rule, self.player = rule, player_of(rule, models)
        self._fractions = models.takes_fractions
        self._splits = models.takes_fractions and rule.pools_outcomes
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

    def teach(self, feedback: Feedback, memo: Array) -> bool:
        """`update`, for an outcome that may be a fraction of a success."""
        if not (self._splits and 0 < feedback.outcome < 1):
            return self.update(feedback, memo)
        return min(self.update(part, memo) for part in self.split(feedback))

    def split(self, feedback: Feedback) -> list[Feedback]:
        """A score is linear in the rate, so a fraction counts as that much of a success."""
        share, repeats = feedback.outcome, feedback.repeats
        if not (self._fractions and 0 < share < 1):
            return [feedback]
        success = feedback._replace(outcome=1.0, repeats=repeats * share)
        return [success, feedback._replace(outcome=0.0, repeats=repeats * (1 - share))]

    def inform(self, context: int, lessons: Iterable[Feedback]) -> int | None:
        """As `Rule.inform`."""
        state = self.state if self.player is self._rule else self.state.states.at(context)
        return self._rule.inform(state, [part for x in lessons for part in self.split(x)])

    def inherit(self, older: "Learner", actions: int) -> None:
        """Take over the memory of a learner whose class had only the first so many actions."""
        for name, ours in self.memory.items():
            theirs = older.memory.get(name)
            if theirs is not None and not is_hint(name):
                sizes = zip(theirs.shape, ours.shape, strict=True)
                places = [np.delete(np.arange(n), [actions] * (n - m)) for m, n in sizes]
                ours[np.ix_(*places)] = theirs
        self.player.welcome(self.state)

    def save(self) -> dict[str, Array]:
        return {name: _copy(array) for name, array in self.memory.items()}

    def restore(self, saved: Mapping[str, Array]) -> None:
        for name, array in saved.items():
            self.memory[name][...] = _copy(array) if array.dtype.hasobject else array

    def resume(self, stored: Mapping[str, Array]) -> None:
        """`restore`, with checks. A solver's hints, named warm_*, are taken only if all fit."""
        hints = set(filter(is_hint, self.memory))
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
