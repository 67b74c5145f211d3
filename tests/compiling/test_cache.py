"""The kernel cache, tried on a copy of the package's base with two small kernels added."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import air_solver

CALLEE = "from air_solver.compiling.decorators import step\n@step\ndef number():\n    return {}\n"
CALLER = (
    "from air_solver.compiling.decorators import kernel\n"
    "from air_solver.games.callee import number\n"
    "@kernel\ndef answer(x):\n    return number() + x\n"
)


@pytest.fixture
def package(tmp_path):
    package = tmp_path / "site" / "air_solver"
    for name, text in [("games/callee.py", CALLEE.format(1)), ("solvers/caller.py", CALLER)]:
        (package / name).parent.mkdir(parents=True)
        (package / name).write_text(text)
    (package / "__init__.py").touch()
    shutil.copy(Path(air_solver.__file__).with_name("errors.py"), package)
    for name in ("compiling", "output"):
        shutil.copytree(Path(air_solver.__file__).with_name(name), package / name)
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
    (package / "games" / "callee.py").write_text(CALLEE.format(5))
    assert run(package, tmp_path / "cache") == (6, 1)


def test_loading_a_cached_kernel_does_not_set_up_the_compiler(package, tmp_path):
    """Here the argument is whether Numba's array library is in by the end of a first call."""
    is_set_up = "answer(0) * 0 + ('numba.np.arraymath' in __import__('sys').modules)"
    assert run(package, tmp_path / "cache", is_set_up) == (2, 1)
    assert run(package, tmp_path / "cache", is_set_up) == (1, 0)


@pytest.mark.parametrize(
    "spoil",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:900] + b"?" + data[901:]],
    ids=["empty", "cut short", "one byte"],
)
def test_a_damaged_file_is_a_miss_and_is_mended(package, tmp_path, spoil):
    assert run(package, tmp_path / "cache") == (2, 1)
    (saved,) = (tmp_path / "cache").glob("*/answer*")
    saved.write_bytes(spoil(saved.read_bytes()))
    assert run(package, tmp_path / "cache") == (2, 1)
    assert run(package, tmp_path / "cache") == (2, 0)


def test_a_cached_kernel_finds_the_kernel_that_it_calls_even_if_that_is_compiled_again(
    package, tmp_path
):
    (package / "games" / "callee.py").write_text(CALLEE.format(1).replace("step", "kernel"))
    assert [run(package, tmp_path / "cache") for _ in range(2)] == [(2, 1), (2, 0)]
    next((tmp_path / "cache").glob("*/number*")).unlink()
    assert run(package, tmp_path / "cache") == (2, 1)


def test_one_signatures_code_is_never_taken_for_anothers(package, tmp_path):
    cache = tmp_path / "cache"
    assert (run(package, cache, 0.5), run(package, cache, 1)) == ((1.5, 1), (2, 1))
    first, second = cache.glob("*/answer*")
    swapped = second.read_bytes(), first.read_bytes()
    first.write_bytes(swapped[0])
    second.write_bytes(swapped[1])
    assert run(package, cache, 0.5) == (1.5, 1)


def test_a_failed_save_is_no_error(package, tmp_path):
    full_disk = "(lambda r: r.setrlimit(r.RLIMIT_FSIZE, (99, 99)))(__import__('resource')) or 1"
    assert run(package, tmp_path / "cache", full_disk) == (2, 1)
    assert list((tmp_path / "cache").glob("*/*")) == []


def test_a_tilde_is_the_home_folder(package, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert run(package, "~/kernels") == (2, 1)
    assert list((tmp_path / "home" / "kernels").glob("*/answer*"))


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
