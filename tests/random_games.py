"""Random games for the tests, and their certificate written out from its definition."""

import itertools

import numpy as np
from scipy.special import rel_entr

import air_solver as air

KINDS = ("adversarial", "stochastic", "model")


def noisy(rng, n, k):
    return air.ModelClass.bernoulli(rng.uniform(size=(n, k)))


def corners(rng, n, k):
    return air.ModelClass.bernoulli(list(itertools.product((0, 1), repeat=min(k, 6))))


def rare(rng, n, k):
    return air.ModelClass.bernoulli(10 ** rng.uniform(-5, -2, (n, k)))


def tied(rng, n, k):
    return air.ModelClass.bernoulli(rng.integers(3, size=(3, k))[rng.integers(3, size=n)] / 2)


def graded(rng, n, k):
    return air.ModelClass.categorical(rng.dirichlet([0.3] * 3, (n, k)), [0, 0.2, 1])


def demand(rng, n, k):
    prices = np.arange(1, k + 1) / k
    reach = rng.uniform(0.1, 1, (n, 1))
    return air.ModelClass.pricing(prices, np.exp(-((prices / reach) ** rng.uniform(1, 4, (n, 1)))))


def monitored(rng, n, k):
    return air.ModelClass.partial_monitoring(rng.uniform(size=(k, n)), rng.integers(3, size=(k, n)))


FAMILIES = (noisy, corners, rare, tied, graded, demand, monitored)


def pose(models, kind, eta, **settings):
    if kind == "model":
        return air.MAIR(models, eta, **settings)
    return air.AIR(models, eta, kind, **settings)


def pairs_of(problem):
    """(hypothesis, comparator, index) for each pair, from the problem's public attributes."""
    rewards = np.where(problem.allowed, problem.models.rewards, -np.inf)
    live = np.isfinite(problem.log_reference)
    for m, row in enumerate(rewards):
        if isinstance(problem, air.MAIR):
            yield from [(m, row.argmax(), m)] * int(live[m])
        else:
            for c in np.flatnonzero(live):
                if problem.environment == "adversarial" or row[c] == row.max():
                    yield m, c, c


def by_definition(solution):
    """The (lower, upper) that a solution's strategies prove."""
    problem, policy = solution.problem, solution.policy
    likelihood, rewards = problem.models.likelihood, problem.models.rewards
    log_q, log_posterior = problem.log_reference, solution.log_posterior
    assert (policy >= 0).all()
    assert abs(policy[problem.allowed].sum() - 1) < 1e-9
    assert (np.exp(log_posterior).sum(2) < 1 + 1e-9).all()
    joint, by_action, values, masses = np.zeros(log_posterior.shape), 0, [], []
    for m, c, s in pairs_of(problem):
        mass, reach = solution.belief[m, c], policy[:, None] * likelihood[m]
        joint[:, :, s] += mass * likelihood[m]
        by_action = by_action + mass * (rewards[m, c] - rewards[m] + log_q[s] / problem.eta)
        gain = reach[reach > 0] @ (log_posterior[:, :, s][reach > 0] - log_q[s])
        values.append(rewards[m, c] - rewards[m] @ policy - gain / problem.eta)
        masses.append(mass)
    values, masses = np.array(values), np.array(masses)
    assert (masses >= 0).all()
    assert abs(masses.sum() - 1) < 1e-9
    by_action = by_action - rel_entr(joint, joint.sum(2, keepdims=True)).sum((1, 2)) / problem.eta
    lower = by_action[problem.allowed].min() if problem.policy is None else policy @ by_action
    upper = values.max() if problem.belief is None else masses[masses > 0] @ values[masses > 0]
    return lower, upper


def assert_certified(solution, tol):
    lower, upper = by_definition(solution)
    assert -tol / 10 <= upper - lower <= 1.01 * tol
    assert abs(solution.lower - lower) <= tol / 10
    assert abs(solution.upper - upper) <= tol / 10
