"""`air-solver compile`, and the upkeep of the cache."""

import os
import time

import pytest
from click.testing import CliRunner

from air_solver.cli import compile as compiling
from air_solver.cli import main
from air_solver.compiling.cache import UNUSED_SECONDS, prune


def test_the_command_runs_its_jobs_in_other_processes(monkeypatch):
    monkeypatch.setattr(compiling, "JOBS", dict.fromkeys(["simulate:uniform:arms"]))
    result = CliRunner().invoke(main, ["compile", "--jobs", "1"])
    assert (result.exit_code, result.stdout[:13]) == (0, "Compiled into")


@pytest.mark.parametrize("kind", ["arms", "gaussian", "linear", "listed", "contexts", "segments"])
def test_every_rule_is_either_compiled_for_a_class_or_passed_over(monkeypatch, kind):
    started = []
    jobs = [name for name in compiling.JOBS if name.endswith(f":{kind}") and "simulate" in name]
    monkeypatch.setattr(compiling, "JOBS", {x: lambda x=x: started.append(x) for x in jobs})
    for name in jobs:
        compiling.run_job(name)
    assert f"simulate:thompson:{kind}" in started
    assert (f"simulate:exp3:{kind}" in started) == (kind not in ("gaussian", "linear"))


def test_only_old_folders_of_kernels_are_pruned(tmp_path):
    digest, long_ago = "0123456789abcdef", time.time() - 2 * UNUSED_SECONDS
    contents = {
        f"rules-{digest}": f"plan-{digest}",
        f"games-{digest}": f"certify_listed-{digest}",
        f"photos-{digest}": "holiday.jpg",
        "work": f"plan-{digest}",
    }
    for folder, file in contents.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / file).touch()
        if not folder.startswith("games"):
            os.utime(tmp_path / folder, (long_ago, long_ago))
    (tmp_path / f"link-{digest}").symlink_to(tmp_path / "work")
    prune(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {*list(contents)[1:], f"link-{digest}"}
    assert (tmp_path / "work" / f"plan-{digest}").exists()
