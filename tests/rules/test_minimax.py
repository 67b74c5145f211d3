"""The rules that solve a game each round, against the same rounds replayed with `solve`."""

import numpy as np
import pytest
from scipy.special import log_softmax

import air_solver as air
from tests.random_games import KINDS, assert_certified, demand, noisy

RULES = [
    rule(*environment, tol=5e-7)
    for by_action, by_model in ((air.AMS, air.MAMS), (air.APS, air.MAPS))
    for rule, *environment in ([by_action], [by_action, "stochastic"], [by_model])
]


def play(rule, models, rounds, allowed=lambda t: None):
    """Each round's solution, action and outcome under hypothesis 0, and the final state."""
    rng, state, log = np.random.default_rng(0), rule.start(models), []
    policy, memo = np.empty(models.shape[1]), np.empty(rule.start(models).memo_size)
    for t in range(rounds):
        state.plan(
            air.Round(np.ones(len(policy), bool) if allowed(t) is None else allowed(t)), policy
        )
        solution, action = rule.solution(models, state), rng.choice(len(policy), p=policy)
        outcome = rng.choice(models.shape[2], p=models.likelihood[0, action])
        state.remember(action, 1.0, memo)
        state.update(air.Feedback(action, float(outcome)), memo)
        log.append((solution, action, outcome))
    return log, state


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_eta_reference_and_certificate_follow_their_formulas(rule):
    models = demand(np.random.default_rng(0), 12, 5)
    log, state = play(rule, models, 60)
    live = np.isfinite(log[0][0].problem.log_reference)
    scores, spent, uppers = np.zeros(live.sum()), models.reward_range, 0
    for solution, action, outcome in log:
        problem = solution.problem
        assert_certified(solution, 1e-6)
        assert problem.eta == pytest.approx(np.log(live.sum()) / spent)
        assert problem.log_reference[live] == pytest.approx(log_softmax(problem.eta * scores))
        gain = solution.log_posterior[action, outcome, live] - problem.log_reference[live]
        scores += gain / problem.eta
        spent, uppers = spent + max(solution.upper, 0), uppers + solution.upper
    assert state.certificate() == pytest.approx(uppers + scores.max())


def test_posterior_sampling_plays_the_reference():
    models = noisy(np.random.default_rng(1), 10, 3)
    for solution, _, _ in play(air.APS(), models, 10)[0]:
        assert solution.policy == pytest.approx(solution.problem.reference)
    for solution, _, _ in play(air.MAPS(), models, 10)[0]:
        best = np.bincount(models.rewards.argmax(1), solution.problem.reference, 3)
        assert solution.policy == pytest.approx(best)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_changing_set_of_actions(rule):
    models = noisy(np.random.default_rng(2), 40, 4)
    log, state = play(rule, models, 30, lambda t: np.arange(4) != t % 5)
    for t, (solution, action, _) in enumerate(log):
        assert action != t % 5
        assert_certified(solution, 1e-6)
    assert rule.uncertified(state) == 0


def test_a_comparator_is_credited_only_with_the_rounds_that_allowed_it():
    models = noisy(np.random.default_rng(3), 10, 3)
    log, state = play(air.AMS(), models, 20, lambda t: np.arange(3) != t % 3)
    totals = np.zeros(3)
    for solution, action, outcome in log:
        problem, live = solution.problem, solution.problem.allowed
        gain = solution.log_posterior[action, outcome, live] - problem.log_reference[live]
        totals[live] += solution.upper + gain / problem.eta
    assert state.certificate() == pytest.approx(totals.max())


@pytest.mark.parametrize("solver", [air.MirrorDescent(), air.Conic()], ids=repr)
@pytest.mark.parametrize("kind", KINDS)
def test_any_solver_plays_an_episode(solver, kind):
    rule = air.MAMS(solver=solver) if kind == "model" else air.AMS(kind, solver=solver)
    models = noisy(np.random.default_rng(4), 6, 3)
    runs = air.simulate(rule, models, truth=0, horizon=10, runs=1, record=True)
    for t in range(10):
        assert_certified(runs.solution(0, t), 1e-3)


def test_an_episode_outlives_uncertified_rounds():
    rule, models = air.AMS(solver=air.Newton(max_steps=1)), noisy(np.random.default_rng(5), 30, 4)
    with pytest.warns(Warning, match="round"):
        runs = air.simulate(rule, models, truth=0, horizon=50, runs=2)
    assert np.isfinite(runs.certificate).all()


@pytest.mark.parametrize("rule", [air.E2D(tol=1e-6), air.E2D(gamma=5, tol=1e-6)], ids=repr)
def test_e2d_plays_the_dec_at_the_bayes_mixture(rule):
    models = noisy(np.random.default_rng(6), 25, 4)
    log, state = play(rule, models, 40)
    weights, spent, uppers = models.prior.copy(), models.reward_range, 0
    for solution, action, outcome in log:
        gamma = rule.gamma or spent / np.log(25)
        payoff = air.DEC(models, gamma, weights).payoff
        assert (payoff @ solution.policy).max() - (solution.belief @ payoff).min() <= 1e-6
        weights *= models.likelihood[:, action, outcome]
        spent, uppers = spent + max(solution.upper, 0), uppers + solution.upper
    if rule.gamma:
        best = 25 * weights.max() / weights.sum()
        assert state.certificate() == pytest.approx(uppers + rule.gamma * np.log(best))


@pytest.mark.parametrize(
    "make", [lambda: air.AMS(eta=0), lambda: air.AMS("nice"), lambda: air.E2D(gamma=np.nan)]
)
def test_bad_settings_are_refused_at_once(make):
    with pytest.raises(air.InputError, match="must be"):
        make()


@pytest.mark.parametrize("rule", RULES[:3], ids=lambda rule: rule.name)
def test_late_feedback_does_not_inflate_the_scores_of_dismissed_indices(rule):
    models = demand(np.random.default_rng(7), 20, 6)
    runs = air.simulate(rule, models, horizon=1000, runs=6, delay=100, seed=0)
    assert runs.certificate.mean() < 1000 * models.reward_range


def test_a_score_that_overshoots_lowers_eta():
    rule, models = air.AMS(), noisy(np.random.default_rng(8), 5, 3)
    state = rule.start(models)
    state.ledger.scores[1] = 50
    state.plan(air.Round(np.ones(3, bool)), np.empty(3))
    assert rule.solution(models, state).problem.eta == pytest.approx(np.log(3) / 50)


@pytest.mark.parametrize("rule", [air.AMS, air.MAMS, air.E2D, air.Guarded])
def test_with_no_tol_a_round_is_solved_to_a_hundredth_of_the_last_ones_value(rule):
    models = demand(np.random.default_rng(1), 12, 5)
    loose, tight = ([x[0] for x in play(rule(tol=tol), models, 80)[0]] for tol in (None, 1e-8))
    gaps, sizes = np.transpose([(x.gap, abs(x.upper)) for x in loose])
    assert (gaps[1:] <= np.maximum(0.01 * sizes[:-1], 1e-6)).all()
    assert gaps.max() > 1e-6
    assert max(x.gap for x in tight) <= 1e-8
