"""`report`: which action won, by how much, and how sure that is."""

from __future__ import annotations

import math
import textwrap
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from air_solver import checks
from air_solver.arrays import Array, top_in_order
from air_solver.errors import plain
from air_solver.files.results.table import load_results
from air_solver.hypotheses.base import expect
from air_solver.hypotheses.model_class import ModelClass
from air_solver.live.reports.amounts import Amounts
from air_solver.live.reports.rates import Comparing, Rates
from air_solver.live.reports.survivors import survivors
from air_solver.live.reports.trials import Trial, trial_from

if TYPE_CHECKING:
    from air_solver.output.figures import FilePath, Plot

LISTED_ACTIONS = 30


@dataclass(frozen=True, eq=False)
class Report:
    """A test at one moment. Arrays have a row per action, and NaN where nothing is known.

    winner: the action that has beaten every other, or None for "not yet". However often you look,
        the chance that a wrong one is ever named is at most 1 - `confidence`.
    leader: the one to choose if you stop now. expected_loss: what choosing each would lose.
    rates, intervals: each action's mean over its own plays: its success rate, or else its reward.
        They are not for comparing actions, which may have been played at different times.
    lifts, lift_intervals: its mean reward over the leader's, less 1, at like times.
    chance_best: under a weak prior. Unlike the winner, it is no ground for stopping early.
    changed: whether the best action, or its lift, seems to have changed. Then none wins.
    hypotheses: of a listed class, those that the outcomes leave standing.
    """

    actions: tuple[str, ...]
    confidence: float
    winner: str | None
    leader: str | None
    changed: bool
    plays: Array
    rates: Array
    intervals: Array
    lifts: Array
    lift_intervals: Array
    chance_best: Array
    expected_loss: Array
    hypotheses: tuple[str, ...] | None
    notes: tuple[str, ...]
    _trial: Trial = field(repr=False)
    _values: Array | None = field(repr=False)  # of the trial's entries, in the units of `rates`
    _of_success: bool = field(repr=False)

    @property
    def verdict(self) -> str:
        """In a sentence or two."""
        level = f"{100 * self.confidence:.10g}%"
        if self.winner is not None:
            return f'Winner: "{self.winner}", with {level} confidence.'
        if self.leader is None:
            return "Not yet: there are no results to go on."
        loss = self.expected_loss[self.actions.index(self.leader)]
        if self.changed:
            return "No winner: the actions do not compare as they did."
        return (
            f"Not yet: no winner at {level} confidence. "
            f'"{self.leader}" leads, and choosing it now has an expected loss of {loss:.2g} a play.'
        )

    def table(self) -> list[list[str]]:
        """The header and a row per action, as text: the `LISTED_ACTIONS` likeliest to be best."""
        rate = "{:.2%}" if self._of_success else "{:.4g}"

        def text(form: str, *values: float) -> str:
            if np.isinf(values).all():
                return "unknown"
            return "" if np.isnan(values).any() else " to ".join(map(form.format, values))

        name = "rate" if self._of_success else "mean reward"
        rows = [["action", "plays", name, "interval", "lift", "interval", "chance best"]]
        for a in top_in_order(self.chance_best, LISTED_ACTIONS):
            lift = [text("{:+.1%}", self.lifts[a]), text("{:+.1%}", *self.lift_intervals[a])]
            chance = f"{self.chance_best[a]:.1%}" if self._trial.active[a] else "retired"
            own = f"{self.plays[a]:,}", text(rate, self.rates[a]), text(rate, *self.intervals[a])
            lift = ["leader", ""] if self.actions[a] == self.leader else lift
            rows.append([self.actions[a], *own, *lift, chance])
        return rows

    def plot(self, path: FilePath | None = None) -> Plot:
        """The rates and the traffic over time; saved to any `path`."""
        from air_solver.live.reports.plots import plot_trial

        return plot_trial(self._trial, self._values, self._of_success, self.verdict, path)

    def __repr__(self) -> str:
        rows = [list(map(plain, row)) for row in self.table()]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in rows
        ]
        paragraphs = (textwrap.fill(plain(text), 88) for text in (self.verdict, *self.notes))
        return "\n".join([*lines, *paragraphs])


def report(table: Any, confidence: float = 0.95, *, payoff: Any = None, **options: Any) -> Report:
    """Judge a test from its results: a path or a DataFrame, with a row per visitor or with counts.

    payoff: what a success pays, for each action. By default 1, or the price if they are prices.
    `options` are `load_results`'s.
    """
    return report_on(trial_from(load_results(table, **options), payoff), confidence)


