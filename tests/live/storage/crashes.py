"""Four processes on one experiment, killed at random: python crashes.py FILE KILLS."""

import collections
import multiprocessing
import random
import sys
import time

import numpy as np

import air_solver as air

MODELS = air.ModelClass.bernoulli([[0.5, 0.49], [0.49, 0.5], [0.5, 0.51]])


def work(path, receipts):
    """Write down each call that returns. Workers race to tell what others left pending."""
    agent = air.Agent.load(path)
    with open(receipts, "a", buffering=1) as file:
        while True:
            batch = agent.ask(batch=3)
            file.write("".join(f"asked {x.id} {x.action}\n" for x in batch))
            for record in agent.pending(4):
                file.write(f"told {record.id} {agent.tell(record.id, record.id % 2)}\n")


def check(path, receipts):
    agent = air.Agent.load(path)
    log, status = agent.log(), agent.status()
    with open(receipts) as file:
        lines = [line.split() for line in file]
    asked = [(int(id), action) for kind, id, action in lines if kind == "asked"]
    told = [(int(id), int(new)) for kind, id, new in lines if kind == "told"]
    assert len(dict(asked)) == len(asked) > 0
    assert all(log[id - 1].action == action for id, action in asked)
    assert all(log[id - 1].outcome == MODELS.outcomes[id % 2] for id, _ in told)
    assert max(collections.Counter(id for id, new in told if new).values()) == 1
    assert set(collections.Counter(record.batch for record in log).values()) == {3}
    answered = [record for record in log if record.outcome]
    assert (status.asked, status.answered) == (len(log), len(answered))
    # The rule has learned each outcome in the log exactly once.
    evidence = sum(np.log(MODELS.likelihood[:, int(x.action), x.id % 2]) for x in answered)
    posterior = np.exp(evidence - evidence.max())
    np.testing.assert_allclose(list(status.weights.values()), posterior / posterior.sum(), 1e-8)
    print(f"{len(asked)} asks and {len(told)} tells acknowledged, none lost or counted twice")


def main(path, kills):
    receipts = f"{path}.receipts"
    agent = air.Agent(air.Thompson(), MODELS, seed=0, storage=path)
    agent.tell(agent.ask(batch=3)[0], 1)  # so that the workers inherit compiled code

    def spawn():
        worker = multiprocessing.get_context("fork").Process(target=work, args=(path, receipts))
        worker.start()
        return worker

    def kill(worker):
        worker.kill()
        worker.join()
        assert worker.exitcode == -9

    chance, workers = random.Random(0), [spawn() for _ in range(4)]
    try:
        for _ in range(kills):
            time.sleep(chance.uniform(0, 0.1))
            kill(workers.pop(chance.randrange(4)))
            workers.append(spawn())
    finally:
        for worker in workers:
            worker.kill()
            worker.join()
    check(path, receipts)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
