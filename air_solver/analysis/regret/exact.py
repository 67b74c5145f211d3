"""A rule's expected regret and expected certificate, exactly, by enumerating its histories."""

from collections.abc import Iterable, Iterator

import numpy as np

from air_solver import checks
from air_solver.analysis.regret.histories import STATE_LIMIT, Layer, enumerate_rounds, total_by
from air_solver.arrays import Array
from air_solver.errors import InputError, plain
from air_solver.hypotheses.base import expect
from air_solver.hypotheses.model_class import ModelClass
from air_solver.labels import Key, listed, position_of
from air_solver.rules.rule import Rule


class ExactRegret:
    """Expectations over all the histories of a rule, with no sampling error.

    regret: (N, T), cumulative, when each hypothesis holds throughout.
    certificate: (N, T), the expected certificate likewise; None if the rule has none.
    """

    def __init__(self, rule: Rule, models: ModelClass, rounds: list[Layer]) -> None:
        self.rule, self.models, self.rounds, self.horizon = rule, models, rounds, len(rounds)
        gaps, losses, certificates = models.gaps, [], []
        for played, before, after in self.walk():
            losses.append((before.T @ played.policies * gaps).sum(1))
            certificates.append(_expected(played.certificates, after))
        self.regret = np.transpose(losses).cumsum(1)
        self.certificate = None if np.isnan(certificates).all() else np.transpose(certificates)

    @property
    def worst_case(self) -> float:
        """The final regret under the worst fixed hypothesis."""
        return float(self.regret[:, -1].max())

    @property
    def bayes(self) -> float:
        """The final regret, averaged over the prior."""
        return float(self.models.prior @ self.regret[:, -1])

    @property
    def adaptive(self) -> float:
        """The final regret against the worst adversary.

        It fixes a comparator, then picks each round's hypothesis knowing the whole history.
        """
        return self._against_adversary(np.zeros_like(self.rounds[-1].certificates))[0]

    def walk(self) -> Iterator[tuple[Layer, Array, Array]]:
        """Each round, with the chances, (states, N), of the states before and after it."""
        after = np.ones((1, self.models.shape[0]))
        for played in self.rounds:
            before, after = after, played.advance(after, self.models.likelihood)
            yield played, before, after

    def under(self, sequence: Iterable[Key]) -> tuple[Array, Array | None]:
        """The regret and the certificate, each (T,), when each round brings its own hypothesis.

        Regret is against the action that is best in total up to each round.
        """
        sequence = listed(sequence, "sequence, with a hypothesis per round,")
        truths = [position_of(key, self.models.axes.hypothesis) for key in sequence]
        if len(truths) != self.horizon:
            raise InputError(f"sequence has {len(truths)} hypotheses for {self.horizon} rounds.")
        gaps, reach, losses, certificates = self.models.gaps, np.ones((1, 1)), [], []
        for played, m in zip(self.rounds, truths, strict=True):
            losses.append(reach[:, 0] @ played.policies @ gaps[m] - gaps[m])
            reach = played.advance(reach, self.models.likelihood[[m]])
            certificates.append(_expected(played.certificates, reach)[0])
        regret = np.cumsum(losses, 0).max(1)
        return regret, None if self.certificate is None else np.array(certificates)

    def closest_adversary(self) -> tuple[float, float]:
        """The regret and certificate against the adversary that most lifts one over the other.

        If the regret is below the certificate here, it is below it on every sequence.
        """
        if self.certificate is None:
            raise InputError(f"{self.rule.name} has no certificate.")
        return self._against_adversary(self.rounds[-1].certificates)

    def _against_adversary(self, final: Array) -> tuple[float, float]:
        replies = (self._best_reply(action, final) for action in range(self.models.shape[1]))
        return max(replies, key=lambda reply: reply[0] - reply[1])

    def _best_reply(self, comparator: int, final: Array) -> tuple[float, float]:
        """Backward induction on the regret to come, less what the `final` state is credited."""
        gaps = self.models.gaps
        regret, certificate = np.zeros_like(final), final
        for played in reversed(self.rounds):
            chances, states = played.chances(self.models.likelihood), len(played.policies)
            regrets, certificates = (
                total_by(played.source, _weighted(later[played.target], chances), states)
                for later in (regret, certificate)
            )
            regrets += played.policies @ gaps.T - gaps[:, comparator]
            choice = np.arange(states), (regrets - certificates).argmax(1)
            regret, certificate = regrets[choice], certificates[choice]
        return float(regret[0]), float(certificate[0])

    def __repr__(self) -> str:
        worst = int(self.regret[:, -1].argmax())
        bound = ""
        if self.certificate is not None:
            bound = f" (expected certificate {self.certificate[worst, -1]:.6g})"
        return (
            f"<ExactRegret: {self.rule.name} over {self.horizon} rounds, {self.worst_case:.6g} "
            f'under the worst hypothesis "{plain(self.models.hypotheses[worst])}"{bound}, '
            f"{self.bayes:.6g} over the prior>"
        )


def exact_regret(
    rule: Rule, models: ModelClass, horizon: int, *, limit: int = STATE_LIMIT
) -> ExactRegret:
    """The expected regret of `rule` under every hypothesis and every sequence of them.

    There are up to (K O)^T histories, and far fewer for a rule that forgets their order, as
    Thompson sampling does. A job of more than `limit` states is refused.
    """
    if not isinstance(rule, Rule):
        raise InputError(f"rule must be a rule, such as air.AMS(), not {rule!r}.")
    expect(models, ModelClass, "exact_regret")
    horizon, limit = checks.whole(horizon, "horizon"), checks.whole(limit, "limit")
    return ExactRegret(rule, models, enumerate_rounds(rule, models, horizon, limit))


def _weighted(values: Array, chances: Array) -> Array:
    """values[:, None] * chances, where what cannot happen counts for nothing even if infinite."""
    return np.where(chances > 0, values[:, None], 0) * chances


def _expected(values: Array, chances: Array) -> Array:
    return _weighted(values, chances).sum(0)
