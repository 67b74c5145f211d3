"""Stored experiments that stand for those which users have: python fixtures.py FOLDER.

A folder is written once, by the release that fixes a format, and never again. Beside the
experiments, `expected.json` holds what that release made of each.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import air_solver as air
from air_solver.rules.catalogue import make_rule, rule_names

MEANS = np.array([[0.7, 0.4, 0.3], [0.3, 0.6, 0.4], [0.4, 0.3, 0.8], [0.6, 0.5, 0.55]])
RATINGS = np.stack([(1 - MEANS) ** 2, 2 * MEANS * (1 - MEANS), MEANS**2], axis=-1)
ACTIONS = ["a", "b", "c"]
CLASSES = {
    "prices": air.ModelClass.pricing([5, 6, 4], MEANS, actions=ACTIONS, prior=[4, 3, 2, 1]),
    "ratings": air.ModelClass.categorical(RATINGS, [0, 1, 3], actions=ACTIONS),
    "hidden": air.ModelClass.bernoulli(MEANS, rewards=-abs(MEANS - 0.52), actions=ACTIONS),
    "arms": air.IndependentArms(ACTIONS, low=0.05, high=[0.9, 0.8, 0.95]),
    "gaussian": air.GaussianArms(ACTIONS, mean=0.5, deviation=2.0, noise=[1.0, 0.5, 1.5]),
    "linear": air.LinearGaussian([[1, 0], [0, 1], [0.6, 0.7]], noise=0.8, actions=ACTIONS),
}


def cases():
    """Every rule on every class that it plays, and each setting that changes what is stored."""
    for kind, models in CLASSES.items():
        for name in rule_names():
            try:
                make_rule(name).start(models)
            except air.InputError:
                continue
            yield f"{name}-on-{kind}", make_rule(name), models
    yield "ams-mirror", air.AMS(eta=0.3, solver=air.MirrorDescent()), CLASSES["prices"]
    yield "ams-conic", air.AMS(solver=air.Conic()), CLASSES["prices"]
    yield "e2d-gamma", air.E2D(gamma=20), CLASSES["prices"]
    yield "ids-beta-prior", air.IDS(), air.IndependentArms(ACTIONS, prior=[(8, 3), (3, 3), (2, 6)])
    yield "thompson-gaussian-defaults", air.Thompson(), air.GaussianArms(ACTIONS)
    yield "guarded-exp3", air.Guarded(air.Exp3(), floor={"a": 0.1}), CLASSES["arms"]
    yield "guarded-payoffs", air.Guarded(), air.IndependentArms(ACTIONS, payoff=[1, 2, 3])
    yield "thompson-forgetful", air.Thompson(drift=0.01), CLASSES["arms"]
    indices = [air.Index("a"), air.Index({"b": 0.5, "c": 0.5}, ["1", "2"]), air.Index("c")]
    yield "ams-indices", air.AMS(indices=indices), CLASSES["hidden"]
    flipped = CLASSES["hidden"].replace(rewards=MEANS[::-1])
    for rule in (air.Guarded(), air.MAMS(), air.UCB()):
        members = [CLASSES["arms"]] * 2 if rule == air.UCB() else [CLASSES["hidden"], flipped]
        yield (
            f"{rule.name.lower()}-in-contexts",
            rule,
            air.Contextual(dict(zip("xy", members, strict=True))),
        )
    yield "guarded-in-segments", air.Guarded(), air.Contextual(dict.fromkeys("xy", CLASSES["arms"]))


def outcome_of(models, id):
    labels = getattr(models, "outcomes", ())
    return labels[id * id % 7 % len(labels)] if labels else id * id % 7 / 3 - 0.5


def ask(agent, *arguments, **settings):
    return agent.ask(*arguments, **settings, context="y" if agent.models.contexts else None)


def amend(agent):
    """Leave one of each thing that format 2 added, where the class can take it."""
    keyed = ask(agent, key="visitor 1")
    agent.tell(keyed.id, 0.0)
    agent.revise(keyed.id, 1.0)
    agent.tell(ask(agent, key="visitor 2").id, 0.0)
    if agent.models.takes_fractions:
        agent.tell(ask(agent).id, 0.25)
        own = [
            name for name in ("high", "payoff") if np.ptp(getattr(agent.models.in_context(0), name))
        ]
        prior = {"prior": [1, 1]} if agent.models.prior is not None else {}
        agent.add("d", **dict.fromkeys(own, 0.9), **prior)
        agent.retire("b")


def play(agent):
    """Leave decisions answered, counted, dropped and pending, some with an action barred."""
    models = agent.models
    for allowed in [None] * 6 + [["a", "c"]] * 2:
        decision = ask(agent, allowed)
        agent.tell(decision.id, outcome_of(models, decision.id))
    batch, late = ask(agent, batch=12), ask(agent, ["b", "c"], batch=4)
    if getattr(models, "outcomes", ()):
        counts = {action: dict.fromkeys(models.outcomes, 0) for action in batch.sizes}
        for decision in batch:
            counts[decision.action][outcome_of(models, decision.id)] += 1
        agent.tell(batch.id, counts=counts)
    else:
        agent.tell(batch.ids, [outcome_of(models, id) for id in batch.ids])
    agent.tell(late[2].id, outcome_of(models, late[2].id))
    agent.drop(late[0].id)
    ask(agent, batch=3)
    amend(agent)


def figures(agent):
    status = agent.status()
    names = ("asked", "answered", "pending", "dropped", "certificate", "weights")
    arrays = ("policy", "plays", "mean_rewards")
    return {name: getattr(status, name) for name in names} | {
        name: [None if x != x else x for x in getattr(status, name).tolist()] for name in arrays
    }


def carry_on(agent):
    """What an experiment shows as it stands, once its outcomes are in, and what it draws next."""
    seen = {"log": [list(record[:6]) for record in agent.log()], "stored": figures(agent)}
    agent.tell({record.id: outcome_of(agent.models, record.id) for record in agent.pending()})
    if any(record.key for record in agent.log()):
        agent.revise(key="visitor 2", outcome=1.0)
        seen["keys"] = [[record.key, record.context] for record in agent.log()]
    seen["told"] = figures(agent)
    return seen | {"next": "".join(decision.action for decision in ask(agent, batch=20))}


def main(folder):
    lines = []
    for seed, (name, rule, models) in enumerate(cases()):
        play(air.Agent(rule, models, seed, folder / f"{name}.db"))
        with tempfile.TemporaryDirectory() as scratch:
            seen = carry_on(air.Agent.load(shutil.copy(folder / f"{name}.db", scratch)))
        lines.append(f'"{name}": {json.dumps(seen)}')
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
