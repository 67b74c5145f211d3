import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import air_solver as air
from air_solver.output.csv import guard, unguard, write_csv

MEANS = [[0.7, 0.3, 0.2], [0.2, 0.6, 0.4], [0.3, 0.4, 0.5]]
MODELS = air.ModelClass.bernoulli(MEANS)
SETTINGS = {"horizon": 60, "runs": 8, "seed": 3}


@pytest.fixture(scope="module")
def comparison():
    return air.compare([air.Thompson(), air.Uniform()], MODELS, **SETTINGS)


def test_its_figures_are_those_of_simulate(comparison):
    thompson, uniform = (
        air.simulate(rule, MODELS, air.Switch(), **SETTINGS).regret[:, -1]
        for rule in (air.Thompson(), air.Uniform())
    )
    row = comparison.summary().set_index(["truth", "rule"]).loc["switching", "Uniform"]
    assert row.regret == pytest.approx(uniform.mean())
    assert row.standard_error == pytest.approx(pd.Series(uniform).sem())
    assert row.excess == pytest.approx((uniform - thompson).mean())
    assert row.excess_error == pytest.approx(pd.Series(uniform - thompson).sem())


def test_the_csv_is_the_tidy_frame(comparison, tmp_path):
    comparison.to_csv(tmp_path / "curves.csv")
    frame = comparison.to_frame()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "curves.csv"), frame)
    assert len(frame) == 2 * 2 * 60
    curve = frame.query("truth == 'fixed' and rule == 'Thompson'").regret
    np.testing.assert_allclose(curve, comparison["Thompson", "fixed"].regret.mean(0))


def test_the_plot_draws_the_mean_curves(comparison, tmp_path):
    figure = comparison.plot(tmp_path / "regret.pdf")
    assert [panel.get_title() for panel in figure.axes][:2] == ["Truth: fixed", "Truth: switching"]
    drawn = figure.axes[1].lines[0].get_ydata()[1:]
    np.testing.assert_allclose(drawn, comparison["Thompson", "switching"].dynamic_regret.mean(0))
    assert (tmp_path / "regret.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(air.InputError, match=r"\.png"):
        comparison.plot(tmp_path / "regret")


def test_labels_stay_text_in_plots_and_tables():
    labels = [r"$\oops$", "_low", "=1+1"]
    models = air.ModelClass.bernoulli(MEANS, actions=labels, hypotheses=labels)
    result = air.compare(
        dict.fromkeys(labels, air.Thompson()), models, labels[0], horizon=5, runs=1
    )
    for figure in (result.plot(), result["_low", labels[0]].plot_policy()):
        assert figure._repr_png_().startswith(b"\x89PNG")
        legend = figure.legends[0] if figure.legends else figure.axes[0].get_legend()
        assert [text.get_text().strip() for text in legend.texts] == [r"\$\oops\$", *labels[1:]]
    result.to_csv(file := io.StringIO())
    assert list(csv.reader(io.StringIO(file.getvalue())))[-1][1] == "'=1+1"


def test_rules_of_one_name_are_told_apart():
    result = air.compare([air.UCB(), air.UCB(1.0)], MODELS, 0, horizon=5, runs=1)
    assert [rule for rule, _ in result] == ["UCB", "UCB, exploration=1.0"]
    assert len(air.compare([air.UCB(), air.UCB()], MODELS, [0, 1], horizon=5, runs=1)) == 4


def test_nothing_is_simulated_before_a_refusal():
    reports = []
    with pytest.raises(air.InputError, match="no hypothesis 7"):
        air.compare([air.Uniform()], MODELS, [0, 7], progress=lambda *r: reports.append(r))
    assert not reports


@given(st.text("=+-@'\t\r\n 1.a", max_size=5))
@settings(derandomize=True, max_examples=300)
def test_guarded_text_is_no_formula_and_can_be_read_back(text):
    write_csv(file := io.StringIO(newline=""), [[text, "end"]])
    cell = next(csv.reader(io.StringIO(file.getvalue(), newline="")))[0]
    assert unguard(cell) == text
    if cell.lstrip().startswith(tuple("=+-@")):
        assert np.isfinite(float(cell))


def test_signed_numbers_are_left_alone():
    assert [guard(text) for text in ("-5", "+10%", "-5+1")] == ["-5", "+10%", "'-5+1"]
