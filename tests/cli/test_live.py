import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from air_solver.cli import main


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def live(line, status=0):
    result = CliRunner().invoke(main, ["live", *shlex.split(line)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in line and not status else result.output


def outcomes():
    return [row["outcome"] for row in live("export a.db --json")]


def test_an_experiment_from_start_to_export():
    assert live("start a.db pricing --rule thompson --seed 3 --json")["seed"] == 3
    decision = live("ask a.db --allow 10,14 --json")
    assert decision["probability"] == decision["policy"][decision["action"]] > 0
    assert decision["policy"]["10"] + decision["policy"]["14"] == pytest.approx(1)
    assert live("ask a.db --batch 3 --json")["batch"] == 2
    assert "recorded: 2" in live("tell a.db 1 Yes 3 0")
    assert "Known already: 1" in live("tell a.db 1 success")
    assert "already has the outcome" in live("tell a.db 2 1 1 no", status=2)
    live("drop a.db 4")
    assert outcomes() == ["success", None, "failure", None]
    status = live("status a.db --json")
    assert (status["answered"], status["dropped"], status["oldest_pending"]) == (2, 1, [2])
    assert "no longer holds" in live("status a.db")
    live("export a.db log.csv --pending")
    assert len(Path("log.csv").read_text().splitlines()) == 2
    assert "already exists" in live("start a.db pricing --rule ids", status=2)


def test_a_file_of_results_is_all_or_nothing():
    live("start a.db --arms '=A,[bold]B' --rule thompson")
    sheet = live("ask a.db --batch 3 --allow =A --csv").replace(",\n", ",{}\n")
    for last, message in [("", "the cell is empty"), ("maybe", 'no outcome "maybe"')]:
        Path("r.csv").write_text(sheet.format(1, 0, last))
        assert message in live("tell a.db r.csv", status=2)
    Path("r.csv").write_text(sheet.format(1, 0, 1).replace("3,'=A", "3,[bold]B"))
    assert 'row 4, column "action": decision 3 was "=A"' in live("tell a.db r.csv", status=2)
    Path("r.csv").write_text("Monday\n\nResult;ID\nTRUE;1\nno;9\n")
    assert "r.csv: There is no decision 9" in live("tell a.db r.csv", status=2)
    assert outcomes() == [None] * 3
    Path("r.csv").write_text(sheet.format("TRUE", " Failure", 1), encoding="utf-16")
    assert live("tell a.db --csv r.csv --json") == {"recorded": 3}
    assert outcomes() == ["success", "failure", "success"]
    assert "[bold]B" in live("status a.db")


def test_counts_come_from_options_or_a_file():
    live("start a.db --arms 3 --high 0.9 --rule uniform --seed 0")
    sizes = live("ask a.db --batch 60 --json")["sizes"]
    assert live("tell a.db --batch 1 --count 0=4 --json")["recorded"] == sizes["0"]
    Path("c.csv").write_text("action,successes\n0,4\n1,2\n")
    assert live("tell a.db --batch 1 c.csv --json")["recorded"] == sizes["1"]
    Path("c.csv").write_text(f"action,outcome,count\n2,yes,1\n2,no,{sizes['2'] - 1}\n")
    live("tell a.db --batch 1 c.csv")
    assert (outcomes().count("success"), outcomes().count("failure")) == (7, 53)


def test_a_gaussian_reward_may_be_negative():
    Path("arms.toml").write_text('family = "gaussian_arms"\nactions = 2')
    live("start a.db arms.toml --rule thompson")
    live("ask a.db")
    live("tell a.db 1 -2.5")
    assert outcomes() == [-2.5]


def test_every_command_takes_the_options_for_reading_a_file():
    Path("d.csv").write_text("curve,kind,year,5,9\nx,old,1,.5,.1\nx,new,2,.6,.2\n")
    line = "start a.db d.csv --rule thompson --where kind=new --skip-column year"
    assert "may be prices" in live(line, status=2)
    assert live(f"{line} --payoff headings --json")["actions"] == ["5", "9"]


def test_tables_of_many_actions_stay_short():
    live("start a.db --arms 300 --rule uniform --seed 0")
    for command, note in (("ask --batch 900", "commonest of"), ("status", "likeliest of 300")):
        shown = live(f"{command} a.db")
        assert note in shown
        assert len(shown.splitlines()) < 70


@pytest.mark.parametrize(
    "line",
    [
        "start b.db --arms 6,48 --sheet x",
        "start b.db --arms A,B --set eta=1 --set eta=2",
        "tell a.db 1 yes --where a=b",
        "tell a.db --batch 1 --count A=1 --encoding cp1250",
        f"tell a.db {'9' * 5000} yes",
        f"start b.db --arms {'9' * 5000}",
    ],
    ids=lambda line: line[:40],
)
def test_an_option_that_would_be_ignored_is_refused(line):
    live("start a.db --arms A,B --rule uniform")
    live("ask a.db --batch 9 --allow A")
    assert "Error" in live(line, status=2)


@pytest.mark.parametrize(("heading", "right"), [("visitors", 9), ("failures", 7), ("batch", 1)])
def test_other_columns_of_counts_must_agree_with_the_batch(heading, right):
    live("start a.db --arms A,B --rule uniform")
    live("ask a.db --batch 9 --allow A")
    Path("c.csv").write_text(f"action,{heading},successes\nA,500,2\n")
    assert "it says 500, where" in live("tell a.db --batch 1 c.csv", status=2)
    Path("c.csv").write_text(f"action,{heading},successes\nA,{right},2\n")
    assert live("tell a.db --batch 1 c.csv --json") == {"recorded": 9}
    assert [x["kind"] for x in live("export a.db --events --json")] == ["asked", "counted"]


def test_a_cron_job_needs_no_ledger():
    live("start a.db --arms A,B --payoff 2,3 --rule thompson --seed 1")
    assert live("ask a.db --key v1 --json") == live("ask a.db --key v1 --json")
    live("ask a.db --key v2")
    live("ask a.db --key noon --batch 40")
    live("tell a.db --key v1 yes")
    assert live("expire a.db --older-than 1h --json") == {"expired": 0}
    assert live("expire a.db --older-than 0s --json") == {"expired": 41}
    assert "unit" in live("expire a.db --older-than 3", status=2)
    Path("late.csv").write_text("key,converted\nv1,1\nv2,1\n")
    assert "revise it" in live("tell a.db late.csv", status=2)
    assert "recorded: 1. Known already: 1" in live("revise a.db late.csv")
    assert live("revise a.db --key noon --count B=3 --json") == {"recorded": 3}
    assert "give the new one's" in live("add a.db C", status=2)
    live("add a.db C --set payoff=4")
    live("retire a.db a")
    assert live("status a.db --json")["retired"] == ["A"]
    assert "Not yet" in live("report a.db --plot a.png")
    assert live("report a.db --json")["plays"][2] == 0


def test_a_log_starts_a_price_test_gives_a_report_and_is_replayed():
    Path("log.csv").write_text("Price ($),Bought\n" + "5,yes\n5.00,no\n9,yes\n9,no\n20,no\n" * 60)
    assert live("start a.db --history log.csv --rule thompson --json")["actions"] == [
        "5",
        "9",
        "20",
    ]
    assert live("status a.db --json")["policy"][1] > 0.9
    assert 'no action "20"' in live("start b.db --prices 5,9 --history log.csv", status=2)
    live("start b.db --prices 5,7,9 --cost 1 --history log.csv --where 'Price ($)=9'")
    assert "--history" in live("start c.db log.csv", status=2)
    report = CliRunner().invoke(main, ["report", "log.csv", "--json"])
    assert json.loads(report.stdout)["leader"] == "9"
    replay = CliRunner().invoke(
        main,
        ["compare", "--means", "log.csv", "--rule", "ids", "--runs", "2", "--jobs", "1", "--json"],
    )
    assert replay.exit_code == 0


def test_a_history_of_revenue_starts_gaussian_arms():
    Path("log.csv").write_text("variant,revenue\n" + "A,1\nA,0\nB,20\nB,25.5\n" * 20)
    assert "IDS (drift=auto)" in live("start a.db --history log.csv")
    assert live("status a.db --json")["policy"][1] > 0.9
    replay = CliRunner().invoke(main, ["compare", "--means", "log.csv"])
    assert (replay.exit_code, "holds amounts" in replay.output) == (2, True)


def test_a_report_refuses_two_payoffs_for_one_action():
    Path("log.csv").write_text("variant,converted\nA,1\nB,0\n")
    pays = ["--payoff", "A=1", "--payoff", "B=2", "--payoff", "A=3"]
    result = CliRunner().invoke(main, ["report", "log.csv", *pays])
    assert (result.exit_code, "names an action twice" in result.output) == (2, True)
