"""The one search: grow a rule that an example meets, a condition at a time, on a sample.

Each example of the sample has a gain and a weight. A rule's quality is either the m-estimate of
its gain per weight or, where the gains are residuals, the loss that a Newton step on it would save.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import histograms
from yails_stream.yails.kernels.bins import bins_of
from yails_stream.yails.kernels.chance import random_below
from yails_stream.yails.kernels.conditions import (
    append_condition,
    condition_on,
    copy_rule,
    list_code,
)
from yails_stream.yails.kernels.records import (
    AMONG,
    BETWEEN,
    FIRST_CATEGORY,
    KNOWN,
    NONE,
    NOT_AMONG,
    OTHER_BIN,
    TEXT,
    UNKNOWN,
    UNKNOWN_BIN,
    Search,
    Shorts,
    State,
)

GROWING, FOUND = range(2)  # the draft's slots
MAX_STEPS = 8  # so a rule lists at most this many values
SAMPLE_SIZE = 512  # of the latest examples, and of the hard ones. It is a power of two.
MAX_DRAWN = 32  # columns per step
MIN_GAIN = 1.001


@small_kernel
def add_example(state: State, row: int, gain: float, weight: float) -> None:
    sample, example = state.search.sample, state.search.n_listed
    bins_of(state, row)
    sample.rows[example], sample.listed[example] = row, example
    sample.gains[example], sample.weights[example] = gain, weight
    state.search.n_listed += 1


@kernel
def grow(state: State, row: int) -> bool:
    """Leave a rule for a row's class in the draft's slot FOUND. Tell whether there is one."""
    search, draft, seed = state.search, state.search.draft, bins_of(state, row)
    sample, gain, weight = search.sample, 1e-9, 1e-9
    for example in range(search.n_listed):
        gain, weight = gain + sample.gains[example], weight + sample.weights[example]
    search.base_rate = gain / weight
    search.quality = 0.0 if search.by_residual else search.base_rate
    draft.label[GROWING], draft.n_conditions[GROWING] = state.memory.labels[row], 0
    for _ in range(state.tuning.n_steps):
        columns, search.column = sample.columns[: _draw_columns(state)], NONE
        histograms.fill(state, sample, sample.listed[: search.n_listed], columns)
        for column in columns:
            _try_column(state, column, seed[column])
        if search.column != NONE:
            _write_step(state, seed)
            if _keep_covered(state):
                break
        elif draft.n_conditions[GROWING]:
            break
    copy_rule(draft, GROWING, draft, FOUND)
    return draft.n_conditions[FOUND] > 0


@kernel
def _draw_columns(state: State) -> int:
    """Each step sees some of the columns, so that repeated searches find different rules."""
    columns, draft, n_usable = state.search.sample.columns, state.search.draft, 0
    if draft.n_conditions[GROWING] == state.max_conditions:
        for index in range(draft.n_conditions[GROWING]):
            columns[index] = draft.conditions[GROWING, index].column
        return draft.n_conditions[GROWING]
    for column in range(state.n_columns):
        columns[n_usable] = column
        n_usable += state.columns[column].reading != TEXT
    n_drawn = min(max(int(state.tuning.column_share * n_usable + 0.5), 2), n_usable, MAX_DRAWN)
    for index in range(n_drawn):
        other = index + random_below(state, n_usable - index)
        columns[index], columns[other] = columns[other], columns[index]
    return n_drawn


@kernel
def _try_column(state: State, column: int, own: int) -> None:
    """Consider every step on a column that keeps the example's `own` bin."""
    search, bins, places = state.search, state.bins, state.search.sample.occupied
    search.sample.sums[bins.start[column] + own] += 1e-9j  # so that it is among the occupied
    first_known, first_number, n_found = histograms.tally_column(state, search.sample, column)
    first_range, last = bins.first_range[column], bins.start[column + 1] - bins.start[column] - 1
    is_count = state.columns[column].is_count  # then an absent value is 0, and not unknown
    if own == UNKNOWN_BIN:
        if not is_count:
            _consider(search, 0, 1, NONE, column, UNKNOWN_BIN, UNKNOWN_BIN)
        return
    if first_known and is_count and own >= first_range:
        _consider(search, first_number, n_found, NONE, column, first_range, last)
    for index in range(first_known, first_number if own < first_range else 0):
        if places[index] == own and own != OTHER_BIN:  # on a tie, `= yes` comes before `!= no`
            _consider(search, index, index + 1, NONE, column, own, own)
    if first_known and not is_count:
        _consider(search, first_known, n_found, NONE, column, OTHER_BIN, last)
    for index in range(first_known, first_number if own < first_range else 0):
        if places[index] != own and places[index] != OTHER_BIN:
            _consider(search, first_known, n_found, index, column, OTHER_BIN, last)
    for index in range(first_number + 1, n_found if own >= first_range else 0):
        cut = (places[index - 1] + places[index] - 1) >> 1  # in the middle of any empty bins
        if places[index] <= own:
            _consider(search, index, n_found, NONE, column, cut + 1, last)
        else:
            _consider(search, first_number, index, NONE, column, first_range, cut)


