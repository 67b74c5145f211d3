import subprocess
import sys

import numpy as np
import openpyxl
import pytest

import air_solver as air
from air_solver.files import source

CLEAN = """hypothesis,10,20.5,1200,prior
café,0.666,0.25,0.05,1
luxury,0.9,0.8,0.125,3
payoff,10,20.5,1200,
"""
EXPECTED = air.ModelClass.bernoulli(
    [[0.666, 0.25, 0.05], [0.9, 0.8, 0.125]],
    payoff=[10, 20.5, 1200],
    hypotheses=["café", "luxury"],
    actions=["10", "20.5", "1200"],
    prior=[1, 3],
)
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def load(tmp_path):
    def load(text, name="demand.csv", saved_as="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return air.load(tmp_path / name, **options)

    return load


SPELLINGS = {
    "clean": CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "old mac line ends, a blank row": ("\n\n" + CLEAN).replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": HEADER.replace(",", ";") + "\n" + BODY.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("0.25", '"0,25"'),
    "percentages": CLEAN.replace("0.666", "66.6%").replace("0.9,", "90 %,"),
    "money": CLEAN.replace("payoff,10,20.5,1200", 'Price,$10,$20.50,"$1,200"'),
    "title": "Demand, by segment, in 2031, final\n\nExported,2031-05-04\n" + CLEAN,
    "title over an unnamed column": "Demand\n\n" + CLEAN.replace("hypothesis", ""),
    "title in two lines": '"Demand\nby segment"\n' + CLEAN,
    "group names": ",prices,,,\n" + CLEAN.replace("hypothesis", "segment"),
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n") + ",,,,\n",
    "empty margins": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "footnote": CLEAN + "\nSource: a survey\n",
    "stray spaces": CLEAN.replace(",", " , ").replace("luxury", "\xa0luxury"),
    "letter case": CLEAN.replace("prior", "PRIOR").replace("payoff", "PayOff"),
    "separate accents": CLEAN.replace("é", "e\u0301"),
    "payoffs first": f"{HEADER}\npayoff,10,20.5,1200\n" + BODY.split("payoff")[0],
    "remarks": CLEAN.replace("prior\n", "prior,remarks\n").replace(",3\n", ",3,from 2 shops\n"),
    "row numbers": "".join(f"{i or ''},{x}\n" for i, x in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_equals_the_clean_one(load, spelling):
    assert load(SPELLINGS[spelling]) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_windows_encodings_are_recognised(load, encoding):
    assert load(CLEAN, saved_as=encoding) == EXPECTED


def test_another_encoding_can_be_named(load):
    models = load("имя,a\nжизнь,0.5\n", saved_as="cp1251", encoding="cp1251")
    assert models.hypotheses == ("жизнь",)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.25", "", r'demand.csv, row 2 \("café"\), column "20.5": the cell is empty'),
        ("0.8,", "66,", r'row 3 \("luxury"\), column "20.5": 66 is not a prob.* write 66%'),
        ("0.25", "-0.1", "-0.1 is not a probability"),
        ("0.25", "NaN", '"NaN" is not a number'),
        ("0.25", "inf", '"inf" is not a number'),
        ("0.25", "0_1", '"0_1" is not a number'),
        ("0.25", "#DIV/0!", '"#DIV/0!" is not a number'),
        ("0.25", "0,25", "row 2.*under no heading"),
        ("luxury", "café", "row 3 .*row 2 has this name too"),
        ("luxury", "", 'row 3, column "hypothesis": the cell is empty'),
        ("luxury", '"luxury', "row 3.*quotation marks"),
        ("luxury", "Total", "row 3.*row of totals"),
        ("payoff,10,", "payoff,,", r'row 4 \("payoff"\), column "10": the cell is empty'),
        ("20.5,1200,prior", "10,1200,prior", 'demand.csv: The action label "10" is used twice'),
        (",3\n", ",-3\n", 'demand.csv: prior, hypothesis "luxury".*negative'),
        ("hypothesis", "Sales (%)", "says percent"),
        (HEADER + "\n", "", "row 1 looks like probabilities"),
        (BODY, "", "no rows under its header"),
        (CLEAN, "\n\n", "is empty"),
    ],
)
def test_a_fault_is_named_with_its_place(load, old, new, message):
    with pytest.raises(air.InputError, match=message):
        load(CLEAN.replace(old, new))


def test_a_table_with_no_names_is_refused(load):
    with pytest.raises(air.InputError, match="numbers where the hypotheses' names belong"):
        load("a,b\n0.1,0.2\n0.3,0.4\n")


def test_a_column_of_failed_formulas_is_not_taken_for_remarks(load):
    with pytest.raises(air.InputError, match='column "b": "#REF!" is not a number'):
        load("name,a,b\nx,0.1,#REF!\ny,0.3,#REF!\n")


@pytest.mark.parametrize(
    "header",
    ["curve;$10;$1,200.00", "curve;10 €;1 200 €", "curve;Price 10;price_1200", "price;10;1200"],
)
def test_headings_that_are_plainly_prices_are_the_payoffs(load, header):
    assert load(f"{header}\nlow;0.5;0.25\n").rewards.tolist() == [[5, 300]]


@pytest.mark.parametrize("header", ["curve,10,20", "curve,free,$5/month,$9/month"])
def test_headings_that_may_be_prices_are_never_guessed(load, header):
    with pytest.raises(air.InputError, match="may be prices"):
        load(header + "\nlow" + ",0.5" * header.count(","))


@pytest.mark.parametrize("header", [",0,1", "x,Dose 1,Dose 2", "x,$5 off,$9 off", "x,5%,10%"])
def test_other_headings_pay_one(load, header):
    assert load(f"{header}\nlow,0.5,0.25\n").rewards.tolist() == [[0.5, 0.25]]


@pytest.mark.parametrize(("corner", "sign"), [("Price ($)", ""), ("", "$")])
def test_demand_curves_may_run_down_the_columns(load, corner, sign):
    models = load(f"{corner},low,high\n{sign}10,0.5,0.9\n{sign}20,0.25,0.8\n")
    assert (models.hypotheses, models.rewards.tolist()) == (("low", "high"), [[5, 5], [9, 16]])


@pytest.mark.parametrize("corner", ["Price", ""])
@pytest.mark.parametrize("row", [0, 2])
def test_curves_down_the_columns_take_their_prior_from_a_row(load, corner, row):
    rows = ["$10,0.5,0.9", "$20,0.25,0.8"]
    rows.insert(row, "Weight,1,3")
    models = load("\n".join([f"{corner},low,high", *rows]))
    assert (models.actions, models.prior.tolist()) == (("$10", "$20"), [0.25, 0.75])
    assert models.rewards.tolist() == [[5, 5], [9, 16]]
    with pytest.raises(air.InputError, match="a second row of weights"):
        load("\n".join([f"{corner},low,high", *rows, "prior,1,1"]))


@pytest.mark.parametrize("text", ["Arm,x\na,.5", "h,x,payoff\na,.5,1", "h,x\na,.5\nprior,1"])
def test_another_table_with_a_row_per_action_is_refused(load, text):
    with pytest.raises(air.InputError, match="the rows are actions"):
        load(text)


def test_a_skipped_column_cannot_be_chosen(load):
    with pytest.raises(air.InputError, match='has no column "b"'):
        load("h,a,b\nx,0.5,0.2\n", skip_columns=["b"], columns=["a", "b"])


def test_a_slip_in_the_only_row_is_not_taken_for_a_remark(load):
    with pytest.raises(air.InputError, match='"abc" is not a number'):
        load("h,a,b\nx,0.5,abc\n")


def test_a_first_row_of_gaps_is_not_taken_for_the_header(load):
    with pytest.raises(air.InputError, match='"n/a" is not a number'):
        load("h,a,b\n\nx,n/a,-\ny,.1,.2\nz,.3,.4")


def test_the_payoff_option_settles_it(load):
    text = "curve,10,20\nlow,0.5,0.25\n"
    assert load(text, payoff="headings").rewards.tolist() == [[5, 5]]
    assert load(text, payoff=1).rewards.tolist() == [[0.5, 0.25]]


def test_thousands_follow_the_tables_decimal_mark(load):
    assert load("x;a\nlow;0,5\npayoff;1.200\n").rewards[0, 0] == 600
    assert load("x;a\nlow;0.5\npayoff;1,200\n").rewards[0, 0] == 600
    unknown = "x;a\nlow;50%\npayoff;1,200\n"
    with pytest.raises(air.InputError, match=r"1,200 may mean 1200 or 1\.200"):
        load(unknown)
    assert load(unknown, decimal=",").rewards[0, 0] == 0.6


TRIAL = "Scenario,Kind,Year,low,high\n1,harm,2030,.1,.3\n1,cure,2030,.2,.6\n2,harm,2031,.2,.5\n"


def test_rows_and_columns_can_be_selected(load):
    with pytest.raises(air.InputError, match=r'column "Year".*skip_columns'):
        load(TRIAL)
    with pytest.raises(air.InputError, match='--where "Kind=harm"'):
        load(TRIAL, skip_columns=["year"])
    models = load(TRIAL, where={"kind": "Harm"}, skip_columns="Year")
    assert (models.hypotheses, models.rewards.tolist()) == (("1", "2"), [[0.1, 0.3], [0.2, 0.5]])
    assert load(TRIAL, skip_rows=["1"], columns=np.array(["high", "low"])).rewards[0, 0] == 0.5
    assert load(TRIAL, where={"Year": 2031}, columns=["low"]).rewards.tolist() == [[0.2]]
    with pytest.raises(air.InputError, match='no row holds "other"'):
        load(TRIAL, where={"Kind": "other"})


def test_a_large_table_keeps_every_digit_and_names_a_late_fault(load):
    means = np.random.default_rng(0).random((12_000, 3))
    lines = [f"{i},{a!r},{b!r},{c!r}" for i, (a, b, c) in enumerate(means.tolist())]
    text = "A title\n\nname,a,b,c\n" + "\n\n".join(lines)
    assert np.array_equal(load(text).rewards, means)
    with pytest.raises(air.InputError, match=r'row 24003 \("last"\), column "b": 7 is not'):
        load(text + "\nlast,0,7,0")


def workbook(path, **tables):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in tables.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


CELLS = [
    [None, 10, 20.5, 1200, "Prior"],
    ["café", 0.666, "0,25", "5%", 1],
    ["luxury ", 0.9, 0.8, 0.125, 3],
    ["payoff", 10, 20.5, 1200],
]


def test_a_workbook_equals_the_text_file(tmp_path):
    rows = [["Demand"], [], *([None, *row] for row in CELLS)]
    workbook(tmp_path / "a.XLSX", notes=[["Read me"], ["version", 2], ["by us"]], data=rows)
    assert air.load(tmp_path / "a.XLSX") == EXPECTED


def test_a_workbook_with_two_tables_needs_a_choice(tmp_path):
    workbook(tmp_path / "a.xlsx", old=[["x", "a"], ["y", 0.5]], new=CELLS)
    with pytest.raises(air.InputError, match=r'several tables. Choose from "old", "new"'):
        air.load(tmp_path / "a.xlsx")
    assert air.load(tmp_path / "a.xlsx", sheet="New") == EXPECTED


def test_number_formats_tell_prices_and_percentages(tmp_path):
    book = workbook(tmp_path / "a.xlsx", data=[["curve", 10, 20], ["low", 0.57, 0.25]])
    for cell, style in {"B1": "[$€-407] 0", "C1": '"€"0.00', "B2": "0%"}.items():
        book["data"][cell].number_format = style
    book.save(tmp_path / "a.xlsx")
    models = air.load(tmp_path / "a.xlsx")
    assert (models.actions, models.rewards.tolist()) == (("€10", "€20"), [[0.57 * 10, 5]])


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.xlsx", "not a readable workbook"), ("a.npz", "not a readable npz"), ("a.ods", "not read")],
)
def test_a_file_of_another_kind_is_refused(load, name, message):
    with pytest.raises(air.InputError, match=message):
        load(CLEAN, name)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(source.LIMITS["table"] + 2**20)
    with pytest.raises(air.InputError, match=r"129\.0 MiB; the limit .* is 128 MiB"):
        air.load(tmp_path / "a.csv")


def test_a_small_table_needs_no_slow_import():
    code = "import sys, air_solver; air_solver.example('pricing'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "air_solver" in modules
    assert not {"pandas", "openpyxl", "chardet"} & set(modules)
