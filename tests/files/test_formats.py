import csv
import json

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import air_solver as air
from air_solver.cli import main
from air_solver.files import source
from air_solver.files.load import EXAMPLES, example_file
from air_solver.files.tables import cells

SUFFIXES = [".csv", ".tsv", ".xlsx", ".toml", ".npz"]
LONG = """Outcome,Action,Hypothesis,Probability,Reward,Prior,Source
lose,a,x,75%,0,1,survey
win,a,x,25%,8,,survey
win,b,x,1,3,,guess
lose,a,y,0.5,0,3,survey
win,a,y,0.5,8,3,survey
lose,b,y,1,1,3,guess
"""


def load(folder, text, name="a.csv", **options):
    (folder / name).write_text(text, encoding="utf-8")
    return air.load(folder / name, **options)


def test_a_long_table_gives_the_means_of_its_rewards(tmp_path):
    models = load(tmp_path, LONG)
    assert models.likelihood.tolist() == [[[0.75, 0.25], [0, 1]], [[0.5, 0.5], [1, 0]]]
    assert models.rewards.tolist() == [[2, 3], [4, 1]]
    assert models.payoffs.tolist() == [[0, 8], [1, 3]]
    assert models.prior.tolist() == [0.25, 0.75]
    hidden = load(tmp_path, LONG.replace("0.5,8", "0.5,6"))
    assert (hidden.payoffs, hidden.rewards.tolist()) == (None, [[2, 3], [3, 1]])


def test_letter_case_makes_no_new_label_unless_rows_tell_them_apart(tmp_path):
    assert load(tmp_path, LONG.replace("lose,a,x", "Lose,A,x")) == load(tmp_path, LONG)
    assert load(tmp_path, LONG.replace(",b,", ",A,")).actions == ("a", "A")


def test_outcome_one_is_the_success_in_either_order(tmp_path):
    models = load(tmp_path, "model,arm,outcome,prob,reward\nx,a,1,.2,1\nx,a,0,.8,0\n")
    assert (models.outcomes, models.likelihood[0, 0, 1]) == (("0", "1"), 0.2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("25%", "20%", 'a.csv: .*hypothesis "x", action "a": the probabilities sum to 0.95'),
        ("win,b,x,1,3,,guess\n", "", 'hypothesis "x", action "b": the probabilities sum to 0'),
        ("win,a,y", "lose,a,y", "row 6 .*row 5 has the same hypothesis, action and outcome"),
        ("1,1,3", "1,1,2", 'row 7 .*column "Prior": it differs from row 5'),
        ("0,1,survey", "0,,survey", 'row 2 .*column "Prior": the cell is empty'),
        ("Reward", "Gain", 'there is no column "reward"'),
    ],
)
def test_a_long_tables_faults_are_named(tmp_path, old, new, message):
    with pytest.raises(air.InputError, match=message):
        load(tmp_path, LONG.replace(old, new))


def test_toml_calls_the_familys_builder(tmp_path):
    text = 'Family = "Pricing"\nprices = [10, 20]\ndemand = [[0.5, 0.25]]\ncost = 2\n'
    assert load(tmp_path, text, "a.toml").rewards.tolist() == [[4, 4.5]]
    arms = load(tmp_path, '\ufefffamily = "independent-arms"\nactions = 3\nhigh = 0.5', "a.toml")
    assert arms == air.IndependentArms(3, high=0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("means = [[0.5]", "not valid TOML"),
        ('family = "replace"', "family must be one of"),
        ("means = [[0.5]]\nprioir = [1]", 'no key "prioir"'),
        ("loss = [[0.5]]", 'needs the key "feedback"'),
        ("means = [[1.5]]", "a.toml: means.* 1.5 is not a probability"),
    ],
)
def test_toml_faults_are_named(tmp_path, text, message):
    with pytest.raises(air.InputError, match=message):
        load(tmp_path, text, "a.toml")


def test_npz_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", means=np.array([[0.5]], dtype=object))
    with pytest.raises(air.InputError, match="not an npz file of numbers and strings"):
        air.load(tmp_path / "a.npz")


