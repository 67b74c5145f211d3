"""The direction of imports, and what importing the package costs."""

import ast
import graphlib
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import air_solver
from air_solver.compiling.cache import LAYERS

PACKAGE = Path(air_solver.__file__).parent
SOURCES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): text
    for path in PACKAGE.rglob("*.py")
    if (text := path.read_text("utf-8")) and path.name != "__main__.py"
}
del SOURCES["__init__"]


def imported(node):
    """The modules of ours that run because of this node, those imported in a function too."""
    if isinstance(node, ast.ImportFrom) and node.module.startswith("air_solver"):
        module = node.module.removeprefix("air_solver").lstrip(".")
        names = (f"{module}.{alias.name}".lstrip(".") for alias in node.names)
        yield from (name if name in SOURCES else module for name in names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


IMPORTS = {module: set(imported(ast.parse(text))) for module, text in SOURCES.items()}


def rank(module):
    """The files beside the folders come first."""
    folder = module.split(".")[0]
    return LAYERS.index(folder) if folder in LAYERS else -1


def test_each_layer_imports_only_from_those_before_it():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    for module, others in IMPORTS.items():
        assert [other for other in others if rank(other) > rank(module)] == [], module


def test_no_imports_go_in_a_circle_even_within_a_folder():
    assert len(list(graphlib.TopologicalSorter(IMPORTS).static_order())) == len(SOURCES)


def test_no_name_has_two_meanings():
    """A command is named for what it runs."""
    pattern = re.compile(r"^(?:class |def |(?=\w+(?:: | = )))([A-Za-z]\w*)", re.MULTILINE)
    texts = (text for module, text in SOURCES.items() if not module.startswith("cli"))
    names = Counter(name for text in texts for name in set(pattern.findall(text)))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_one_folder_touches_numba():
    users = [
        name for name, text in SOURCES.items() if re.search("(import|from) (numba|llvm)", text)
    ]
    assert {name.split(".")[0] for name in users} == {"compiling"}


def test_few_places_ask_what_kind_a_class_is_and_no_rule_does():
    kinds = "ModelClass|Bandit|IndependentArms|Gaussian|Arms[A-Z]|kind\\)"
    pattern = re.compile(rf"isinstance\(.*({kinds})|hasattr\(models")
    places = [name for name, text in SOURCES.items() for _ in pattern.findall(text)]
    assert len(places) <= 12
    assert [name for name in places if name.startswith("rules")] == []


def test_heavy_libraries_are_imported_only_where_they_are_used():
    code = "import sys, air_solver.cli; air_solver.example('pricing'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"cvxpy", "pandas", "matplotlib", "joblib", "scipy.optimize"} & set(loaded)
