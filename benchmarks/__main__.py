"""`python -m benchmarks [PART ...]`: run the benchmarks, and exit 1 if one misses a target."""

import os
import subprocess
import sys

PARTS = (
    "solver",
    "scale",
    "simulation",
    "arms",
    "live",
    "reports",
    "files",
    "interfaces",
    "regret",
)


def main(parts: list[str]) -> int:
    if unknown := set(parts) - set(PARTS):
        sys.exit(f"There is no benchmark {', '.join(unknown)}; choose from {', '.join(PARTS)}.")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    missed = []
    for part in parts or PARTS:
        print(f"\n## {part}", flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], env=one_thread).returncode:
            missed.append(part)
    print(f"\nMissed a target: {', '.join(missed)}." if missed else "\nEvery target was met.")
    return int(bool(missed))


sys.exit(main(sys.argv[1:]))
