"""The search that both specialises and generalises a draft rule (section 2.1).

A move gives one column a new condition: it adds one, narrows or widens one, or drops one. The
search takes the best move until quality stops rising. Throughout, the draft keeps covering the
example whose bins are given, or keeps excluding it.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, Lanes, load, popcounts, spread, total
from yails_stream.yails.induce.quality import m_estimate, paper_quality
from yails_stream.yails.memory.bins import category_bins, known_bins, numeric_bins, rows_allowed
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import State, random_below
from yails_stream.yails.state.rules import OTHER_BIN, UNKNOWN_BIN, Search, Theory
from yails_stream.yails.state.types import Ints

ANYTHING = -1  # the mask of no condition at all
LOW_HALF = 0xFFFFFFFF  # a tally holds the weight covered here, and the weight correct above it
MIN_GAIN = 1e-6
MIN_STRIDDEN_CUTS = 10
MAX_LISTED = 3  # the search grows a value set no further
MOVES_PER_CONDITION = 8  # of an exhaustive search. A sampled one has 1: the next can go further.


@kernel
def climb(state: State, theory: Theory, bins: Ints) -> bool:
    """Improve the draft in `theory.search`, and return whether it changed."""
    search = theory.search
    bits.copy(search.covered_rows, search.searched_rows)
    everything = _tally_covered(theory)
    search.class_total = everything >> 32
    search.base_rate = search.class_total / max(everything & LOW_HALF, 1)
    for index in range(search.length):
        rows_allowed(
            theory, search.tested[index], search.allowed[index], search.condition_rows[index]
        )
    search.move_quality = _quality(search, _cover_without(theory, NONE)) if search.length else -1.0
    # A sampled search compares columns on every few cuts, and only the winner's on all.
    n_moves, stride = 0, state.tuning.cut_stride if search.is_sampled else 1
    while n_moves < search.length_limit * (1 if search.is_sampled else MOVES_PER_CONDITION):
        search.move_column = NONE
        failed = _failed_conditions(search, bins)
        for index in range(search.length):
            _try_changing(state, theory, bins, failed, index, stride)
        if search.length < search.length_limit and not (failed and search.must_cover):
            _try_adding(state, theory, bins, not failed, stride)
        if search.move_column == NONE:
            break
        if stride > 1:
            _refine_move(state, theory, bins, failed)
        _make_move(theory, search.move_column, search.move_allowed)
        n_moves += 1
    _drop_idle_conditions(theory)
    return n_moves > 0 and search.length > 0


@kernel
def _drop_idle_conditions(theory: Theory) -> None:
    """The first move had to add some condition, and later ones may have made it idle."""
    search = theory.search
    for index in range(search.length - 1, -1, -1):
        column, tally = search.tested[index], _cover_without(theory, NONE)
        droppable = search.length > 1 or search.allowed[index] == numeric_bins(theory, column)
        if droppable and search.must_cover and _cover_without(theory, index) == tally:
            _make_move(theory, column, ANYTHING)


@small_kernel
def _failed_conditions(search: Search, bins: Ints) -> int:
    failed = 0
    for index in range(search.length):
        failed |= (not _meets(search.allowed[index], bins[search.tested[index]])) << index
    return failed


@small_kernel
def _meets(allowed: int, own_bin: int) -> bool:
    """Only a rule that covers the example in spite of its unknown values is ever adapted."""
    return bool((allowed | 1 << UNKNOWN_BIN) >> own_bin & 1)


@small_kernel
def _permitted(search: Search, own_bin: int, others_met: bool) -> tuple[int, int]:
    """Return a mask, and what a condition's bits under it must be for the example's sake."""
    if search.must_cover:
        return (0, 0) if own_bin == UNKNOWN_BIN else (1 << own_bin, 1 << own_bin)
    if not others_met:
        return 0, 0
    return (0, 1) if own_bin == UNKNOWN_BIN else (1 << own_bin, 0)


@kernel
def _try_changing(
    state: State, theory: Theory, bins: Ints, failed: int, index: int, stride: int
) -> None:
    search = theory.search
    column, others_met = search.tested[index], not failed & ~(1 << index)
    if others_met or not search.must_cover:
        permitted = _permitted(search, bins[column], others_met)
        rest = _cover_without(theory, index)
        if search.length > 1:
            _consider(search, column, ANYTHING, rest, permitted)
        _try_column(state, theory, column, search.allowed[index], permitted, stride)


@kernel
def _try_adding(state: State, theory: Theory, bins: Ints, all_met: bool, stride: int) -> None:
    search = theory.search
    _cover_without(theory, NONE)
    for drawn in range(search.n_drawn):
        if search.is_sampled:
            other = drawn + random_below(state, search.n_usable - drawn)
            search.usable[drawn], search.usable[other] = search.usable[other], search.usable[drawn]
        column = search.usable[drawn]
        if _position_in_draft(search, column) == NONE:
            permitted = _permitted(search, bins[column], all_met)
            _try_column(state, theory, column, known_bins(theory, column), permitted, stride)


@kernel
def _refine_move(state: State, theory: Theory, bins: Ints, failed: int) -> None:
    search, column = theory.search, theory.search.move_column
    if theory.n_cuts[column] < MIN_STRIDDEN_CUTS:
        return
    index = _position_in_draft(search, column)
    if index == NONE:  # the covered rows are still those of the whole draft
        permitted = _permitted(search, bins[column], not failed)
        _try_column(state, theory, column, known_bins(theory, column), permitted, 1)
    else:
        _try_changing(state, theory, bins, failed, index, 1)


@kernel
def _cover_without(theory: Theory, left_out: int) -> int:
    """Let the covered rows be those of the draft without one condition, and tally them."""
    search = theory.search
    bits.copy(search.covered_rows, search.searched_rows)
    for index in range(search.length):
        if index != left_out:
            bits.both(search.covered_rows, search.covered_rows, search.condition_rows[index])
    return _tally_covered(theory)


@kernel
def _tally_covered(theory: Theory) -> int:
    search = theory.search
    bits.both(search.correct_rows, search.covered_rows, theory.window.rows_of_class[search.label])
    return _tally(search, search.covered_rows)


@small_kernel
def _tally(search: Search, rows: Bits) -> int:
    """Weigh those of `rows` that are covered, and those that have the draft's class too."""
    tallies = spread(0)
    for block in range(len(rows) // WIDTH):
        tallies += _tally_block(search, load(rows, block), block)
    return int(total(tallies))


@small_kernel
def _tally_bins(search: Search, rows_in_bin: Bits, first: int, last: int) -> int:
    tallies = spread(0)
    for block in range(rows_in_bin.shape[1] // WIDTH):
        rows = load(rows_in_bin[first], block)
        for position in range(first + 1, last + 1):
            rows |= load(rows_in_bin[position], block)
        tallies += _tally_block(search, rows, block)
    return int(total(tallies))


@small_kernel
def _tally_block(search: Search, rows: Lanes, block: int) -> Lanes:
    n_covered = popcounts(rows & load(search.covered_rows, block))
    n_correct = popcounts(rows & load(search.correct_rows, block))
    return (n_covered + (n_correct << 32)) * load(search.word_weights, block)


@kernel
def _try_column(
    state: State, theory: Theory, column: int, current: int, permitted: tuple[int, int], stride: int
) -> None:
    """Consider the conditions on a column that are one move away from `current`."""
    search, rows_in_bin = theory.search, theory.window.rows_in_bin[column]
    search.effort += bits.popcount(known_bins(theory, column))
    if theory.n_categories[column]:
        tally = 0
        for position in range(OTHER_BIN - theory.n_categories[column], OTHER_BIN):
            own = search.histogram[position] = _tally(search, rows_in_bin[position])
            tally += own * (current >> position & 1)
            # On a tie the first wins: `= yes` before `!= no`.
            _consider(search, column, 1 << position, own, permitted)
        if current >> OTHER_BIN & 1:
            tally += _tally(search, rows_in_bin[OTHER_BIN])
            tally += _tally_bins(search, rows_in_bin, 0, theory.n_cuts[column])
        _try_value_sets(theory, column, current, tally, permitted)
    only_above = bool(search.counts_only_above and state.columns[column].is_count)
    own_stride = stride if theory.n_cuts[column] >= MIN_STRIDDEN_CUTS else 1
    _try_intervals(theory, column, current, permitted, only_above, own_stride)


@small_kernel
def _try_intervals(
    theory: Theory,
    column: int,
    current: int,
    permitted: tuple[int, int],
    only_above: bool,
    stride: int,
) -> None:
    """Move the upper bound to the end of each run of `stride` bins, and then the lower."""
    search, n_bins = theory.search, theory.n_cuts[column] + 1
    if current & ~numeric_bins(theory, column):
        current = numeric_bins(theory, column)
    start = bits.lowest_bit(current)
    stop = start + bits.popcount(current)
    n_runs = first = lowest_run = n_runs_below_stop = 0
    while first < n_bins:  # runs end at the present bounds too
        end = min(first + stride, start if first < start else stop if first < stop else n_bins)
        search.histogram[n_runs] = _tally_bins(
            search, theory.window.rows_in_bin[column], first, end - 1
        )
        search.runs[n_runs] = (1 << end) - (1 << first)
        n_runs, first = n_runs + 1, end
        lowest_run += end <= start
        n_runs_below_stop += end <= stop
    allowed, tally = 0, 0
    for run in range(lowest_run, 0 if only_above else n_runs):
        allowed, tally = allowed | search.runs[run], tally + search.histogram[run]
        _consider(search, column, allowed, tally, permitted)
    allowed, tally = 0, 0
    for run in range(n_runs_below_stop - 1, only_above - 1, -1):
        allowed, tally = allowed | search.runs[run], tally + search.histogram[run]
        _consider(search, column, allowed, tally, permitted)


@small_kernel
def _try_value_sets(
    theory: Theory, column: int, current: int, tally: int, permitted: tuple[int, int]
) -> None:
    """List one more value, or one fewer."""
    search, negated = theory.search, current >> OTHER_BIN & 1
    listed = category_bins(theory, column) & (~current if negated else current)
    n_listed = bits.popcount(listed)
    if not (negated or n_listed):
        return
    # The paper has no value sets, so an exhaustive search only adapts those that it was given.
    may_grow = n_listed < MAX_LISTED and (search.is_sampled or n_listed + negated >= 2)
    for position in range(OTHER_BIN - theory.n_categories[column], OTHER_BIN):
        if listed >> position & 1:
            if n_listed == 1:
                continue
        elif not may_grow or not theory.categories[column, position]:  # a freed bin has no name
            continue
        change = search.histogram[position] * (-1 if current >> position & 1 else 1)
        _consider(search, column, current ^ 1 << position, tally + change, permitted)


@small_kernel
def _consider(
    search: Search, column: int, allowed: int, tally: int, permitted: tuple[int, int]
) -> None:
    if allowed & permitted[0] == permitted[1] and tally >> 32:
        quality = _quality(search, tally)
        if quality > search.move_quality + MIN_GAIN:
            search.move_column, search.move_allowed, search.move_quality = column, allowed, quality


@small_kernel
def _quality(search: Search, tally: int) -> float:
    correct, covered = float(tally >> 32), float(tally & LOW_HALF)
    if search.by_paper_quality:
        return paper_quality(correct, covered, search.class_total)
    return m_estimate(correct, covered, search.base_rate, search.smoothing)


@small_kernel
def _position_in_draft(search: Search, column: int) -> int:
    for index in range(search.length):
        if search.tested[index] == column:
            return index
    return NONE


@kernel
def _make_move(theory: Theory, column: int, allowed: int) -> None:
    search = theory.search
    index = _position_in_draft(search, column)
    if index == NONE:
        index = search.length
        search.length += 1
    if allowed == ANYTHING:  # the last condition takes the dropped one's place
        search.length -= 1
        column, allowed = search.tested[search.length], search.allowed[search.length]
    search.tested[index], search.allowed[index] = column, allowed
    rows_allowed(theory, column, allowed, search.condition_rows[index])
