"""Numbers that may be labels, and input that carries labels of its own."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import air_solver as air

STARS = [1, 2, 3, 4, 5]
RATED = air.ModelClass.categorical(
    np.full((2, 3, 5), 0.2), STARS, hypotheses=[1, 0], actions=[1, 2, 3], outcomes=STARS
)
MEANS = pd.DataFrame([[0.1, 0.6, 0.3], [0.5, 0.2, 0.4]], ["x", "y"], ["a", "b", "c"])
MODELS = air.ModelClass.bernoulli(MEANS)


def played(labels, allowed):
    agent = air.Agent(air.Uniform(), air.IndependentArms(labels), seed=0)
    return sorted(agent.ask(allowed=allowed, batch=60).sizes)


def told(models, outcome):
    agent = air.Agent(air.Uniform(), models)
    agent.tell(agent.ask().id, outcome)
    return agent.log()[0].outcome


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: told(RATED, 4),
        lambda: played(STARS, [2, 3]),
        lambda: air.simulate(air.Uniform(), RATED, truth=1),
        lambda: air.simulate(air.Uniform(), RATED, air.Schedule([0, 0])),
        lambda: air.simulate(air.Uniform(), RATED, air.Adversary(2)),
        lambda: air.DEC(RATED, 1, reference=1),
        lambda: air.AIR(RATED, 1, reference={1: 1, 2: 1, 3: 1}),
        lambda: air.assess(air.IndependentArms([1, 2]), [(1, 0)]),
        lambda: air.exact_regret(air.Uniform(), RATED, 1).under([0]),
        lambda: played([1.0, 2.0, 3.0], [2]),
    ],
)
def test_an_int_with_two_readings_is_refused_with_both(attempt):
    with pytest.raises(air.InputError, match=r'may mean the .* or the one at position .* "\d'):
        attempt()


@pytest.mark.parametrize(
    ("labels", "allowed", "expected"),
    [
        ([12, 18, 24], [18, 24], ["18", "24"]),
        ([12, 18, 24], [0, 2], ["12", "24"]),
        ([9.99, 12.0], [9.99], ["9.99"]),
        ([9.99, 12.0], 12, ["12.0"]),
        (["A", "B", "C"], [True, False, True], ["A", "C"]),
        (["A", "B", "C"], {"A": True, "B": False, "C": False}, ["A"]),
        (["A", "B", "C"], {"C": 1, "A": 0, "B": 1}, ["B", "C"]),
        (["A", "B", "C"], pd.Series({"C": True, "B": False, "A": False}), ["C"]),
        (["A", "B", "C"], pd.Series(["C", "A"], index=[7, 4]), ["A", "C"]),
        (["A", "B"], range(2), ["A", "B"]),
    ],
)
def test_what_has_one_reading_is_taken(labels, allowed, expected):
    assert played(labels, allowed) == expected


@pytest.mark.parametrize("allowed", [[1, 0, 1], np.array([0, 1, 1]), [1.0, 1.0, 1.0]])
def test_ones_and_zeros_may_be_a_mask_or_positions(allowed):
    with pytest.raises(air.InputError, match="may be a mask"):
        played(["A", "B", "C"], allowed)


def test_outcomes_go_by_what_they_say():
    assert [told(RATED, outcome) for outcome in ("4", 4.0, 5, 0)] == ["4", "4", "5", "1"]
    turned = air.ModelClass.categorical([[[0.3, 0.7]]], [1, 0], outcomes=["yes", "no"])
    assert (told(turned, True), told(turned, False)) == ("yes", "no")
    runs = air.simulate(air.Uniform(), turned, air.Means([1.0]), horizon=9, record=True)
    assert not runs.outcomes.any()


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.permutations(["a", "b", "c"]), st.permutations(["x", "y"]), st.booleans())
def test_the_order_of_labelled_input_changes_nothing(actions, hypotheses, as_dict):
    def results(actions, hypotheses):
        def kind(labelled):
            if not as_dict:
                return labelled
            return labelled.to_dict("index") if labelled.ndim == 2 else labelled.to_dict()

        table = kind(MEANS.loc[hypotheses, actions])
        by_action = kind(pd.Series({"a": 0.2, "b": 0.3, "c": 0.5})[actions])
        weights = kind(pd.Series({"x": 0.9, "y": 0.1})[hypotheses])
        names = {"hypotheses": ["x", "y"], "actions": ["a", "b", "c"]}
        arms = air.IndependentArms(["a", "b", "c"], high=by_action)
        features = kind(pd.DataFrame([[1, 0], [0, 1], [0.5, 0.2]], ["a", "b", "c"], ["x", "y"]))
        return [
            air.ModelClass.bernoulli(table, payoff=by_action, prior=weights, **names),
            air.ModelClass.partial_monitoring(
                MEANS.T, kind(MEANS.T.loc[actions, hypotheses] > 0.3)
            ),
            air.ModelClass.linear(
                features, kind(pd.DataFrame([[0.1, 0.8]], ["m"], ["x", "y"])[hypotheses])
            ),
            MODELS.replace(rewards=table),
            arms,
            air.GaussianArms(["a", "b", "c"], noise=by_action),
            air.AIR(MODELS, 1, reference=by_action).reference.tolist(),
            air.AIR(MODELS, 1, policy=by_action).policy.tolist(),
            air.DEC(MODELS, 1, weights).reference.tolist(),
            air.information_ratio(MODELS, by_action, table),
            air.bayes_regret(MODELS, 2, weights),
            air.simulate(air.Thompson(), arms, air.Means(by_action), 30).regret.tolist(),
            air.simulate(air.Thompson(), arms, air.Means([by_action] * 9)).regret.tolist(),
        ]

    assert results(actions, hypotheses) == results(["a", "b", "c"], ["x", "y"])


def test_demand_is_matched_to_its_prices():
    demand = pd.DataFrame([[0.1, 0.6]], columns=[24.0, 12.0])
    assert air.ModelClass.pricing([12, 24], demand).likelihood[0, :, 1].tolist() == [0.6, 0.1]
    with pytest.raises(air.InputError, match="matched by label"):
        air.ModelClass.pricing([12, 24], demand.set_axis(["at 24", "at 12"], axis=1))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: MODELS.replace(prior={"x": 1}), 'nothing for the hypothesis "y"'),
        (lambda: MODELS.replace(prior={"x": 1, "z": 1}), 'no hypothesis "z"'),
        (lambda: MODELS.replace(prior=pd.Series([1, 9], [1, 0])), "matched by label"),
        (lambda: MODELS.replace(prior=pd.Series([1, 9], ["x", "x"])), "twice"),
        (lambda: air.ModelClass.bernoulli(MEANS, actions=["a", "b", "d"]), 'no action "c"'),
        (lambda: air.IndependentArms({"a": 0.1, "b": 0.2}), "not a dict"),
        (lambda: air.IndependentArms({"a", "b"}), "not a set"),
        (lambda: air.Schedule({0: "x", 1: "y"}), "not a dict"),
        (lambda: played(["A", "B"], {"A": True}), 'nothing for the action "B"'),
    ],
)
def test_labels_that_do_not_match_are_refused(attempt, message):
    with pytest.raises(air.InputError, match=message):
        attempt()


@pytest.mark.parametrize(
    ("ids", "outcomes"),
    [
        ([1, 2], {2: "success", 1: "failure"}),
        ([1, 2], pd.Series({2: "success", 1: "failure"})),
        (pd.Series([2, 1], [1, 2]), pd.Series(["success", "failure"], [1, 2])),
        (pd.Series([2, 1], [5, 9]), pd.Series(["failure", "success"], [9, 5])),
    ],
)
def test_labelled_outcomes_reach_their_decisions(ids, outcomes):
    agent = air.Agent(air.Uniform(), MODELS)
    agent.ask(batch=2)
    agent.tell(ids, outcomes)
    assert [record.outcome for record in agent.log()] == ["failure", "success"]


HUGE = 10**5000


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: air.AIR(MODELS, HUGE),
        lambda: air.AIR(MODELS, 1, allowed=[HUGE]),
        lambda: air.DEC(MODELS, HUGE),
        lambda: air.ModelClass.bernoulli([[HUGE]]),
        lambda: air.ModelClass.one_sparse(HUGE),
        lambda: air.ModelClass.one_sparse(20),
        lambda: air.IndependentArms(HUGE),
        lambda: air.GaussianArms(2, mean=HUGE),
        lambda: air.Newton(HUGE),
        lambda: air.XuZeevi(mixing=HUGE),
        lambda: air.simulate(air.Uniform(), MODELS, truth=HUGE),
        lambda: air.simulate(air.Uniform(), MODELS, runs=HUGE),
        lambda: air.simulate(air.Uniform(), MODELS, n_jobs=HUGE),
        lambda: air.regret_lower_bound(MODELS, HUGE),
        lambda: air.Agent(air.Uniform(), MODELS, seed=HUGE),
        lambda: air.Agent(air.Uniform(), MODELS).tell(HUGE, 1),
        lambda: told(air.GaussianArms(2), HUGE),
        lambda: air.assess(air.GaussianArms(2), [(0, HUGE)]),
    ],
)
def test_a_huge_number_is_refused_in_a_short_message(attempt):
    with pytest.raises(air.InputError) as caught:
        attempt()
    assert len(str(caught.value)) < 300
