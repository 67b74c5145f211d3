"""`air-solver run` and `air-solver compare`."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner

import air_solver as air
from air_solver.cli import main

QUICK = ["--horizon", "20", "--runs", "3"]
TABLE = "name,[red]a,b\n[bold]low,0.2,0.6\nfixed,0.7,0.3\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "arms.csv").write_text(TABLE)
    return tmp_path


def invoke(*arguments, code=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def results(*arguments):
    return json.loads(invoke(*arguments, "--json").stdout, parse_constant=pytest.fail)["results"]


def test_run_plays_both_games_and_says_what_each_assumes(folder):
    text = invoke("run", "pricing", *QUICK, "--plot", "regret.png").stdout
    assert "AMS allows any mixture" in text
    assert "AMS (stochastic) assumes that one hypothesis holds" in text
    assert "bounds the expected regret" in text
    assert (folder / "regret.png").read_bytes().startswith(b"\x89PNG")


def test_run_reports_what_simulate_does():
    options = "--environment", "stochastic", "--eta", "0.5", "--seed", "4", "--delay", "2"
    [row] = results("run", "pricing", *QUICK, *options)
    rule = air.AMS(environment="stochastic", eta=0.5)
    runs = air.simulate(rule, air.example("pricing"), horizon=20, runs=3, seed=4, delay=2)
    assert (row["regret"], row["certificate"]) == (runs.mean_regret, runs.mean_certificate)


def test_compare_shows_six_rules_under_two_truths():
    rows = results("compare", "pricing", *QUICK, "--csv", "curves.csv")
    rules = ["Guarded", "AMS", "AMS (stochastic)", "IDS", "Thompson", "Uniform"]
    assert [(row["truth"], row["rule"]) for row in rows] == [
        (truth, rule) for truth in ("fixed", "switching") for rule in rules
    ]
    assert [row["within_guarantee"] for row in rows] == [1, 1, 1, 1, 1, 0, 1, 1, 0, 0, 0, 0]
    final = pd.read_csv("curves.csv").query("round == 20").regret
    assert final.tolist() == pytest.approx([row["regret"] for row in rows])


def test_one_run_has_no_error_and_is_still_strict_json():
    [row, _] = results("compare", "arms.csv", "--rule", "uniform", "--runs", "1")
    assert row["standard_error"] is None


def test_a_hypothesis_is_named_as_typed_and_wins_over_a_keyword():
    truths = "--truth", "[bold]low", "--truth", "fixed"
    text = invoke("compare", "arms.csv", "--rule", "thompson", *truths, *QUICK).stdout
    assert "[bold]low" in text
    assert "draws its truth" not in text


@pytest.mark.parametrize(
    ("options", "gap"),
    [([], 10 * 0.4 - 5 * 0.5), (["--context", "Segment"], 1.5), (["--payoff", "1"], 0.1)],
)
def test_a_replay_of_prices_goes_by_revenue(folder, options, gap):
    rows = [f"{s},{p},100,{n}" for s in "xy" for p, n in [(5, 50), (10, 40)]]
    (folder / "log.csv").write_text("\n".join(["Segment,Price,Seen,Sales", *rows]))
    replay = ["compare", "--means", "log.csv", "--heading", "visitors=Seen", *options]
    [row] = results(*replay, "--rule", "uniform", "--horizon", "400", "--runs", "20")
    assert row["regret"] == pytest.approx(400 * gap / 2, rel=0.05)
    said = invoke(*replay, "--rule", "uniform", *QUICK).stdout
    assert ("taken together" in said) == ("--context" not in options)
    assert ("pay its price" in said) == ("--payoff" not in options)


def test_a_table_of_means_sets_the_truth_and_the_horizon(folder):
    (folder / "days.csv").write_text("day,b,[red]a\n" + "".join(f"{t},1,0\n" for t in range(7)))
    [row] = results("compare", "arms.csv", "--rule", "uniform", "--means", "days.csv")
    runs = air.simulate(air.Uniform(), air.load("arms.csv"), air.Means([0, 1]), 7, runs=30)
    assert (row["truth"], row["regret"]) == ("days.csv", runs.mean_regret)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "pricing", "--eta", "0"], "eta must be a positive"),
        (["run", "pricing", "--truth", "swiching"], '"switching"'),
        (["compare", "pricing", "--plot", "regret.docx"], ".png, .pdf or .svg"),
        (["compare", "pricing", "--csv", "nowhere/curves.csv"], "not a writable folder"),
        (["compare", "arms.csv", "--csv", "arms.csv"], "would overwrite"),
    ],
)
def test_bad_input_is_one_sentence_before_any_work(arguments, message, folder):
    result = invoke(*arguments, code=2)
    assert message in result.stderr
    assert not result.stdout
    assert (folder / "arms.csv").read_text() == TABLE
