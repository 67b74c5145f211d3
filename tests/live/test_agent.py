import csv
import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import air_solver as air
from air_solver.rules.catalogue import make_rule, rule_names

MODELS = air.ModelClass.bernoulli(
    [[0.7, 0.4, 0.0], [0.3, 0.6, 0.0], [0.5, 0.2, 0.0], [0.1, 0.8, 0.0]], actions=["a", "=b", "c"]
)
ARMS = air.IndependentArms(["a", "b", "c"])


@pytest.fixture(params=["memory", "file"])
def start(request, tmp_path):
    def start(rule=None, models=MODELS, seed=0):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.db"
        storage = path if request.param == "file" else None
        return air.Agent(rule or air.Thompson(), models, seed, storage)

    return start


def snapshot(agent):
    status = agent.status()
    return agent.log(), status.weights, status.policy.tolist(), status.headline, status.certificate


def test_late_outcomes_in_any_order_give_bayes_posterior(start):
    agent = start()
    decisions = [agent.ask() for _ in range(12)]
    posterior = np.ones(4)
    for decision in reversed(decisions):
        outcome = decision.id % 2
        assert agent.tell(decision.id, MODELS.outcomes[outcome]) == 1
        posterior *= MODELS.likelihood[:, MODELS.actions.index(decision.action), outcome]
    posterior /= posterior.sum()
    assert list(agent.status().weights.values()) == pytest.approx(posterior)
    assert agent.ask().policy == pytest.approx([posterior[::2].sum(), posterior[1::2].sum(), 0])


def test_actions_are_drawn_with_the_probabilities_reported():
    agent = air.Agent(air.Thompson(), MODELS.replace(prior=[5, 1, 3, 1]), seed=1)
    batch = agent.ask(batch=4000)
    assert {(x.action, round(x.probability, 9)) for x in batch} == {("a", 0.8), ("=b", 0.2)}
    assert batch.sizes["a"] == pytest.approx(3200, abs=4 * np.sqrt(4000 * 0.16))
    assert [x.id for x in batch] == list(batch.ids) == list(range(1, 4001))
    assert (agent.ask(allowed=["c"]).action, agent.ask(allowed=[1, 2]).action) == ("c", "=b")


def test_a_repeat_changes_nothing(start):
    agent = start()
    batch = agent.ask(batch=4)
    assert agent.tell(batch.ids[:2], [1, 0]) == 2
    before = snapshot(agent)
    assert agent.tell(1, "success") == agent.tell({2: False}) == agent.tell([], []) == 0
    assert snapshot(agent) == before
    assert agent.tell([batch[0], 3, 3], np.array([1.0, 0.0, 0.0])) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.tell([2, 1], [1, 0]), "Decision 1 already has the outcome 'success'"),
        (lambda x: x.tell([2, 2], [1, 0]), "Decision 2 already has"),
        (lambda x: x.tell([2, 99], [1, 1]), "no decision 99; ids run from 1 to 5"),
        (lambda x: x.tell("2", 1), "whole number"),
        (lambda x: x.tell([2, 5], [1, 1]), 'Decision 5: under no hypothesis does action "c"'),
        (lambda x: x.tell([2, 3], [1, "sold"]), 'Decision 3: There is no outcome "sold"'),
        (lambda x: x.tell(2, float("nan")), "no outcome nan"),
        (lambda x: x.tell([2, 3], [1]), "2 ids need a list of 2"),
        (lambda x: x.tell(2), "needs an id and an outcome"),
        (lambda x: x.tell([2, 4], [1, 1]), "Decision 4 was dropped"),
        (lambda x: x.drop([2, 1]), "Decision 1 has its outcome"),
        (lambda x: x.tell(1, counts={"a": 0}), "'success' has been told 1 times"),
        (lambda x: x.tell(1, counts={"a": 4}), "cover 4 decisions, but there are 3"),
        (lambda x: x.tell(1, counts={"a": {"success": 1}}), "cover 1 decisions"),
        (lambda x: x.tell(1, counts={"a": 2, "c": 1}), 'action "c": under no hypothesis'),
        (lambda x: x.tell(2, counts={"a": 1}), "no batch 2; that id is in batch 1"),
        (lambda x: x.ask(allowed=[]), "allow at least one"),
        (lambda x: x.ask(batch=0), "batch must be"),
        (lambda x: x.ask(batch=10**9), "the limit is"),
    ],
)
def test_a_refused_call_leaves_the_state_untouched(start, call, message):
    agent = start()
    agent.ask(["a"], batch=4)
    agent.ask(["c"])
    agent.tell(1, 1)
    agent.drop(4)
    before = snapshot(agent)
    with pytest.raises(air.InputError, match=message):
        call(agent)
    assert snapshot(agent) == before


