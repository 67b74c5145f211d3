"""A truth written in Python, which sees the history and each round's policy; and reading truths."""

import copy
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.labels import Key, dimensions, position_of, shown, sparse
from air_solver.simulation.sources import Source
from air_solver.simulation.truths import Environment, Fixed, FromPrior, Means, Worlds
from air_solver.simulation.worlds import Possibilities, World, scheduled

Truth: TypeAlias = Environment | Key | Callable[[Any, Array], Any] | None


class Played(NamedTuple):
    """One round, by positions. On a Gaussian bandit the outcome is the reward."""

    action: int
    outcome: Any
    context: int


class Rounds(list[Played]):
    """The rounds so far, whether or not the rule has been told of them, and this one's context."""

    context = 0


class Reacting(Environment):
    """`function(history, policy)` returns what holds in this round:

    a hypothesis; weights on the hypotheses, as a list or a dict; or `Means` or `Outcomes`.
    On a bandit, which lists no hypotheses, a plain list or dict is the means.
    """

    name, reacts = "reacting", True

    def __init__(self, function: Callable[[Any, Array], Any]) -> None:
        self.function = function

    def worlds(self, source: Source, horizon: int) -> Worlds:
        def world(generator: np.random.Generator) -> World:
            table, rows = source.draw(generator)
            return scheduled(source.whole, table.rows(list(rows)), [0], fixed=False)

        return world

    def changes(self, source: Source, horizon: int) -> bool:
        return True

    def reaction(self, source: Source, world: World) -> "Reaction":
        return Reaction(copy.deepcopy(self.function), source, world)


class Reaction:
    """One run of a `Reacting` truth, with its own copy of the function."""

    def __init__(self, function: Callable[[Any, Array], Any], source: Source, world: World) -> None:
        self._function, self._source, self._history = function, source, Rounds()
        self._row: Any = [table.base for table in world.table[:2]]  # its own views are read-only
        self._inside: dict[bytes, bool] = {}

    def choose(self, context: int, policy: Array) -> bool:
        """Write this round's truth into the world. Returns whether the class describes it."""
        self._history.context = context
        answer = self._function(self._history, policy.copy())
        try:
            table, inside = self._read(answer)
        except InputError as error:
            raise InputError(f"The truth's answer in round {len(self._history)}: {error}") from None
        self._row[0][:], self._row[1][:] = table[:2]
        return inside

    def witness(self, action: int, outcome: float) -> None:
        seen = int(outcome) if self._source.models.outcomes else outcome
        self._history.append(Played(action, seen, self._history.context))

    def _read(self, answer: Any) -> tuple[Possibilities, bool]:
        source = self._source
        if isinstance(answer, Environment) or not source.models.hypotheses:
            given = answer if isinstance(answer, Environment) else Means(answer)
            world = given.on(source.whole).worlds(source, 1)(np.random.default_rng(0))
            table = world.table.rows(world.schedule[:1])
            key = table.likelihood.tobytes() + table.rewards.tobytes()
            if key not in self._inside:
                self._inside = {key: source.holds(table, True)} | (
                    self._inside if len(self._inside) < 64 else {}
                )
            return table, self._inside[key]
        table, axis = source.listed()
        if not dimensions(answer):
            return table.rows([position_of(answer, axis)]), True
        weights = checks.distributions(sparse(answer, "a mixture", axis), "a mixture", [axis])
        return Possibilities(*(np.tensordot(weights, x, 1) for x in table[:2])), True


def as_environment(truth: Truth) -> Environment:
    """None is a draw from the prior, and a label or a position is that hypothesis."""
    if isinstance(truth, Environment):
        return truth
    if truth is None:
        return FromPrior()
    if isinstance(truth, str | numbers.Integral) and not isinstance(truth, bool):
        return Fixed(truth)
    if callable(truth) and not isinstance(truth, type):
        return Reacting(truth)
    raise InputError(
        "truth must be a hypothesis's label or position, None, a function, or one of air.Switch(), "
        "air.Seasons(), air.Schedule(...), air.Means(...), air.Outcomes(...) and "
        f"air.Adversary(); not {shown(truth)}."
    )
