"""A test for each use of Numba's private parts, named for what a new version may break.

The cache's are in test_cache.py.
"""

import signal
import threading
import tracemalloc
from typing import NamedTuple

import numba
import numpy as np
import pytest

from air_solver.algebra.arrow import Arrow, factor
from air_solver.arrays import Array
from air_solver.compiling import lanes
from air_solver.compiling.decorators import kernel, step
from air_solver.compiling.interrupt import check_interrupt
from air_solver.compiling.many import Many
from air_solver.compiling.parts import Kept, memory_of, part, slots
from air_solver.compiling.pipeline import Compiler
from air_solver.compiling.pool import integers, new_pool, release, zeros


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


@part
class Span(NamedTuple):
    values: Array
    closed: bool


@step
def middle(values):
    return Span(values[1:-1], True)


def test_data_models_pass_a_part_as_one_pointer_and_return_it_whole():
    @kernel
    def ends(twice, values):
        first, second = middle(values), middle(values[1:])
        twice.add(1.0)
        return first.values[0], second[0][0], first.closed

    twice = Twice(Counter(slots("sum"), np.zeros(1)))
    assert ends(twice, np.arange(5.0)) == (1, 2, True)
    assert memory_of(twice) == {"inner.totals.sum": 2}
    context = ends.outer.targetctx
    assert len(context.get_arg_packer([numba.typeof(twice)]).argument_types) == 1


def test_populate_array_gives_aligned_scratch_that_is_all_freed():
    @kernel
    def scratch(rows):
        pool = new_pool()
        table, counts = zeros(pool, (rows, 3)), integers(pool, rows)
        table[-1, 2], counts[0] = 5.0, 2
        found = table.sum() + counts[0], table.ctypes.data % 64
        release(pool)
        return found

    assert scratch(1) == (7, 0)
    tracemalloc.start()
    assert scratch(100_000) == (7, 0)
    now, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert now < 100_000 < 3_000_000 < peak
    with pytest.raises(MemoryError):
        scratch(2**57)


def test_code_libraries_optimise_a_piece_only_in_its_callers_and_keep_their_copies_apart():
    """A kernel's own copy of a piece has lost its unused arguments. Plain Numba's has not."""
    rows = np.zeros((2, 8))
    rows[0, -2], rows[1, -1] = 4, -2

    def pivots(arrow):
        factor(arrow, arrow_starts, 1)

    arrow_starts = np.array([0, 1])
    ours = kernel(pivots)
    ours._options["pipeline_class"] = Compiler
    for compiled in (ours, numba.njit(pivots)):
        compiled(arrow := Arrow(rows.copy(), np.array([1.0, -1]), np.empty((1, 8))))
        assert arrow.weights == pytest.approx([1 / 4, -1 / 2])
    assert all("alloca" in x for x in factor.inner.inspect_llvm().values())


@kernel
def add_to(counters, position):
    counters.at(position).add(2.0)


def test_a_row_of_words_can_be_read_as_a_part():
    counters = Many.of([Counter(slots("sum"), np.zeros(size)) for size in (1, 2, 3)])
    add_to(counters, 1)
    assert memory_of(counters)["totals.sum"].tolist() == [[0], [2], [0]]
    assert counters.at(1).totals["sum"] == 2