def test_counts_teach_what_their_outcomes_would(start):
    counted, told = start(), start()
    batch, _ = counted.ask(batch=40), told.ask(batch=40)
    counted.ask(batch=3)
    outcomes = {x.id: int(x.id % 3 == 0) for x in batch}
    told.tell(outcomes)
    wins = {a: sum(outcomes[x.id] for x in batch if x.action == a) for a in batch.sizes}
    counts = {"a": wins["a"], "=b": {1: wins["=b"], "failure": batch.sizes["=b"] - wins["=b"]}}
    counted.tell(3, 1)
    assert counted.tell(batch.id, counts=counts) == 39
    assert counted.tell(batch.id, counts=counts) == 0
    assert counted.status().weights == pytest.approx(told.status().weights)
    assert [record.id for record in counted.pending()] == [41, 42, 43]


def test_an_outcome_that_only_the_remaining_hypotheses_rule_out_is_kept_and_flagged(start):
    agent = start(models=air.ModelClass.bernoulli([[1, 0], [0, 1]]))
    agent.tell(agent.ask([0], batch=2), [1, 0])
    status = agent.status()
    assert (status.answered, status.skipped, status.fits) == (2, 1, False)
    assert status.weights == {"0": 1, "1": 0}


@pytest.mark.parametrize("models", [MODELS, air.IndependentArms(["a", "b"], high=0.7)])
@pytest.mark.parametrize(("rate", "fits"), [(0.7, True), (0.95, False)])
def test_the_status_warns_when_no_hypothesis_fits(models, rate, fits):
    agent = air.Agent(air.Uniform(), models)
    agent.tell(agent.ask(["a"], batch=200), np.random.default_rng(0).random(200) < rate)
    assert agent.status().fits == fits == ("No hypothesis fits" not in repr(agent.status()))


@pytest.mark.parametrize(("means", "fits"), [([1, 2, 3], True), ([1, 2, -3], False)])
def test_gaussian_outcomes_are_rewards(start, means, fits):
    agent = start(air.Thompson(), air.LinearGaussian([[1, 0], [0, 1], [1, 1]]))
    random = np.random.default_rng(0)
    for action, mean in enumerate(means):
        agent.tell(agent.ask([action], batch=50), random.normal(mean, 1, 50))
    assert agent.status().mean_rewards == pytest.approx(means, abs=0.5)
    assert agent.status().fits == fits
    with pytest.raises(air.InputError, match="finite number"):
        agent.tell(agent.ask(), float("inf"))


def test_the_log_exports_with_no_formula(start):
    agent = start()
    agent.ask(["=b"], batch=3)
    agent.tell(2, 1)
    assert agent.drop([3, 3]) == 1
    agent.export(file := io.StringIO())
    assert [row[:6] for row in csv.reader(file.getvalue().splitlines())] == [
        ["id", "batch", "action", "probability", "status", "outcome"],
        ["1", "1", "'=b", "1.0", "pending", ""],
        ["2", "1", "'=b", "1.0", "answered", "success"],
        ["3", "1", "'=b", "1.0", "dropped", ""],
    ]


@pytest.mark.parametrize(("batch", "delay"), [(1, 200), (50, 0)])
def test_the_certificate_bounds_the_regret_under_delay_and_in_batches(batch, delay):
    models, horizon = air.example("two-arms"), 400
    slack = []
    for seed in range(12):
        agent = air.Agent(air.AMS(), models, seed)
        means = models.rewards[seed % 2]
        wins = np.random.default_rng(100 + seed).random((horizon + 1, 1)) < means
        drawn = []
        for t in range(0, horizon + delay, batch):
            if t < horizon:
                drawn += [(x.id, models.actions.index(x.action)) for x in agent.ask(batch=batch)]
            if t >= delay:
                agent.tell({id: wins[id, a] for id, a in drawn[t - delay : t - delay + batch]})
        assert agent.status().certified
        slack.append(agent.status().certificate - sum(means.max() - means[a] for _, a in drawn))
    assert np.mean(slack) > -2 * np.std(slack) / np.sqrt(len(slack))


