"""Indices of the user's own."""

import numpy as np
import pytest

import air_solver as air
from tests.random_games import noisy

MODELS = noisy(np.random.default_rng(0), 12, 3)
BEST = MODELS.rewards.argmax(1).tolist()
OWN = [air.Index("0"), air.Index([0.2, 0.3, 0.5]), air.Index({"1": 0.5, "2": 0.5}, [1, 4, 7])]


def test_the_built_in_games_are_instances():
    games = {
        air.AIR(MODELS, 0.5): [air.Index(a) for a in range(3)],
        air.AIR(MODELS, 0.5, "stochastic"): [
            air.Index(a, np.flatnonzero(np.equal(BEST, a))) for a in range(3)
        ],
        air.MAIR(MODELS, 0.5): [air.Index(a, m) for m, a in enumerate(BEST)],
    }
    for problem, indices in games.items():
        ours = air.solve(air.AIR(MODELS, 0.5, indices=indices))
        assert ours.value == pytest.approx(air.solve(problem).value, abs=2e-6)


@pytest.mark.parametrize("solver", [air.Newton(), air.MirrorDescent(), air.Conic()], ids=repr)
def test_every_solver_proves_its_bracket(solver):
    q, eta = np.array([0.2, 0.3, 0.5]), 2.0
    solution = air.solve(air.AIR(MODELS, eta, indices=OWN, reference=q), solver, tol=1e-3)
    comparators = np.array([[1, 0, 0], [0.2, 0.3, 0.5], [0, 0.5, 0.5]])
    paired = np.ones((12, 3), bool)
    paired[:, 2] = np.isin(range(12), [1, 4, 7])
    regret = (MODELS.rewards @ comparators.T)[:, :, None] - MODELS.rewards[:, None]

    def values(log_posterior):
        return (
            regret - np.einsum("mao,aos->msa", MODELS.likelihood, log_posterior - np.log(q)) / eta
        )

    joint = np.einsum("ms,mao->aos", solution.belief, MODELS.likelihood)
    lower = np.einsum(
        "ms,msa->a", solution.belief, values(np.log(joint / joint.sum(2, keepdims=True)))
    ).min()
    upper = (values(solution.log_posterior) @ solution.policy)[paired].max()
    assert not solution.belief[~paired].any()
    assert (solution.lower, solution.upper) == pytest.approx((lower, upper), abs=1e-9)
    again = air.certify(solution.problem, solution.policy, solution.belief, solution.log_posterior)
    assert again.gap == pytest.approx(solution.gap, abs=1e-9)


def test_an_index_is_left_out_while_its_comparator_is_barred():
    problem = air.AIR(MODELS, 1, indices=OWN, allowed=["1", "2"])
    assert problem.reference.tolist() == [0, 0, 1]
    with pytest.raises(air.InputError, match="not allowed"):
        air.AIR(MODELS, 1, indices=OWN, allowed=["1"])
    agent = air.Agent(air.AMS(indices=OWN[:1]), MODELS)
    assert agent.ask(["1", "2"]).policy.tolist() == [0, 0.5, 0.5]


@pytest.mark.parametrize("rule", [air.AMS, air.APS])
def test_the_certificate_covers_each_listed_comparator(rule):
    exact = air.exact_regret(rule(indices=OWN[:2]), MODELS, 4)
    earned = 4 * MODELS.rewards.max(1) - exact.regret[:, -1]
    for comparator in ([1, 0, 0], [0.2, 0.3, 0.5]):
        assert (4 * MODELS.rewards @ comparator - earned <= exact.certificate[:, -1] + 1e-9).all()


def test_it_claims_nothing_against_a_best_action_that_is_not_listed():
    runs = air.simulate(air.AMS(indices=OWN), MODELS, horizon=5)
    assert "listed comparators only" in runs.outside_guarantee
    assert runs.solution(0, 4).belief.shape == (12, 3)
    full = air.AMS(indices=[air.Index(a, m) for m, a in enumerate(BEST)])
    assert air.simulate(full, MODELS, horizon=5).within_guarantee


def test_they_are_stored(tmp_path):
    rule = air.APS(indices=OWN, floor={"1": 0.1})
    air.Agent(rule, MODELS, storage=tmp_path / "x.db").ask()
    assert air.Agent.load(tmp_path / "x.db").rule == rule


@pytest.mark.parametrize(
    ("indices", "message"),
    [
        ([], "empty"),
        (["0"], r"indices\[0\] must be an air.Index"),
        ([OWN[0], air.Index("x")], r'indices\[1\]: There is no action "x"'),
        ([air.Index([0.5, 0.1, 0.1])], "sum to 0.7"),
        ([air.Index(0, ["nobody"])], 'no hypothesis "nobody"'),
    ],
)
def test_bad_indices_are_refused(indices, message):
    with pytest.raises(air.InputError, match=message):
        air.AIR(MODELS, 1, indices=indices)
