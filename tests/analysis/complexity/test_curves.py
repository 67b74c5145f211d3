import numpy as np
import pytest

import air_solver as air

EXPONENTS = {"easy": 1, "hard": 1 / 2, "hopeless": 0}


@pytest.mark.parametrize("trace", [air.air_curve, air.dec_curve])
def test_the_exponent_shows_the_regime(textbook_games, trace):
    for name, (models, regime) in textbook_games.items():
        curve = trace(models)
        if regime == "trivial":
            assert (curve.rate, curve.values.max()) == (0, 0)
            assert "bounded regret" in repr(curve)
        else:
            assert curve.exponent == pytest.approx(EXPONENTS[regime], abs=0.05), name
            assert curve.rate == pytest.approx(1 / (1 + EXPONENTS[regime]), abs=0.03)
            assert "lower estimate" in repr(curve)


def test_each_value_is_attained_at_its_reference(textbook_games):
    models = textbook_games["dynamic pricing"][0]
    curve = air.air_curve(models, [0.01, 0.1])
    for eta, value, reference in zip(curve.points, curve.values, curve.references, strict=True):
        assert air.solve(air.AIR(models, eta, reference=reference)).value == pytest.approx(
            value, abs=3e-6
        )
        assert value >= air.solve(air.AIR(models, eta)).lower
    curve = air.dec_curve(models, [100])
    assert air.hull_dec(models, 100, curve.references[0]).value == pytest.approx(
        curve.values[0], abs=3e-6
    )


def test_the_search_finds_the_worst_reference_of_two_actions():
    models = air.ModelClass.bernoulli([[0.9, 0.5], [0.3, 0.5]])
    grid = np.linspace([0.01, 0.99], [0.99, 0.01], 197)
    brute = max(air.solve(air.AIR(models, 0.05, reference=q), tol=1e-9).value for q in grid)
    assert air.air_curve(models, [0.05]).values[0] == pytest.approx(brute, rel=2e-3)


def test_units_do_not_change_the_curve(textbook_games):
    models = textbook_games["spam filter"][0]
    plain, scaled = (air.air_curve(models.replace(rewards=x * models.rewards)) for x in (1, 1e6))
    assert scaled.values == pytest.approx(1e6 * plain.values, rel=1e-3)


def test_progress_and_plot(tmp_path):
    calls = []
    curve = air.air_curve(air.ModelClass.two_arms(), progress=lambda *done: calls.append(done))
    assert calls[-1][0] == calls[-1][1]
    assert len(curve.plot(tmp_path / "curve.svg").axes[0].lines) == 2
    assert "lower estimate" in (tmp_path / "curve.svg").read_text()


@pytest.mark.parametrize("points", [[], [0.1, -1], [np.nan], 0.1])
def test_bad_points(points):
    with pytest.raises(air.InputError, match="eta"):
        air.air_curve(air.ModelClass.two_arms(), points)
