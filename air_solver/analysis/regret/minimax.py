"""The exact minimax regret against one fixed hypothesis, and the least favourable prior."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from air_solver import checks
from air_solver.algebra.vectors import assign
from air_solver.analysis.inputs import require_enumerable
from air_solver.analysis.linear import matrix_game
from air_solver.analysis.regret.beta_arms import beta_bayes_regret
from air_solver.analysis.regret.sequences import against_sequences
from air_solver.arrays import Array
from air_solver.compiling.decorators import routine, step
from air_solver.errors import ConvergenceError
from air_solver.games.air import ENVIRONMENTS
from air_solver.games.bracket import Bracket
from air_solver.hypotheses.arms import IndependentArms
from air_solver.hypotheses.base import Models, expect
from air_solver.hypotheses.model_class import ModelClass

WORK_LIMIT = 3e7
"""The most states × table entries (N K O, counted as at least 30) that one pass may visit."""

_TOLERANCE = 1e-9
_MOST_PASSES = 3000


@dataclass(frozen=True, repr=False, eq=False)
class MinimaxRegret(Bracket):
    """The least worst-case expected regret that any rule can have.

    prior: (N,), the least favourable prior. No rule has a Bayes regret below `lower` under it.
    policy: (K,), the first move of a rule whose regret is at most `upper` under every hypothesis.
    """

    horizon: int
    lower: float
    upper: float
    prior: Array
    policy: Array

    def __repr__(self) -> str:
        prior = np.array2string(self.prior.ravel(), precision=3, threshold=12, max_line_width=200)
        return (
            f"<MinimaxRegret: {self.value:.6g} over {self.horizon} rounds, "
            f"least favourable prior {prior}>"
        )


class Evidence(NamedTuple):
    """Every likelihood ratio that each round can bring, earlier rounds first.

    ratios: (states, N), the likelihood of the history, scaled to a maximum of 1.
    successors: (states, K, O), the next state; -1 after the last round or an impossible outcome.
    """

    ratios: Array
    successors: Array
    likelihood: Array
    gaps: Array


def minimax_regret(
    models: ModelClass, horizon: int, environment: str = "stochastic"
) -> MinimaxRegret:
    """min over randomised rules of max over hypotheses of the expected regret in `horizon` rounds.

    Dynamic programming gives the Bayes rule of a prior, and a matrix game between the hypotheses
    and the Bayes rules found so far gives the next prior, until the two values meet.

    With environment="adversarial" the maximum is over sequences of hypotheses, regret is against
    the action that is best in total, and the prior has an axis for each round.
    """
    models, horizon = expect(models, ModelClass, "minimax_regret"), checks.whole(horizon, "horizon")
    if checks.choice(environment, "environment", ENVIRONMENTS) == "adversarial":
        game = against_sequences(models, horizon)
        return MinimaxRegret(horizon, game.lower, game.upper, game.belief, game.policy)
    evidence = _enumerate(models, horizon)
    tolerance = _TOLERANCE * horizon * evidence.gaps.max()
    rules: list[tuple[int, Array]] = []
    lower, prior = -np.inf, np.full(models.shape[0], 1 / models.shape[0])
    trial = prior
    while len(rules) < _MOST_PASSES:
        # Priors between the best and the game's own damp the swings of a cutting-plane method.
        for share in (1.0, 0.3, 0.1, 0.03):
            candidate = prior + share * (trial - prior)
            rules.append(bayes_rule(evidence, candidate))
            if candidate @ rules[-1][1] > lower:
                lower, prior = float(candidate @ rules[-1][1]), candidate
        first_moves, regrets = zip(*rules, strict=True)
        game = matrix_game(np.transpose(regrets))
        policy = np.bincount(first_moves, game.policy, models.shape[1])
        result = MinimaxRegret(horizon, min(lower, game.upper), game.upper, prior, policy)
        if game.upper - lower <= tolerance:
            return result
        trial = game.belief
    raise ConvergenceError(
        f"The minimax regret lies between {lower:.6g} and {game.upper:.6g}, but "
        f"{_MOST_PASSES} passes could not close the gap. Shorten the horizon.",
        result,
    )


def bayes_regret(models: Models, horizon: int, prior: ArrayLike | None = None) -> float:
    """The least expected regret of any rule when the truth is drawn from `prior`, (N,).

    On `IndependentArms` a prior is Beta parameters, by default those that `Thompson` starts from.
    """
    if isinstance(models, IndependentArms):
        arms = models if prior is None else models.replace(prior=prior)
        return beta_bayes_regret(arms.beta_prior, arms.payoff, checks.whole(horizon, "horizon"))
    models = expect(models, ModelClass, "bayes_regret")
    prior = checks.weights(models.prior if prior is None else prior, "prior", models.axes[0])
    return float(prior @ bayes_rule(_enumerate(models, checks.whole(horizon, "horizon")), prior)[1])


def _enumerate(models: ModelClass, horizon: int) -> Evidence:
    """Histories with proportional likelihoods have the same posterior, so they share a state."""
    count, actions, outcomes = models.shape
    with np.errstate(divide="ignore"):
        steps = np.log(models.likelihood.reshape(count, -1).T)
    rounds, successors = [np.zeros((1, count))], []
    sizes = [1]
    limit = WORK_LIMIT / max(models.likelihood.size, 30)
    while len(sizes) < horizon:
        require_enumerable(sizes, horizon, limit, "The exact minimax regret")
        logs = (rounds[-1][:, None] + steps).reshape(-1, count)
        peaks = logs.max(1)
        possible = np.isfinite(peaks)
        logs = logs[possible] - peaks[possible, None]
        _, first, position = np.unique(_fingerprints(logs), True, True)
        links = np.full(len(peaks), -1)
        links[possible] = sum(sizes) + position
        successors.append(links)
        rounds.append(logs[first])
        sizes.append(len(first))
    successors.append(np.full(sizes[-1] * actions * outcomes, -1))
    return Evidence(
        np.exp(np.concatenate(rounds)),
        np.concatenate(successors).reshape(-1, actions, outcomes),
        models.likelihood.transpose(1, 2, 0).copy(),
        models.gaps.T.copy(),
    )


def _fingerprints(logs: Array) -> Array:
    """A 64-bit hash of each row, rounded to about 1e-10."""
    rounded = np.rint(np.maximum(logs, -1e8) * 2.0**33).astype(np.int64).view(np.uint64)
    rounded ^= rounded >> np.uint64(29)
    return rounded @ np.random.default_rng(0).integers(2**64, size=logs.shape[1], dtype=np.uint64)


@routine
def bayes_rule(evidence: Evidence, prior: Array) -> tuple[int, Array]:
    """The first move of the Bayes-optimal rule, and its regret under each hypothesis, (N,)."""
    to_come = np.empty_like(evidence.ratios)
    trial = np.empty(len(prior))
    move = 0
    for state in range(len(to_come) - 1, -1, -1):
        least = np.inf
        for action in range(len(evidence.gaps)):
            _regret_after(evidence, state, action, to_come, trial)
            risk = 0.0
            for m in range(len(prior)):
                risk += prior[m] * evidence.ratios[state, m] * trial[m]
            if risk < least:
                least, move = risk, action
                assign(to_come[state], trial)
    return move, to_come[0].copy()


@step
def _regret_after(evidence: Evidence, state: int, action: int, to_come: Array, out: Array) -> None:
    """Each hypothesis's regret from `state` on, if `action` is played there."""
    assign(out, evidence.gaps[action])
    for outcome in range(evidence.successors.shape[2]):
        successor = evidence.successors[state, action, outcome]
        if successor >= 0:
            for m in range(len(out)):
                out[m] += evidence.likelihood[action, outcome, m] * to_come[successor, m]
