"""Keys, late conversions, expiry, added and retired actions, copies and histories."""

import copy
import datetime
import pickle
import time

import numpy as np
import pandas as pd
import pytest

import air_solver as air
from air_solver.live import log
from air_solver.rules.catalogue import make_rule
from tests.live.storage.fixtures import CLASSES, MEANS

ARMS = air.IndependentArms(["a", "b", "c"])
PRICES = CLASSES["prices"].replace(prior=None)
SEGMENTS = air.Contextual({"x": ARMS, "y": ARMS})


@pytest.fixture(params=["memory", "file"])
def start(request, tmp_path):
    paths = (tmp_path / f"{i}.db" if request.param == "file" else None for i in range(99))
    return lambda rule, models=ARMS, **more: air.Agent(
        make_rule(rule), models, 1, next(paths), **more
    )


def where(agent):
    return {"context": "y"} if agent.models.contexts else {}


def play(agent, batches=3, size=30):
    for _ in range(batches):
        batch = agent.ask(batch=size, **where(agent))
        agent.tell(batch.ids, [1.0 * (x.id % 7 < "abcd".index(x.action) + 1) for x in batch])


def assert_alike(ours, theirs, margin=1e-9):
    ours, theirs = ours.status(), theirs.status()
    np.testing.assert_allclose(ours.policy, theirs.policy, atol=max(margin, 5e-3))
    np.testing.assert_allclose(ours.mean_rewards, theirs.mean_rewards)
    assert ours.weights == pytest.approx(theirs.weights, abs=margin)
    assert ours.certificate == pytest.approx(theirs.certificate)


def test_a_key_names_one_decision_for_good(start):
    agent = start("guarded")
    before = datetime.datetime.now(datetime.UTC)
    first, batch = agent.ask(key=17), agent.ask(batch=5, key="nine o'clock \ud800")
    assert before <= first.time <= batch.time <= datetime.datetime.now(datetime.UTC)
    assert agent.tell(key="17", outcome=True) == 1
    assert agent.ask(key="17") == agent.find(17) == first
    assert agent.ask(key=17).time == first.time
    assert list(agent.ask(batch=5, key=batch.key)) == list(batch)
    assert agent.tell(key=batch.key, counts=dict.fromkeys(batch.sizes, 0)) == 5
    assert [(x.key, x.time) for x in agent.log()[:2]] == [
        ("17", first.time),
        (batch.key, batch.time),
    ]
    for call, message in [
        (lambda: agent.ask(batch=2, key=17), "another size"),
        (lambda: agent.tell(key="18", outcome=1), 'No decision has the key "18"'),
        (lambda: agent.ask(key=1.5), "some text or a whole number"),
        (lambda: agent.tell(1, 1, key=17), "id, or its key"),
    ]:
        with pytest.raises(air.InputError, match=message):
            call()
    assert agent.status().asked == 6


def test_expiry_settles_only_the_old(start, monkeypatch):
    agent, twin, now = start("guarded"), start("guarded"), time.time()
    for one in (agent, twin):
        monkeypatch.setattr(time, "time", lambda: now - 7200)
        one.tell(one.ask(batch=600)[3].id, "success")
        monkeypatch.undo()
        one.ask(batch=4)
    assert agent.expire(datetime.timedelta(days=1)) == 0
    assert (agent.expire(3600), agent.expire(3600)) == (599, 0)
    twin.tell({x.id: "failure" for x in twin.pending(599)})
    assert_alike(agent, twin)
    assert [x.id for x in agent.pending()] == [601, 602, 603, 604]
    with pytest.raises(air.InputError, match="give the outcome"):
        start("thompson", CLASSES["ratings"]).expire(0)


REVISED = [(x, ARMS) for x in ("guarded", "ams", "ids", "ucb", "tsallis-inf", "thompson-drift")]
REVISED += [(x, PRICES) for x in ("guarded", "mams", "e2d")] + [("ams", SEGMENTS)]
REVISED += [("thompson", CLASSES["gaussian"]), ("thompson", CLASSES["linear"])]


@pytest.mark.parametrize(("rule", "models"), REVISED, ids=str)
def test_a_revision_is_as_if_the_outcome_had_been_told_at_first(start, rule, models):
    late, prompt = start(rule, models), start(rule, models)
    for agent in (late, prompt):
        play(agent, 1)
        agent.ask(batch=40, **where(agent))
    ids = range(31, 71)
    prompt.tell(ids, [1.0 * (id % 2) for id in ids])
    late.tell(ids[:-2], [1.0 * (id % 4 == 1) for id in ids[:-2]])
    assert late.revise(ids, [1.0 * (id % 2) for id in ids]) == 12
    assert late.revise(31, 1.0) == 0
    assert_alike(late, prompt)
    assert late.log() == prompt.log()
    np.testing.assert_allclose(late.report(**where(late)).rates, prompt.report(**where(late)).rates)


