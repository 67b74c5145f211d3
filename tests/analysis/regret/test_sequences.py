"""The minimax regret over sequences of hypotheses, and the Bayes regret of Beta arms."""

import functools
import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import air_solver as air


def matrix_game(means):
    """Every deterministic rule of two rounds, against every sequence and comparator."""
    count, rows = means.shape[1], []
    for first, *second in itertools.product(range(count), repeat=3):
        rows.append(
            [
                (x + y).max() - x[first] - np.dot([1 - x[first], x[first]], y[second])
                for x, y in itertools.product(means, repeat=2)
            ]
        )
    return np.array(rows)


@pytest.mark.parametrize("seed", range(5))
def test_it_is_the_value_of_the_game_of_all_rules(seed):
    means = np.random.default_rng(seed).random((3, 2 + seed % 2))
    table = matrix_game(means)
    rules, sequences = table.shape
    value = linprog(
        np.r_[np.zeros(rules), 1],
        np.c_[table.T, -np.ones(sequences)],
        np.zeros(sequences),
        [np.r_[np.ones(rules), 0]],
        [1],
        [(0, None)] * rules + [(None, None)],
    ).fun
    found = air.minimax_regret(air.ModelClass.bernoulli(means), 2, environment="adversarial")
    assert found.lower - 1e-9 <= value <= found.upper + 1e-9
    assert found.upper - found.lower < 1e-7
    assert (table @ found.prior.ravel()).min() == pytest.approx(value, abs=1e-7)


def test_it_lies_between_the_fixed_value_and_what_ams_guarantees():
    models = air.ModelClass.bernoulli([[0.7, 0.3], [0.3, 0.7]])
    moving = air.minimax_regret(models, 5, environment="adversarial")
    assert air.minimax_regret(models, 5).lower <= moving.upper <= 5 * 0.2
    with pytest.raises(air.InputError, match="Shorten the horizon"):
        air.minimax_regret(models, 15, environment="adversarial")


def test_beta_arms_against_recursion():
    @functools.cache
    def worth(arms, rounds):
        def play(a):
            (s, f), rest = arms[a], lambda arm: worth((*arms[:a], arm, *arms[a + 1 :]), rounds - 1)
            return (s * (1 + rest((s + 1, f))) + f * rest((s, f + 1))) / (s + f)

        return max(map(play, range(len(arms)))) if rounds else 0

    # The mean of the largest of K uniform rates is K / (K + 1).
    for count, horizon in [(2, 12), (3, 6)]:
        expected = horizon * count / (count + 1) - worth(((1, 1),) * count, horizon)
        assert air.bayes_regret(air.IndependentArms(count), horizon) == pytest.approx(expected)
    lopsided = air.IndependentArms(2, prior=[(2, 1), (1, 1)])
    assert air.bayes_regret(lopsided, 7) == pytest.approx(7 * 3 / 4 - worth(((2, 1), (1, 1)), 7))
