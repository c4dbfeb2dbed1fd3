"""Find the bin of a value, and the examples of a window that a condition covers."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, count_below, equal_lanes, load, spread, store
from yails_stream.data.cells import ABSENT_CODE, CATEGORY_TAG
from yails_stream.yails.state.rules import ABSENT_BIN, N_BINS, OTHER_BIN, UNKNOWN_BIN, Theory
from yails_stream.yails.state.types import Doubles, Ints


@small_kernel
def is_category(cell: float) -> bool:
    return bits.float_bits(cell) & CATEGORY_TAG == CATEGORY_TAG


@small_kernel
def is_absent(cell: float) -> bool:
    return bits.float_bits(cell) == ABSENT_CODE


@small_kernel
def is_known(cell: float) -> bool:
    return cell == cell or is_category(cell)


@small_kernel
def numeric_bins(theory: Theory, column: int) -> int:
    return (2 << theory.n_cuts[column]) - 1


@small_kernel
def category_bins(theory: Theory, column: int) -> int:
    return (1 << OTHER_BIN) - (1 << (OTHER_BIN - theory.n_categories[column]))


@small_kernel
def known_bins(theory: Theory, column: int) -> int:
    return numeric_bins(theory, column) | category_bins(theory, column) | 1 << OTHER_BIN


@small_kernel
def bin_of(theory: Theory, column: int, cell: float) -> int:
    if cell == cell:
        below = 0
        for block in range((theory.n_cuts[column] + WIDTH - 1) // WIDTH):
            below += count_below(load(theory.cuts[column], block), cell)
        return below
    if not is_category(cell):
        return ABSENT_BIN if is_absent(cell) else UNKNOWN_BIN
    found, code = 0, bits.float_bits(cell)
    for block in range((OTHER_BIN - theory.n_categories[column]) // WIDTH, N_BINS // WIDTH):
        found |= equal_lanes(load(theory.categories[column], block), code) << block * WIDTH
    return bits.lowest_bit(found & category_bins(theory, column) | 1 << OTHER_BIN)


@kernel
def locate(theory: Theory, n_columns: int, cells: Doubles, bins: Ints) -> None:
    for column in range(n_columns):
        bins[column] = bin_of(theory, column, cells[column])


@kernel
def rows_allowed(theory: Theory, column: int, allowed: int, rows: Bits) -> None:
    rows_in_bin = theory.window.rows_in_bin[column]
    for block in range(len(rows) // WIDTH):
        found, remaining = spread(0), allowed
        while remaining:
            found |= load(rows_in_bin[bits.lowest_bit(remaining)], block)
            remaining &= remaining - 1
        store(rows, block, found)
