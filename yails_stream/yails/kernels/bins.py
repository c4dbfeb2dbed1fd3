"""Bins, and the index on them that matches a row against the whole pool at once.

Rules hold exact values, and every value that one names is the edge of a bin. So choosing bins
anew changes no rule, and the index gives just what `conditions.matches` would.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel, view_kernel
from yails_stream.compiled.lanes import WIDTH, load, spread, store
from yails_stream.data.cells import CATEGORY_TAG, QUIET_NAN
from yails_stream.rules.thresholds import short_threshold
from yails_stream.yails.kernels.conditions import allows, is_category
from yails_stream.yails.kernels.records import (
    DATED,
    FIRST_CATEGORY,
    OTHER_BIN,
    TEXT,
    UNKNOWN_BIN,
    Bins,
    Doubles,
    Ints,
    Longs,
    Query,
    Shorts,
    State,
)
from yails_stream.yails.kernels.values import may_name_category

DAY = 86400.0


@small_kernel
def bin_of(bins: Bins, column: int, cell: float) -> int:
    start = bins.start[column]
    if cell == cell:
        low = start + bins.first_range[column]
        size = bins.start[column + 1] - low
        while size > 1:
            half = size >> 1
            low += half * (bins.cells[low + half - 1] < cell)
            size -= half
        return low - start
    if not is_category(cell):
        return UNKNOWN_BIN
    code, low, size = bits.float_bits(cell), start + OTHER_BIN, bins.first_range[column] - OTHER_BIN
    while size > 1:
        half = size >> 1
        low += half * (bits.float_bits(bins.cells[low + half]) <= code)
        size -= half
    return low - start if bits.float_bits(bins.cells[low]) == code else OTHER_BIN


@kernel
def locate(state: State, cells: Doubles, found: Shorts) -> None:
    for column in range(state.n_columns):
        found[column] = bin_of(state.bins, column, cells[column])


@view_kernel
def bins_of(state: State, row: int) -> Shorts:
    """Return a remembered example's bins. They are found when first needed."""
    memory = state.memory
    if not memory.is_binned[row]:
        locate(state, memory.cells[row], memory.bins[row])
        memory.is_binned[row] = True
    return memory.bins[row]