def test_an_archive_is_limited_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setitem(source.LIMITS, "npz", 2**20)
    np.savez_compressed(tmp_path / "a.npz", means=np.zeros((2**17, 2)))
    with pytest.raises(air.InputError, match=r"unpacks to 2\.0 MiB"):
        air.load(tmp_path / "a.npz")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_saves_and_loads_back_equal(tmp_path, name, suffix):
    air.save(air.example(name), tmp_path / f"a{suffix}")
    assert air.load(tmp_path / f"a{suffix}") == air.example(name)


AWKWARD = ["=1+1", "-5", "+x", "@a", "'=b", "payoff", "prior", "1", "0", "0.5", "1,200", "$9"]
AWKWARD += ['a "b"', "a;b", "a\nb", "é", "outcome", "action", "Total", "n/a", "x (%)", "hypothesis"]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(SUFFIXES), st.integers(0, 3), st.integers(0, 2**16))
def test_any_class_saves_and_loads_back_equal(tmp_path_factory, data, suffix, kind, seed):
    labels = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=3, unique=True)
    names = {"hypotheses": data.draw(labels), "actions": data.draw(labels)}
    shape = tuple(map(len, names.values()))
    random = np.random.default_rng(seed)
    names["prior"] = random.random(shape[0]) if seed % 2 else None
    likelihood = random.dirichlet(np.ones(3), shape)
    models = [
        air.ModelClass.bernoulli(random.random(shape), **names),
        air.ModelClass.pricing(random.normal(size=shape[1]) * 1e6, random.random(shape), **names),
        air.ModelClass.categorical(likelihood, random.normal(size=3), **names),
        air.ModelClass(likelihood, random.normal(size=shape) * 1e-6, **names),
    ][kind]
    path = tmp_path_factory.mktemp("saved") / f"a{suffix}"
    air.save(models, path)
    assert air.load(path) == models


@pytest.mark.parametrize("suffix", [".toml", ".npz"])
def test_bandits_save_too(tmp_path, suffix):
    for arms in air.IndependentArms(2, prior=[1, 9]), air.LinearGaussian([[1, 2], [3, 4]]):
        air.save(arms, tmp_path / f"a{suffix}")
        assert air.load(tmp_path / f"a{suffix}") == arms


def test_a_class_that_would_change_is_not_written(tmp_path):
    (tmp_path / "a.csv").write_text("kept")
    with pytest.raises(air.InputError, match="' x' would become 'x'"):
        air.save(air.ModelClass.bernoulli([[0.5]], hypotheses=[" x"]), tmp_path / "a.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "kept")]


def test_saved_labels_are_not_formulas(tmp_path):
    models = air.ModelClass.bernoulli([[0.5]], hypotheses=["=1+1"], actions=["@SUM(A1)"])
    air.save(models, tmp_path / "a.csv")
    air.save(models, tmp_path / "a.xlsx")
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert (rows[0][1], rows[1][0]) == ("'@SUM(A1)", "'=1+1")
    sheet = openpyxl.load_workbook(tmp_path / "a.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}


@given(st.floats(-1e12, 1e12))
@settings(derandomize=True)
def test_a_number_survives_each_convention(value):
    english = f"{value:,.2f}"
    german = english.translate(str.maketrans(",.", ".,"))
    spellings = (english, german, f"${english}", german.replace(".", "\xa0") + " €")
    assert {cells.number(text, None) for text in spellings} == {round(value, 2)}


def test_means_per_round_load_as_a_truth(tmp_path):
    (tmp_path / "m.csv").write_text("Round;Unknown;known\n1;25%;0,5\n2;0,75;0,5\n")
    models = air.example("two-arms")
    assert air.load_means(tmp_path / "m.csv").means.tolist() == [[0.25, 0.5], [0.75, 0.5]]
    assert air.load_means(tmp_path / "m.csv", models).means.tolist() == [[0.5, 0.25], [0.5, 0.75]]
    with pytest.raises(air.InputError, match='no column "10"'):
        air.load_means(tmp_path / "m.csv", air.example("pricing"))


def test_the_examples_command_lists_every_file_and_prints_one():
    listed = json.loads(CliRunner().invoke(main, ["examples", "--json"]).output)
    files = [path for path in example_file("pricing").parent.iterdir() if path.suffix in SUFFIXES]
    assert {row["name"] for row in listed} == {path.stem for path in files}
    printed = CliRunner().invoke(main, ["examples", "two-arms"]).output
    assert printed == example_file("two-arms").read_text()
