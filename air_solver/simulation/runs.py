"""The result of a simulation."""

from __future__ import annotations

import dataclasses
import functools
import math
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from air_solver import checks
from air_solver.arrays import Array
from air_solver.errors import InputError
from air_solver.games.solution import Solution
from air_solver.rules.wagers import bound_regret
from air_solver.simulation.episode import Episode, Study
from air_solver.simulation.loop import Trace
from air_solver.simulation.sources import source_of
from air_solver.simulation.spells import Spell, spells_of
from air_solver.simulation.truths import FromPrior, Seasons
from air_solver.simulation.workers import advance_briefly

if TYPE_CHECKING:
    from air_solver.output.figures import FilePath, Plot

CERTIFICATE_MEANING = (
    "A certificate bounds the expected regret against an action fixed beforehand, "
    "not the regret of one run."
)
DYNAMIC_MEANING = (
    "Dynamic regret is against each round's best action. Regret is against one action throughout, "
    "and can be negative."
)


class MeanCurve(NamedTuple):
    """Means over the runs, after each number of rounds."""

    round: Array
    regret: Array
    standard_error: Array
    certificate: Array  # NaN where there is none
    dynamic_regret: Array
    dynamic_error: Array


class History(NamedTuple):
    """One run's plans, at n rounds counted from 0."""

    round: Array  # (n,)
    policy: Array  # (n, K)
    weights: Array | None  # (n, K) or (n, N): the reference or the posterior, if the rule has one
    over: str  # what the weights are over: "action" or "hypothesis"


