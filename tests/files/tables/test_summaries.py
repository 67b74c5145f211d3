"""Nothing in a table is silently dropped, or taken for what it is not."""

import pytest

import air_solver as air


@pytest.fixture
def table(tmp_path):
    def write(text, name="t.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    "name", ["Average", "mean", "Median:", "Total", "margin", "Cost ($)", "SD"]
)
def test_a_row_that_summarises_gets_a_message(table, name):
    path = table(f"hypothesis,A,B\nx,.1,.2\ny,.3,.1\n{name},.2,.15\npayoff,1,2\n")
    with pytest.raises(air.InputError, match=r"row 4 .* looks like a row of"):
        air.load(path)
    assert air.load(path, skip_rows=name).hypotheses == ("x", "y")


def test_a_scenario_may_be_called_average_or_max(table):
    assert air.load(table("h,A,B\nmin,.1,.2\naverage,.2,.3\nmax,.3,.4\nx,0,0")).shape[0] == 4
    with pytest.raises(air.InputError, match="row 2"):
        air.load(table("h,A,B\naverage,.2,.3\nlow,.1,.2\nhigh,.3,.4\n"))


def test_an_average_in_a_long_table_gets_a_message(table):
    rows = [f"{m},a,1,{p},1\n{m},a,0,{1 - p},0" for m, p in [("x", 0), ("y", 1), ("Mean", 0.5)]]
    with pytest.raises(air.InputError, match="average of the others"):
        air.load(table("\n".join(["hypothesis,action,outcome,probability,reward", *rows])))


@pytest.mark.parametrize(
    "name", ["probability", "P", "Prior belief", "scenario weight", "Average", "max", "margin"]
)
def test_a_column_that_summarises_gets_a_message_unless_it_is_named(table, name):
    path = table(f"hypothesis,A,B,{name}\nx,.1,.2,.7\ny,.2,.1,.3\n")
    with pytest.raises(air.InputError, match=f'column "{name}": this looks like'):
        air.load(path)
    assert air.load(path, columns=["A", "B", name]).shape[1] == 3


def test_actions_may_all_be_headed_as_chances(table):
    assert air.load(table("h,chance of A,chance of B\nx,.1,.2\n")).shape[1] == 2


@pytest.mark.parametrize(
    "cells", ["~.3 ~.4", "<0.1 >0.2", "0.2-0.3 0.3-0.4", "1/3 1/4", "approx.30% ?", "0.3* none"]
)
def test_a_column_of_rough_figures_is_not_taken_for_remarks(table, cells):
    with pytest.raises(air.InputError, match='column "C"'):
        air.load(table("hypothesis,A,B,C\nx,.1,.2,{}\ny,.2,.1,{}\n".format(*cells.split())))


def test_remarks_may_hold_figures(table):
    text = "h,A,why,Notes\nx,.1,survey of 2030,about 0.3\ny,.2,see table 2.1,~.5\n"
    assert air.load(table(text)).actions == ("A",)


@pytest.mark.parametrize("rows", [3, 60_000])
def test_a_stray_quote_is_refused_at_any_size(table, rows):
    body = "".join(f"curve {i},0.25\n" for i in range(rows))
    with pytest.raises(air.InputError, match="quotation marks"):
        air.load(table(f'h,A\n{body}last,"0.1"5\n'))


def test_an_option_that_does_not_apply_is_refused(table, tmp_path):
    with pytest.raises(air.InputError, match="has its payoffs"):
        air.load(table("h,A\nx,.1\npayoff,3\n"), payoff=1)
    with pytest.raises(air.InputError, match="are no actions"):
        air.load(table("h,A,prior\nx,.1,1\n"), columns=["A", "prior"])
    for name in ("a.npz", "a.xlsx"):
        air.save(air.example("two-arms"), tmp_path / name)
        with pytest.raises(air.InputError, match="encoding"):
            air.load(tmp_path / name, encoding="cp1250")


def test_means_are_matched_by_their_headings(table):
    truth = air.load_means(table("day,new,old\n" + "".join(f"{d},.9,.1\n" for d in range(200))))
    assert (
        air.simulate(air.Thompson(), air.IndependentArms(["old", "new"]), truth).plays[0, 1] > 150
    )
    assert air.simulate(air.Thompson(), air.IndependentArms(2), truth).plays[0, 0] > 150
    with pytest.raises(air.InputError, match='no action "new"'):
        air.simulate(air.Thompson(), air.IndependentArms(["old", "newer"]), truth)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("day,A,B\n1,.1,.2\n2,.3,.2\nAverage,.2,.2", "is no round"),
        ("day,A,B,Average\n1,.1,.2,.15\n2,.3,.2,.25", "no action's name"),
        ("day,A,B\n2,.1,.2\n1,.3,.2", "comes before"),
        ("date,A,B\n2030-02-01,.1,.2\n2030-01-31,.3,.2", "comes before"),
        ("day,arm,visitors,rate\n1,A,200,.1\n1,B,210,.2", "no action's name"),
    ],
)
def test_a_table_that_is_not_one_of_means_is_refused(table, text, message):
    with pytest.raises(air.InputError, match=message):
        air.load_means(table(text))


@pytest.mark.parametrize("line", ["{} = 1", "[{}]", "x = {{ {} = 1 }}"])
def test_a_toml_key_with_thousands_of_dots_is_refused(table, line):
    with pytest.raises(air.InputError, match="line 2: a key has dozens of parts"):
        air.load(table("means = [[0.5]]\n" + line.format("a . 'b'." * 9000 + "c"), "t.toml"))
