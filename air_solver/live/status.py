"""Where a live experiment stands."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from air_solver.arrays import Array
from air_solver.hypotheses.base import Models
from air_solver.live import fit
from air_solver.live.tally import Tally
from air_solver.rules.rule import Rule

SHOWN_WEIGHTS = 5
SHOWN_ACTIONS = 30
_UNRECORDED = (
    "The policies, allowed actions and times of the first {:,} decisions are unavailable: the "
    "format that they were stored in did not record them."
)


@dataclass(frozen=True, eq=False)
class Status:
    """A live experiment at one moment.

    policy, plays, mean_rewards: (K,) each. What `ask` would draw from now; how often each action
        was drawn; and what it paid on average, NaN if that is not known.
    weights: the rule's belief by label, over "action" or "hypothesis" as `weights_over` says.
    certificate: in reward units; None if the rule has none. It bounds the expected regret if
        `certified`, and `notes` then say under what assumption.
    fits: False once the outcomes rule out every hypothesis.
    skipped: outcomes not learned from, as they contradicted every remaining hypothesis.
    uncertified: decisions from a solve that missed its tolerance.
    """

    rule: str
    actions: tuple[str, ...]
    policy: Array
    plays: Array
    mean_rewards: Array
    weights_over: str | None
    weights: dict[str, float]
    asked: int
    answered: int
    pending: int
    dropped: int
    certificate: float | None
    certified: bool
    fits: bool
    skipped: int
    uncertified: int
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def headline(self) -> str:
        return (
            f"{self.rule}: {self.asked:,} asked, {self.answered:,} answered, "
            f"{self.pending:,} pending, {self.dropped:,} dropped"
        )

    def leaders(self) -> list[tuple[str, float]]:
        """The few largest weights."""
        return sorted(self.weights.items(), key=lambda item: -item[1])[:SHOWN_WEIGHTS]

    def __repr__(self) -> str:
        shown = np.sort(np.argsort(-self.policy, kind="stable")[:SHOWN_ACTIONS])
        labels = [repr(self.actions[a]) for a in shown]
        width = max(6, *map(len, labels))
        lines = [self.headline, f"{'action':{width}}  policy     plays"]
        for a, label in zip(shown, labels, strict=True):
            lines.append(f"{label:{width}}  {self.policy[a]:6.3f}  {self.plays[a]:8,}")
        if len(shown) < len(self.actions):
            lines.append(f"and {len(self.actions) - len(shown):,} less likely actions")
        paragraphs = [*self.notes, *(f"Warning: {warning}" for warning in self.warnings)]
        if self.weights:
            leaders = ", ".join(f"{label!r} {weight:.3f}" for label, weight in self.leaders())
            paragraphs.insert(0, f"Largest weights, by {self.weights_over}: {leaders}.")
        return "\n".join(lines + [textwrap.fill(text, 88) for text in paragraphs])


def make_status(rule: Rule, models: Models, state: Any, tally: Tally, policy: Array) -> Status:
    """The status of a state that has just planned `policy`, from the totals alone."""
    seen = np.array(tally.seen, dtype=float)
    over, weights = rule.weights(state) or (None, np.empty(0))
    labels = getattr(models.axes, over).labels if over else ()
    certificate = float(state.certificate())
    pending = tally.asked - tally.answered - tally.dropped
    fits = not tally.skipped and fit.evidence_against(models, seen) < fit.ALARM
    # Stochastic AIR's index is the best action, which a change of the allowed ones redefines.
    unsettled = tally.allowed_varied and getattr(rule, "environment", None) == "stochastic"
    refuted = not fits
    if rule.guarantee == "adversarial":
        refuted = fit.evidence_against_mixtures(models, seen) >= fit.ALARM
    void = bool(tally.dropped) or unsettled or refuted
    unrecorded = [_UNRECORDED.format(tally.unrecorded)] if tally.unrecorded else []
    return Status(
        rule=rule.name,
        actions=models.actions,
        policy=policy,
        plays=np.array(tally.plays),
        mean_rewards=_mean_rewards(models, seen),
        weights_over=over,
        weights=dict(zip(labels, weights.tolist(), strict=True)),
        asked=tally.asked,
        answered=tally.answered,
        pending=pending,
        dropped=tally.dropped,
        certificate=None if math.isnan(certificate) else certificate,
        certified=not (math.isnan(certificate) or pending or void),
        fits=fits,
        skipped=tally.skipped,
        uncertified=rule.uncertified(state),
        notes=(*rule.remarks(state), *_notes(rule, certificate, tally, pending, void), *unrecorded),
        warnings=tuple(_warnings(rule, state, tally, fits, unsettled)),
    )


def _mean_rewards(models: Models, seen: Array) -> Array:
    if not models.axes.outcome.labels:
        return np.where(seen[:, 0] > 0, seen[:, 1], np.nan)
    # Payoffs that were only fitted to the mean rewards are not what anybody was paid.
    payoffs = models.payoffs
    with np.errstate(invalid="ignore"):
        return (seen * (np.nan if payoffs is None else payoffs)).sum(1) / seen.sum(1)


def _notes(rule: Rule, certificate: float, tally: Tally, pending: int, void: bool) -> list[str]:
    if math.isnan(certificate):
        return [f"{rule.name} has no regret certificate."]
    start = f"Certificate so far: {certificate:,.5g}."
    if void:
        return [f"{start} It is no longer a bound on the regret."]
    when = "Once nothing is pending, it bounds" if pending else "It bounds"
    assumption = "one hypothesis holds throughout"
    if rule.guarantee == "adversarial":
        assumption = "each round's truth is a hypothesis or a mixture of them"
    regret = "the expected regret against an action fixed beforehand, not this one run's"
    notes = [f"{start} {when} {regret}, if {assumption}."]
    if tally.allowed_varied:
        notes.append("Regret is against an action only in the rounds that allowed it.")
    return notes


def _warnings(rule: Rule, state: Any, tally: Tally, fits: bool, unsettled: bool) -> list[str]:
    warnings = []
    if not fits:
        warnings.append(
            "No hypothesis fits the outcomes so far: the truth lies outside the class, or has "
            "changed, or the results are being reported selectively."
        )
    if tally.skipped:
        warnings.append(
            f"Outcomes that contradicted every remaining hypothesis: {tally.skipped:,}. "
            "They are in the log, but the rule did not learn from them."
        )
    if tally.dropped:
        warnings.append(
            f"Decisions dropped: {tally.dropped:,}. The regret guarantee needs every outcome, so "
            "it no longer holds. If whether a result arrives depends on what it is, as when only "
            "sales are reported, the rule is misled too: tell those as failures instead."
        )
    if rule.uncertified(state):
        warnings.append(
            f"Decisions from a solve that missed its tolerance: {rule.uncertified(state):,}. "
            "The certificate allows for them."
        )
    if unsettled:
        warnings.append(
            f"The allowed actions have varied; the guarantee of {rule.name} needs them constant."
        )
    return warnings
