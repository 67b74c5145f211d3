"""Where a live experiment stands."""

import math
import textwrap
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from air_solver.arrays import Array, top_in_order
from air_solver.bayes.posterior import summary_by_action
from air_solver.hypotheses.base import Models
from air_solver.labels import choices
from air_solver.live import fit
from air_solver.live.experiment import Experiment
from air_solver.live.tally import Tally
from air_solver.rules.rule import Rule
from air_solver.rules.wagers import bound_regret

SHOWN_WEIGHTS = 5
SHOWN_ACTIONS = 30
_UNRECORDED = (
    "The policies, allowed actions and times of the first {:,} decisions are unavailable: the "
    "format that they were stored in did not record them."
)


class Plan(NamedTuple):
    """What the rule would play in one context, and what it believes there."""

    context: int
    policy: Array
    belief: tuple[str, Array] | None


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
    policies: by context, if there are any. `policy` is then their mean, by the contexts' weights.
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
    policies: dict[str, Array]
    retired: tuple[str, ...]
    _exposures: Array | None = field(default=None)

    def regret_bound(self, confidence: float = 0.95) -> float | None:
        """With this chance, this one run's regret has never been above it.

        Like the certificate, it is provisional while decisions are pending. It is None if there is
        no certificate, if that is void, if an added action widened the range of the rewards, or if
        the experiment began in storage format 1.
        """
        return None if self._exposures is None else float(bound_regret(self._exposures, confidence))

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
        shown = top_in_order(self.policy, SHOWN_ACTIONS)
        labels = [repr(self.actions[a]) for a in shown]
        width = max(6, *map(len, labels))
        lines = [self.headline, f"{'action':{width}}  policy     plays"]
        for a, label in zip(shown, labels, strict=True):
            lines.append(f"{label:{width}}  {self.policy[a]:6.3f}  {self.plays[a]:8,}")
        if len(shown) < len(self.actions):
            lines.append(f"and {len(self.actions) - len(shown):,} less likely actions")
        for context, policy in list(self.policies.items())[:SHOWN_ACTIONS]:
            a = int(policy.argmax())
            lines.append(f"In {context!r}, the likeliest is {self.actions[a]!r}: {policy[a]:.3f}")
        paragraphs = [*self.notes, *(f"Warning: {warning}" for warning in self.warnings)]
        if self.weights:
            leaders = ", ".join(f"{label!r} {weight:.3f}" for label, weight in self.leaders())
            paragraphs.insert(0, f"Largest weights, by {self.weights_over}: {leaders}.")
        return "\n".join(lines + [textwrap.fill(text, 88) for text in paragraphs])


def status_of(experiment: Experiment, allowed: Any, context: Any) -> Status:
    """Planning moves a solver's warm start, and so later decisions: the memory is put back."""
    models, learner, mask = experiment.models, experiment.learner, experiment.mask(allowed)
    every = range(len(models.contexts) or 1)
    saved, plans = learner.save(), []
    try:
        for c in every if context is None else [models.context_position(context)]:
            learner.plan(experiment.round(mask, 1, c), policy := np.zeros(len(mask)))
            plans.append(Plan(c, policy, _belief(experiment)))
        return _describe(experiment, plans)
    finally:
        learner.restore(saved)


def _belief(experiment: Experiment) -> tuple[str, Array] | None:
    """A retired action is no longer among those that may be best."""
    player, state = experiment.learner.player, experiment.learner.state
    belief = player.weights(state)
    if not (belief and belief[0] == "action" and experiment.tally.retired):
        return belief
    active, posterior = experiment.mask(None), player.posterior(state)
    if posterior is not None:
        return summary_by_action(posterior, active)
    return "action", belief[1] * active / max(belief[1] @ active, 1e-300)


def _describe(experiment: Experiment, plans: list[Plan]) -> Status:
    """From the totals alone, so that its cost does not grow with the log."""
    rule, models, learner, tally = (
        experiment.rule,
        experiment.models,
        experiment.learner,
        experiment.tally,
    )
    state, player, seen = learner.state, learner.player, np.array(tally.seen, dtype=float)
    contexts = [plan.context for plan in plans]
    shares = getattr(models, "weights", np.ones(1))[contexts] + 1e-300
    columns = np.arange(len(seen)).reshape(-1, len(models.actions))[contexts]
    over, weights = None, np.empty(0)
    if plans[0].belief:
        beliefs: Any = [plan.belief for plan in plans]
        over, weights = beliefs[0][0], shares / shares.sum() @ [x for _, x in beliefs]
    labels = getattr(models.axes, over).labels if over else ()
    certificate = float(state.certificate())
    pending = tally.asked - tally.answered - tally.dropped
    fits = not tally.skipped and fit.evidence_against(models.flat, seen) < fit.ALARM
    # Stochastic AIR's index is the best action, which a change of the allowed ones redefines.
    unsettled = tally.allowed_varied and getattr(rule, "environment", None) == "stochastic"
    refuted = not fits
    if rule.guarantee == "adversarial":
        refuted = fit.evidence_against_mixtures(models.flat, seen) >= fit.ALARM
    void = bool(tally.dropped) or unsettled or refuted
    exposures = (
        None
        if void or tally.unrecorded or tally.rescaled or math.isnan(certificate)
        else player.exposures(state)
    )
    return Status(
        rule=rule.name,
        actions=models.actions,
        policy=shares / shares.sum() @ [plan.policy for plan in plans],
        plays=np.array(tally.plays)[columns].sum(0),
        mean_rewards=_mean_rewards(models.flat, seen, columns),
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
        uncertified=player.uncertified(state),
        notes=(
            *player.remarks(state)[: len(plans) == 1],
            *_notes(rule, certificate, tally, pending, void),
            *_one_run(exposures, pending),
            *_changes(models, tally),
        ),
        warnings=tuple(_warnings(player, state, tally, fits, unsettled)),
        policies={models.contexts[x.context]: x.policy for x in plans if models.contexts},
        retired=tuple(models.actions[a] for a in tally.retired),
        _exposures=exposures,
    )


def _mean_rewards(models: Models, seen: Array, columns: Array) -> Array:
    """Of each column of `columns`, whose rows are contexts."""
    plays, totals = seen[:, 0], seen[:, 0] * seen[:, min(1, seen.shape[1] - 1)]
    if models.outcomes:
        # Payoffs that were only fitted to the mean rewards are not what anybody was paid.
        payoffs = np.nan if models.payoffs is None else models.payoffs
        plays, totals = seen.sum(1), (seen * payoffs).sum(1)
    with np.errstate(invalid="ignore"):
        return totals[columns].sum(0) / plays[columns].sum(0)


def _changes(models: Models, tally: Tally) -> list[str]:
    retired = [models.actions[a] for a in tally.retired]
    notes = {
        f"The rule started from a history of {tally.history:,} results.": tally.history,
        f"Added since the start: {choices(tally.added)}.": tally.added,
        f"Retired: {choices(retired)}.": retired,
        _UNRECORDED.format(tally.unrecorded): tally.unrecorded,
    }
    return [note for note, applies in notes.items() if applies]


def _one_run(exposures: Array | None, pending: int) -> list[str]:
    if exposures is None or pending:
        return []
    bound = f"{float(bound_regret(exposures, 0.95)):,.4g}"
    return [
        f"Under that assumption, with 95% confidence, this run's own regret is at most {bound}."
    ]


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
