"""Find the bin of a value, and the remembered examples that a condition covers."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, count_below, load, spread, store
from yails_stream.data.cells import ABSENT_CODE, CATEGORY_TAG
from yails_stream.yails.kernels.state import (
    ABSENT_BIN,
    OTHER_BIN,
    UNKNOWN_BIN,
    Doubles,
    State,
    Work,
)


@small_kernel
def numeric_bins(state: State, feature: int) -> int:
    return (2 << state.n_cuts[feature]) - 1


@small_kernel
def category_bins(state: State, feature: int) -> int:
    return (1 << OTHER_BIN) - (1 << (OTHER_BIN - state.n_categories[feature]))


@small_kernel
def known_bins(state: State, feature: int) -> int:
    return numeric_bins(state, feature) | category_bins(state, feature) | 1 << OTHER_BIN


@small_kernel
def bin_of(state: State, feature: int, cell: float) -> int:
    if cell == cell:
        below = 0
        for block in range(
            (state.n_cuts[feature] + WIDTH - 1) // WIDTH
        ):  # unused cuts are infinite
            below += count_below(load(state.cuts[feature], block), cell)
        return below
    code = bits.float_bits(cell)
    if code & CATEGORY_TAG != CATEGORY_TAG:
        return ABSENT_BIN if code == ABSENT_CODE else UNKNOWN_BIN
    found = OTHER_BIN
    for candidate in range(OTHER_BIN - state.n_categories[feature], OTHER_BIN):
        if state.categories[feature, candidate] == code:
            found = candidate
    return found


@kernel
def locate(state: State, work: Work, row: Doubles) -> None:
    for feature in range(state.n_features):
        work.bins[feature] = bin_of(state, feature, row[feature])


@kernel
def rows_allowed(state: State, feature: int, allowed: int, rows: Bits) -> None:
    for block in range(len(rows) // WIDTH):
        found, remaining = spread(0), allowed
        while remaining:
            found |= load(state.rows_in_bin[feature, bits.lowest_bit(remaining)], block)
            remaining &= remaining - 1
        store(rows, block, found)
