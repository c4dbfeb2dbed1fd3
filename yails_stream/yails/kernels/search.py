"""The search that both specialises and generalises a draft rule (section 2.1).

A move gives one feature a new condition: it adds one, narrows or widens one, or drops one. The
search takes the best move until quality stops rising. Throughout, the draft keeps covering the
example at hand, or keeps excluding it.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, load, popcounts, spread, total
from yails_stream.yails.kernels.bins import category_bins, known_bins, numeric_bins, rows_allowed
from yails_stream.yails.kernels.quality import m_estimate, paper_quality
from yails_stream.yails.kernels.state import (
    EXHAUSTIVE,
    NONE,
    OTHER_BIN,
    PAPER,
    SAMPLED,
    UNKNOWN_BIN,
    State,
    Work,
    random_below,
)

ANYTHING = -1  # the mask of no condition at all
LOW_HALF = 0xFFFFFFFF  # a tally holds the weight covered here, and the weight correct above it
MIN_GAIN = 1e-6
MAX_LISTED = 3  # the search grows a value set no further


@kernel
def climb(state: State, work: Work) -> bool:
    """Improve the draft, and return whether it changed."""
    bits.copy(work.rows, work.searched_rows)
    everything = _tally_rows(state, work)
    work.class_total = everything >> 32
    work.base_rate = work.class_total / (everything & LOW_HALF)
    for index in range(work.draft_length):
        rows_allowed(
            state, work.draft_tested[index], work.draft_allowed[index], work.condition_rows[index]
        )
    work.move_quality = (
        _quality(state, work, _cover_without(state, work, NONE)) if work.draft_length else -1.0
    )
    # A sampled search may well stop early: a later one can take its rule further.
    n_moves, max_moves = 0, work.length_limit * (1 if state.search == SAMPLED else 8)
    while n_moves < max_moves:
        work.move_feature = NONE
        failed = _failed_conditions(work)
        _try_changing(state, work, failed)
        if work.draft_length < work.length_limit and not (failed and work.must_cover):
            _try_adding(state, work, not failed)
        if work.move_feature == NONE:
            break
        _make_move(state, work)
        n_moves += 1
    _drop_idle_conditions(state, work)
    return n_moves > 0 and work.draft_length > 0


@kernel
def _drop_idle_conditions(state: State, work: Work) -> None:
    """The first move had to add some condition, and later ones may have made it idle."""
    for index in range(work.draft_length - 1, -1, -1):
        feature, tally = work.draft_tested[index], _cover_without(state, work, NONE)
        droppable = work.draft_length > 1 or work.draft_allowed[index] == numeric_bins(
            state, feature
        )
        if droppable and work.must_cover and _cover_without(state, work, index) == tally:
            work.move_feature, work.move_allowed = feature, ANYTHING
            _make_move(state, work)


@small_kernel
def _failed_conditions(work: Work) -> int:
    failed = 0
    for index in range(work.draft_length):
        failed |= (not _meets(work, work.draft_tested[index], work.draft_allowed[index])) << index
    return failed


@small_kernel
def _meets(work: Work, feature: int, allowed: int) -> bool:
    """Only a rule that covers the example in spite of its unknown values is ever adapted."""
    return bool((allowed | 1 << UNKNOWN_BIN) >> work.bins[feature] & 1)


@kernel
def _try_changing(state: State, work: Work, failed: int) -> None:
    for index in range(work.draft_length):
        others_met = not failed & ~(1 << index)
        if others_met or not work.must_cover:
            rest = _cover_without(state, work, index)
            if work.draft_length > 1:
                _consider(state, work, work.draft_tested[index], ANYTHING, rest, others_met)
            _try_feature(
                state, work, work.draft_tested[index], work.draft_allowed[index], others_met
            )


@kernel
def _try_adding(state: State, work: Work, all_met: bool) -> None:
    _cover_without(state, work, NONE)
    for drawn in range(work.n_drawn):
        if state.search == SAMPLED:
            other = drawn + random_below(state, work.n_usable - drawn)
            work.usable[drawn], work.usable[other] = work.usable[other], work.usable[drawn]
        feature = work.usable[drawn]
        if _position_in_draft(work, feature) == NONE:
            _try_feature(state, work, feature, known_bins(state, feature), all_met)


@kernel
def _cover_without(state: State, work: Work, left_out: int) -> int:
    """Set `work.rows` to what the draft covers without one condition, and tally them."""
    bits.copy(work.rows, work.searched_rows)
    for index in range(work.draft_length):
        if index != left_out:
            bits.both(work.rows, work.rows, work.condition_rows[index])
    return _tally_rows(state, work)


@kernel
def _tally_rows(state: State, work: Work) -> int:
    bits.both(work.more_rows, work.rows, state.rows_of_class[work.draft_label])
    return _tally(work, work.rows)


@small_kernel
def _tally(work: Work, rows: Bits) -> int:
    """Weigh those of `rows` that are in `work.rows`, and those that have the draft's class too."""
    tallies = spread(0)
    for block in range(len(rows) // WIDTH):
        n_covered = popcounts(load(rows, block) & load(work.rows, block))
        n_correct = popcounts(load(rows, block) & load(work.more_rows, block))
        tallies += (n_covered + (n_correct << 32)) * load(work.word_weights, block)
    return int(total(tallies))


@kernel
def _try_feature(state: State, work: Work, feature: int, current: int, others_met: bool) -> None:
    """Consider every condition on a feature that is one move away from `current`."""
    remaining, tally = known_bins(state, feature), 0
    work.effort += bits.popcount(remaining)
    while remaining:
        position = bits.lowest_bit(remaining)
        remaining &= remaining - 1
        work.histogram[position] = _tally(work, state.rows_in_bin[feature, position])
        tally += work.histogram[position] * (current >> position & 1)
    # On a tie the first wins: `= yes` before `!= no`.
    for position in range(OTHER_BIN - state.n_categories[feature], OTHER_BIN):
        _consider(state, work, feature, 1 << position, work.histogram[position], others_met)
    _try_value_sets(state, work, feature, current, tally, others_met)
    _try_intervals(state, work, feature, current, others_met)


@small_kernel
def _try_intervals(state: State, work: Work, feature: int, current: int, others_met: bool) -> None:
    """Move the upper bound to every cut, and then the lower."""
    if current & ~numeric_bins(state, feature):
        current = numeric_bins(state, feature)
    first = bits.lowest_bit(current)
    allowed, tally = 0, 0
    for position in range(first, state.n_cuts[feature] + 1):
        allowed, tally = allowed | 1 << position, tally + work.histogram[position]
        _consider(state, work, feature, allowed, tally, others_met)
    allowed, tally = 0, 0
    for position in range(first + bits.popcount(current) - 1, -1, -1):
        allowed, tally = allowed | 1 << position, tally + work.histogram[position]
        _consider(state, work, feature, allowed, tally, others_met)


@small_kernel
def _try_value_sets(
    state: State, work: Work, feature: int, current: int, tally: int, others_met: bool
) -> None:
    """List one more value, or one fewer."""
    negated = current >> OTHER_BIN & 1
    n_listed = bits.popcount(category_bins(state, feature) & (~current if negated else current))
    if not (negated or n_listed):
        return
    # The paper has no value sets, so an exhaustive search only adapts those that it was given.
    may_grow = n_listed < MAX_LISTED and not (state.search == EXHAUSTIVE and n_listed + negated < 2)
    for position in range(OTHER_BIN - state.n_categories[feature], OTHER_BIN):
        included = current >> position & 1
        if may_grow if included == negated else n_listed > 1:
            change = -work.histogram[position] if included else work.histogram[position]
            _consider(state, work, feature, current ^ 1 << position, tally + change, others_met)


@small_kernel
def _consider(
    state: State, work: Work, feature: int, allowed: int, tally: int, others_met: bool
) -> None:
    if (others_met and _meets(work, feature, allowed)) == work.must_cover and tally >> 32:
        quality = _quality(state, work, tally)
        if quality > work.move_quality + MIN_GAIN:
            work.move_feature, work.move_allowed, work.move_quality = feature, allowed, quality


@small_kernel
def _quality(state: State, work: Work, tally: int) -> float:
    correct, covered = float(tally >> 32), float(tally & LOW_HALF)
    if state.quality == PAPER:
        return paper_quality(correct, covered, work.class_total)
    return m_estimate(correct, covered, work.base_rate, work.smoothing)


@small_kernel
def _position_in_draft(work: Work, feature: int) -> int:
    for index in range(work.draft_length):
        if work.draft_tested[index] == feature:
            return index
    return NONE


@kernel
def _make_move(state: State, work: Work) -> None:
    index = _position_in_draft(work, work.move_feature)
    if index == NONE:
        index = work.draft_length
        work.draft_length += 1
    if work.move_allowed == ANYTHING:  # the last condition takes the dropped one's place
        work.draft_length -= 1
        work.move_feature = work.draft_tested[work.draft_length]
        work.move_allowed = work.draft_allowed[work.draft_length]
    work.draft_tested[index], work.draft_allowed[index] = work.move_feature, work.move_allowed
    rows_allowed(state, work.move_feature, work.move_allowed, work.condition_rows[index])
