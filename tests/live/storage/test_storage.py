import contextlib
import shutil
import sqlite3
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import air_solver as air
from air_solver.live.storage import database, format_2

HERE = Path(__file__).parent


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a folder? #1" / "run.db"
    path.parent.mkdir()
    agent = air.Agent(air.AMS(), air.example("two-arms"), storage=path)
    agent.ask(batch=5)
    agent.tell(2, 1)
    return path


def edit(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def test_the_one_file_holds_the_class_the_rule_and_the_seed(tmp_path):
    rule, models = air.AMS("stochastic", eta=2, solver=air.Newton(99)), air.example("pricing")
    agent = air.Agent(rule, models, storage=tmp_path / "a.db")
    agent.ask()
    assert [path.name for path in tmp_path.iterdir()] == ["a.db"]
    loaded = air.Agent.load((tmp_path / "a.db").rename(tmp_path / "b.db"))
    assert (loaded.rule, loaded.models, loaded.seed) == (rule, models, agent.seed)


def test_creating_never_overwrites_and_loading_never_creates(path):
    before = path.read_bytes()
    with pytest.raises(air.InputError, match="already exists"):
        air.Agent(air.Thompson(), air.example("pricing"), storage=path)
    with pytest.raises(air.InputError, match="is a database"):
        air.Agent.load(path).export(path)
    with pytest.raises(air.InputError, match="no experiment at"):
        air.Agent.load(path.with_name("other.db"))
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


MEDDLING = "CREATE TRIGGER mine AFTER INSERT ON events BEGIN DELETE FROM memos; END"


def foreign(path):
    path.unlink()
    edit(path, "CREATE TABLE setup (x)")


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"unknown")] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("id,outcome\n" * 100), "not an air-solver experiment"),
        (lambda path: path.write_text(""), "not an air-solver experiment"),
        (foreign, "not an air-solver experiment"),
        (lambda path: edit(path, "PRAGMA user_version = 3"), "format 3, from a newer air-solver"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + bytes(4096)), "is damaged"),
        (flip_a_bit, "fails its checksum"),
        (lambda path: edit(path, "DELETE FROM snapshot WHERE name LIKE 'memory%'"), "is damaged"),
        (lambda path: edit(path, "DROP TABLE memos"), "table memos was altered or removed"),
        (lambda path: edit(path, "ALTER TABLE events ADD x"), "table events was altered"),
        (lambda path: edit(path, "DROP TRIGGER events_delete"), "altered or removed"),
        (lambda path: edit(path, MEDDLING), '"mine" was added'),
        (lambda path: edit(path, "UPDATE decisions SET rows = 7"), "fails its checksum"),
        (lambda path: edit(path, "DELETE FROM decisions"), "page 0 of its decisions is missing"),
        (lambda path: edit(path, "UPDATE events SET first = 3 WHERE number = 2"), "checksum"),
        (lambda path: edit(path, "DELETE FROM events WHERE number = 2"), "1 events where 2"),
        (lambda path: edit(path, "UPDATE memos SET shared = x'00'"), "fails its checksum"),
    ],
)
def test_a_file_that_cannot_be_used_is_named_and_left_as_it_was(path, spoil, message):
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(air.InputError, match=message):
        air.Agent.load(path).tell(1, 0)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_an_agent_notices_that_its_file_was_replaced(path):
    agent = air.Agent.load(path)
    path.unlink()
    air.Agent(air.Exp3(), air.example("two-arms"), storage=path)
    with pytest.raises(air.InputError, match="another experiment"):
        agent.ask()


def test_a_call_that_cannot_commit_has_no_effect(path, monkeypatch):
    monkeypatch.setattr(database, "PATIENCE", 0)
    agent = air.Agent.load(path)
    policy = agent.status().policy
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM decisions").fetchall()
        with pytest.raises(OSError, match="locked"):
            agent.tell(1, 0)
    assert np.array_equal(agent.status().policy, policy)
    assert agent.tell(1, 1) == 1


@pytest.mark.parametrize("name", ["warm_belief.mass", "warm_policy"])
def test_a_solvers_hints_may_be_missing(tmp_path, name):
    agent = air.Agent(air.AMS(tol=1e-5), air.example("pricing"), seed=0, storage=tmp_path / "a.db")
    agent.tell(agent.ask(batch=5), [0, 1, 0, 0, 1])
    policy = agent.status().policy
    edit(tmp_path / "a.db", f"DELETE FROM snapshot WHERE name LIKE '%{name}'")
    assert air.Agent.load(tmp_path / "a.db").ask().policy == pytest.approx(policy, abs=1e-3)


