"""Keep each feature's bins fitted to the window, one small change at a time.

A crowded numeric bin is split, and two sparse neighbours are merged to make room. Mistakes count as
crowding, so bins are finest where the classes change. A split changes no rule, and cuts that rules
use are the last to go, so a steady stream keeps its thresholds.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.rules.thresholds import short_threshold
from yails_stream.yails.kernels import theory
from yails_stream.yails.kernels.bins import bin_of, known_bins, numeric_bins
from yails_stream.yails.kernels.state import OTHER_BIN, UNKNOWN_BIN, State, Work, random_below
from yails_stream.yails.kernels.window import n_rows, newest_row

MAX_CUTS = 39
CROWDED, OVERCROWDED = 1.2, 3.0  # times the even load: enough to take a free cut, or another's
SAMPLE_SIZE = 16


@kernel
def refit_bins(state: State, work: Work) -> bool:
    """Refine the bins that the newest example fell in. Return whether any changed."""
    n_mistakes = bits.count(state.mistakes)
    mistake_load = n_rows(state) / (n_mistakes + 8)  # together they weigh about as much as all rows
    even_load = (n_rows(state) + mistake_load * n_mistakes) / (MAX_CUTS + 1)
    changed = False
    for feature in range(state.n_features):
        position = work.bins[feature]
        if position <= state.n_cuts[feature]:
            limit = even_load * (CROWDED if state.n_cuts[feature] < MAX_CUTS else OVERCROWDED)
            if _load(state, feature, position, mistake_load) >= limit and _looks_mixed(
                state, feature, position
            ):
                changed |= _split(state, work, feature, position, mistake_load)
        elif position == OTHER_BIN:
            changed |= _admit_if_frequent(state, work, feature)
    return changed


@kernel
def _load(state: State, feature: int, position: int, mistake_load: float) -> float:
    rows = state.rows_in_bin[feature, position]
    return bits.count(rows) + mistake_load * bits.count_both(rows, state.mistakes)


@kernel
def _looks_mixed(state: State, feature: int, position: int) -> bool:
    """Tell from a few rows whether a bin holds several values; a sparse feature's zeros do not."""
    rows, value, n_seen = (
        state.rows_in_bin[feature, position],
        state.values[newest_row(state), feature],
        0,
    )
    for word in range(len(rows)):
        if rows[word] and n_seen < 4:
            n_seen += 1
            if state.values[word * 64 + bits.lowest_bit(rows[word]), feature] != value:
                return True
    return False


@kernel
def _split(state: State, work: Work, feature: int, position: int, mistake_load: float) -> bool:
    cut = _middle_cut(state, work, feature, position)
    if math.isnan(cut):
        return False
    if state.n_cuts[feature] >= MAX_CUTS:
        spare = _cheapest_cut(state, feature, mistake_load)
        merged = _load(state, feature, spare, mistake_load) + _load(
            state, feature, spare + 1, mistake_load
        )
        if merged > 0.7 * _load(state, feature, position, mistake_load):
            return False
        _remove_cut(state, work, feature, spare)
    insert_cut(state, work, feature, cut)
    return True


