"""The exact minimax regret when each round brings its own hypothesis, by one linear programme.

A rule is its plan: for each history and action, the product of its own probabilities on the way
there. Regret against a sequence of hypotheses is linear in that plan.
"""

import numpy as np

from air_solver.analysis.inputs import TooLargeError
from air_solver.analysis.linear import Equilibrium, distribution, minimise
from air_solver.arrays import Array
from air_solver.hypotheses.model_class import ModelClass

ENTRY_LIMIT = 2_000_000
"""The most sequences × histories × actions."""


def against_sequences(models: ModelClass, horizon: int) -> Equilibrium:
    """The first move of a minimax rule, and the worst prior over sequences, with T axes of N."""
    from scipy import sparse

    count, actions, outcomes = models.shape
    if horizon > 20 or (count * actions * outcomes) ** horizon > ENTRY_LIMIT * outcomes:
        raise TooLargeError(
            f"The minimax regret over sequences of {horizon:,} rounds is out of reach: "
            f"(N K O)^T / O may be {ENTRY_LIMIT:,}, and T 20. Shorten the horizon."
        )
    losses, unit = _losses(models, horizon), models.reward_range
    sizes = [loss.shape[1] for loss in losses]
    hindsight: Array = np.zeros((1, actions))
    for _ in range(horizon):
        hindsight = (hindsight[:, None] + models.gaps).reshape(-1, actions)
    table, credit = np.hstack(losses), hindsight.min(1)
    # Each history's actions add up to the plan's entry for the action that led there.
    ends = np.cumsum([0, *sizes])
    parents = np.hstack([np.arange(ends[t], ends[t + 1]).repeat(outcomes) for t in range(horizon)])
    histories = ends[-1] // actions
    flows = sparse.kron(sparse.eye_array(histories), np.ones((1, actions)), "csr")
    rows = np.arange(1, histories)
    flows -= sparse.csr_array((np.ones(len(rows)), (rows, parents[: len(rows)])), flows.shape)
    result = minimise(
        np.append(np.zeros(ends[-1]), 1),
        A_ub=np.column_stack([table / unit, -np.ones(len(table))]),
        b_ub=credit / unit,
        A_eq=sparse.hstack([flows, np.zeros((histories, 1))]),
        b_eq=np.arange(histories) == 0,
        bounds=[(0, None)] * ends[-1] + [(None, None)],
    )
    prior, plan = distribution(-result.ineqlin.marginals), result.x[:-1]
    lower = _least_loss([prior @ loss for loss in losses], actions, outcomes) - prior @ credit
    upper = float((table @ plan - credit).max())
    belief = prior.reshape((count,) * horizon)
    return Equilibrium(distribution(plan[:actions]), belief, min(lower, upper), upper)


def _losses(models: ModelClass, horizon: int) -> list[Array]:
    """For each round, (sequences, histories × K): a history's likelihood times an action's gap."""
    count, losses = len(models.gaps), []
    reach: Array = np.ones((1, 1))
    for t in range(horizon):
        losses.append(np.kron(reach, models.gaps).repeat(count ** (horizon - t - 1), 0))
        if t + 1 < horizon:
            reach = np.kron(reach, models.likelihood.reshape(count, -1))
    return losses


def _least_loss(losses: list[Array], actions: int, outcomes: int) -> float:
    """That of the Bayes rule, by backward induction."""
    to_come = losses[-1].reshape(-1, actions).min(1)
    for loss in losses[-2::-1]:
        to_come = (loss + to_come.reshape(-1, outcomes).sum(1)).reshape(-1, actions).min(1)
    return float(to_come[0])
