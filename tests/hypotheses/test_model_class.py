import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import air_solver as air

Class = air.ModelClass
LABELS = {"hypotheses": ["calm", "busy"], "actions": ["walk", "ride"]}
EVEN = np.full((2, 2, 2), 0.5)


def spoilt(value):
    likelihood = EVEN.copy()
    likelihood[1, 0, 1] = value
    return likelihood


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Class(spoilt(np.nan), EVEN[0], **LABELS), '"busy", action "walk".*nan is not a'),
        (lambda: Class(spoilt(0.4), EVEN[0], **LABELS), '"busy", action "walk".*sum to 0.9'),
        (lambda: Class(EVEN, [[0, np.inf], [0, 0]], **LABELS), '"calm", action "ride": inf'),
        (lambda: Class(EVEN, np.ones((2, 3))), r"rewards must have shape \(2, 2\)"),
        (lambda: Class(EVEN[0], EVEN[0]), "likelihood must be hypothesis × action × outcome"),
        (lambda: Class(EVEN, EVEN[0], actions=["a", "a"]), 'action label "a" is used twice'),
        (lambda: Class(EVEN, EVEN[0], actions="ab"), "must be a list"),
        (lambda: Class(EVEN, EVEN[0], prior=[1, -1]), "negative"),
        (lambda: Class(EVEN, EVEN[0], payoffs=np.ones((2, 2))), "not the mean of the payoffs"),
        (lambda: Class.bernoulli([]), "empty"),
        (lambda: Class.bernoulli([[0.1, 0.2], [0.3]]), "array of real numbers"),
        (lambda: Class.bernoulli([[0.1, 0.2], [1.2, 0]], **LABELS), '"busy", action "walk": 1.2'),
        (lambda: Class.pricing([1, 2, 3], EVEN[0]), r"demand must have shape \(2, 3\)"),
        (lambda: Class.linear([[1, 1]], [[0.7, 0.7]]), "1.4 is not a probability"),
        (lambda: Class.partial_monitoring(EVEN[0], [["a", "b"]]), "shape of loss"),
        (lambda: Class.feedback_graph([[2]]), "not 0 or 1"),
        (lambda: Class.one_sparse(60), "the limit is"),
    ],
)
def test_bad_input_names_the_cause_and_the_place(build, message):
    with pytest.raises(air.InputError, match=message):
        build()


def test_a_class_cannot_be_changed_from_inside_or_outside():
    likelihood, rewards = EVEN.copy(), np.eye(2)
    models = Class(likelihood, rewards)
    likelihood[:], rewards[:] = 0, 0
    assert models == Class(EVEN, np.eye(2)) != models.replace(prior=[1, 2])
    for copy in (models, pickle.loads(pickle.dumps(models))):
        with pytest.raises(ValueError, match="read-only"):
            copy.rewards[0, 0] = 5
    with pytest.raises(AttributeError, match="immutable"):
        models.rewards = rewards


def test_pricing_earns_the_margin_on_a_sale():
    models = Class.pricing([10, 12.5], [[0.5, 0.2]], cost=4)
    assert models.actions == ("10", "12.5")
    assert models.rewards[0] == pytest.approx([3, 1.7])
    assert models.likelihood[0, :, 1].tolist() == [0.5, 0.2]


def test_partial_monitoring_takes_its_matrices_as_the_papers_print_them():
    models = Class.partial_monitoring([[0, 1, 2], [3, 4, 5]], [list("aab"), list("ccc")])
    assert models.rewards.tolist() == [[0, -3], [-1, -4], [-2, -5]]
    seen = np.array(models.outcomes)[models.likelihood.argmax(2)]
    assert seen.T.tolist() == [list("aab"), list("ccc")]
    assert models.revealed_payoffs is None


def test_a_feedback_graph_shows_the_neighbours_rewards():
    means = [0.2, 0.5, 0.9]
    models = Class.feedback_graph([[1, 0, 1], [0, 0, 1], [0, 0, 0]], [means])
    table = dict(zip(models.outcomes, models.likelihood[0].T, strict=True))
    for x, z in itertools.product((0, 1), repeat=2):
        first, last = (0.8, 0.2)[x] * (0.1, 0.9)[z], (0.1, 0.9)[x] * (z == 0)
        assert table[f"{x}{z}"] == pytest.approx([first, last, float(x == z == 0)])


def test_an_assortment_pays_its_share_if_it_holds_the_product():
    models = Class.one_sparse(3)
    assert models.rewards[:, models.actions.index("0+2")].tolist() == [0.5, 0, 0.5]
    assert models.shape == (3, 7, 2)


def test_payoffs_are_inferred_where_outcomes_reveal_rewards():
    likelihood = np.random.default_rng(0).dirichlet(np.ones(3), (6, 2))
    models = Class(likelihood, likelihood @ [5, -1, 2])
    assert models.revealed_payoffs == pytest.approx(np.array([[5, -1, 2]] * 2))


def test_a_data_frame_lends_its_labels():
    frame = pd.DataFrame({"red": [0.1, 0.3], "blue": [0.2, 0.1]}, index=["low", "high"])
    models = air.ModelClass.bernoulli(frame)
    assert (models.hypotheses, models.actions) == (("low", "high"), ("red", "blue"))
    assert air.ModelClass.bernoulli(frame, actions=["a", "b"]).actions == ("a", "b")
    assert air.ModelClass.pricing([5, 9], frame).actions == ("5", "9")
    assert air.ModelClass.bernoulli(pd.concat([frame, frame])).hypotheses == tuple("0123")


def test_a_builder_neither_keeps_nor_freezes_its_input():
    means = np.array([[0.25, 0.5]])
    built = air.ModelClass.bernoulli(means), air.ModelClass.feedback_graph(np.eye(2), means)
    means[:] = 0
    assert [models.rewards.tolist() for models in built] == [[[0.25, 0.5]]] * 2


def test_labels_taken_from_another_class_are_still_counted():
    with pytest.raises(air.InputError, match="Expected 3 action labels"):
        air.ModelClass.bernoulli([[0.1, 0.2, 0.3]], actions=air.ModelClass.two_arms().actions)
