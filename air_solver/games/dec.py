"""The Decision-Estimation Coefficient: a matrix game of regret against divergence."""

import math
import numbers
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.arrays import Array
from air_solver.compiling.decorators import kernel
from air_solver.errors import InputError
from air_solver.games.game import matrix_game_on, matrix_pairs
from air_solver.games.problem import Problem
from air_solver.hypotheses.base import expect
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import Key, dimensions, position_of

DIVERGENCES = ("hellinger", "kl", "squared")
HELLINGER, KL, SQUARED = range(3)


class DEC(Problem):
    """min over policies p, max over hypotheses m, of E_p[ gap_m(a) - gamma D(m(a), reference(a)) ].

    reference: a hypothesis, (N,) weights over hypotheses (by default the prior), or a (K, O)
        likelihood.
    divergence: "hellinger" is sum (sqrt P - sqrt R)^2, "kl" is KL(reference, m), and "squared" is
        the squared difference of mean rewards.
    allowed, policy, belief, floor: as for `AIR`; a belief is (N,).

    `gaps`, `divergences` and `payoff = gaps - gamma * divergences` are (N, K).
    """

    def __init__(
        self,
        models: ModelClass,
        gamma: float,
        reference: Key | ArrayLike | None = None,
        divergence: str = "hellinger",
        *,
        allowed: Iterable[Key] | None = None,
        policy: ArrayLike | None = None,
        belief: ArrayLike | None = None,
        floor: ArrayLike = 0.0,
    ) -> None:
        held = self._take(expect(models, ModelClass, "DEC"), allowed, policy, belief, floor)
        self.gamma = 0.0 if np.isscalar(gamma) and gamma == 0 else checks.positive(gamma, "gamma")
        self.divergence = checks.choice(divergence, "divergence", DIVERGENCES)
        self.reference, means = read_dec_reference(models, reference, divergence)
        self.divergences = np.empty(models.rewards.shape)
        kind = DIVERGENCES.index(divergence)
        diverge(kind, models.likelihood, models.rewards, self.reference, means, self.divergences)
        self.divergences[:, ~self.allowed] = 0.0
        fault = "{}, as the reference allows an outcome that this hypothesis rules out"
        infinite = np.isinf(self.divergences)
        checks.refuse_where(infinite, self.divergences, "KL divergence", models.axes, fault)
        self.gaps = models.rewards[:, self.allowed].max(1, keepdims=True) - models.rewards
        self.payoff = self.gaps - self.gamma * self.divergences
        self.game = matrix_game_on(matrix_pairs(self.payoff, self.allowed), held)
        self.belief = None if belief is None else self.read_belief(belief)

    def __repr__(self) -> str:
        return self._describe(self.divergence, f"gamma={self.gamma:.6g}")


def read_dec_reference(
    models: ModelClass, reference: Key | ArrayLike | None, divergence: str
) -> tuple[Array, Array]:
    """The reference's (K, O) likelihood and (K,) mean rewards."""
    if isinstance(reference, str | numbers.Number):
        m = position_of(reference, models.axes.hypothesis)
        return models.likelihood[m].copy(), models.rewards[m].copy()
    if reference is None or dimensions(reference) == 1:
        given = models.prior if reference is None else reference
        weights = checks.weights(given, "reference", models.axes.hypothesis)
        return np.einsum("m,mao->ao", weights, models.likelihood), weights @ models.rewards
    likelihood = checks.distributions(reference, "reference", models.axes[1:])
    if divergence != "squared":
        return likelihood, np.zeros(len(likelihood))
    if models.revealed_payoffs is None:
        raise InputError(
            "The squared divergence needs the reference's mean rewards, and this class's outcomes "
            "do not reveal them. Give the reference as a hypothesis or as weights."
        )
    return likelihood, (likelihood * models.revealed_payoffs).sum(1)


@kernel
def diverge(
    kind: int, likelihood: Array, rewards: Array, reference: Array, means: Array, out: Array
) -> None:
    """out[m, a] = the divergence of hypothesis m from the reference, at action a."""
    hypotheses, actions, outcomes = likelihood.shape
    for m in range(hypotheses):
        for a in range(actions):
            total = (rewards[m, a] - means[a]) ** 2 if kind == SQUARED else 0.0
            for o in range(outcomes):
                own, other = likelihood[m, a, o], reference[a, o]
                if kind == HELLINGER:
                    total += (math.sqrt(own) - math.sqrt(other)) ** 2
                elif kind == KL and other > 0:
                    total += other * math.log(other / own)
            out[m, a] = max(total, 0.0)
