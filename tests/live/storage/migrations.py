"""Two processes race to migrate a copy of a file, and are killed: python migrations.py FILE."""

import multiprocessing
import shutil
import sys
import time

import air_solver as air


def work(agent):
    agent.tell({record.id: "sale" for record in agent.pending() if record.time is None})
    while True:
        agent.ask(batch=2)


def main(path):
    before, formats = air.Agent.load(path).log(), set()
    warm = air.Agent.load(path).copy()  # so that the workers inherit compiled code
    warm.tell(warm.ask().id, "sale")
    for turn in range(400):
        agent = air.Agent.load(copy := shutil.copy(path, f"{path}.{turn}"))
        workers = [
            multiprocessing.get_context("fork").Process(target=work, args=[agent]) for _ in "ab"
        ]
        for worker in workers:
            worker.start()
        time.sleep(turn * 0.001)
        for worker in workers:
            worker.kill()
            worker.join()
        log = air.Agent.load(copy).log()
        told = {
            new.outcome for old, new in zip(before, log, strict=False) if old.status == "pending"
        }
        assert all(
            old == new
            for old, new in zip(before, log[: len(before)], strict=True)
            if old.status != "pending"
        )
        assert told in ({None}, {"sale"})
        assert (len(log) - len(before)) % 2 == 0
        formats |= told
        if len(log) > len(before) + 6:
            break
    assert "sale" in formats


if __name__ == "__main__":
    main(sys.argv[1])
