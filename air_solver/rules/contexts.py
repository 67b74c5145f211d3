"""Any rule on a `Contextual` class: a state for each context, which may share one memory."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.compiling.many import Many
from air_solver.compiling.parts import Kept, kept_fields, memory_of
from air_solver.games.solution import Solution
from air_solver.hypotheses.base import Models, expect
from air_solver.hypotheses.contextual import Contextual
from air_solver.rules.rule import Rule, compiled_state


@compiled_state
class ContextState(NamedTuple):
    """A memo is the decision's context, and then that context's state's own."""

    states: Many
    certificates: Kept[Array]  # (C + 1,): each context's and their sum, if each has a ledger
    current: Array  # (1,): the context of the latest plan or draw
    separate: bool

    @property
    def memo_size(self) -> int:
        return 1 + self.states.first.memo_size

    @property
    def memory(self) -> Any:
        return kept_fields(self) if memory_of(self.states.first) else ()

    def plan(self, round: Round, policy: Array) -> None:
        self.current[0] = round.context
        self.states.at(round.context).plan(round, policy)

    def draw(self, round: Round, generator: np.random.Generator) -> int:
        self.current[0] = round.context
        return self.states.at(round.context).draw(round, generator)

    def remember(self, action: int, repeats: float, memo: Array) -> None:
        memo[0] = self.current[0]
        self.states.at(self.current[0]).remember(action, repeats, memo[1:])
        self._recount(self.current[0])

    def update(self, feedback: Feedback, memo: Array) -> bool:
        learnt = self.states.at(int(memo[0])).update(feedback, memo[1:])
        self._recount(int(memo[0]))
        return learnt

    def _recount(self, context: int) -> None:
        if self.separate:
            now = self.states.at(context).certificate()
            self.certificates[-1] += now - self.certificates[context]
            self.certificates[context] = now

    def certificate(self) -> float:
        return self.certificates[-1] if self.separate else self.states.first.certificate()


@dataclass(frozen=True)
class InContexts(Rule):
    """Plays `rule`, and answers for the context of the latest plan."""

    rule: Rule

    def start(self, models: Models) -> Any:
        states = self.rule.start_each(expect(models, Contextual, self.rule.name))
        ledgers = {id(x.ledger.scores) if hasattr(x, "ledger") else id(x) for x in states}
        separate = len(ledgers) > 1 and not math.isnan(states[0].certificate())
        scratch = np.zeros(len(states) + 1), np.zeros(1, np.int64)
        return ContextState(Many.of(states), *scratch, separate)

    @property
    def name(self) -> str:
        return self.rule.name

    def _learners(self, state: ContextState) -> list[Any]:
        return list(
            map(state.states.at, range(len(state.certificates) - 1 if state.separate else 1))
        )

    def uncertified(self, state: ContextState) -> int:
        return sum(map(self.rule.uncertified, self._learners(state)))

    def exposures(self, state: ContextState) -> Array | None:
        rows: Any = list(map(self.rule.exposures, self._learners(state)))
        return None if rows[0] is None else np.vstack(rows)

    def posterior(self, state: ContextState) -> Any:
        return self.rule.posterior(state.states.at(state.current[0]))

    def memo_gaps(self, state: ContextState) -> list[tuple[int, float]]:
        return [(1 + at, x) for at, x in self.rule.memo_gaps(state.states.first)]

    def welcome(self, state: ContextState) -> None:
        for context in range(len(state.certificates) - 1):
            self.rule.welcome(state.states.at(context))

    def weights(self, state: ContextState) -> tuple[str, Array] | None:
        return self.rule.weights(state.states.at(state.current[0]))

    def remarks(self, state: ContextState) -> list[str]:
        return self.rule.remarks(state.states.at(state.current[0]))

    def solution(self, models: Models, state: ContextState) -> Solution:
        (context,) = state.current
        return self.rule.solution(models.in_context(context), state.states.at(context))


def player_of(rule: Rule, models: Models) -> Rule:
    """What starts and answers for a rule's state on this class."""
    return InContexts(rule) if models.contexts else rule
