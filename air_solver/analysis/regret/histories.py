"""Every history of a rule on a finite class, as a graph of the rule's states."""

import pickle
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np

from air_solver.analysis.inputs import require_enumerable
from air_solver.arrays import Array
from air_solver.bayes.posterior import Feedback, Round
from air_solver.errors import InputError
from air_solver.hypotheses.model_class import ModelClass
from air_solver.rules.learner import Learner
from air_solver.rules.rule import Rule

STATE_LIMIT = 400_000
"""The most states that are visited; fewer where they would fill more than about 500 MB."""

_BYTE_LIMIT = 2**29


class Layer(NamedTuple):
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
) -> list[Layer]:
    """Play every action that the rule may choose, with every outcome that some hypothesis allows.

    Histories that leave the same memory, to rounding, have the same future and share a state.
    """
    player = _Player(rule, models)
    saved = [player.learner.save()]
    if not saved[0]:
        raise InputError(f"{rule.name} cannot be enumerated: its state has no `memory`.")
    size = sum(5000 if x.dtype.hasobject else 2 * x.nbytes + 120 for x in saved[0].values())
    limit = min(limit, _BYTE_LIMIT / (size + 24 * models.shape[0]))
    rounds, sizes = [], [1]
    for t in range(horizon):
        require_enumerable(sizes, horizon, limit, f"Enumerating {rule.name}", keeps_last=True)
        played, saved = player.play_round(t, saved)
        rounds.append(played)
        sizes.append(len(saved))
    return rounds


def _key(memory: dict[str, Array]) -> Hashable:
    """Numbers to about 12 digits, so that sums taken in another order compare equal.

    Python objects go by their attributes as bytes. One with no such form is like no other.
    """
    numbers = [x for x in memory.values() if not x.dtype.hasobject]
    rounded = ((np.concatenate([np.empty(0), *numbers], None) + 0.0).view(np.uint64) + 512) >> 10
    objects = [vars(x[0]) for x in memory.values() if x.dtype.hasobject]
    try:
        return rounded.tobytes(), pickle.dumps(objects)
    except (pickle.PicklingError, TypeError, AttributeError):
        return object()


class _Player:
    """Drives one state of a rule down every branch."""

    def __init__(self, rule: Rule, models: ModelClass) -> None:
        self.name, self.learner = rule.name, Learner(rule, models)
        self.allowed = np.ones(models.shape[1], dtype=np.bool_)
        self.memo = np.zeros(self.learner.memo_size)
        self.outcomes = [np.flatnonzero(row).tolist() for row in models.possible]

    def play_round(self, t: int, saved: list[Any]) -> tuple[Layer, list[Any]]:
        """The round that starts from the `saved` states, and the states that it leads to."""
        policies = np.zeros((len(saved), len(self.allowed)))
        numbers: dict[Hashable, int] = {}
        following: list[Any] = []
        moves, certificates = [], []
        for source, before in enumerate(saved):
            self.learner.restore(before)
            for action, outcome in self._branch(t, policies[source]):
                target = numbers.setdefault(_key(self.learner.memory), len(numbers))
                if target == len(following):
                    following.append(self.learner.save())
                    certificates.append(self.learner.certificate())
                moves.append((source, action, outcome, target))
        sources, actions, outcomes, targets = np.transpose(moves)
        played = Layer(policies, sources, actions, outcomes, targets, np.array(certificates))
        return played, following

    def _branch(self, t: int, policy: Array) -> Iterator[tuple[int, int]]:
        """Plan into `policy`, then put the state through each move in turn."""
        self.learner.plan(Round(self.allowed, clock=t), policy)
        if not (policy.min() >= 0 and abs(policy.sum() - 1) < 1e-6):
            raise InputError(f"{self.name} planned {policy}, which is not a distribution.")
        planned = self.learner.save()
        for action in np.flatnonzero(policy).tolist():
            for outcome in self.outcomes[action]:
                self.learner.restore(planned)
                self.learner.remember(action, 1.0, self.memo)
                feedback = Feedback(action, float(outcome), 1.0, policy.item(action), t)
                self.learner.update(feedback, self.memo)
                yield action, outcome
