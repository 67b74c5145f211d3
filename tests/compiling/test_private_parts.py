"""A test for each use of Numba's private parts, named for what a new version may break.

The cache's are in test_cache.py.
"""

import signal
import threading
from typing import NamedTuple

import numpy as np
import pytest

from air_solver.arrays import Array
from air_solver.compiling import lanes
from air_solver.compiling.decorators import kernel, step
from air_solver.compiling.interrupt import check_interrupt
from air_solver.compiling.parts import Kept, memory_of, part, slots


@step
def doubled(x):
    return 2 * x


@kernel
def tripled(x):
    return 3 * x


@kernel
def caller(x):
    return doubled(1) + doubled(2) + tripled(x)


def test_get_call_template_compiles_one_copy_for_all_constants():
    assert caller(1) == 9
    assert len(doubled.inner.overloads) == 1


def test_insert_user_function_leaves_a_kernel_out_of_its_callers():
    caller(1)
    (result,) = caller.outer.overloads.values()
    linked = [x for x in result.library._final_module.functions if "7tripled" in x.name]
    assert [x.is_declaration for x in linked] == [True]


def test_nrt_off_counts_no_references_and_a_step_is_still_callable():
    first = step(lambda x: x[1:][0])
    assert first(np.arange(3.0)) == 1
    assert "NRT_incref" not in next(iter(first.outer.inspect_llvm().values()))


@part
class Counter(NamedTuple):
    totals: Kept[Array]
    scratch: Array

    def add(self, amount):
        self.totals[0].sum += amount


@part
class Twice(NamedTuple):
    inner: Counter

    def add(self, amount):
        self.inner.add(amount)
        self.inner.add(amount)


class Amounts(list):
    add = list.append


def test_typing_templates_reach_the_methods_of_parts_within_parts():
    twice = Twice(Counter(slots("sum"), np.zeros(1)))
    twice.add(1.5)
    assert memory_of(twice) == {"inner.totals.sum": 3}
    Twice(amounts := Amounts()).add(2)
    assert amounts == [2, 2]


def test_cgutils_addresses_lanes():
    @kernel
    def row_total(matrix):
        lanes.store(
            matrix, 0, 0, lanes.times(lanes.fetch(matrix, 1, 0), lanes.spread(matrix, 1, 2))
        )
        return lanes.total(lanes.fetch(matrix, 0, 0))

    assert row_total(np.arange(16.0).reshape(2, 8)) == 10 * sum(range(8, 16))


def test_the_python_api_lets_ctrl_c_out():
    @kernel
    def spin(rounds):
        for _ in range(rounds):
            check_interrupt()

    spin(1)
    threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        spin(10**12)
