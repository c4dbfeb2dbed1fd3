"""The kernels that work on eight numbers at once, beside plain versions."""

import numba
import numpy as np
import pytest

from tests.yails.streams import tickets, trained
from yails_stream import YAILSClassifier
from yails_stream.compiled.lanes import WIDTH, load, store
from yails_stream.data import cells
from yails_stream.yails.kernels import conditions, softmax


@numba.njit
def logs_of(numbers, found):
    for block in range(len(numbers) // WIDTH):
        store(found, block, softmax.log(load(numbers, block)))


def test_the_logarithm_is_right_to_five_digits():
    numbers = np.geomspace(1e-11, 1e11, 8000, dtype=np.float32)
    found = np.empty_like(numbers)
    logs_of(numbers, found)
    assert found == pytest.approx(np.log(numbers), abs=1e-5)


def test_cells_tested_together_pass_as_they_do_singly():
    state = trained(tickets(2000), YAILSClassifier(text_attributes=["note"]))._engine.state
    pool, tests = state.pool, set()

    def both_ways(rules, slot, index, column, among):
        singly = 0
        for row in range(63):
            singly |= conditions.allows(rules, slot, index, column[row]) << row
        return conditions.allowed(rules, slot, index, column, among), singly & among

    compiled = numba.njit((pool.numba_type, *[numba.int64] * 2, numba.float64[::1], numba.int64))
    call = compiled(both_ways).overloads.popitem()[1].entry_point
    for slot in np.flatnonzero(pool.n_conditions).tolist():
        for index, condition in enumerate(pool.conditions[slot, : pool.n_conditions[slot]]):
            column = state.memory.cells[:64, condition["column"]].copy()
            column[:2] = cells.UNKNOWN, cells.ABSENT
            together, singly = call(pool.address, slot, index, column, 0x7BDE_FFFF_FFFF_EFFF)
            assert together == singly
            tests.add(condition["test"])
    assert len(tests) >= 4
