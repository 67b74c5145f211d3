"""The result of `compare`, as tables and as a plot."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from air_solver.errors import plain
from air_solver.output.csv import Destination, write_csv
from air_solver.simulation.runs import (
    CERTIFICATE_MEANING,
    DYNAMIC_MEANING,
    MeanCurve,
    Runs,
    standard_error,
    with_error,
)

if TYPE_CHECKING:
    import pandas as pd

    from air_solver.output.figures import FilePath, Plot

CURVE_COLUMNS = (
    "truth",
    "rule",
    *MeanCurve._fields[:4],
    "within_guarantee",
    *MeanCurve._fields[4:],
)


class Comparison(Mapping[tuple[str, str], Runs]):
    """`Runs` by (rule, truth) label: `comparison["IDS", "fixed"].regret`."""

    def __init__(self, results: Mapping[tuple[str, str], Runs]) -> None:
        self._results = dict(results)

    def __getitem__(self, key: tuple[str, str]) -> Runs:
        if key not in self._results:
            raise KeyError(f"{key!r} is not one of the (rule, truth) pairs {list(self)}")
        return self._results[key]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    def records(self) -> list[dict[str, Any]]:
        """The rows of `summary`, as dicts."""
        records = []
        for (rule, truth), runs in self.items():
            excess = runs.regret[:, -1] - self._best(truth).regret[:, -1]
            certificate = runs.certificate
            records.append(
                {
                    "truth": truth,
                    "rule": rule,
                    "regret": runs.mean_regret,
                    "standard_error": runs.standard_error,
                    "excess": float(excess.mean()),
                    "excess_error": float(standard_error(excess)),
                    "certificate": runs.mean_certificate,
                    "certificate_error": (
                        None if certificate is None else float(standard_error(certificate))
                    ),
                    "within_guarantee": runs.within_guarantee,
                    "vacuous": runs.vacuous,
                    "skipped": int(runs.skipped.sum()),
                    "uncertified": int(runs.uncertified.sum()),
                    "dynamic_regret": float(runs.dynamic_regret[:, -1].mean()),
                    "dynamic_error": float(standard_error(runs.dynamic_regret[:, -1])),
                }
            )
        return records

    def _best(self, truth: str) -> Runs:
        rivals = (runs for (_, name), runs in self.items() if name == truth)
        return min(rivals, key=lambda runs: runs.mean_regret)

    def summary(self) -> pd.DataFrame:
        """A row per truth and rule, at the horizon.

        `excess` is the regret above that of the best rule under the same truth. Its error comes
        from the paired runs, and is the one to judge a difference by.
        """
        import pandas as pd

        optional = {"certificate": float, "certificate_error": float}
        return pd.DataFrame(self.records()).astype(optional)

    def _curves(self) -> Iterator[tuple[Any, ...]]:
        for (rule, truth), runs in self.items():
            for point in zip(*(column.tolist() for column in runs.curve()), strict=True):
                yield truth, rule, *point[:4], runs.within_guarantee, *point[4:]

    def to_frame(self) -> pd.DataFrame:
        """A tidy table with a row per truth, rule and round: the curves that `plot` draws."""
        import pandas as pd

        return pd.DataFrame(self._curves(), columns=list(CURVE_COLUMNS))

    def to_csv(self, destination: Destination) -> None:
        """Write the table of `to_frame`."""
        write_csv(destination, [CURVE_COLUMNS, *self._curves()])

    def plot(self, path: FilePath | None = None) -> Plot:
        """Mean regret with error bands and certificates, a panel per truth; saved to any `path`."""
        from air_solver.simulation.plots import plot_regret

        return plot_regret(self, path)

    def table(self) -> list[list[str]]:
        """The final figures as text, with the header first."""
        rows = [["truth", "rule", "dynamic regret", "regret", "certificate", "guarantee"]]
        for (rule, truth), runs in self.items():
            certificate = "" if runs.certificate is None else with_error(runs.certificate)
            if certificate and not runs.within_guarantee:
                certificate = f"({certificate})"
            regrets = with_error(runs.dynamic_regret[:, -1]), with_error(runs.regret[:, -1])
            rows.append([truth, rule, *regrets, certificate, runs.verdict])
        return rows if self._changes else [row[:2] + row[3:] for row in rows]

    @property
    def _changes(self) -> bool:
        return any(runs.changes for runs in self.values())

    @property
    def caption(self) -> str:
        runs = next(iter(self.values()))
        over = f"mean ± standard error of {len(runs):,} runs" if len(runs) > 1 else "one run"
        late = f", with feedback {runs.delay:,} rounds late" if runs.delay else ""
        batches = f" in batches of {runs.batch:,}" if runs.batch > 1 else ""
        return f"Regret after {runs.horizon:,} rounds{batches}{late}: {over}."

    @property
    def notes(self) -> list[str]:
        """What a reader of the table should know. Rules with the same note share a line."""
        notes: dict[str, dict[str, list[str]]] = {}
        for (rule, truth), runs in self.items():
            for note in runs.notes:
                notes.setdefault(note, {}).setdefault(truth, []).append(rule)
        lines = []
        for note, by_truth in notes.items():
            for rules in dict.fromkeys(map(tuple, by_truth.values())):
                truths = [truth for truth, same in by_truth.items() if tuple(same) == rules]
                lines.append(f"{', '.join(rules)}; truth {', '.join(truths)}. {note}")
        certified = [runs for runs in self.values() if runs.certificate is not None]
        if not all(runs.within_guarantee for runs in certified):
            lines.insert(0, "A certificate in brackets bounds nothing under that truth.")
        return [DYNAMIC_MEANING] * self._changes + [CERTIFICATE_MEANING] * bool(certified) + lines

    def __repr__(self) -> str:
        rows = [list(map(plain, row)) for row in self.table()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        sides = "<<" + ">" * (len(widths) - 3) + "<"
        lines = ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]
        return "\n".join(map(plain, [self.caption, *lines, *self.notes]))