def test_a_drifting_posterior_takes_a_conversion_that_comes_after_it_has_moved_on():
    late, prompt = (air.Agent(air.Thompson(drift="auto"), ARMS, 0) for _ in range(2))
    for agent in (late, prompt):
        sizes = agent.ask(batch=3000).sizes
        agent.tell(1, counts={"a": 100, "b": 120 if agent is prompt else 90, "c": 100})
        agent.ask()
    assert late.revise(1, counts={"b": 120}) == 30
    assert_alike(late, prompt, 0.02)
    assert late.status().mean_rewards[1] == 120 / sizes["b"]
    for call, message in [
        (lambda: late.tell(1, counts={"b": 121}), "revise it"),
        (lambda: late.revise(1, counts={"a": 101, "b": 119}), "can only raise"),
        (lambda: late.revise(2, "success"), "raise that of batch 1"),
    ]:
        with pytest.raises(air.InputError, match=message):
            call()
    assert late.status().mean_rewards[0] == 100 / sizes["a"]


def test_only_so_many_settled_decisions_stay_revisable(start, monkeypatch):
    monkeypatch.setattr(log, "REVISABLE_NUMBERS", 0)
    agent = start("ams")
    for _ in range(101):
        agent.tell(agent.ask().id, 0)
    assert agent.revise(2, 1) == 1
    with pytest.raises(air.InputError, match="too long ago"):
        agent.revise(1, 1)


def test_an_outcome_that_ruled_hypotheses_out_is_final():
    agent = air.Agent(air.Thompson(), air.ModelClass.bernoulli([[1, 0.5], [0.5, 1]]), 0)
    agent.tell(agent.ask().id, 0)
    with pytest.raises(air.InputError, match="for good"):
        agent.revise(1, 1)


FOUR = air.IndependentArms(list("abcd"))
NEW_PRICE = {"means": MEANS[::-1, 0], "payoff": 5}


@pytest.mark.parametrize(
    ("rule", "models", "settings"),
    [(x, ARMS, {}) for x in ("guarded", "ams", "ids", "ucb", "tsallis-inf", "xu-zeevi")]
    + [(x, PRICES, NEW_PRICE) for x in ("guarded", "aps", "mams", "e2d")]
    + [("guarded", SEGMENTS, {}), ("thompson", CLASSES["gaussian"], {"noise": 1})]
    + [("thompson", CLASSES["linear"], {"features": [1, 1]})],
    ids=lambda x: str(x)[:20],
)
def test_an_added_action_leaves_what_was_learnt_and_what_is_pending(start, rule, models, settings):
    grown, same = start(rule, models), start(rule, models)
    for agent in (grown, same):
        play(agent)
        agent.ask(batch=20, **where(agent))
    grown.add("d", **settings)
    for agent in (grown, same):
        agent.tell(range(91, 111), [1.0, 0.0] * 10)
        agent.revise(92, 1.0)
    ours, theirs = grown.status(list("abc"), **where(grown)), same.status(**where(same))
    assert ours.certificate == pytest.approx(theirs.certificate)
    np.testing.assert_allclose(ours.policy[:3], theirs.policy, atol=0.12)
    assert ours.plays.tolist() == [*theirs.plays, 0]
    grown.tell(grown.ask(["d"], **where(grown)).id, 1.0)
    play(grown)
    assert grown.report(**where(grown)).plays[3] > 0


def test_a_better_arm_that_is_added_takes_over_in_every_process(tmp_path):
    agent, rng = air.Agent(air.Guarded(), ARMS, 0, tmp_path / "a.db"), np.random.default_rng(0)
    other, rates = air.Agent.load(tmp_path / "a.db"), {"a": 0.03, "b": 0.04, "c": 0.02, "d": 0.06}
    for hour in range(60):
        if hour == 30:
            other.add("d")
        batch = agent.ask(batch=1000)
        agent.tell(batch.id, counts={a: rng.binomial(n, rates[a]) for a, n in batch.sizes.items()})
    assert agent.models == air.Agent.load(tmp_path / "a.db").models == FOUR
    assert agent.status().policy[3] > 0.8
    assert [x.label for x in agent.events() if x.kind == "added"] == ["d"]


@pytest.mark.parametrize("rule", ["guarded", "ams", "thompson", "xu-zeevi"])
def test_a_retired_action_is_never_drawn_or_believed_in(start, rule):
    agent = start(rule)
    play(agent)
    waiting = agent.ask(["c"])
    agent.retire("c")
    agent.tell(waiting.id, 1)
    status = agent.status()
    assert (status.retired, status.policy[2], status.weights["c"]) == (("c",), 0, 0)
    assert "c" not in agent.ask(["a", "c"], batch=50).sizes | agent.ask(batch=50).sizes
    assert agent.report().chance_best[2] == 0
    agent.retire("a")
    with pytest.raises(air.InputError, match="last action"):
        agent.retire("b")
    agent.add("c")
    assert agent.status().retired == ("a",)