def report_on(trial: Trial, confidence: float) -> Report:
    checks.proper_fraction(confidence, "confidence")
    models, tallies, delta = trial.models, trial.tallies, 1 - confidence
    told, count = ~np.isnan(tallies.outcome), len(models.actions)
    plays = tallies.totals(told, count)
    found: dict[str, Any] = {"hypotheses": None, "notes": []}
    if models.hypotheses:
        found = _by_hypotheses(trial, delta)
    if models.payoffs is not None:
        by_data = _by_data(trial, plays, delta)
        found |= by_data | {"notes": by_data["notes"] + found["notes"]}
    for name in ("winner", "leader"):
        known = found[name] is not None and plays.any()
        found[name] = models.actions[found[name]] if known else None
    if lost := tallies.times[~told].sum():
        found["notes"].append(
            f"Outcomes that never came: {lost:,}. They make a winner harder to name."
        )
    found["notes"] = (*found["notes"], *trial.notes)
    return Report(models.actions, confidence, plays=plays.astype(np.int64), _trial=trial, **found)


def _by_data(trial: Trial, plays: Array, delta: float) -> dict[str, Any]:
    """It assumes nothing of the class but what its outcomes pay."""
    models, active, count = trial.models, trial.active, len(plays)
    assert models.payoffs is not None
    measure = Rates(trial, models.payoffs) if models.outcomes else Amounts(trial)
    best, loss = np.zeros(count), np.full(count, np.nan)
    best[active], loss[active] = measure.standings()
    leader = int(np.where(active, np.where(plays > 0, loss, 1e300), np.inf).argmin())
    itself = Comparing(0.0, 0.0, 0.0, True, False)
    compared = [itself if a == leader else measure.compare(a, leader, delta) for a in range(count)]
    lifts, low, high, beaten, ahead = map(np.array, zip(*compared, strict=True))
    moved, notes = active & (ahead | (low > high)), list(measure.notes)
    for a in np.flatnonzero(moved)[np.argsort(~ahead[moved], kind="stable")][:1]:
        pair = f'"{models.actions[a]}" and "{models.actions[leader]}"'
        notes.append(
            f"The best action seems to have changed: {pair} have each been ahead."
            if ahead[a]
            else f"The lift between {pair} seems to have changed."
        )
    intervals = np.where((low > high)[:, None], np.nan, np.column_stack([low, high]))
    lifts = np.where(
        plays > 0, np.clip(lifts, *np.where(low > high, [[-np.inf], [np.inf]], [low, high])), np.nan
    )
    if np.ptp(measure.payoffs):
        notes.append("Lifts, chances and the winner go by the reward: the rate times the payoff.")
    totals = trial.tallies.totals(measure.values * ~np.isnan(trial.tallies.outcome), count)
    won = beaten[active].all() and not moved.any() and active.sum() > 1
    if won and (high[active] > 0).any():
        notes.append(
            "A lift's interval still reaches 0. The intervals hold for all pairs at once, and so "
            "narrow more slowly than the winner is known."
        )
    return {
        "winner": leader if won else None,
        "leader": leader,
        "changed": bool(moved.any()),
        "rates": np.where(plays > 0, totals / plays.clip(1), np.nan),
        "intervals": measure.intervals(delta),
        "lifts": lifts,
        "lift_intervals": intervals,
        "chance_best": best,
        "expected_loss": loss,
        "notes": notes,
        "_values": measure.values,
        "_of_success": measure.of_success,
    }


def _by_hypotheses(trial: Trial, delta: float) -> dict[str, Any]:
    """Where the rewards are never seen, the class is all that there is to go on."""
    models = expect(trial.models, ModelClass, "A report on hidden rewards")
    weights, kept, best = survivors(trial, models, delta)
    rewards, left = np.where(trial.active, models.rewards, -math.inf), models.rewards[kept]
    tops = rewards == rewards.max(1, keepdims=True)
    loss = np.where(
        trial.active, weights @ (rewards.max(1, keepdims=True) - models.rewards), np.nan
    )
    note = "None of the class's hypotheses fits these outcomes."
    if kept.any():
        said = (
            "they disagree on the best action"
            if best is None
            else f'"{models.actions[best]}" is best'
        )
        remain = f"{kept.sum():,} of {len(kept):,} are left"
        note = f"If one of the hypotheses holds throughout, {remain}, and {said}."
    unknown = np.full((len(loss), 2), np.nan)
    return {
        "winner": None if np.isnan(trial.tallies.outcome).any() else best,
        "leader": int(np.nanargmin(loss)) if best is None else best,
        "changed": False,
        "rates": weights @ models.rewards,
        "intervals": np.column_stack([left.min(0), left.max(0)]) if kept.any() else unknown,
        "lifts": unknown[:, 0],
        "lift_intervals": unknown,
        "chance_best": weights @ (tops / tops.sum(1, keepdims=True)),
        "expected_loss": loss,
        "hypotheses": tuple(np.array(models.hypotheses, object)[kept]),
        "notes": [note],
        "_values": None,
        "_of_success": False,
    }
