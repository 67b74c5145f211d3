import itertools
import pickle

import numpy as np
import pytest

import air_solver as air

RANGES = {
    "unit": lambda count, generator: (0.0, 1.0),
    "rare": lambda count, generator: (0.0, 10 ** generator.uniform(-3, 0)),
    "narrow": lambda count, generator: np.sort(generator.random(2)),
    "per arm": lambda count, generator: np.sort(generator.random((2, count)), axis=0),
}


def rare_and_narrow(count, generator):
    high = 10 ** generator.uniform(-4, 0, count)
    return high - np.maximum(high * 10 ** generator.uniform(-3, 0, count), 1e-6), high


EXTREMES = RANGES | {
    "rare and narrow": lambda count, generator: rare_and_narrow(None, generator),
    "rare per arm": rare_and_narrow,
    "nearly sure": lambda count, generator: 1 - np.flip(rare_and_narrow(None, generator)),
}


def draw(count, ranges, spread, pinned, seed):
    """Arms, and the other arguments of a game on them."""
    generator = np.random.default_rng(seed)
    arms = air.IndependentArms(count, *EXTREMES[ranges](count, generator))
    allowed = generator.random(count) < 0.85
    allowed[generator.integers(count)] = True
    policy = generator.dirichlet(np.ones(count)) * allowed
    logs = spread * generator.normal(size=count)
    policy = policy / policy.sum() if pinned else None
    return arms, {"log_reference": logs, "allowed": allowed, "policy": policy}


def corners(arms):
    return np.array(list(itertools.product(*zip(arms.low, arms.high, strict=True))))


def over_corners(arms, belief):
    """A compact belief as (2^K, K) masses: given the comparator, the arms are independent."""
    rates = np.where(np.eye(len(arms.actions)), belief.own, belief.other)
    high = ((rates - arms.low) / (arms.high - arms.low)).clip(0, 1)
    return np.where(corners(arms)[:, None] == arms.high, high, 1 - high).prod(2) * belief.weights


