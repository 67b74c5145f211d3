import itertools
import math

import numpy as np
import pytest

import air_solver as air
from air_solver.analysis.theorems.counterexamples import LeastDifference

CERTIFIED = [air.AMS(), air.AMS(eta=0.7), air.APS()]
FIXED_TRUTH = [air.AMS(environment="stochastic"), air.MAMS(), air.MAPS(), air.E2D()]


class WinStay(air.CustomRule):
    """Starts on either arm, and changes after each failure."""

    def begin(self, models):
        self.chances = [0.5, 0.5]

    def policy(self):
        return self.chances

    def learn(self, action, outcome, probability):
        self.chances = [float(action != outcome), float(action == outcome)]


def replayed(rule, models, sequence):
    """The regret and certificate under `sequence`, playing each history afresh."""
    _, actions, outcomes = models.shape
    everything, policy = np.ones(actions, dtype=bool), np.zeros(actions)
    memo = np.zeros(rule.start(models).memo_size)
    earned = certificate = 0.0
    moves = list(itertools.product(range(actions), range(outcomes)))
    for history in itertools.product(moves, repeat=len(sequence)):
        state, chance, total = rule.start(models), 1.0, 0.0
        for m, (action, outcome) in zip(sequence, history, strict=True):
            state.plan(air.Round(everything), policy)
            chance *= policy[action] * models.likelihood[m, action, outcome]
            if not chance:
                break
            state.remember(action, 1.0, memo)
            state.update(air.Feedback(action, float(outcome)), memo)
            total += models.rewards[m, action]
        else:
            earned += chance * total
            certificate += chance * state.certificate()
    return models.rewards[list(sequence)].sum(0).max() - earned, certificate


@pytest.mark.parametrize(
    "rule",
    [air.AMS(), air.E2D(), air.IDS(), air.UCB(), WinStay()],
    ids=lambda rule: type(rule).__name__,
)
@pytest.mark.parametrize("sequence", [(0, 0, 0), (1, 0, 2)])
def test_agrees_with_replaying_every_history(rule, sequence):
    models = air.ModelClass.bernoulli([[0.8, 0.3], [0.1, 0.6], [0.0, 1.0]])
    exact = air.exact_regret(rule, models, 3)
    regret, certificate = exact.under(sequence)
    expected = replayed(rule, models, sequence)
    found = regret[-1], math.nan if certificate is None else certificate[-1]
    assert found == pytest.approx(expected, abs=1e-9, nan_ok=True)
    assert exact.regret[2] == pytest.approx(exact.under("2" for _ in range(3))[0])


def test_agrees_with_simulation():
    models = air.ModelClass.two_arms()
    exact = air.exact_regret(air.Thompson(), models, 40)
    runs = air.simulate(air.Thompson(), models, "low", horizon=40, runs=4000)
    assert exact.regret[0, -1] == pytest.approx(runs.mean_regret, abs=4 * runs.standard_error)


def test_a_rule_of_your_own_merges_histories_too():
    # After round one it is on the worse arm with a chance that tends to 0.2 / (0.2 + 0.7).
    regret = air.exact_regret(WinStay(), air.ModelClass.bernoulli([[0.8, 0.3]]), 200).regret
    assert regret[0, -1] - regret[0, -2] == pytest.approx(0.5 * 2 / 9)


@pytest.mark.parametrize("rule", CERTIFIED, ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_the_certificate_holds_on_every_sequence(tiny_game, rule, seed):
    models = tiny_game(seed)
    exact = air.exact_regret(rule, models, 3)
    regret, certificate = exact.closest_adversary()
    assert regret <= certificate + 1e-9
    for sequence in itertools.product(range(models.shape[0]), repeat=3):
        regrets, certificates = exact.under(sequence)
        assert np.all(regrets <= certificates + 1e-9)
        assert regrets[-1] - certificates[-1] <= regret - certificate + 1e-12
        assert regrets[-1] <= exact.adaptive + 1e-12


@pytest.mark.parametrize("rule", FIXED_TRUTH, ids=str)
@pytest.mark.parametrize("seed", range(6))
def test_the_certificate_holds_under_every_fixed_hypothesis(tiny_game, rule, seed):
    exact = air.exact_regret(rule, tiny_game(seed), 3)
    assert np.all(exact.regret <= exact.certificate + 1e-9)


def test_the_certificate_holds_for_inexact_solves(tiny_game):
    for seed in range(6):
        exact = air.exact_regret(air.AMS(tol=0.3), tiny_game(seed), 3)
        regret, certificate = exact.closest_adversary()
        assert regret <= certificate + 1e-9


def test_the_four_figures_are_in_order_on_200_games(tiny_game):
    for seed in range(200):
        models, horizon = tiny_game(seed), 2 + seed % 2
        minimax = air.minimax_regret(models, horizon)
        exact = air.exact_regret(air.AMS(), models, horizon)
        assert air.regret_lower_bound(models, horizon).value <= minimax.upper + 1e-12, seed
        assert minimax.lower <= exact.worst_case + 1e-12, seed
        assert np.all(exact.regret <= exact.certificate + 1e-9), seed


def test_a_deterministic_rule_stays_stuck_and_ids_does_not():
    models = air.ModelClass.two_arms()
    stuck, ids = (
        np.diff(models.prior @ air.exact_regret(rule, models, 30).regret)
        for rule in (LeastDifference(), air.IDS())
    )
    # It gives up on the better arm when failures first outnumber successes: one time in three.
    assert stuck[-1] == pytest.approx(0.5 * 0.25 / 3, rel=0.02)
    assert ids[-1] < ids[19] < ids[9]
    assert ids[-1] < stuck[-1] / 2


def test_bounds_over_the_horizon(tmp_path):
    bounds = air.regret_bounds(air.ModelClass.two_arms(), 4)
    assert np.all(np.diff(list(bounds.series.values()), axis=0) >= -1e-9)
    assert len(repr(bounds).splitlines()) == 5
    assert len(bounds.plot(tmp_path / "bounds.png").axes[0].lines) == 4
    assert (tmp_path / "bounds.png").stat().st_size
    assert air.regret_bounds(air.ModelClass.two_arms(), 2, air.Thompson()).certificate is None


@pytest.mark.parametrize("horizon", [30, 10**9])
def test_refuses_a_size_it_cannot_do(horizon):
    with pytest.raises(air.InputError, match=f"{horizon:,}"):
        air.exact_regret(air.AMS(), air.ModelClass.bernoulli([[0.8, 0.3], [0.1, 0.6]]), horizon)


def test_bad_input():
    models = air.ModelClass.two_arms()
    with pytest.raises(air.InputError, match="must be a rule"):
        air.exact_regret(air.AMS, models, 2)
    exact = air.exact_regret(air.Thompson(), models, 2)
    with pytest.raises(air.InputError, match="1 hypotheses for 2 rounds"):
        exact.under(["low"])
    with pytest.raises(air.InputError, match='no hypothesis "middle"'):
        exact.under(["low", "middle"])
    with pytest.raises(air.InputError, match="no certificate"):
        exact.closest_adversary()
