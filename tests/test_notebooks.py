import runpy
from pathlib import Path

import pytest

pytest.importorskip("nbclient", reason="it needs the notebooks extra")
nbformat = pytest.importorskip("nbformat")

ROOT = Path(__file__).parents[1]
REFRESH = runpy.run_path(str(ROOT / "notebooks" / "refresh.py"))


def kinds(notebook):
    """What each cell shows: its streams by name, and the formats of its results."""
    return [
        [output.get("name") or sorted(output.data) for output in cell.get("outputs", [])]
        for cell in notebook.cells
    ]


@pytest.mark.parametrize("path", REFRESH["NOTEBOOKS"], ids=lambda path: path.stem)
def test_runs_and_is_stored_with_its_outputs(path, monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.delenv("MPLBACKEND", raising=False)
    stored = kinds(nbformat.read(path, as_version=4))
    assert kinds(REFRESH["execute"](path)) == stored
    assert "image/png" in str(stored)
    assert "stderr" not in str(stored)
    assert str(ROOT) not in path.read_text(encoding="utf-8")
