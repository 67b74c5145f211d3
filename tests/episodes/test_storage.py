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
from air_solver.episodes import database

HERE = Path(__file__).parent


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "a folder? #1" / "run.db"
    path.parent.mkdir()
    agent = air.Agent(air.Exp3(), air.example("two-arms"), storage=path)
    agent.ask(batch=5)
    agent.tell(2, 1)
    return path


def edit(path, statement):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def test_the_one_file_holds_the_class_the_rule_and_the_seed(tmp_path):
    rule, models = air.AMS("stochastic", eta=2, solver=air.Newton(99)), air.example("headlines")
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
        (lambda path: edit(path, "PRAGMA user_version = 2"), "format 2, from a newer air-solver"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096]), "is damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-4096] + bytes(4096)), "is damaged"),
        (flip_a_bit, "fails its checksum"),
        (lambda path: edit(path, "DELETE FROM state WHERE name LIKE 'memory%'"), "is damaged"),
        (lambda path: edit(path, "DROP TABLE pending"), "is damaged"),
        (lambda path: edit(path, "UPDATE decisions SET action = 7"), "decision 1 is not as it"),
        (lambda path: edit(path, "UPDATE pending SET memo = x'00'"), "decision 1 is not as it"),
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


@pytest.mark.parametrize("name", ["warm_mass", "warm_starts"])
def test_a_solvers_hints_may_be_missing(tmp_path, name):
    agent = air.Agent(air.AMS(), air.example("pricing"), seed=0, storage=tmp_path / "a.db")
    agent.tell(agent.ask(batch=5), [0, 1, 0, 0, 1])
    policy = agent.status().policy
    edit(tmp_path / "a.db", f"DELETE FROM state WHERE name = 'memory.{name}'")
    assert air.Agent.load(tmp_path / "a.db").ask().policy == pytest.approx(policy, abs=1e-3)


def test_a_file_in_format_1_carries_on(tmp_path):
    """Never rewrite format-1.db: it stands for the experiments that users have."""
    agent = air.Agent.load(shutil.copy(HERE / "format-1.db", tmp_path))
    assert (agent.rule, agent.seed) == (air.AMS(solver=air.Newton(500)), 7)
    assert agent.models.rewards.tolist() == [[0.5, 0.25], [0.5, 0.75]]
    assert agent.log(8) == [(8, 7, "unknown", 0.8752978554079137, "counted", "failure")]
    assert agent.status().headline == "AMS: 16 asked, 13 answered, 2 pending, 1 dropped"
    assert agent.status().certificate == pytest.approx(0.7277479523234558, rel=1e-12)
    assert agent.tell(agent.pending(), ["success", "success"]) == 2
    assert agent.status().certificate == pytest.approx(0.7143353096361553, rel=1e-12)
    assert agent.status().policy == pytest.approx([0.3955, 0.6045], abs=1e-3)
    assert [x.id for x in agent.ask(batch=8) if x.action == "known"] == [21, 22, 24]


@dataclass(frozen=True)
class Mine(air.Thompson):
    pass


def test_a_rule_of_your_own_is_given_again_on_loading(tmp_path):
    air.Agent(Mine(), air.example("two-arms"), storage=tmp_path / "a.db").ask()
    with pytest.raises(air.InputError, match=r"load\(path, Mine"):
        air.Agent.load(tmp_path / "a.db")
    assert air.Agent.load(tmp_path / "a.db", Mine()).ask().id == 2


@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_four_processes_killed_at_random_lose_nothing(tmp_path):
    command = [sys.executable, HERE / "crashes.py", tmp_path / "run.db", "40"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert "none lost or counted twice" in result.stdout, result.stderr
