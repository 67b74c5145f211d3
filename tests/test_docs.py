"""Run the manual: each page's Python blocks and `air-solver` commands, in order."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

import air_solver as air
from air_solver.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@every_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    """A `csv` or `toml` block that names a file after its language is saved under that name."""
    monkeypatch.chdir(tmp_path)
    namespace = {}
    blocks = re.findall(r"^```(\w*) *(\S*)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    for language, name, body in blocks:
        if name:
            Path(name).write_text(body, "utf-8")
        elif language == "python":
            exec(compile(body, page.name, "exec"), namespace)
        elif language == "sh":
            for line in body.replace("\\\n", "").splitlines():
                if line.startswith("air-solver "):
                    result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:])
                    assert result.exit_code == 0, f"{line}\n{result.output}{result.exception!r}"


@every_page
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / target).exists(), target


def test_the_reference_lists_every_public_name_and_command():
    text = (ROOT / "docs" / "api.md").read_text("utf-8")
    names = [name for name in dir(air) if name[0] != "_" and callable(getattr(air, name))]
    assert [name for name in names if not re.search(rf"`{name}\b", text)] == []
    assert [name for name in main.commands if f"`air-solver {name}" not in text] == []