@pytest.mark.parametrize("pinned", [False, True])
@pytest.mark.parametrize("ranges", RANGES)
@pytest.mark.parametrize(("count", "eta"), [(1, 1), (2, 0.01), (3, 20), (5, 1), (8, 0.2)])
def test_it_is_the_game_on_the_listed_corners(count, eta, ranges, pinned):
    arms, arguments = draw(count, ranges, 1.0, pinned, seed=count)
    listed = air.AIR(air.ModelClass.bernoulli(corners(arms)), eta, **arguments)
    ours = air.solve(air.AIR(arms, eta, **arguments), tol=1e-8)
    assert ours.value == pytest.approx(air.solve(listed, tol=1e-7).value, abs=1e-7)
    judged = air.certify(listed, ours.policy, over_corners(arms, ours.belief), ours.log_posterior)
    assert (judged.lower, judged.upper) == pytest.approx((ours.lower, ours.upper), abs=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_ten_thousand_extreme_games_are_certified(seed):
    generator = np.random.default_rng(seed)
    for number in range(2500):
        count, spread = (
            generator.choice([1, 2, 3, 10, 100]),
            generator.choice([0, 0.1, 1, 30, 1000]),
        )
        ranges, pinned = generator.choice(sorted(EXTREMES)), generator.random() < 0.4
        arms, arguments = draw(int(count), ranges, spread, pinned, [seed, number])
        eta = 10 ** generator.uniform(-4, 3) / generator.choice([1, arms.reward_range])
        solution = air.solve(air.AIR(arms, eta, **arguments))
        assert 0 <= solution.gap <= 1e-6 * arms.reward_range
        assert (solution.policy >= 0).all()
        assert solution.policy[arguments["allowed"]].sum() == pytest.approx(1, abs=1e-12)


def test_rare_clicks_in_a_narrow_range_agree_with_their_corners():
    arms = air.IndependentArms(3, 0.0009, 0.001)
    for eta in range(100, 3001, 100):
        listed = air.solve(air.AIR(air.ModelClass.bernoulli(corners(arms)), eta))
        assert air.solve(air.AIR(arms, eta)).value == pytest.approx(listed.value, abs=1e-10)


@pytest.mark.parametrize("count", [2, 10, 1000])
def test_a_small_eta_costs_a_quarter_of_thompsons_worst_ratio(count):
    eta = 1e-3 / count
    value = air.solve(air.AIR(air.IndependentArms(count), eta), tol=1e-8).value
    assert value == pytest.approx(eta * (count - 1) / 8, rel=2e-3)


def test_an_arm_that_cannot_be_the_comparator_may_still_be_played():
    arms = air.IndependentArms(2, low=[0.9, 0], high=[1, 0.1])
    solution = air.solve(air.AIR(arms, 1, reference=[0, 1]))
    assert solution.policy[0] == pytest.approx(1, abs=1e-5)
    assert solution.value == pytest.approx(0.1 - 0.9, abs=1e-6)


def test_the_posterior_is_bayes_rule_on_the_belief():
    solution = air.solve(air.AIR(air.IndependentArms(["a", "b", "c"]), 0.5, reference=[3, 4, 5]))
    weights, own, other = solution.belief
    joint = weights * [other[1], own[1], other[1]]
    np.testing.assert_allclose(solution.posterior("b", "success"), joint / joint.sum(), atol=1e-5)
    assert "AIR(3 independent arms, adversarial, eta=0.5)" in repr(
        pickle.loads(pickle.dumps(solution))
    )


def test_a_warm_start_saves_steps_and_is_left_as_it_was():
    arms, logs = air.IndependentArms(50, 0, 0.1), np.random.default_rng(0).normal(size=50)
    first = air.solve(air.AIR(arms, 0.5, log_reference=logs))
    policy, problem = first.policy.copy(), air.AIR(arms, 0.5, log_reference=1.001 * logs)
    cold, warm = air.solve(problem), air.solve(problem, warm_start=first)
    assert warm.steps < cold.steps / 2
    assert warm.value == pytest.approx(cold.value, abs=1e-7)
    np.testing.assert_array_equal(first.policy, policy)


def test_an_unreachable_tolerance_raises_with_the_best_solution():
    problem = air.AIR(air.IndependentArms(5), 0.01, reference=[1, 2, 3, 4, 5])
    with pytest.raises(air.ConvergenceError) as caught:
        air.solve(problem, tol=1e-300)
    assert abs(caught.value.solution.gap) < 1e-9


ARMS = air.IndependentArms(3)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: air.AIR(ARMS, 1, "stochastic"), "adversarial game only"),
        (lambda: air.MAIR(ARMS, 1), "adversarial game only"),
        (lambda: air.DEC(ARMS, 1), "DEC needs a ModelClass"),
        (lambda: air.AIR(ARMS, 0), "eta must be"),
        (lambda: air.AIR(ARMS, 1, belief=[1, 0, 0]), "no list of hypotheses"),
        (lambda: air.certify(air.AIR(ARMS, 1), [1, 0, 0], [1, 0, 0]), "no list of hypotheses"),
        (lambda: air.solve(air.AIR(ARMS, 1), air.Conic()), "Leave out the solver"),
        (lambda: air.solve(air.AIR(ARMS, 1), warm_start=3), "on 3 independent arms"),
        (lambda: air.AMS("stochastic").start(ARMS), "adversarial game only"),
        (lambda: air.MAPS().start(ARMS), "adversarial game only"),
        (lambda: air.AMS(solver=air.MirrorDescent()).start(ARMS), "Leave out the solver"),
    ],
)
def test_what_needs_a_list_of_hypotheses_is_refused(attempt, message):
    with pytest.raises(air.InputError, match=message):
        attempt()