def test_each_decision_of_a_batch_adds_its_own_upper_bound():
    agent = air.Agent(air.AMS(eta=0.5), MODELS)
    agent.ask(batch=7)
    value = air.solve(air.AIR(MODELS, eta=0.5)).value
    assert agent.status().certificate == pytest.approx(7 * value, abs=1e-5)


def test_the_status_says_when_the_certificate_is_no_bound():
    adversarial, stochastic = (air.Agent(air.AMS(x), MODELS) for x in ("adversarial", "stochastic"))
    for agent in adversarial, stochastic:
        decision = agent.ask([0, 1])
        assert not agent.status().certified
        assert "Once nothing is pending" in agent.status().notes[0]
        agent.tell(decision, 0)
        assert agent.status().certified
        agent.tell(agent.ask(), 0)
    assert "needs them constant" in stochastic.status().warnings[0]
    assert (adversarial.status().certified, stochastic.status().certified) == (True, False)
    adversarial.drop(adversarial.ask())
    assert not adversarial.status().certified
    assert "no longer a bound" in adversarial.status().notes[0]


def test_threads_share_an_agent(start):
    agent = start()
    with ThreadPoolExecutor(4) as pool:
        told = list(pool.map(lambda _: agent.tell(agent.ask(["a"]), 1), range(60)))
    assert sum(told) == agent.status().answered == len(agent.log()) == 60


class Fragile(air.CustomRule):
    def begin(self, models):
        self.wins = np.ones(3)

    def policy(self):
        return self.wins / self.wins.sum()

    def learn(self, action, outcome, probability):
        self.wins[action] += 1 / outcome


def test_a_batch_that_fails_midway_is_undone():
    agent = air.Agent(Fragile(), ARMS)
    batch = agent.ask(["a"], batch=3)
    with pytest.raises(ZeroDivisionError):
        agent.tell(batch, [1, 1, 0])
    agent.tell(1, 1)
    assert agent.status().policy.tolist() == [0.5, 0.25, 0.25]


def play(agent, reload=None):
    """Sixty steps of asking, telling late, dropping and looking; `reload` comes between some."""
    script, breaks = np.random.default_rng(0), np.random.default_rng(1)
    decisions, waiting = [], []
    for _ in range(60):
        if reload and breaks.random() < 0.3:
            agent = reload()
            agent.status()
        if script.random() < 0.5 or not waiting:
            allowed = None if script.random() < 0.8 else [0, 1]
            batch = agent.ask(allowed, batch=int(script.integers(1, 4)))
            decisions += [(decision, decision.policy.tolist()) for decision in batch]
            waiting += batch
        elif script.random() < 0.1:
            agent.drop(waiting.pop())
        else:
            decision = waiting.pop(script.integers(len(waiting)))
            agent.tell(decision, int(decision.action != "c" and script.random() < 0.5))
    return decisions, snapshot(agent)


CASES = [(make_rule(name), ARMS if name == "xu-zeevi" else MODELS) for name in rule_names()]
CASES += [(rule, ARMS) for rule in (air.Thompson(), air.IDS(), air.AMS())]
CASES += [(air.AMS(solver=solver), MODELS) for solver in (air.MirrorDescent(), air.Conic())]
CASES += [(air.Thompson(), air.GaussianArms(3))]


@pytest.mark.parametrize(("rule", "models"), CASES, ids=repr)
def test_a_reloaded_run_equals_an_unbroken_one(tmp_path, rule, models):
    path = tmp_path / "run.db"
    stored = air.Agent(rule, models, seed=5, storage=path)
    unbroken = air.Agent(rule, models, seed=5)
    assert play(stored, lambda: air.Agent.load(path)) == play(unbroken)
