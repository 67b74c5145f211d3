"""Build the wheel from the sdist, install it outside the checkout, and use it there."""

import site
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*command: str | Path, folder: Path) -> str:
    """What the command prints. If it fails, so does this script."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def source_files() -> set[str]:
    """The files that the wheel must hold, by their names in it."""
    return {
        f"{package}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, package in [("air_solver", "air_solver"), ("models", "air_solver/examples")]
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def check_contents(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    expected = source_files() | {"air_solver/py.typed"}
    if shipped != expected:
        missing, stray = sorted(expected - shipped), sorted(shipped - expected)
        sys.exit(f"The wheel lacks {missing} and should not hold {stray}. See pyproject.toml.")


def install(wheel: Path, environment: Path) -> None:
    """Install into a new environment that borrows this one's dependencies.

    Python does not read the .pth files of a borrowed folder, so the checkout stays out of sight.
    """
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/python*/site-packages")
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    run(*pip, "install", "--no-deps", wheel, folder=environment)
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))


def check_use(environment: Path, folder: Path) -> None:
    """Load every example and play one, with a rule that is quick to compile."""
    code = "import air_solver.examples as examples; print(examples.__file__)"
    origin = run(environment / "bin/python", "-c", code, folder=folder).strip()
    if not Path(origin).is_relative_to(environment):
        sys.exit(f"The examples came from {origin}, not from the wheel.")
    for arguments in ["--version", "examples", "compare pricing --rule thompson --horizon 100"]:
        print(run(environment / "bin/air-solver", *arguments.split(), folder=folder))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT, folder=folder)
        (wheel,) = folder.glob("dist/*.whl")
        check_contents(wheel)
        install(wheel, folder / "environment")
        check_use(folder / "environment", folder)


if __name__ == "__main__":
    main()
