"""The direction of imports, and what importing the package costs."""

import ast
import subprocess
import sys
from pathlib import Path

import air_solver
from air_solver.compiling.decorators import LAYERS

PACKAGE = Path(air_solver.__file__).parent


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                top, layer, *_ = f"{prefix}{alias.name}.".split(".")
                if top == "air_solver" and layer not in ("compiling", "errors", "examples"):
                    yield layer


def test_each_layer_imports_only_from_those_before_it():
    folders = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert folders - {"examples"} == set(LAYERS)
    for position, layer in enumerate(LAYERS):
        for path in (PACKAGE / layer).rglob("*.py"):
            assert set(imported_layers(path)) <= set(LAYERS[: position + 1]), path


def test_heavy_libraries_are_imported_only_where_they_are_used():
    code = "import sys, air_solver.cli; air_solver.example('pricing'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cvxpy", "pandas", "matplotlib", "joblib", "scipy.optimize"} & set(loaded)
