"""`Guarded`: its certificate holds whatever the advice, and good advice costs little."""

import itertools

import numpy as np
import pytest

import air_solver as air
from air_solver.rules.catalogue import make_rule, rule_names
from tests.random_games import demand, monitored, noisy

PRICES = demand(np.random.default_rng(0), 20, 6)


class Whimsical(air.CustomRule):
    """Advice that jumps about with the history."""

    def begin(self, models):
        self.count, self.seed = len(models.actions), 0

    def policy(self):
        return np.random.default_rng(self.seed).dirichlet([0.3] * self.count)

    def learn(self, action, outcome, probability):
        self.seed = (7 * self.seed + 3 * action + outcome + 1) % 1000


def always(action, count):
    return air.Uniform(floor=np.eye(count)[action])


@pytest.mark.parametrize("family", [noisy, monitored])
@pytest.mark.parametrize(
    "advice", [None, always(0, 2), Whimsical(), air.AMS()], ids=["good", "bad", "random", "ams"]
)
@pytest.mark.parametrize("settings", [{}, {"doubt": 0.6, "floor": 0.05}], ids=["plain", "floored"])
def test_the_certificate_holds_exactly_against_any_adversary(family, advice, settings):
    exact = air.exact_regret(
        air.Guarded(advice, **settings), family(np.random.default_rng(5), 3, 2), 4
    )
    regret, certificate = exact.closest_adversary()
    assert regret <= certificate + 1e-9
    assert (exact.regret <= exact.certificate + 1e-9).all()


@pytest.mark.parametrize("models", [PRICES, air.IndependentArms(6)], ids=["listed", "arms"])
@pytest.mark.parametrize("advice", [None, always(5, 6)], ids=["good", "bad"])
@pytest.mark.parametrize("late", [{}, {"delay": 15}, {"batch": 50, "delay": 50}], ids=str)
def test_it_holds_under_an_adversary_and_late_feedback(models, advice, late):
    runs = air.simulate(air.Guarded(advice), models, air.Adversary(), 400, 30, **late)
    slack = runs.certificate - runs.regret[:, -1]
    assert slack.mean() > -3 * slack.std() / 30**0.5
    assert runs.within_guarantee
    assert not runs.uncertified.any()


@pytest.mark.parametrize(
    "models",
    [noisy(np.random.default_rng(1), 6, 3), air.IndependentArms(3)],
    ids=["listed", "arms"],
)
def test_it_covers_each_action_over_the_rounds_that_allowed_it(models):
    rates = getattr(models, "rewards", np.array([[0.8, 0.5, 0.2]]))[0]
    rng, slacks = np.random.default_rng(0), []
    for seed in range(40):
        agent, regret = (
            air.Agent(air.Guarded(Whimsical() if seed < 2 else air.Uniform()), models, seed),
            np.zeros(3),
        )
        for t in range(40):
            allowed = np.arange(3) != t % 4
            decision = agent.ask(allowed)
            assert not decision.policy[~allowed].any()
            regret += allowed * (rates - decision.policy @ rates)
            agent.tell(decision.id, bool(rng.random() < rates[int(decision.action)]))
        slacks.append(agent.status().certificate - regret.max())
    assert np.mean(slacks) > -3 * np.std(slacks) / 40**0.5


@pytest.mark.parametrize("solver", [None, air.Conic(), air.MirrorDescent()], ids=repr)
def test_a_solution_shows_the_game_with_the_forecast_as_its_last_index(solver):
    models = noisy(np.random.default_rng(2), 5, 3)
    runs = air.simulate(air.Guarded(air.Thompson(), solver=solver), models, 0, 6, record=True)
    solution = runs.solution(0, 5)
    problem, weights = solution.problem, models.prior.copy()
    for action, outcome in zip(runs.actions[0, :5], runs.outcomes[0, :5].astype(int), strict=True):
        weights *= models.likelihood[:, action, outcome]
    weights /= weights.sum()
    advice = np.bincount(models.rewards.argmax(1), weights, 3)
    assert problem.models.hypotheses[-1] == "forecast"
    assert problem.models.rewards[-1] == pytest.approx(weights @ models.rewards)
    assert problem.indices[-1].comparator == pytest.approx(advice)
    assert problem.floor == pytest.approx(problem.reference[-1] * advice)
    assert solution.policy == pytest.approx(runs.policies[0, 5])
    assert solution.lower - 1e-6 <= air.solve(problem).value <= solution.upper + 1e-6


