"""Count what a learned example holds: its categories, pairs and tokens, and its columns."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import scalars, values
from yails_stream.yails.kernels.conditions import is_absent, is_category, is_known, start_record
from yails_stream.yails.kernels.records import (
    CATEGORY,
    CODE,
    HIDE_RARE,
    KIND,
    MAX_LEARNED_TOKENS,
    NAME,
    NONE,
    PAIR,
    PRUNE,
    VALUE,
    Longs,
    Query,
    Rules,
    State,
)
from yails_stream.yails.kernels.rows import scalar_at

# A feature has many values past this many, or once so many have come with hardly a repeat.
MANY_VALUES, MANY_UNREPEATED = 60, 12
# A feature stops being a count when it is present more often than this.
MAX_COUNT_PRESENCE, MAX_AMOUNT_PRESENCE = 0.8, 0.5
MAX_SMALL_COUNT = 9
BAG_PRESENCE, MIN_BAG = 0.4, 4  # so many counts that are present less often make a bag of words


@kernel
def room_needed(state: State, query: Query) -> tuple[int, int]:
    """Return the entries and the bytes that the value table could need for an example."""
    n_entries = len(query.counted) + min(query.n_tokens, MAX_LEARNED_TOKENS)
    n_bytes = (len(query.counted) - state.n_columns) * (values.SPELLING_HEAD + 16)
    for column in range(state.n_columns):
        if is_category(query.given[column]):
            n_bytes += _size(query.spelled_cells[column])
    for index in range(min(query.n_tokens, MAX_LEARNED_TOKENS)):
        n_bytes += _size(query.spelled_tokens[index])
    return state.values.n_entries + n_entries, state.values.n_bytes + n_bytes


@small_kernel
def _size(token: Longs) -> int:
    size = values.spelling_size(scalar_at(token, NAME), scalar_at(token, VALUE))
    return min(size, values.MAX_SPELLING)


@kernel
def note_values(state: State, query: Query, label: int) -> None:
    """Give new values their entries, and count the example in all of its own."""
    table = state.values
    for index in range(query.n_counted):
        place = query.counted[index]
        if place == NONE:
            place = _add_counted(state, query, index)
        if place != NONE:
            counts, scales = table.by_class[place], state.classes.count_scales
            counts[label] += 1
            own = table.entries[place].label
            _note(state, place, label, counts[label] * scales[label] > counts[own] * scales[own])
    query.n_words = 0
    for token in query.spelled_tokens[: min(query.n_tokens, MAX_LEARNED_TOKENS)]:
        place = values.find(table, token[CODE])
        if place == NONE:
            name, value = scalar_at(token, NAME), scalar_at(token, VALUE)
            place = values.add(state, token[CODE], token[KIND], name, value)
        if place != NONE:
            query.words[query.n_words] = place
            query.n_words += 1
            weights = table.by_class[place]
            _note(state, place, label, weights[label] > weights[table.entries[place].label])
    if table.n_entries > table.entry_limit or table.n_bytes > table.byte_limit:
        state.tasks |= PRUNE


@kernel
def _add_counted(state: State, query: Query, index: int) -> int:
    column, other = query.counted_columns[index, 0], query.counted_columns[index, 1]
    code, other_code = bits.float_bits(query.cells[column]), bits.float_bits(query.cells[other])
    if column != other:
        if min(values.find(state.values, code), values.find(state.values, other_code)) == NONE:
            return NONE
        first, second = (scalars.INTEGER, code, 0), (scalars.INTEGER, other_code, 0)
        return values.add(state, values.pair_code(code, other_code), PAIR, first, second)
    info, token = state.columns[column], query.spelled_cells[column]
    info.n_distinct += 1
    unrepeated = info.n_distinct >= MANY_UNREPEATED and info.n_distinct > 0.9 * info.n_present
    if not info.is_many_valued and (info.n_distinct > MANY_VALUES or unrepeated):
        info.is_many_valued = True
        state.tasks |= HIDE_RARE
    return values.add(state, code, CATEGORY, scalar_at(token, NAME), scalar_at(token, VALUE))


@small_kernel
def _note(state: State, place: int, label: int, favours_label: bool) -> None:
    """Add to a value's record, or start that anew if it now concludes another class."""
    entry = state.values.entries[place]
    if not entry.n_seen:
        entry.label = label
    elif favours_label:
        entry.label, entry.n_matched, entry.n_right = label, 0, 0
        entry.version += 1
    if max(entry.n_seen, entry.n_matched, entry.n_right) < values.MAX_COUNT:
        entry.n_seen += 1
        entry.n_matched += 1
        entry.n_right += entry.label == label
    entry.last_seen = state.n_learned


@kernel
def note_columns(state: State, query: Query) -> None:
    for column in range(state.n_columns):
        info, cell = state.columns[column], query.cells[column]
        info.n_seen += is_known(cell) or not info.is_count  # an unknown value is no sign of a count
        if not info.is_count:
            info.n_present += not is_absent(cell)
        elif cell != 0 and is_known(cell):
            info.n_present += 1
            info.has_amounts |= not cell <= MAX_SMALL_COUNT or cell != int(cell)
            limit = MAX_AMOUNT_PRESENCE if info.has_amounts else MAX_COUNT_PRESENCE
            is_usual = info.n_present > limit * (info.n_seen + 4)
            if not cell > 0 or (is_usual and (info.has_amounts or not are_bags(state))):
                info.is_count = False
                _end_count(state, state.pool, column)
                state.foreground_version += _end_count(state, state.foreground.rules, column)


@kernel
def are_bags(state: State) -> bool:
    """Tell whether the rows are like bags of words: mostly counts, and mostly rare ones."""
    n_rare = 0
    for info in state.columns[: state.n_columns]:
        n_rare += info.is_count and info.n_present < BAG_PRESENCE * info.n_seen
    return n_rare >= max(MIN_BAG, state.n_columns // 2)


@kernel
def _end_count(state: State, rules: Rules, column: int) -> bool:
    """An absent value no longer meets the conditions that allow 0. Tell whether any did."""
    is_reworded = False
    for slot in range(len(rules.label)):
        for condition in rules.conditions[slot, : rules.n_conditions[slot]]:
            if condition.column == column and condition.or_absent:
                condition.or_absent, is_reworded = False, True
                start_record(state, rules, slot, rules.version[slot] + 1)
    return is_reworded
