"""The result of `verify`."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from air_solver.errors import plain


@dataclass(frozen=True)
class Check:
    """One statement on one problem.

    source: where "Adversarial Extensions to Information Directed Sampling: A Primer" makes it.
    status: "holds" or "violated"; "refuted" for a false statement that its counterexample breaks;
        "not applicable", "too large" or "inconclusive" for one that was not decided.
    left, relation, right: the two sides, NaN if they were not computed, and "<=" or "=".
    method: "exact", "search" or "simulation"; empty if the sides were not computed.
    error: the standard error of a simulation.
    """

    statement: str
    source: str
    problem: str
    status: str
    left: float = math.nan
    relation: str = "<="
    right: float = math.nan
    method: str = ""
    error: float = 0.0
    note: str = ""

    @property
    def slack(self) -> float:
        """right - left."""
        return self.right - self.left

    @property
    def tightness(self) -> float:
        """left / right, so 1 for a bound that is attained; NaN unless right is a positive bound."""
        return self.left / self.right if self.relation == "<=" and self.right > 0 else math.nan

    @property
    def figures(self) -> str:
        """The sides, the slack and the method in a line."""
        if not self.method:
            return ""
        error = f" ± {self.error:.2g}" if self.method == "simulation" else ""
        if error and self.status == "holds" and self.slack < 0:
            error += " (within error)"
        used = "" if math.isnan(self.tightness) else f", {self.tightness:.0%} of the bound"
        return (
            f"{self.left:.5g} {self.relation} {self.right:.5g}, "
            f"slack {self.slack:.3g}{error}{used}, {self.method}"
        )


class Verification(Sequence[Check]):
    """A list of checks. Some may not have been decided.

    unchecked: the rules that were asked about, and of which no check was decided.
    passed: whether no check was violated, and no such rule is left.
    """

    def __init__(self, checks: Sequence[Check], unchecked: Sequence[str] = ()) -> None:
        self.checks, self.unchecked = tuple(checks), tuple(unchecked)

    def __getitem__(self, index):  # type: ignore[no-untyped-def]
        return self.checks[index]

    def __len__(self) -> int:
        return len(self.checks)

    @property
    def violations(self) -> list[Check]:
        return [check for check in self if check.status == "violated"]

    @property
    def passed(self) -> bool:
        return not (self.violations or self.unchecked)

    @property
    def summary(self) -> str:
        """How many checks ended in each way."""
        counts = Counter(check.status for check in self)
        counts["violated"] += 0
        missed = [f"nothing was checked of {plain(name)}" for name in self.unchecked]
        return "; ".join([*(f"{status}: {count}" for status, count in counts.items()), *missed])

    def lines(self) -> Iterator[tuple[str, str]]:
        """The report as (status, line): each statement, with no status, and then its checks."""
        for (statement, source), checks in groupby(self, lambda x: (x.statement, x.source)):
            yield "", f"{statement} [{source}]"
            for check in checks:
                remark = ": ".join(filter(None, (check.problem, check.note)))
                remark = f" ({remark})" if check.figures and remark else remark
                status = check.status.upper() if check.status == "violated" else check.status
                yield check.status, f"    {status:<8}  {check.figures}{plain(remark)}"

    def __repr__(self) -> str:
        return "\n".join([*(line for _, line in self.lines()), "", self.summary])
