import json

import pytest
from click.testing import CliRunner

import air_solver as air
from air_solver.cli import main


def run(*arguments):
    return CliRunner().invoke(main, ["solve", *map(str, arguments)])


@pytest.mark.parametrize(
    ("options", "pose"),
    [
        ("--eta 0.02", lambda models: air.AIR(models, 0.02)),
        ("--game stochastic --gamma 50", lambda models: air.AIR(models, 0.02, "stochastic")),
        ("--game mair --eta 1 --solver mirror", lambda models: air.MAIR(models, 1)),
        ("--eta 1 --allow 10 --allow 14", lambda models: air.AIR(models, 1, allowed=[0, 1])),
        ("--gamma 5 --divergence kl", lambda models: air.DEC(models, 5, divergence="kl")),
    ],
)
def test_json_brackets_the_value_that_python_finds(options, pose):
    result = run("pricing", *options.split(), "--json")
    document, expected = json.loads(result.stdout), air.solve(pose(air.example("pricing")))
    assert max(document["lower"], expected.lower) <= min(document["upper"], expected.upper)
    assert list(document["policy"]) == list(expected.problem.models.actions)
    assert sum(pair["probability"] for pair in document["belief"]) == pytest.approx(1)


def test_labels_print_as_typed(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("name,[bold]a[/bold],:smile:\nx,0.9,0.1\n[red]y,0.1,0.9\n")
    output = run(path).stdout
    assert all(label in output for label in ("[bold]a[/bold]", ":smile:", "[red]y", "certified"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--eta 0", "eta must be a positive"),
        ("--eta nan", "eta must be a positive"),
        ("--eta 1 --gamma 1", "not both"),
        ("--allow 11", 'no action "11"'),
        ("--game mair --divergence kl", "belong to --game dec"),
    ],
)
def test_bad_input_is_one_sentence_and_status_2(options, message):
    result = run("pricing", *options.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_a_negative_dec_is_explained():
    assert "air-solver curve" in run("feedback-graph", "--gamma", 10).output
    assert "air-solver curve" not in run("two-arms", "--gamma", 1).output


def test_independent_arms_are_solved_and_shown(tmp_path):
    arms = air.IndependentArms(200, high=[0.9] + [0.5] * 199)
    air.save(arms, path := tmp_path / "arms.toml")
    expected = air.solve(air.AIR(arms, 2.0))
    document = json.loads(run(path, "--eta", 2, "--json").stdout)
    first = next(pair for pair in document["belief"] if pair["comparator"] == "0")
    assert first["its rate"] == pytest.approx(expected.belief.own[0])
    rest = sum(sorted(expected.policy)[:150])
    assert f"other 150 actions have probability {rest:.4f}" in run(path, "--eta", 2).stdout