@kernel
def _middle_cut(state: State, work: Work, feature: int, position: int) -> float:
    """Return a short number near a bin's median that parts its values, or NaN."""
    n_members = bits.list_members(state.rows_in_bin[feature, position], work.members)
    sample, size = work.sample, min(n_members, SAMPLE_SIZE) + 1
    for index in range(size):
        row = work.members[(index - 1) * n_members // (size - 1)] if index else newest_row(state)
        while index and sample[index - 1] > state.values[row, feature]:
            sample[index] = sample[index - 1]
            index -= 1
        sample[index] = state.values[row, feature]
    middle = size >> 1
    for reach in range(size >> 3, size):
        below, above = sample[max(middle - 1 - reach, 0)], sample[min(middle + reach, size - 1)]
        if below < above:
            return float(short_threshold(below, above))
    return math.nan


@kernel
def _cheapest_cut(state: State, feature: int, mistake_load: float) -> int:
    """Return the cut that would be missed least: between light bins, and used by few rules."""
    cheapest, lowest, load_above = 0, math.inf, _load(state, feature, 0, mistake_load)
    refusing = state.rules_refusing[feature]
    for cut in range(state.n_cuts[feature]):
        load_below, load_above = load_above, _load(state, feature, cut + 1, mistake_load)
        n_users = 0
        for word in range(len(state.alive)):
            users = refusing[cut, word] ^ refusing[cut + 1, word]
            n_users += bits.popcount(users) + 10 * bits.popcount(users & state.foreground[word])
        cost = load_below + load_above + 0.3 * n_users * min(load_below, load_above)
        if cost < lowest:
            cheapest, lowest = cut, cost
    return cheapest


@kernel
def insert_cut(state: State, work: Work, feature: int, cut: float) -> None:
    """Split a bin in two. Every rule treats both halves as it did the whole."""
    if not _has_free_bin(state, feature):
        _release_category(state, work, feature, OTHER_BIN - state.n_categories[feature])
        state.n_categories[feature] -= 1
    position = bin_of(state, feature, cut)
    _shift_conditions(state, work, feature, numeric_bins(state, feature) & -1 << position, True)
    for above in range(state.n_cuts[feature], position - 1, -1):
        _copy_bin(state, feature, above, above + 1)
    state.cuts[feature, position] = cut
    state.n_cuts[feature] += 1
    _sort_rows(state, work, feature, position, position + 1)


@kernel
def _remove_cut(state: State, work: Work, feature: int, cut: int) -> None:
    """Merge two bins. A rule that told them apart now treats both as it did the fuller."""
    rows, last = state.rows_in_bin[feature], state.n_cuts[feature]
    upper_is_fuller = bits.count(rows[cut + 1]) > bits.count(rows[cut])
    _treat_alike(state, work, feature, cut + (not upper_is_fuller), cut + upper_is_fuller)
    _shift_conditions(state, work, feature, numeric_bins(state, feature) & -2 << cut, False)
    bits.unite(rows[cut + 1], rows[cut])
    for above in range(cut, last):
        _copy_bin(state, feature, above + 1, above)
    bits.clear(rows[last])
    bits.copy(state.rules_refusing[feature, last], state.rules_refusing[feature, UNKNOWN_BIN])
    state.n_cuts[feature] -= 1


@kernel
def _copy_bin(state: State, feature: int, source: int, target: int) -> None:
    bits.copy(state.rows_in_bin[feature, target], state.rows_in_bin[feature, source])
    bits.copy(state.rules_refusing[feature, target], state.rules_refusing[feature, source])
    state.cuts[feature, target] = state.cuts[feature, source]


@kernel
def _shift_conditions(state: State, work: Work, feature: int, moving: int, up: bool) -> None:
    """Some numeric bins move by one place. Move their bits in every condition on the feature."""
    touched = moving | (moving << 1 if up else moving >> 1)
    for member in range(
        bits.list_members(state.rules_refusing[feature, UNKNOWN_BIN], work.members)
    ):
        rule = work.members[member]
        index = theory.condition_on(state, rule, feature)
        allowed = state.allowed[rule, index]
        # Going up, the lowest of them also stays where it was: it is the bin being split.
        moved = (
            (allowed & moving) << 1 | allowed & moving & -moving if up else (allowed & moving) >> 1
        )
        state.allowed[rule, index] = allowed & ~touched | moved


@kernel
def _sort_rows(state: State, work: Work, feature: int, source: int, target: int) -> None:
    """Move to a new bin the rows of `source` that now belong there."""
    rows = state.rows_in_bin[feature]
    bits.clear(rows[target])
    for member in range(bits.list_members(rows[source], work.members)):
        row = work.members[member]
        bits.put(rows[target], row, bin_of(state, feature, state.values[row, feature]) == target)
    bits.subtract(rows[source], rows[target])


@kernel
def _treat_alike(state: State, work: Work, feature: int, position: int, model: int) -> None:
    """Make every rule treat a bin as it does `model`. One whose condition loses its sense goes."""
    state.revision += 1
    refusing = state.rules_refusing[feature]
    for word in range(len(work.rules)):
        work.rules[word] = refusing[position, word] ^ refusing[model, word]
    for member in range(bits.list_members(work.rules, work.members)):
        rule = work.members[member]
        index = theory.condition_on(state, rule, feature)
        allowed = state.allowed[rule, index] ^ 1 << position
        if (
            not allowed
            or allowed == numeric_bins(state, feature)
            or allowed == known_bins(state, feature)
        ):
            theory.remove(state, rule)
        else:
            state.allowed[rule, index] = allowed
            theory.enter(state, work, rule)


@kernel
def _admit_if_frequent(state: State, work: Work, feature: int) -> bool:
    """Give the newest example's category a bin: a free one, or that of a much rarer category."""
    code = bits.float_bits(state.values[newest_row(state), feature])
    if _has_free_bin(state, feature):
        add_category(state, work, feature, code)
        return True
    if random_below(state, 16):  # counting is slow, and a frequent category soon comes again
        return False
    frequency = 0
    for member in range(bits.list_members(state.rows_in_bin[feature, OTHER_BIN], work.members)):
        frequency += bits.float_bits(state.values[work.members[member], feature]) == code
    rarest, lowest = OTHER_BIN, frequency >> 1
    for position in range(OTHER_BIN - state.n_categories[feature], OTHER_BIN):
        rival = bits.count(state.rows_in_bin[feature, position])
        if rival < lowest:
            rarest, lowest = position, rival
    if rarest != OTHER_BIN:
        _release_category(state, work, feature, rarest)
        _assign_category(state, work, feature, rarest, code)
    return rarest != OTHER_BIN


@small_kernel
def _has_free_bin(state: State, feature: int) -> bool:
    return bool(state.n_cuts[feature] + 1 + state.n_categories[feature] < OTHER_BIN)


@kernel
def add_category(state: State, work: Work, feature: int, code: int) -> None:
    state.n_categories[feature] += 1
    _assign_category(state, work, feature, OTHER_BIN - state.n_categories[feature], code)


@kernel
def _assign_category(state: State, work: Work, feature: int, position: int, code: int) -> None:
    """Until now the category was one of the others, and every rule goes on treating it so."""
    state.categories[feature, position] = code
    bits.copy(state.rules_refusing[feature, position], state.rules_refusing[feature, OTHER_BIN])
    _sort_rows(state, work, feature, OTHER_BIN, position)
    for member in range(
        bits.list_members(state.rules_refusing[feature, UNKNOWN_BIN], work.members)
    ):
        rule = work.members[member]
        index = theory.condition_on(state, rule, feature)
        state.allowed[rule, index] |= (state.allowed[rule, index] >> OTHER_BIN & 1) << position


@kernel
def _release_category(state: State, work: Work, feature: int, position: int) -> None:
    _treat_alike(state, work, feature, position, OTHER_BIN)
    bits.unite(state.rows_in_bin[feature, OTHER_BIN], state.rows_in_bin[feature, position])
    bits.clear(state.rows_in_bin[feature, position])