def test_an_action_that_cannot_be_added_changes_nothing(start):
    agent = start("ams", air.IndependentArms(["a", "b"], payoff=[1, 2]))
    for label, settings, message in [
        ("a", {}, "already"),
        ("c", {}, "differ in their payoff"),
        ("c", {"payoff": -1}, "payoff"),
        ("c", {"payoff": 1, "colour": 1}, "not colour"),
    ]:
        with pytest.raises(air.InputError, match=message):
            agent.add(label, **settings)
    assert (agent.status().actions, agent.events()) == (("a", "b"), [])


@pytest.mark.parametrize("models", [PRICES, SEGMENTS], ids=str)
def test_copies_go_on_alike_and_apart(start, models, tmp_path):
    agent = start("guarded", models)
    play(agent)
    agent.ask(batch=7, key="k", **where(agent))
    agent.save(tmp_path / "saved.db")
    copies = [agent.copy(), copy.deepcopy(agent), air.Agent.load(tmp_path / "saved.db")]
    copies.append(pickle.loads(pickle.dumps(agent.copy())))
    for one in (*copies, agent):
        assert one.tell(key="k", outcome=[0] * 7) == 7
        assert one.revise(91, 1) == 1
        play(one, 1)
    for one in copies:
        assert one.log() == agent.log()
        assert one.status().certificate == agent.status().certificate
    with pytest.raises(air.InputError, match="already exists"):
        agent.save(tmp_path / "saved.db")


COUNTS = pd.DataFrame(
    {"variant": list("abc"), "visitors": [100, 80, 60], "conversions": [30, 35, 20]}
)


def test_a_history_is_bayes_rule_and_leaves_the_certificate_alone(start):
    prior = np.column_stack([COUNTS.conversions, COUNTS.visitors - COUNTS.conversions]) + 1
    informed = start("thompson", history=COUNTS).status()
    np.testing.assert_allclose(informed.policy, air.assess(ARMS.replace(prior=prior)).best)
    weights = PRICES.prior * (MEANS ** (prior[:, 0] - 1) * (1 - MEANS) ** (prior[:, 1] - 1)).prod(1)
    guarded = start("guarded", PRICES, history=COUNTS).status()
    np.testing.assert_allclose(list(guarded.weights.values()), weights / weights.sum(), atol=1e-12)
    assert (guarded.certificate, guarded.asked) == (0, 0)
    assert "history of 240 results" in repr(guarded).replace("\n", " ")


def test_a_drifting_rule_sees_how_the_history_moved():
    days = [
        (day, a, 500, 100 if (a == "a") == (day < 20) else 50) for day in range(25) for a in "abc"
    ]
    history = pd.DataFrame(days, columns=["day", "arm", "visitors", "conversions"])[::-1]
    assert air.Agent(air.Thompson(), ARMS, history=history).status().policy[0] > 0.99
    assert air.Agent(air.Guarded(), ARMS, history=history).status().policy[0] < 0.1


def test_a_history_by_context():
    agent = air.Agent(air.Thompson(), SEGMENTS, history=COUNTS.assign(segment="y"))
    np.testing.assert_allclose(agent.status(context="x").policy, 1 / 3)
    assert agent.status(context="y").policy[1] > 0.8


def test_a_history_that_cannot_be_used_is_not_passed_over(tmp_path):
    with pytest.warns(UserWarning, match="keeps no posterior"):
        air.Agent(air.AMS(), ARMS, history=COUNTS)
    with pytest.raises(air.InputError, match=r'row 3.*no action "e"'):
        air.Agent(air.IDS(), ARMS, 0, tmp_path / "a.db", history=COUNTS.replace("b", "e"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rule", ["guarded", "ams", "thompson", "ucb", "exp3"])
def test_a_fraction_is_that_much_of_a_success(start, rule):
    fractions, whole = start(rule), start(rule)
    for agent, outcomes in ((fractions, [0.25] * 8), (whole, [1, 0, 0, 0] * 2)):
        batch = agent.ask(batch=60)
        agent.tell([x.id for x in batch if x.action == batch[0].action][:8], outcomes)
    assert_alike(fractions, whole)
    assert fractions.log(1)[0].outcome == 0.25
    with pytest.raises(air.InputError, match="from 0 to 1"):
        fractions.tell(60, 1.5)


def test_contexts_that_no_hypothesis_tells_apart_are_pointed_out():
    alike = air.Contextual(dict.fromkeys(["new", "old"], air.example("two-arms")))
    with pytest.warns(UserWarning, match="cannot learn that they differ"):
        agent = air.Agent(air.Thompson(), alike)
    assert "In 'old', the likeliest is" in repr(agent.status())
