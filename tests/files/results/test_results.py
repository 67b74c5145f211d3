"""Tables of results, under the headings and spellings that people use."""

import numpy as np
import pandas as pd
import pytest

import air_solver as air

DAILY = "day,variant,visitors,conversions\n1,A,10,1\n1,B,20,4\n2,A,30,9\n2,B,10,5\n"


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        DAILY,
        DAILY.replace(",", ";").replace("day;variant;visitors", "Date;Test Group;Unique Visitors"),
        "Spring test\n\n" + DAILY.replace("visitors,conversions", "Number of sessions,# Orders"),
        DAILY.replace("2,A", "2, a ")
        .replace("conversions", "clicks")
        .replace("variant", "headline"),
        "arm,successes,failures\nA,10,30\nB,9,21\n",
        "arm,outcome,count\nA,yes,10\nA,no,30\nB,1,9\nB,0,21\n",
        "arm,bought,n\nA,yes,10\nA,no,30\nB,yes,9\nB,no,21\n",
        "arm,count,conversions,rate\nA,40,10,25%\nB,30,9,30%\n",
        "user_id,variant,page,Converted?\n"
        + "1,A,old,TRUE\n" * 10
        + "2,A,old,no\n" * 30
        + "3,B,new,1.0\n" * 9
        + "4,B,new,Not converted\n" * 21,
    ],
)
def test_each_spelling_is_the_same_test(written, text):
    report = air.report(written(text))
    assert (report.actions, report.plays.tolist()) == (("A", "B"), [40, 30])
    np.testing.assert_allclose(report.rates, [0.25, 0.3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DAILY + "Total,,70,19\n", "row 6"),
        (DAILY + "Total,A,40,10\n", "row 6.*totals"),
        (DAILY.replace("10,5", "10,15"), "row 5.*more than the 10"),
        (DAILY.replace("10,5", "10,"), "row 5.*empty"),
        (DAILY.replace("10,5", "10,50%"), "not a whole number"),
        (DAILY.replace("visitors", "crowd"), "needs a column of visitors"),
        (DAILY.replace("variant", "banner"), "--heading action=NAME"),
        ("arm,views,clicks,orders\nA,9,4,1\nB,9,4,2\n", '"clicks" and "orders" could each'),
        ("arm,price,bought\nA,5,1\nA,6,0\nB,5,1\n", '"arm" and "price" could each'),
        ("price,bought\n5,1\n5,0\n8,2\n", "row 4.*2 looks like a count"),
        ("arm,bought,sessions\nA,1,3\nA,1,2\nB,0,4\n", 'rename it "count"'),
        ("arm,bought\nA,yes\nB,maybe\n", "row 3.*maybe"),
        ("arm,bought\nA,yes\n", "needs two"),
        (
            "day,arm,n,sales\n"
            + "".join(f"{d},{a},{100 * d},{9 * d}\n" for d in range(1, 8) for a in "AB"),
            "running total",
        ),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(written, text, message):
    with pytest.raises(air.InputError, match=message):
        air.report(written(text))


def test_unusual_headings_can_be_named(written):
    path = written(DAILY.replace("variant", "banner").replace("visitors", "crowd"))
    assert air.report(path, headings={"action": "banner", "visitors": "Crowd"}).plays.sum() == 70


@pytest.mark.parametrize(
    "days",
    [
        (9, 10),
        ("2024-01-31", "2024-02-01"),
        ("31/01/2024", "01/02/2024"),
        ("01/02/2024", "02/02/2024"),
        ("Jan 31 2024", "Feb 1 2024"),
    ],
)
def test_a_replay_has_a_round_for_each_visitor_in_the_order_of_the_days(written, days):
    rows = pd.read_csv(written(DAILY))[::-1]
    truth = air.load_means(rows.assign(day=rows.day.map({1: days[0], 2: days[1]})))
    runs = air.simulate(air.Uniform(), air.IndependentArms(["A", "B"]), truth)
    assert runs.horizon == 70
    assert [(x.start, x.rewards.tolist()) for x in runs.truths[0]] == [
        (0, [0.1, 0.2]),
        (30, [0.3, 0.5]),
    ]


def test_an_action_that_is_missing_on_a_day_keeps_its_ratio(written):
    truth = air.load_means(written("day,arm,n,sales\n1,A,100,10\n1,B,100,20\n2,A,100,10\n"))
    np.testing.assert_allclose(truth.means, [[0.1, 0.2]] * 2)


def test_results_by_segment_are_arms_for_each(written):
    models, truth = air.load_segments(written(DAILY.replace("day", "segment")))
    np.testing.assert_allclose(models.weights, [3 / 7, 4 / 7])
    np.testing.assert_allclose(truth.means, [[0.1, 0.2], [0.3, 0.5]])


@pytest.mark.parametrize("text", [DAILY, "price,bought\n5,1\n6,0\n5,0\n"])
def test_a_log_given_as_a_problem_is_shown_its_door(written, text):
    with pytest.raises(air.InputError, match=r"air-solver report.*--history.*--means"):
        air.load(written(text))


@pytest.mark.parametrize(
    "text",
    [
        'variant,Unique visitors,conversions\nA,"4,000","1,200"\nB,"2,500",300\n',
        "variant;visitors;conversions\nA;4.000;1.200\nB;2.500;300\n",
        "variant,visitors,conversions\nA,4000.000,1200.000\nB,2500.000,300.000\n",
        "variant,visitors,conversions\nA,3000,900\n\uff21,1000,300\nB,2500,300\n",
    ],
)
def test_counts_may_have_thousands_marks_and_labels_any_width(written, text):
    report = air.report(written(text))
    assert (report.plays.tolist(), report.rates.tolist()) == ([4000, 2500], [0.3, 0.12])


def test_counts_by_segment_may_have_thousands_marks(written):
    path = written("segment;visitors;low;high\nyoung;1.200;300;600\nold;2.500;1.000;250\n")
    assert air.load_segments(path, "segment")[1].means.tolist() == [[0.25, 0.5], [0.4, 0.1]]


def test_a_stray_full_stop_makes_no_new_action_unless_the_column_is_named(written):
    path = written(DAILY.replace("2,A", "2,A."))
    with pytest.raises(air.InputError, match=r'row 4.*"A\." may be a slip for "A"'):
        air.report(path)
    assert air.report(path, headings={"action": "variant"}).actions == ("A", "B", "A.")


def test_a_price_that_is_no_number_is_given_its_place(written):
    with pytest.raises(air.InputError, match='row 3, column "price": "n/a" is not a number'):
        air.report(written("price,bought\n5,yes\nn/a,no\n8,no\n"))
