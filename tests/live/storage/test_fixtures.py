"""Experiments that earlier releases stored open whole, and carry on as they would have."""

import json
import shutil
from pathlib import Path

import pytest

import air_solver as air
from tests.live.storage.fixtures import carry_on

HERE = Path(__file__).parent
STORED = [
    pytest.param(index.with_name(f"{name}.db"), expected, id=f"{index.parent.name}/{name}")
    for index in sorted(HERE.glob("format-*/expected.json"))
    for name, expected in json.loads(index.read_text()).items()
]


@pytest.mark.parametrize(("fixture", "expected"), STORED)
def test_it_carries_on(tmp_path, fixture, expected):
    seen = carry_on(air.Agent.load(shutil.copy(fixture, tmp_path)))
    assert seen["log"] == expected["log"]
    assert seen.get("keys") == expected.get("keys")
    for moment in ("stored", "told"):
        for name, value in expected[moment].items():
            # A policy is as exact as the solve behind it; the rest was stored.
            margin = 2e-3 if name == "policy" else 1e-9
            assert seen[moment][name] == pytest.approx(value, abs=margin), (moment, name)
    assert seen["next"] == expected["next"]