@pytest.mark.parametrize("settings", [{}, {"batch": 40}], ids=str)
def test_on_arms_the_forecast_pair_agrees_with_the_listed_corners(settings):
    arms = air.IndependentArms(3, 0.1, 0.7)
    runs = air.simulate(air.Guarded(tol=1e-8), arms, air.Means([0.2, 0.5, 0.4]), 120, **settings)
    for t in (0, 40, 80):
        ours = runs.solution(0, t)
        problem = ours.problem
        listed = air.ModelClass.bernoulli(
            [*itertools.product([0.1, 0.7], repeat=3), problem.forecast]
        )
        indices = [*(air.Index(a, range(8)) for a in range(3)), air.Index(problem.advice, 8)]
        same = air.AIR(
            listed,
            problem.eta,
            indices=indices,
            log_reference=problem.log_reference,
            floor=problem.floor,
        )
        theirs = air.solve(same, tol=1e-8)
        assert ours.value == pytest.approx(theirs.value, abs=2e-8)
        assert (
            air.certify(same, ours.policy, theirs.belief, ours.log_posterior).upper
            <= ours.upper + 1e-9
        )


@pytest.mark.parametrize("floor", [0, 0.01])
def test_it_recovers_from_the_worst_advice(floor):
    truth = int(PRICES.gaps.max(1).argmax())
    worst = always(PRICES.rewards[truth].argmin(), 6)
    plain, guarded = (
        air.simulate(x, PRICES, truth, 12_000, 2) for x in (worst, air.Guarded(worst, floor=floor))
    )
    assert guarded.mean_regret - 12_000 * floor * PRICES.gaps[truth].sum() < plain.mean_regret / 20


def test_it_buys_information_that_thompson_would_not():
    found = air.compare(
        [air.Thompson(), air.Guarded(air.Thompson())], air.example("spam-filter"), None, 1500, 6
    )
    plain, guarded = (runs.mean_regret for runs in found.values())
    assert guarded < plain / 10


def test_good_advice_loses_far_less_than_ams():
    found = air.compare([air.Guarded(), air.AMS()], PRICES, [None, air.Seasons(4)], 1500, 12)
    for truth in ("fixed", "4 seasons"):
        ours, theirs = (found[rule, truth] for rule in ("Guarded", "AMS"))
        assert ours.dynamic_regret[:, -1].mean() < 0.6 * theirs.dynamic_regret[:, -1].mean()
        assert ours.mean_certificate < 2.5 * theirs.mean_certificate


def test_a_huge_batch_does_not_overturn_the_reference():
    rates = air.Means([0.010, 0.012, 0.015])
    runs = air.simulate(
        air.Guarded(), air.IndependentArms(3), rates, 60_000, 10, batch=5000, delay=5000
    )
    assert runs.mean_certificate < 1000
    assert runs.mean_regret < 0.7 * 60_000 * 0.008 / 3


def test_the_inner_rule_learns_with_the_probability_that_was_played():
    seen = []

    class Spy(Whimsical):
        def learn(self, action, outcome, probability):
            seen.append(probability)

    runs = air.simulate(air.Guarded(Spy()), PRICES, 0, 10, record=True)
    assert seen == runs.policies[0, range(10), runs.actions[0]].tolist()


@pytest.mark.parametrize("inner", ["ids-drift", "exp3", "ams"])
def test_it_is_stored_whenever_its_rule_is(tmp_path, inner):
    rule = make_rule("guarded", {"rule": inner, "floor": 0.01})
    kept, unbroken = air.Agent(rule, PRICES, 1, tmp_path / "x.db"), air.Agent(rule, PRICES, 1)
    for _ in range(12):
        batches = air.Agent.load(kept.storage).ask(batch=3), unbroken.ask(batch=3)
        assert list(batches[0]) == list(batches[1])
        for agent in (kept, unbroken):
            agent.tell(batches[0].ids, [0, 1, 0])
    assert "of the guard's weight" in kept.status().notes[0]


def test_python_objects_cannot_be_stored_and_gaussian_rewards_cannot_be_guarded(tmp_path):
    with pytest.raises(air.InputError, match="cannot be stored"):
        air.Agent(air.Guarded(Whimsical()), PRICES, storage=tmp_path / "x.db")
    with pytest.raises(air.InputError, match="Guarded needs"):
        air.simulate(air.Guarded(), air.GaussianArms(2))


@pytest.mark.parametrize(
    "settings", [{"doubt": 0}, {"doubt": 1}, {"rule": air.IDS}, {"floor": 2}], ids=str
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(air.InputError):
        air.Guarded(**settings)


@pytest.mark.parametrize("name", rule_names())
def test_every_rule_keeps_to_a_floor_and_its_certificate_with_it(name):
    models, floor = (
        air.IndependentArms(2) if name == "xu-zeevi" else air.ModelClass.two_arms(),
        [0.3, 0.1],
    )
    rule = make_rule(name, {"floor": floor})
    runs = air.simulate(rule, models, None, 60, 2, record=True)
    assert (runs.policies >= np.subtract(floor, 1e-12)).all()
    assert runs.within_guarantee == (runs.certificate is not None)
    if runs.certificate is not None:
        exact = air.exact_regret(rule, models, 4)
        assert (exact.regret <= exact.certificate + 1e-9).all()
