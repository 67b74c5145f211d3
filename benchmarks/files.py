"""Loading 100,000-row tables, against `pandas.read_csv` on the same file."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import air_solver as air

ROWS = 100_000
TARGET = 12.0
"""One strict parser reads every file. pandas's is quicker, and reads `"0.1"5` as 0.15."""


def tables() -> Iterator[tuple[str, pd.DataFrame, dict[str, Any]]]:
    """A name, a table, and the options with which pandas writes and reads it."""
    random = np.random.default_rng(0)
    names = pd.Index([f"curve {i}" for i in range(ROWS)], name="hypothesis")
    wide = pd.DataFrame(random.random((ROWS, 10)), names, [f"${5 * a}" for a in range(1, 11)])
    yield "wide, 10 actions, 17 digits", wide, {}
    yield "wide, 10 actions, 3 digits", wide.round(3), {}
    yield "wide, 3 actions, 3 digits", wide.iloc[:, :3].round(3), {}
    yield "wide, decimal commas", wide.round(6), {"sep": ";", "decimal": ","}
    yield "wide, percentages", wide.map("{:.1%}".format), {}
    yield "wide, Windows-1252", wide.round(6).rename(lambda x: f"é{x}"), {"encoding": "cp1252"}
    levels = {"hypothesis": names[: ROWS // 50], "action": [*"abcdefghij"], "outcome": [*"vwxyz"]}
    index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    chances = random.dirichlet(np.ones(5), ROWS // 5).ravel()
    yield "long", pd.DataFrame({"probability": chances, "reward": np.arange(ROWS) % 5}, index), {}


def seconds(work: Callable[[], object]) -> float:
    """The least CPU time of five tries."""
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> int:
    print(f"{'100,000 rows':30}{'air.load':>11}{'read_csv':>11}{'ratio':>8}  (target {TARGET:g})")
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, table, options in tables():
            table.to_csv(path, **options)
            ours = seconds(partial(air.load, path))
            peer = seconds(partial(pd.read_csv, path, **options))
            worst = max(worst, ours / peer)
            print(f"{name:30}{ours * 1e3:8.0f} ms{peer * 1e3:8.0f} ms{ours / peer:8.1f}")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
