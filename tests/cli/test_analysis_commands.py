import json

import pytest
from click.testing import CliRunner

from air_solver.cli import main


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_classify_names_the_pair():
    assert '"deliver" and "block"' in run("classify", "spam-filter").stdout
    result = json.loads(run("classify", "spam-filter", "--json").stdout)
    assert (result["regime"], result["dominated"]) == ("hard", ["ask"])


def test_curve(tmp_path):
    result = run("curve", "spam-filter", "--plot", tmp_path / "curves.png")
    assert "lower estimate" in result.stdout
    assert result.stdout.count("suggests regret of order T^0.6") == 2
    assert (tmp_path / "curves.png").stat().st_size


def test_curve_at_chosen_points():
    result = run("curve", "apple-tasting", "--only", "air", "--eta", 0.01, "--eta", 0.03, "--json")
    curves = json.loads(result.stdout)
    assert "dec" not in curves
    assert curves["air"]["points"] == [0.03, 0.01]
    assert curves["air"]["exponent"] == pytest.approx(1, abs=0.05)


def test_verify_exits_with_1_on_a_violation():
    result = run("verify", "two-arms", "--horizon", 2)
    assert (result.exit_code, "violated: 0" in result.stdout) == (0, True)
    result = run("verify", "two-arms", "--horizon", 2, "--constant", "thompson", 0.01, "--json")
    assert result.exit_code == 1
    report = json.loads(result.stdout)
    assert not report["passed"]
    assert all(x["slack"] < 0 for x in report["checks"] if x["status"] == "violated")


@pytest.mark.parametrize(
    "arguments",
    [
        ("verify", "two-arms", "--horizon", 0),
        ("curve", "two-arms", "--eta", -1),
        ("curve", "two-arms", "--plot", "curves.docx"),
        ("classify", "no-such-problem"),
    ],
)
def test_bad_input_gets_a_sentence(arguments):
    result = run(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert len(result.stderr.splitlines()) == 1


def test_curve_refuses_an_unwritable_plot_before_its_work(tmp_path):
    path = str(tmp_path / "missing" / "curves.png")
    result = CliRunner().invoke(main, ["curve", "two-arms", "--plot", path])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "not a writable folder" in result.stderr
