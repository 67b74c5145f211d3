import os
import subprocess
import sys
from pathlib import Path, PureWindowsPath

import pytest

import air_solver as air
from air_solver.output.whole import sqlite_uri, whole_file

MODELS = air.example("two-arms")


def comparison():
    return air.compare([air.Thompson()], MODELS, horizon=5, runs=2)


WRITERS = {
    "a.csv": lambda path: comparison().to_csv(path),
    "a.png": lambda path: comparison().plot(path),
    "a.toml": lambda path: air.save(MODELS, path),
    "log.csv": lambda path: air.Agent(air.Thompson(), MODELS).export(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_no_writer_replaces_an_experiment_even_through_a_link(tmp_path, name):
    path, link = tmp_path / name, tmp_path / f"link-{name}"
    air.Agent(air.Thompson(), MODELS, storage=path).ask()
    link.symlink_to(path)
    before = path.read_bytes()
    for target in (path, link):
        with pytest.raises(air.InputError, match="is a database"):
            WRITERS[name](target)
    with pytest.raises(air.InputError, match="journal"):
        WRITERS["log.csv"](f"{path}-journal")
    assert path.read_bytes() == before


def test_a_failed_write_leaves_the_old_file_and_a_good_one_keeps_its_mode(tmp_path):
    def write(text, fails):
        with whole_file(path) as draft:
            draft.write_text(text)
            if fails:
                raise OSError(28, "No space left on device")

    (path := tmp_path / "a.txt").write_text("old")
    path.chmod(0o600)
    with pytest.raises(air.InputError, match="No space left"):
        write("half", fails=True)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    write("new", fails=False)
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@pytest.mark.parametrize(
    ("path", "uri"),
    [(r"\\server\share\a b.db", "file:////server/share/a%20b.db"), (r"C:\a", "file:///C:/a")],
)
def test_a_unc_path_has_no_host_in_its_uri(path, uri):
    assert sqlite_uri(PureWindowsPath(path)) == uri


def test_output_survives_any_encoding_and_shows_no_escape_codes(tmp_path):
    def run(line):
        command = [sys.executable, "-m", "air_solver", "live", *line.split()]
        environment = os.environ | {"PYTHONIOENCODING": "ascii"}
        return subprocess.check_output(command, cwd=tmp_path, env=environment)

    run("start a.db --arms 東京,\x1b[2Jx --rule uniform")
    lines = run("ask a.db --batch 2 --allow 東京 --csv").decode().split("\r\n")
    assert lines == ["id,action,probability,outcome", "1,東京,1.0,", "2,東京,1.0,", ""]
    assert b"\\x1b[2Jx" in (shown := run("status a.db"))
    assert b"\x1b" not in shown


def test_results_and_errors_show_no_escape_codes():
    models = MODELS.replace(hypotheses=["\x1b[1m", "b"], actions=["\x1b[2m", "\u202ed"])
    with pytest.raises(air.InputError) as caught:
        air.AIR(models, 1, allowed=["x"])
    results = [
        caught.value,
        air.compare([air.Thompson()], models, "\x1b[1m", horizon=5, runs=2),
        air.classify(models),
        air.exact_regret(air.Thompson(), models, 2),
        air.solve(air.AIR(models, 1)),
        air.Agent(air.Thompson(), models).status(),
    ]
    assert not {"\x1b", "\u202e"} & set("".join(map(str, results)))


def test_every_file_is_written_through_the_one_function():
    package = Path(air.__file__).parent
    for path in package.rglob("*.py"):
        text = path.read_text("utf-8")
        writes = any(call in text for call in ('open("w', "write_bytes", "savefig(", "write_text"))
        assert not writes or "whole_file" in text or path.name == "settings.py", path
