import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import air_solver as air


def spam(cost):
    """Two blind guesses, and a third action that shows the state at a price."""
    return air.ModelClass.partial_monitoring(
        [[0, 1], [1, 0], [cost, cost]], [[0, 0], [0, 0], [1, 2]], actions=["keep", "bin", "ask"]
    )


def test_textbook_games(textbook_games):
    for name, (models, regime) in textbook_games.items():
        assert air.classify(models).regime == regime, name


@pytest.mark.parametrize(
    ("cost", "regime", "kind"),
    [
        (0, "trivial", "pareto"),
        (0.3, "easy", "pareto"),
        (0.5 - 1e-6, "easy", "pareto"),
        (0.5, "easy", "degenerate"),
        (0.5 + 1e-6, "hard", "dominated"),
        (3, "hard", "dominated"),
    ],
)
def test_the_price_of_asking_sets_the_regime(cost, regime, kind):
    result = air.classify(spam(cost))
    assert result.regime == regime
    assert "ask" in getattr(result, kind)


def test_names_the_pair_responsible():
    result = air.classify(spam(1))
    assert result.pair == ("keep", "bin")
    assert '"keep" and "bin"' in repr(result)
    assert air.classify(spam(0)).pair is None


def test_a_duplicate_lends_its_feedback():
    models = air.ModelClass.partial_monitoring(
        [[0, 0.3], [1, 0], [0, 0.1 + 0.2]], [[0, 0], [0, 0], [1, 2]]
    )
    result = air.classify(models)
    assert (result.regime, result.duplicates) == ("easy", (("0", "2"),))


def test_actions_that_never_meet_need_no_comparison():
    # The blind extremes are separated by the informed middle action.
    assert air.classify(spam(0.2)).regime == "easy"


def test_every_feedback_graph_on_three_actions_has_its_known_regime():
    # Strongly observable graphs are easy, weakly observable ones hard, and the rest hopeless.
    for edges in itertools.product((0, 1), repeat=9):
        graph = np.reshape(edges, (3, 3))
        strong = (graph.diagonal() == 1) | (graph.sum(0) == 2)
        expected = "easy" if strong.all() else "hard" if graph.any(0).all() else "hopeless"
        assert air.classify(air.ModelClass.feedback_graph(graph)).regime == expected, graph


def test_noise_changes_nothing_until_it_drowns_the_signal():
    def noisy(edge):
        return air.ModelClass.bernoulli([[0.5, 0.5 + edge], [0.5, 0.5]], rewards=np.eye(2))

    assert [air.classify(noisy(edge)).regime for edge in (0.4, 1e-5, 0)] == [
        "easy",
        "easy",
        "hopeless",
    ]


def test_sets_in_the_assortment_problem_are_degenerate():
    result = air.classify(air.ModelClass.one_sparse(3))
    assert (sorted(result.pareto), len(result.degenerate)) == (["0", "1", "2"], 4)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([1e-6, 1, 1e6]))
def test_units_offsets_and_order_do_not_matter(seed, scale):
    rng = np.random.default_rng(seed)
    loss, feedback = rng.integers(4, size=(4, 3)), rng.integers(2, size=(4, 3))
    order = rng.permutation(4)
    plain = air.classify(air.ModelClass.partial_monitoring(loss, feedback))
    moved = (loss + rng.uniform(-1e3, 1e3, size=3)) * scale
    other = air.classify(
        air.ModelClass.partial_monitoring(moved[order], feedback[order], actions=order)
    )
    assert other.regime == plain.regime
    assert set(other.pareto) == set(plain.pareto)
    assert set(other.dominated) == set(plain.dominated)


@pytest.mark.parametrize("means", [[[0.5]], [[0.2, 0.7]], [[0.2], [0.7]], [[0.5, 0.5]] * 2])
def test_degenerate_classes_are_trivial(means):
    assert air.classify(air.ModelClass.bernoulli(means)).regime == "trivial"


def test_refuses_what_is_not_a_finite_class():
    with pytest.raises(air.InputError, match="needs a ModelClass"):
        air.classify(air.IndependentArms(3))