def test_a_file_in_format_1_carries_on(tmp_path):
    """Never rewrite format-1.db: it stands for the experiments that users have."""
    agent = air.Agent.load(shutil.copy(HERE / "format-1.db", tmp_path))
    assert (agent.rule, agent.seed) == (air.AMS(solver=air.Newton(500)), 7)
    assert agent.models.rewards.tolist() == [[0.5, 0.25], [0.5, 0.75]]
    assert agent.log(8)[0][:7] == (8, 7, "unknown", 0.8752978554079137, "counted", "failure", None)
    assert agent.status().headline == "AMS: 16 asked, 13 answered, 2 pending, 1 dropped"
    assert agent.status().certificate == pytest.approx(0.7277479523234558, rel=1e-12)
    assert agent.tell(agent.pending(), ["success", "success"]) == 2
    assert agent.status().certificate == pytest.approx(0.7143353096361553, rel=1e-12)
    assert agent.status().policy == pytest.approx([0.3955, 0.6045], abs=1e-3)
    assert [x.id for x in agent.ask(batch=8) if x.action == "known"] == [21, 22, 24]


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(HERE / "format-1" / "ams-on-prices.db", tmp_path))


def format_of(path):
    return int.from_bytes(path.read_bytes()[60:64])


def test_format_1_is_migrated_by_the_first_write_and_by_nothing_less(old):
    before, agent = old.read_bytes(), air.Agent.load(old)
    log, events = agent.log(), agent.events()
    assert "first 27 decisions are unavailable" in agent.status().notes[-1]
    with pytest.raises(air.InputError):
        agent.tell([22, 1], ["sale", "maybe"])
    assert old.read_bytes() == before
    policy = agent.ask(["a", "b"]).policy
    agent = air.Agent.load(old)
    assert (format_of(old), agent.log()[:-1], agent.events()[:-1]) == (2, log, events)
    assert {(x.time, x.policy, x.allowed) for x in events} == {(None, None, None)}
    assert agent.events()[-1].policy.tolist() == policy.tolist()


def test_a_migration_that_fails_leaves_format_1(old, monkeypatch):
    before = old.read_bytes()
    monkeypatch.setattr(format_2, "write_log", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        air.Agent.load(old).ask()
    assert old.read_bytes() == before


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE decisions SET outcome = 1 - outcome WHERE id = 2",
        "UPDATE decisions SET action = (action + 1) % 3 WHERE id = 2",
        "UPDATE decisions SET batch = 'x' WHERE id = 2",
        "DELETE FROM decisions WHERE id = 2",
        "DELETE FROM pending WHERE id = 27",
        "ALTER TABLE decisions ADD note",
    ],
)
def test_edits_to_format_1_are_noticed(old, statement):
    edit(old, statement)
    with pytest.raises(air.InputError, match="is damaged"):
        air.Agent.load(old)


def test_events_keep_their_order_policies_and_allowed_actions(path):
    edit(path, "CREATE VIEW mine AS SELECT kind FROM events")
    agent = air.Agent.load(path)
    decision = agent.ask(["known"])
    agent.tell([5, 1], [0, 1])
    agent.drop(3)
    events = air.Agent.load(path).events()
    assert [(x.kind, list(x.ids), x.outcomes) for x in events] == [
        ("asked", [1, 2, 3, 4, 5], None),
        ("answered", [2], [1]),
        ("asked", [6], None),
        ("answered", [5, 1], [0, 1]),
        ("dropped", [3], None),
    ]
    assert events[2].policy.tolist() == decision.policy.tolist()
    assert events[2].allowed.tolist() == [True, False]
    assert sorted(x.time for x in events) == [x.time for x in events]


def test_a_batch_stores_its_scores_once(tmp_path):
    agent = air.Agent(air.AMS(), air.IndependentArms(100), storage=tmp_path / "a.db")
    agent.ask(batch=10_000)
    assert agent.storage.stat().st_size < 300_000


@dataclass(frozen=True)
class Mine(air.Thompson):
    pass


def test_a_rule_of_your_own_is_given_again_on_loading(tmp_path):
    air.Agent(Mine(), air.example("two-arms"), storage=tmp_path / "a.db").ask()
    with pytest.raises(air.InputError, match=r"load\(path, Mine"):
        air.Agent.load(tmp_path / "a.db")
    assert air.Agent.load(tmp_path / "a.db", Mine()).ask().id == 2


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_processes_killed_while_they_migrate_a_file_lose_nothing(old):
    script = HERE / "migrations.py"
    subprocess.run([sys.executable, script, old], check=True, timeout=600)


def test_four_processes_killed_at_random_lose_nothing(tmp_path):
    command = [sys.executable, HERE / "crashes.py", tmp_path / "run.db", "40"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "none lost or counted twice" in result.stdout, result.stderr
