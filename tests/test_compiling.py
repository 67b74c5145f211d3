"""The kernel cache, tried on a copy of the package's base with two small kernels added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import air_solver

CALLEE = "from air_solver.compiling import step\n@step\ndef number():\n    return {}\n"
CALLER = (
    "from air_solver.compiling import kernel\nfrom air_solver.objectives.callee import number\n"
    "@kernel\ndef answer(x):\n    return number() + x\n"
)


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "site" / "air_solver"
    for name, text in [("objectives/callee.py", CALLEE.format(1)), ("solvers/caller.py", CALLER)]:
        (package / name).parent.mkdir(parents=True)
        (package / name).write_text(text)
    (package / "__init__.py").touch()
    shutil.copy(Path(air_solver.__file__).with_name("compiling.py"), package)
    return package


def run(package, cache, argument=1):
    """The kernel's answer, and how many lines announced a compile."""
    code = f"from air_solver.solvers.caller import answer; print(answer({argument}))"
    settings = {"AIR_SOLVER_CACHE": str(cache), "PYTHONPATH": str(package.parent)}
    command = [sys.executable, "-B", "-c", code]
    done = subprocess.run(
        command, cwd=package.parent, env=os.environ | settings, capture_output=True, check=True
    )
    return float(done.stdout), len(done.stderr.splitlines())


def test_editing_a_called_kernel_invalidates_its_caller(package, tmp_path):
    assert run(package, tmp_path / "cache") == (2, 1)
    assert run(package, tmp_path / "cache") == (2, 0)
    (package / "objectives" / "callee.py").write_text(CALLEE.format(5))
    assert run(package, tmp_path / "cache") == (6, 1)


def test_loading_a_cached_kernel_does_not_set_up_the_compiler(package, tmp_path):
    """Here the argument is whether Numba's array library is in by the end of a first call."""
    is_set_up = "answer(0) * 0 + ('numba.np.arraymath' in __import__('sys').modules)"
    assert run(package, tmp_path / "cache", is_set_up) == (2, 1)
    assert run(package, tmp_path / "cache", is_set_up) == (1, 0)


def test_processes_that_save_at_once_do_not_swap_their_code(package, tmp_path):
    """Neither sees the other's index; the first is last to write it, the second its code."""
    cache = tmp_path / "cache"
    assert run(package, cache, 0.5) == (1.5, 1)
    (index,) = cache.rglob("*.nbi")
    first = index.read_bytes()
    index.unlink()
    assert run(package, cache, 1) == (2, 1)
    index.write_bytes(first)
    assert run(package, cache, 0.5) == (1.5, 0)


def test_nothing_is_written_to_the_install_even_with_nowhere_to_cache(package, tmp_path):
    files = sorted(package.rglob("*"))
    for path in [*files, package]:
        path.chmod(0o555)
    (tmp_path / "file").touch()
    try:
        assert run(package, tmp_path / "cache") == (2, 1)
        assert run(package, tmp_path / "file" / "cache") == (2, 1)
        assert sorted(package.rglob("*")) == files
    finally:
        for path in [package, *files]:
            path.chmod(0o755)
