import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

import air_solver as air

CLOSE = [[0.6, 0.5], [0.5, 0.6]]
KNOWN_ARM = [[0.5, 0.25], [0.5, 0.75]]


def programme(models, horizon):
    """The minimax regret as one linear programme over tables of counts."""
    count, actions, outcomes = models.shape
    cells = range(actions * outcomes)
    tables = [n for t in range(horizon) for n in itertools.combinations_with_replacement(cells, t)]
    row = {table: i for i, table in enumerate(tables)}
    gaps = models.rewards.max(1, keepdims=True) - models.rewards
    flow = np.zeros((len(tables), len(tables), actions))
    regret = np.zeros((count, len(tables), actions))
    for table, i in row.items():
        flow[i, i] = 1
        regret[:, i] = gaps * models.likelihood.reshape(count, -1)[:, table].prod(1)[:, None]
        for cell in set(table):
            earlier = list(table)
            earlier.remove(cell)
            flow[i, row[tuple(earlier)], cell // outcomes] = -1
    return linprog(
        np.append(np.zeros(regret[0].size), 1),
        A_ub=np.column_stack([regret.reshape(count, -1), -np.ones(count)]),
        b_ub=np.zeros(count),
        A_eq=np.column_stack([flow.reshape(len(tables), -1), np.zeros(len(tables))]),
        b_eq=np.eye(len(tables))[0],
    ).fun


@pytest.mark.parametrize(
    ("means", "horizon", "exact", "first", "sharp"),
    [
        (CLOSE, 4, 0.182000, 0.1482, 0.1482),
        (CLOSE, 8, 0.343864, 0.2592, 0.2594),
        (KNOWN_ARM, 8, 0.488373, 0.1818, 0.3216),
    ],
)
def test_known_values(means, horizon, exact, first, sharp):
    models = air.ModelClass.bernoulli(means)
    assert air.minimax_regret(models, horizon).value == pytest.approx(exact, abs=5e-7)
    assert air.regret_lower_bound(models, horizon).value == pytest.approx(sharp, rel=0.02)
    through_dec = air.regret_lower_bound(models, horizon, method="dec")
    assert through_dec.value == pytest.approx(first, rel=0.02)


@pytest.mark.parametrize("seed", range(18))
def test_agrees_with_the_linear_programme_and_with_bayes(tiny_game, seed):
    models = tiny_game(seed)
    result = air.minimax_regret(models, 4)
    assert result.value == pytest.approx(programme(models, 4), abs=1e-7)
    assert air.bayes_regret(models, 4, result.prior) == pytest.approx(result.value, abs=1e-8)
    assert air.bayes_regret(models, 4) <= result.upper + 1e-12
    assert result.policy.sum() == pytest.approx(1)


def test_a_hopeless_game_loses_half_of_each_round(textbook_games):
    models = textbook_games["blind pennies"][0]
    assert air.minimax_regret(models, 1000).value == pytest.approx(500)
    assert air.regret_lower_bound(models, 10**9).value == pytest.approx(5e8, rel=1e-5)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_values_scale_with_the_rewards(scale):
    plain = air.ModelClass.bernoulli(KNOWN_ARM)
    scaled = air.ModelClass.bernoulli(KNOWN_ARM, payoff=scale)
    for measure in (air.minimax_regret, air.regret_lower_bound):
        assert measure(scaled, 8).value == pytest.approx(scale * measure(plain, 8).value)


@pytest.mark.parametrize("means", [[[0.5]], [[0, 1]], [[0.2], [0.7]], [[0.5, 0.5]] * 2])
def test_nothing_to_learn_costs_nothing(means):
    models = air.ModelClass.bernoulli(means)
    assert air.minimax_regret(models, 5).value == 0
    assert air.regret_lower_bound(models, 5).value == 0
    assert air.regret_lower_bound(models, 5, method="dec").value == 0


def test_the_lower_bound_survives_long_horizons():
    models = air.ModelClass.bernoulli(CLOSE)
    short, long = (air.regret_lower_bound(models, horizon) for horizon in (60, 10**7))
    assert short.value < long.value <= air.minimax_regret(models, long.rounds).lower


def test_any_reference_gives_a_bound(tiny_game):
    for seed in range(9):
        models = tiny_game(seed)
        reference = np.random.default_rng(seed).dirichlet(np.ones(models.shape[2]), models.shape[1])
        bound = air.regret_lower_bound(models, 5, reference=reference)
        assert 0 <= bound.value <= air.minimax_regret(models, 5).upper


@pytest.mark.parametrize("horizon", [50, 4000, 10**12])
def test_refuses_a_size_it_cannot_do(horizon):
    models = air.ModelClass.bernoulli(np.random.default_rng(0).uniform(size=(30, 10)))
    with pytest.raises(air.InputError, match="limit"):
        air.minimax_regret(models, horizon)


@pytest.mark.parametrize("measure", [air.minimax_regret, air.regret_lower_bound, air.bayes_regret])
@pytest.mark.parametrize("horizon", [0, 2.5, "3"])
def test_refuses_a_bad_horizon(measure, horizon):
    with pytest.raises(air.InputError, match="horizon"):
        measure(air.ModelClass.two_arms(), horizon)