@small_kernel
def _consider(
    search: Search, first: int, stop: int, left_out: int, column: int, low: int, high: int
) -> None:
    """Consider keeping a run of the occupied bins but for one, which lie from `low` to `high`."""
    below = search.sample.below
    sums = below[stop] - below[first]
    if left_out != NONE:
        sums -= below[left_out + 1] - below[left_out]
    gain, weight = sums.real, sums.imag
    earned = gain * abs(gain) if search.by_residual else gain + search.smoothing * search.base_rate
    if earned > search.quality * MIN_GAIN * (weight + search.smoothing):
        search.quality = earned / (weight + search.smoothing)
        search.column, search.low, search.high = column, low, high
        search.excluded = NONE if left_out == NONE else search.sample.occupied[left_out]


@kernel
def _write_step(state: State, seed: Shorts) -> None:
    """Add the best step to the draft, in exact values. It may narrow a condition that is there."""
    search, draft, column = state.search, state.search.draft, state.search.column
    cells = state.bins.cells[state.bins.start[column] : state.bins.start[column + 1]]
    index = condition_on(draft, GROWING, column)
    if index == NONE:
        first_code = draft.n_conditions[GROWING] * MAX_STEPS
        index = append_condition(draft, GROWING, column, KNOWN, first_code)
    condition, first_range = draft.conditions[GROWING, index], state.bins.first_range[column]
    if search.low >= first_range:
        condition.test = BETWEEN
        if search.low > first_range:
            condition.lower = bits.next_up(cells[search.low - 1])
        condition.upper = min(condition.upper, cells[search.high])
        condition.or_absent = (
            state.columns[column].is_count and condition.lower <= 0 <= condition.upper
        )
    elif search.excluded != NONE:
        condition.test = NOT_AMONG
        list_code(draft, GROWING, index, bits.float_bits(cells[search.excluded]))
    elif search.low >= FIRST_CATEGORY:
        condition.test, condition.stop = AMONG, condition.first
        list_code(draft, GROWING, index, bits.float_bits(cells[seed[column]]))
    elif search.low == UNKNOWN_BIN:
        condition.test = UNKNOWN


@kernel
def _keep_covered(state: State) -> bool:
    """Keep the examples that the step does. Tell whether none of them is left to be rid of."""
    search, sample, n_kept, is_pure = state.search, state.search.sample, 0, True
    column, low, high, excluded = search.column, search.low, search.high, search.excluded
    for example in sample.listed[: search.n_listed]:
        sample.listed[n_kept], place = example, state.memory.bins[sample.rows[example], column]
        is_kept = (low <= place) & (place <= high) & (place != excluded)
        is_pure &= (sample.gains[example] > 0) | (not is_kept)
        n_kept += is_kept
    search.n_listed = n_kept
    return is_pure
