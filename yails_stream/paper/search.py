"""The climbing search, which both specialises and generalises a draft rule (section 2.1).

A move gives one column a new condition: it adds one, narrows or widens one, or drops one.
Throughout, the draft keeps covering the example at hand, or keeps excluding it.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, load, popcounts, spread, total
from yails_stream.paper.matching import outcomes
from yails_stream.paper.quality import quality
from yails_stream.paper.theory import Theory, find_condition_rows, is_unknown
from yails_stream.yails.kernels.bins import bin_of
from yails_stream.yails.kernels.conditions import (
    allows,
    append_condition,
    codes_of,
    condition_on,
    copy_condition,
    copy_rule,
    is_among,
    is_known,
    list_code,
)
from yails_stream.yails.kernels.records import AMONG, BETWEEN, FIRST_CATEGORY, NONE, TEXT, Doubles

DRAFT, MOVED = range(2)  # the draft's slots
MOVES_PER_CONDITION = 8
MIN_GAIN = 1e-6
MAX_LISTED = 3  # the search grows a list of values no further
TOGGLED = -2  # in place of a move's highest bin: a list gains or loses the lowest


@kernel
def climb(theory: Theory, cells: Doubles) -> bool:
    """Take the best move until quality stops rising. Tell whether that gave another rule."""
    state, draft = theory.state, theory.draft
    find_condition_rows(theory, draft, DRAFT)
    correct, covered = _cover_without(theory, NONE)
    theory.move_quality = -1.0
    if draft.n_conditions[DRAFT]:
        theory.move_quality = quality(theory, draft.label[DRAFT], correct, covered)
    n_moves = 0
    while n_moves < MOVES_PER_CONDITION * state.max_conditions:
        theory.move_column = NONE
        _try_moves(theory, cells)
        if theory.move_column == NONE:
            break
        _make_move(theory, theory.move_column, theory.move_low, theory.move_high)
        n_moves += 1
    if theory.must_cover:
        _drop_idle_conditions(theory)
    return n_moves > 0 and draft.n_conditions[DRAFT] > 0


@small_kernel
def _try_moves(theory: Theory, cells: Doubles) -> None:
    state, draft = theory.state, theory.draft
    length, failed = draft.n_conditions[DRAFT], outcomes(draft, DRAFT, cells)[2]
    for index in range(length):
        column, others_hold = draft.conditions[DRAFT, index].column, not failed & ~(1 << index)
        if others_hold or not theory.must_cover:
            correct, covered = _cover_without(theory, index)
            if length > 1:
                _consider(theory, column, NONE, NONE, correct, covered, others_hold)
            _try_column(theory, column, cells[column], others_hold)
    if length < state.max_conditions and not (failed and theory.must_cover):
        _cover_without(theory, NONE)
        for column in range(state.n_columns):
            is_usable = is_known(cells[column]) and state.columns[column].reading != TEXT
            if is_usable and condition_on(draft, DRAFT, column) == NONE:
                _try_column(theory, column, cells[column], not failed)


@kernel
def _cover_without(theory: Theory, left_out: int) -> tuple[int, int]:
    """Find the examples of the draft without one condition. Count those of its class, and all."""
    bits.copy(theory.rows, theory.all_rows)
    for index in range(theory.draft.n_conditions[DRAFT]):
        if index != left_out:
            bits.both(theory.rows, theory.rows, theory.condition_rows[index])
    bits.both(theory.more_rows, theory.rows, theory.rows_of_class[theory.draft.label[DRAFT]])
    return _count(theory, theory.rows)


@small_kernel
def _count(theory: Theory, rows: Bits) -> tuple[int, int]:
    """Count which of some rows `_cover_without` found. The two counts share a word, for speed."""
    counts = spread(0)
    for block in range(len(rows) // WIDTH):
        counts += popcounts(load(rows, block) & load(theory.more_rows, block)) << 32
        counts += popcounts(load(rows, block) & load(theory.rows, block))
    both = int(total(counts))
    return both >> 32, both & 0xFFFFFFFF


@kernel
def _try_column(theory: Theory, column: int, cell: float, others_hold: bool) -> None:
    """Consider each category, and each interval that keeps one of the present bounds."""
    bins, counts, draft = theory.state.bins, theory.histogram, theory.draft
    start, stop = int(bins.start[column]), int(bins.start[column + 1])
    for place in range(start + FIRST_CATEGORY, stop):
        counts[place, 0], counts[place, 1] = _count(theory, theory.rows_in_bin[place])
    own, may_hold = start + bin_of(bins, column, cell), is_unknown(cell)
    first_range = start + bins.first_range[column]
    for place in range(start + FIRST_CATEGORY, first_range):
        holds = others_hold and (may_hold or own == place)
        _consider(theory, column, place, place, counts[place, 0], counts[place, 1], holds)

    low, high, index = first_range, stop - 1, condition_on(draft, DRAFT, column)
    if index != NONE and draft.conditions[DRAFT, index].test != BETWEEN:
        _try_list(theory, index, cell, others_hold)
    elif index != NONE:
        low = start + bin_of(bins, column, draft.conditions[DRAFT, index].lower)
        high = start + bin_of(bins, column, draft.conditions[DRAFT, index].upper)
    correct = covered = 0
    for place in range(low, stop):
        correct, covered = correct + counts[place, 0], covered + counts[place, 1]
        holds = others_hold and (may_hold or low <= own <= place)
        _consider(theory, column, low, place, correct, covered, holds)
    correct = covered = 0
    for place in range(high, first_range - 1, -1):
        correct, covered = correct + counts[place, 0], covered + counts[place, 1]
        holds = others_hold and (may_hold or place <= own <= high)
        _consider(theory, column, place, high, correct, covered, holds)


@kernel
def _try_list(theory: Theory, index: int, cell: float, others_hold: bool) -> None:
    """List one value more, or one fewer. The paper has no lists, so only a given one is adapted."""
    bins, counts, draft = theory.state.bins, theory.histogram, theory.draft
    column, codes = draft.conditions[DRAFT, index].column, codes_of(draft, DRAFT, index)
    is_given = len(codes) > 1 or draft.conditions[DRAFT, index].test != AMONG
    correct, covered = _count(theory, theory.condition_rows[index])
    start, is_met = bins.start[column], allows(draft, DRAFT, index, cell)
    for place in range(start + FIRST_CATEGORY, start + bins.first_range[column] * is_given):
        code = bits.float_bits(bins.cells[place])
        if len(codes) > 1 if is_among(codes, code) else len(codes) < MAX_LISTED:
            sign = -1 if allows(draft, DRAFT, index, bins.cells[place]) else 1
            holds = others_hold and (is_unknown(cell) or is_met != (bits.float_bits(cell) == code))
            right, matched = correct + sign * counts[place, 0], covered + sign * counts[place, 1]
            _consider(theory, column, place, TOGGLED, right, matched, holds)


@small_kernel
def _consider(
    theory: Theory, column: int, low: int, high: int, correct: int, covered: int, holds: bool
) -> None:
    """A move allows the bins from `low` to `high`, or drops a condition if those are NONE."""
    if correct and holds == theory.must_cover:
        found = quality(theory, theory.draft.label[DRAFT], correct, covered)
        if found > theory.move_quality + MIN_GAIN:
            theory.move_quality, theory.move_column = found, column
            theory.move_low, theory.move_high = low, high


@kernel
def _make_move(theory: Theory, column: int, low: int, high: int) -> None:
    bins, draft = theory.state.bins, theory.draft
    index = condition_on(draft, DRAFT, column)
    draft.n_conditions[MOVED], draft.label[MOVED] = 0, draft.label[DRAFT]
    for other in range(draft.n_conditions[DRAFT]):
        if other != index:
            copy_condition(draft, DRAFT, other, draft, MOVED)
    length, first_range = draft.n_conditions[MOVED], bins.start[column] + bins.first_range[column]
    n_codes = draft.conditions[MOVED, length - 1].stop if length else 0
    if low >= first_range:
        condition = draft.conditions[
            MOVED, append_condition(draft, MOVED, column, BETWEEN, n_codes)
        ]
        condition.lower = bits.next_up(bins.cells[low - 1]) if low > first_range else -math.inf
        condition.upper = bins.cells[high]
    elif high == TOGGLED:
        append_condition(draft, MOVED, column, draft.conditions[DRAFT, index].test, n_codes)
        codes, toggled = codes_of(draft, DRAFT, index), bits.float_bits(bins.cells[low])
        for code in codes:
            if code != toggled:
                list_code(draft, MOVED, length, code)
        if not is_among(codes, toggled):
            list_code(draft, MOVED, length, toggled)
    elif low != NONE:
        append_condition(draft, MOVED, column, AMONG, n_codes)
        list_code(draft, MOVED, length, bits.float_bits(bins.cells[low]))
    copy_rule(draft, MOVED, draft, DRAFT)
    find_condition_rows(theory, draft, DRAFT)


@small_kernel
def _drop_idle_conditions(theory: Theory) -> None:
    """The first move had to add some condition, and later ones may have made it idle."""
    draft = theory.draft
    for index in range(draft.n_conditions[DRAFT] - 1, -1, -1):
        condition = draft.conditions[DRAFT, index]
        is_unbounded = condition.lower == -math.inf and condition.upper == math.inf
        may_go = draft.n_conditions[DRAFT] > 1 or (condition.test == BETWEEN and is_unbounded)
        if may_go and _cover_without(theory, index)[1] == _cover_without(theory, NONE)[1]:
            _make_move(theory, condition.column, NONE, NONE)
