import json

import numpy as np
import pytest
from click.testing import CliRunner

import air_solver as air
from air_solver.cli import main

TABLE = "Context,hypothesis,A,B\nweb,h,0.1,0.2\napp,g,0.5,0.6\nweb,g,0.3,0.4\napp,h,0.7,0.8\n"
COUNTS = "segment,A,B,visitors\nyoung,10,80,100\nold,270,30,300\n"


def written(folder, text):
    (folder / "t.csv").write_text(text)
    return folder / "t.csv"


def test_rows_in_any_order_are_matched_by_label(tmp_path):
    models = air.load(written(tmp_path, TABLE))
    assert (models.contexts, models.hypotheses) == (("web", "app"), ("h", "g"))
    np.testing.assert_allclose(models.classes[1].rewards, [[0.7, 0.8], [0.5, 0.6]])
    assert air.load(written(tmp_path, TABLE.replace("Context", "site")), context="site") == models


def test_the_example_is_saved_and_loaded_whole(tmp_path):
    models = air.example("segments")
    np.testing.assert_allclose(models.weights, [0.3, 0.5, 0.2])
    air.save(models, tmp_path / "s.csv")
    assert air.load(tmp_path / "s.csv") == models


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("app,h", "app,i"), "same hypotheses"),
        (TABLE.replace("app,h", ",h"), "row 5.*empty"),
        (TABLE.replace("0.8", "eight"), 'row 5.*"B"'),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    with pytest.raises(air.InputError, match=message):
        air.load(written(tmp_path, text))


def test_counts_by_segment_are_arms_and_their_truth(tmp_path):
    models, truth = air.load_segments(written(tmp_path, COUNTS), "segment")
    np.testing.assert_allclose(models.weights, [0.25, 0.75])
    np.testing.assert_allclose(truth.means, [[0.1, 0.8], [0.9, 0.1]])
    with pytest.raises(air.InputError, match=r"row 3.*no count out of 30"):
        air.load_segments(written(tmp_path, COUNTS.replace("300", "30")), "segment")


def test_the_shell(tmp_path):
    def run(*words, status=0):
        result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in words else result.output

    table, file = written(tmp_path, COUNTS), tmp_path / "a.db"
    quick = "--rule", "ids", "--runs", 2, "--jobs", 1, "--json"
    plays = run("compare", "--means", table, "--context", "segment", *quick)["results"][0]["plays"]
    assert [max(x, key=x.get) for x in plays.values()] == ["B", "A"]
    assert "student" in run("solve", "segments", status=2)
    assert run("solve", "segments", "--context", "family", "--json")
    run("live", "start", file, "--arms", "A,B", "--contexts", "young,old", "--rule", "ids")
    assert "young" in run("live", "ask", file, status=2)
    run("live", "ask", file, "--context", "Old")
    assert run("live", "export", file, "--json")[0]["context"] == "old"
    assert run("live", "status", file, "--json")["policies"].keys() == {"young", "old"}