class Runs:
    """R runs of T rounds over K actions.

    regret: (R, T) cumulative, in mean rewards, against the action that is best in total up to
        each round (against an `Adversary`, its comparator). A summary has fewer columns.
    dynamic_regret: the same, against the best action of each round.
    truths: for each run, the `Spell`s of the truth that it met.
    rounds: how many rounds had been played at each column of `regret`.
    actions: (R, T) positions; None in a summary.
    plays: (R, K), how often each action was played. plays_by_context: (R, C, K).
    contexts: (R, T) positions; None in a summary, or if the class has none.
    certificate: (R,); its mean bounds the *expected* regret. None if the rule has none.
    certificate_path: the same at each column of `regret`; NaN while feedback is outstanding.
    policies, outcomes: (R, T, K) and (R, T), with `record=True`; otherwise None.
    skipped: (R,) outcomes ignored because they contradicted every remaining hypothesis.
    uncertified: (R,) rounds played from a solve that missed its tolerance.
    """

    def __init__(self, study: Study, trace: Trace) -> None:
        self.rule, self.models, self.truth = study.rule, study.models, study.truth
        self.horizon, self.delay, self.seed = study.horizon, study.delay, study.seed
        self.plays_by_context = trace.plays.reshape(len(trace.plays), -1, len(self.models.actions))
        self.regret, self.plays = trace.regret, self.plays_by_context.sum(1)
        self._exposures, self._left_class = trace.exposures, trace.outside.any()
        self.batch, self.changes = study.batch, study.changes
        self.dynamic_regret = trace.dynamic_regret if trace.dynamic_regret.size else trace.regret
        self.skipped, self.uncertified = trace.skipped, trace.uncertified
        self.actions = _if_kept(trace.actions)
        self.policies, self.outcomes = _if_kept(trace.policies), _if_kept(trace.outcomes)
        self.certificate_path = path = _if_kept(trace.certificate)
        self.certificate = None if path is None else path[:, -1]
        self._study = study
        self._replayed: Episode | None = None

    def __len__(self) -> int:
        return len(self.regret)

    @property
    def rounds(self) -> Array:
        ends = np.arange(1, self._study.columns + 1) * self._study.stride
        return np.minimum(ends, self.horizon)

    @functools.cached_property
    def contexts(self) -> Array | None:
        if self.actions is None or not self.models.contexts:
            return None
        return np.array([self._study.arrivals(run)(0, self.horizon) for run in range(len(self))])

    def regret_bound(self, confidence: float = 0.95) -> Array:
        """(R,): with this chance, a run's `regret` stays below its bound in every round.

        It needs the certificate's assumption about the truth, which may react to the rule.
        """
        if not self._exposures.size:
            raise InputError(f"{self.rule.name} has no regret certificate, and so no such bound.")
        if why := self._unmet_assumption:
            warnings.warn(f"This is no bound here: {why}.", stacklevel=2)
        return bound_regret(self._exposures, confidence)

    @functools.cached_property
    def truths(self) -> list[list[Spell]]:
        if self.truth.reacts:
            return [[Spell(0, None, None, None)]] * len(self)
        worlds, found = self._study.worlds(), list[list[Spell]]()
        last = None
        for run in range(len(self)):
            world = self._study.world_of(run, worlds)[0]
            found.append(
                found[-1] if world is last else spells_of(world, self.models, self.horizon)
            )
            last = world
        return found

    @property
    def mean_regret(self) -> float:
        """The final regret, averaged over the runs."""
        return float(self.regret[:, -1].mean())

    @property
    def standard_error(self) -> float:
        """Of `mean_regret`; NaN for a single run."""
        return float(standard_error(self.regret[:, -1]))

    @property
    def mean_certificate(self) -> float | None:
        """The estimate of the bound on the expected regret."""
        return None if self.certificate is None else float(self.certificate.mean())

    @property
    def outside_guarantee(self) -> str | None:
        """Why the rule's regret bound does not cover this truth; None if it does."""
        hindsight = (
            "this regret is against the best action in hindsight, which only regret_bound covers"
        )
        return self._unmet_assumption or (hindsight if self.truth.reacts else None)

    @functools.cached_property
    def _unmet_assumption(self) -> str | None:
        guarantee, source = self.rule.guarantee, source_of(self.models)
        if guarantee == "none":
            return "the rule has no regret bound"
        if why := self.rule.uncovered(self.models):
            return why
        mixtures = guarantee == "adversarial"
        if not mixtures and self._study.changes:
            return "the regret bound assumes a truth that never changes"
        if self.rule.uses_hypotheses and (
            self._left_class or not self.truth.inside(source, self.horizon, mixtures)
        ):
            needed = "a mixture of the hypotheses" if mixtures else "one of the hypotheses"
            return f"the regret bound assumes that the truth is {needed}, and it is not"
        if self.rule.uses_prior and not mixtures and self.truth.ruled_out(source, self.horizon):
            return "the regret bound needs a prior that gives the truth some weight"
        if guarantee == "bayesian" and self.models.revealed_payoffs is None:
            return "the regret bound needs outcomes that reveal the rewards"
        if source.learns_noise():
            return "the regret bound assumes that the noise is known, and the class leaves it out"
        if guarantee == "bayesian" and self.truth not in (FromPrior(), Seasons(1)):
            return "the regret bound is an average over the prior, and not for one chosen truth"
        return None

    @property
    def within_guarantee(self) -> bool:
        return self.outside_guarantee is None

    @property
    def trivial_bound(self) -> float:
        """The regret that no rule can exceed within the class: T times the largest gap."""
        return self.horizon * source_of(self.models).largest_gap()

    @property
    def vacuous(self) -> bool:
        """Whether there is a certificate, and it is no better than the trivial bound."""
        return self.mean_certificate is not None and not self.mean_certificate < self.trivial_bound

    @property
    def verdict(self) -> str:
        """Whether the bound's assumption is met and whether the bound says anything, in brief."""
        if not self.within_guarantee:
            return "none" if self.rule.guarantee == "none" else "assumption not met"
        if self.certificate is None:
            return "met on average" if self.rule.guarantee == "bayesian" else "assumption met"
        return "met, but vacuous" if self.vacuous else "holds"

    @property
    def uncertified_note(self) -> str:
        return (
            f"{self.uncertified.sum():,} of {len(self) * self.horizon:,} rounds missed the "
            "solver's tolerance. They played the best strategy found, and any certificate "
            "allows for that."
        )

    @property
    def notes(self) -> list[str]:
        """What a reader of these figures should know, in sentences."""
        notes = []
        if self.outside_guarantee and self.rule.guarantee != "none":
            notes.append(f"No guarantee here: {self.outside_guarantee}.")
        if self.vacuous:
            bound = f"{self.trivial_bound:,.4g}"
            notes.append(f"The certificate is no better than the trivial bound of {bound}.")
        if self.skipped.any():
            notes.append(
                f"{self.skipped.sum():,} outcomes contradicted every remaining hypothesis, and "
                "were skipped."
            )
        if self.uncertified.any():
            notes.append(self.uncertified_note)
        if note := self.rule.unused_prior(self.models):
            notes.append(note)
        return notes

    def curve(self, points: int | None = None) -> MeanCurve:
        """The mean regret and certificate over time, at no more than `points` rounds."""
        # Only the end of a batch has a certificate.
        columns, step = self._study.columns, self.batch if points and self._study.stride == 1 else 1
        kept = np.minimum(_spread(-(-columns // step), points) * step + step - 1, columns - 1)
        path, tables = self.certificate_path, (self.regret[:, kept], self.dynamic_regret[:, kept])
        certificate = np.full(len(kept), np.nan) if path is None else path[:, kept].mean(0)
        fixed, dynamic = ((table.mean(0), standard_error(table)) for table in tables)
        return MeanCurve(self.rounds[kept], *fixed, certificate, *dynamic)

    def history(self, run: int = 0, points: int | None = 400) -> History:
        """A run's policy and weights, at no more than `points` rounds, found by replaying it."""
        rounds = _spread(self.horizon, points)
        policies, weights, over = [], [], "action"
        for t in rounds:
            episode = self._replay(run, t)
            policies.append(episode.play.policy.copy())
            if believed := self._study.player.weights(episode.state):
                over = believed[0]
                weights.append(np.array(believed[1]))
        return History(rounds, np.array(policies), np.array(weights) if weights else None, over)

    def plot(self, path: FilePath | None = None) -> Plot:
        """Mean regret with its error band and certificate; saved to any `path`."""
        from air_solver.simulation.plots import plot_regret

        return plot_regret({(self.rule.name, self.truth.name): self}, path)

    def plot_policy(self, path: FilePath | None = None, run: int = 0) -> Plot:
        """One run's policy, and its reference or posterior, over time; saved to any `path`."""
        from air_solver.simulation.plots import plot_history

        return plot_history(self.history(run), self.models, f"{self.rule.name}, run {run}", path)

    def solution(self, run: int, t: int) -> Solution:
        """The `Solution` that was played in round t of a run, both counted from 0.

        The run is replayed up to that round, so asking for rounds in order is fastest.
        """
        return self._study.player.solution(self.models, self._replay(run, t).state)

    def _replay(self, run: int, t: int) -> Episode:
        """The run, stopped just after its plan for round t."""
        for name, value, count in (("run", run, len(self)), ("t", t, self.horizon)):
            if checks.whole(value, name, least=0) >= count:
                raise InputError(f"{name} counts from 0 to {count - 1}, so it cannot be {value}.")
        study = dataclasses.replace(
            self._study, stride=self.horizon, keeps_actions=False, keeps_policies=False
        )
        # It is put back once it is in order, so an interrupt leaves nothing half played.
        episode, self._replayed = self._replayed, None
        if episode is None or episode.run != run or episode.t > t + 1:
            episode = Episode(study, study.worlds(), int(run))
        trace, rounds = study.empty_trace(1), 1
        while episode.t < t:
            rounds = advance_briefly(episode, min(rounds, int(t) - episode.t), trace)
        if episode.t == t:
            episode.advance(1, trace, planned=True)
        self._replayed = episode
        return episode

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_replayed": None}

    def __repr__(self) -> str:
        lines = [
            f"{self.rule.name}, truth {self.truth.name!r}: {len(self):,} × {self.horizon:,} rounds",
            f"regret       {with_error(self.regret[:, -1])}",
        ]
        if self.certificate is not None:
            lines.append(f"certificate  {with_error(self.certificate)}")
        if self.changes:
            lines.append(f"dynamic      {with_error(self.dynamic_regret[:, -1])}")
        lines += [DYNAMIC_MEANING] * self.changes + [CERTIFICATE_MEANING] * (
            self.certificate is not None
        )
        return "\n".join(lines + self.notes)


def standard_error(values: Array) -> Array:
    """Of the mean over the first axis; NaN if that has one entry."""
    if len(values) < 2:
        return np.full(values.shape[1:], np.nan)
    return values.std(0, ddof=1) / math.sqrt(len(values))


def with_error(values: Array) -> str:
    """A mean and its standard error, to two digits of the error: '17.2 ± 2.1'."""
    mean, error = float(values.mean()), float(standard_error(values))
    if not error > 1e-9 * abs(mean):
        return f"{mean:,.0f}" if abs(mean) >= 1000 else f"{mean:.4g}"
    decimals = max(0, 1 - math.floor(math.log10(error)))
    return f"{mean:,.{decimals}f} ± {error:,.{decimals}f}"


def _spread(count: int, points: int | None) -> Array:
    """Evenly spaced positions below `count`, the last among them."""
    points = count if points is None else min(count, checks.whole(points, "points"))
    return np.linspace(count - 1, 0, points).round().astype(np.int64)[::-1]


def _if_kept(array: Array) -> Array | None:
    return array if array.shape[1] else None
