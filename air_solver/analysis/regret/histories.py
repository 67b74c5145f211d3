"""Every history of a rule on a finite class, as a graph of the rule's states."""

import copy
import pickle
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from air_solver.analysis.inputs import require_enumerable
from air_solver.checks import Array
from air_solver.errors import InputError
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.custom import CustomRule, CustomState
from air_solver.rules.rule import Rule, State

STATE_LIMIT = 400_000
"""The most states that are visited; fewer where they would fill more than about 500 MB."""

_BYTE_LIMIT = 2**29


class Round(NamedTuple):
    """One round's plans, and the E moves that can follow from them."""

    policies: Array  # (states, K)
    source: Array  # (E,) the state before a move
    action: Array  # (E,)
    outcome: Array  # (E,)
    target: Array  # (E,) and the state after it, numbered within the next round
    certificates: Array  # (next states,)

    def chances(self, likelihood: Array) -> Array:
        """(E, M): the chance of each move from its source, under (M, K, O) likelihoods."""
        played = self.policies[self.source, self.action]
        return played[:, None] * likelihood.transpose(1, 2, 0)[self.action, self.outcome]

    def advance(self, reach: Array, likelihood: Array) -> Array:
        """The chance of each next state, (next states, M), from that of each state."""
        moves = reach[self.source] * self.chances(likelihood)
        return total_by(self.target, moves, len(self.certificates))


def total_by(groups: Array, values: Array, count: int) -> Array:
    """(count, M): the sums of the rows of `values` in each group."""
    totals = np.zeros((count, values.shape[1]))
    np.add.at(totals, groups, values)
    return totals


def enumerate_rounds(
    rule: Rule, models: ModelClass, horizon: int, limit: float = STATE_LIMIT
) -> list[Round]:
    """Play every action that the rule may choose, with every outcome that some hypothesis allows.

    Histories that leave the same memory, to rounding, have the same future and share a state.
    """
    state = rule.start(models)
    tape = _Copies(state, models) if isinstance(state, CustomState) else _Memories(state)
    player = _Player(rule, models, tape)
    saved = [tape.save()]
    limit = min(limit, _BYTE_LIMIT / (tape.size + 24 * models.shape[0]))
    rounds, sizes = [], [1]
    for _ in range(horizon):
        require_enumerable(sizes, horizon, limit, f"Enumerating {rule.name}", keeps_last=True)
        played, saved = player.play_round(saved)
        rounds.append(played)
        sizes.append(len(saved))
    return rounds


class _Memories:
    """Saves and restores a state through its `memory`, as one flat array."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.arrays = list(state.memory)
        self.ends = np.cumsum([0] + [array.size for array in self.arrays]).tolist()
        self.size = 16 * self.ends[-1]

    def save(self) -> Array:
        return np.concatenate([np.empty(0), *self.arrays], axis=None)

    def restore(self, memory: Array) -> None:
        for array, start, end in zip(self.arrays, self.ends, self.ends[1:], strict=False):
            array.flat = memory[start:end]

    def key(self, memory: Array) -> Hashable:
        """The numbers to about 12 digits, so that sums taken in another order compare equal."""
        return (((memory + 0.0).view(np.uint64) + 512) >> 10).tobytes()


class _Copies:
    """Saves and restores a `CustomRule`, whose state is its attributes."""

    size = 5000

    def __init__(self, state: CustomState, models: ModelClass) -> None:
        self.state, self.models = state, models

    def save(self) -> CustomRule:
        return self.state.rule

    def restore(self, rule: CustomRule) -> None:
        self.state.rule = copy.deepcopy(rule, {id(self.models): self.models})

    def key(self, rule: CustomRule) -> Hashable:
        """The attributes as bytes. A rule that has no such form shares its state with no other."""
        try:
            return pickle.dumps({k: x for k, x in vars(rule).items() if x is not self.models})
        except (pickle.PicklingError, TypeError, AttributeError):
            return object()


class _Player:
    """Drives one state of a rule down every branch."""

    def __init__(self, rule: Rule, models: ModelClass, tape: Any) -> None:
        self.name, self.tape, self.state = rule.name, tape, tape.state
        self.allowed = np.ones(models.shape[1], dtype=np.bool_)
        self.memo = np.zeros(rule.memo_size(models))
        self.outcomes = [np.flatnonzero(row).tolist() for row in models.likelihood.max(0)]

    def play_round(self, saved: list[Any]) -> tuple[Round, list[Any]]:
        """The round that starts from the `saved` states, and the states that it leads to."""
        policies = np.zeros((len(saved), len(self.allowed)))
        numbers: dict[Hashable, int] = {}
        following: list[Any] = []
        moves, certificates = [], []
        for source, before in enumerate(saved):
            self.tape.restore(before)
            for action, outcome in self._branch(policies[source]):
                after = self.tape.save()
                target = numbers.setdefault(self.tape.key(after), len(numbers))
                if target == len(following):
                    following.append(after)
                    certificates.append(self.state.certificate())
                moves.append((source, action, outcome, target))
        sources, actions, outcomes, targets = np.transpose(moves)
        played = Round(policies, sources, actions, outcomes, targets, np.array(certificates))
        return played, following

    def _branch(self, policy: Array) -> Iterator[tuple[int, int]]:
        """Plan into `policy`, then put the state through each move in turn."""
        self.state.plan(self.allowed, policy)
        if not (policy.min() >= 0 and abs(policy.sum() - 1) < 1e-6):
            raise InputError(f"{self.name} planned {policy}, which is not a distribution.")
        planned = self.tape.save()
        for action in np.flatnonzero(policy).tolist():
            for outcome in self.outcomes[action]:
                self.tape.restore(planned)
                self.state.remember(action, self.memo)
                self.state.update(action, float(outcome), self.memo)
                yield action, outcome