@kernel
def match(state: State, found: Shorts, query: Query) -> None:
    """List in the query the pool's rules that these bins meet."""
    bins = state.bins
    for block in range(len(query.matched) // WIDTH):
        failed = spread(0)
        for column in range(state.n_columns):
            failed |= load(bins.refusing[bins.start[column] + found[column]], block)
        store(query.matched, block, load(bins.in_use, block) & (failed ^ -1))
    query.n_rules = bits.list_members(query.matched, query.rules)


@kernel
def index_rule(state: State, slot: int, is_present: bool) -> None:
    """Enter one of the pool's rules in the index, or take it out."""
    bins, pool = state.bins, state.pool
    for index in range(pool.n_conditions[slot]):
        column = pool.conditions[slot, index].column
        for place in range(bins.start[column], bins.start[column + 1]):
            if not allows(pool, slot, index, bins.cells[place]):
                bits.put(bins.refusing[place], slot, is_present)
    bits.put(bins.in_use, slot, is_present)


@kernel
def choose_bins(
    state: State,
    n_cuts: int,
    numbers: Doubles,
    codes: Longs,
    cells: Doubles,
    sources: Ints,
    bounds: Ints,
) -> None:
    """Choose bins for a sample, whose columns come sorted both as numbers and as codes.

    Write each bin's cell and the present bin that holds it, and each column's two `bounds`.
    """
    bins, n_bins = state.bins, 0
    for column in range(state.n_columns):
        start = bounds[column, 0] = n_bins
        cells[start + UNKNOWN_BIN] = bits.bits_float(QUIET_NAN)
        cells[start + OTHER_BIN] = bits.bits_float(CATEGORY_TAG)
        n_bins += FIRST_CATEGORY
        if state.columns[column].reading != TEXT:
            n_bins += _choose_categories(state, column, codes[column], n_cuts, cells[n_bins:])
        bounds[column, 1] = n_bins - start
        n_bins += _choose_cuts(state, column, numbers[column], n_cuts, cells[n_bins:])
        for place in range(start, n_bins):
            sources[place] = bins.start[column] + bin_of(bins, column, cells[place])
    bounds[state.n_columns, 0] = n_bins


@small_kernel
def _are_told_apart(bins: Bins, place: int, other: int) -> bool:
    differing = 0
    for word in range(len(bins.in_use)):
        differing |= bins.refusing[place, word] ^ bins.refusing[other, word]
    return differing != 0


@kernel
def _choose_categories(state: State, column: int, codes: Longs, most: int, found: Doubles) -> int:
    """Keep the categories that rules name, and add the sample's: of ids, only the frequent."""
    bins, start, n_found, index = state.bins, state.bins.start[column], 0, 0
    old, last_old = start + FIRST_CATEGORY, start + bins.first_range[column]
    needed = len(codes) / (2 * most) if state.columns[column].is_many_valued else 1
    while index < len(codes) or old < last_old:
        is_named, first = False, index
        is_old = old < last_old
        if is_old and (index == len(codes) or bits.float_bits(bins.cells[old]) <= codes[index]):
            cell, is_named = bins.cells[old], _are_told_apart(bins, old, start + OTHER_BIN)
            old += 1
        else:
            cell = bits.bits_float(codes[index])
        while index < len(codes) and codes[index] == bits.float_bits(cell):
            index += 1
        is_frequent = index - first >= needed and is_category(cell)
        if is_named or (is_frequent and may_name_category(state, column, cell)):
            found[n_found] = cell
            n_found += 1
    return n_found


@kernel
def _choose_cuts(state: State, column: int, numbers: Doubles, most: int, found: Doubles) -> int:
    """Keep the cuts that rules use, and add others so that each range has a like load.

    Half of the load is the sample's examples, and half its distinct values. So a feature that is
    mostly 0 still has fine bins for the rest.
    """
    bins, size, n_distinct = state.bins, 0, 0
    while size < len(numbers) and numbers[size] == numbers[size]:
        n_distinct += not size or numbers[size - 1] < numbers[size]
        size += 1
    old, last_old = bins.start[column] + bins.first_range[column], bins.start[column + 1] - 1
    n_found, first, load_so_far, first_of_bin = 0, 0, 0.0, 0
    for index in range(1, size + 1):
        if index < size and numbers[index] == numbers[index - 1]:
            continue
        load_so_far += 1 / n_distinct + (index - first) / size
        first, above = index, numbers[index] if index < size else math.inf
        while old < last_old and bins.cells[old] < above:
            if _are_told_apart(bins, old, old + 1):
                found[n_found] = bins.cells[old]
                n_found += 1
                load_so_far *= bins.cells[old] < numbers[index - 1]
            old += 1
        if index < size and load_so_far and (n_distinct <= most or load_so_far * most >= 2):
            # Where not every value has a bin, a cut may come a little early to be a rounder number.
            below = numbers[index - 1 if n_distinct <= most else (first_of_bin + index) // 2]
            found[n_found] = cut_between(state, column, min(below, numbers[index - 1]), above)
            n_found, load_so_far = n_found + 1, 0.0
        first_of_bin = first_of_bin if load_so_far else index
    for place in range(old, last_old):  # the sample has no number
        if _are_told_apart(bins, place, place + 1):
            found[n_found] = bins.cells[place]
            n_found += 1
    found[n_found] = math.inf
    return n_found + 1


@small_kernel
def cut_between(state: State, column: int, below: float, above: float) -> float:
    midnight = (below / 2 + above / 2) // DAY * DAY
    is_day = state.columns[column].reading == DATED and below <= midnight < above
    return midnight if is_day else float(short_threshold(below, above))
