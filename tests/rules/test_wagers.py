"""The bound on a single run's regret."""

import numpy as np
import pytest

import air_solver as air
from air_solver.rules.wagers import bound_regret

TWO = air.ModelClass.bernoulli([[0.6, 0.4], [0.4, 0.6]])
BLIND = air.ModelClass.bernoulli(np.full((2, 2), 0.5), rewards=[[1, 0], [0, 1]])
PRICING = air.example("pricing")


def spiteful(history, policy):
    """Makes best whichever action was not just played."""
    return 1 - history[-1].action if history else 0


def crossings(runs):
    return np.mean(runs.regret.max(1) > runs.regret_bound(0.95))


@pytest.mark.parametrize(
    ("rule", "models", "truth", "delay"),
    [
        (air.AMS(), TWO, None, 0),
        (air.AMS(), TWO, None, 50),
        (air.AMS(), TWO, spiteful, 0),
        (air.AMS(), TWO, air.Adversary(), 0),
        (air.AMS(), BLIND, None, 0),
        (air.AMS(), BLIND, spiteful, 10),
        (air.APS(), PRICING, air.Seasons(), 0),
        (air.MAMS(), PRICING, None, 0),
        (air.E2D(), PRICING, None, 20),
        (air.Guarded(), PRICING, air.Adversary(), 0),
        (air.AMS(), air.IndependentArms(3), air.Adversary(), 0),
        (air.Guarded(), air.IndependentArms(3), air.Seasons(), 30),
    ],
    ids=lambda x: getattr(x, "name", ""),
)
def test_few_runs_ever_cross_it(rule, models, truth, delay):
    runs = air.simulate(rule, models, truth, 400, 40 if callable(truth) else 100, delay=delay)
    assert crossings(runs) < 0.05
    assert (runs.regret_bound(0.99) > runs.regret_bound(0.9)).all()


def test_it_says_something_where_the_certificate_is_crossed():
    runs = air.simulate(air.AMS(), TWO, None, 4000, 100)
    assert np.mean(runs.regret[:, -1] > runs.certificate) > 0.1
    assert crossings(runs) == 0
    assert runs.regret_bound().max() < 0.6 * runs.trivial_bound


def test_a_broken_score_is_caught():
    """Scoring the opposite of each outcome learns the worse action, and is sure of it."""

    class Contrary(air.State):
        def __init__(self, inner):
            self.inner, self.memo_size, self.ledger = inner, inner.memo_size, inner.ledger

        def plan(self, round, policy):
            self.inner.plan(round, policy)

        def remember(self, action, repeats, memo):
            self.inner.remember(action, repeats, memo)

        def update(self, feedback, memo):
            return self.inner.update(feedback._replace(outcome=1 - feedback.outcome), memo)

        def certificate(self):
            return self.inner.certificate()

    class Broken(air.AMS):
        def start(self, models):
            return Contrary(super().start(models))

    clear = air.ModelClass.bernoulli([[0.9, 0.1], [0.1, 0.9]])
    assert crossings(air.simulate(air.AMS(), clear, None, 400, 10)) == 0
    assert crossings(air.simulate(Broken(), clear, None, 400, 10)) > 0.5


def test_it_is_the_formula():
    runs = air.simulate(air.AMS(), TWO, 0, 30, record=True)
    span = TWO.reward_range
    stakes = 2.0 ** -np.arange(16) / span
    sums, peak, variance = np.zeros((2, 16)), np.zeros(16), 0
    for t, (a, o) in enumerate(zip(runs.actions[0], runs.outcomes[0].astype(int), strict=True)):
        found = runs.solution(0, t)
        scores = (found.log_posterior - found.problem.log_reference) / found.problem.eta
        over = (scores.max(1)[..., None] - 0.5 / stakes).clip(0)
        sums += max(found.upper, 0) + np.tensordot(found.policy, over, 1)
        y = -np.minimum(scores[a, o, :, None] * stakes, 0.5)
        rational = np.where(y > 0, 2 * y / (2 + y), y * (2 + y) / (2 + 2 * y))
        assert (rational <= np.log1p(y) + 1e-16).all()
        sums -= rational / stakes
        peak, variance = (
            np.maximum(peak, sums.max(0)),
            variance + (1 - found.policy @ found.policy) / 2,
        )
    expected = bound_regret(np.r_[peak, variance, 2, span][None], 0.95)
    assert runs.regret_bound()[0] == pytest.approx(expected)


def test_a_live_status_has_it_in_a_sentence():
    agent = air.Agent(air.Guarded(), PRICING, 0)
    batch = agent.ask(batch=50)
    assert not any("95%" in note for note in agent.status().notes)
    agent.tell(batch.id, counts=dict.fromkeys(batch.sizes, 1))
    status = agent.status()
    assert f"own regret is at most {status.regret_bound():,.4g}" in " ".join(status.notes)
    agent.drop(agent.ask().id)
    assert agent.status().regret_bound() is None


def test_refusals():
    with pytest.raises(air.InputError, match="no regret certificate"):
        air.simulate(air.Thompson(), TWO, horizon=3).regret_bound()
    with pytest.raises(air.InputError, match="confidence"):
        air.simulate(air.AMS(), TWO, horizon=3).regret_bound(95)
    with pytest.warns(UserWarning, match="never changes"):
        air.simulate(air.MAMS(), TWO, spiteful, horizon=3).regret_bound()
