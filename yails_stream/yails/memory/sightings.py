"""Count what a learned example holds: its categories, words and pairs, and its columns."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact, value_rules
from yails_stream.yails.intake import atoms
from yails_stream.yails.intake.rows import atom_at
from yails_stream.yails.memory import rebinning, values
from yails_stream.yails.memory.bins import is_absent, is_category
from yails_stream.yails.state.memory import (
    CATEGORY,
    MAX_LEARNED_TOKENS,
    NONE,
    PAIR,
    RATE,
    TEXT,
    WORD,
)
from yails_stream.yails.state.model import ADMIT, PRUNE, VOTE, State
from yails_stream.yails.state.query import CODE, KIND, NAME, VALUE, Query
from yails_stream.yails.state.rules import UNKNOWN_BIN
from yails_stream.yails.tiers import promotion

# A feature has many values past this many, or once so many have come with hardly a repeat.
MANY_VALUES, MANY_UNREPEATED = 60, 12

# A feature stops being a count when it is present more often than this.
MAX_COUNT_PRESENCE, MAX_AMOUNT_PRESENCE = 0.8, 0.5
MAX_SMALL_COUNT = 9
BAG_PRESENCE, MIN_BAG = 0.4, 4  # so many counts that are present less often make a bag of words

# A feature with no column gains heat as it comes, and loses it over this many examples.
HEAT, COOLING_SPAN, ADMITTING_HEAT = 32, 32, 160


@kernel
def room_needed(state: State, query: Query) -> tuple[int, int]:
    """Return the entries and the bytes that the value table could need for an example."""
    n_entries = len(query.value_voters) + min(query.n_tokens, MAX_LEARNED_TOKENS)
    n_bytes = (len(query.value_voters) - state.n_columns) * (values.SPELLING_HEAD + 16)
    for column in range(state.n_columns):
        if is_category(query.given[column]):
            n_bytes += _size(query.spelled_cells[column])
    for index in range(min(query.n_tokens, MAX_LEARNED_TOKENS)):
        n_bytes += _size(query.spelled_tokens[index])
    return state.values.n_entries + n_entries, state.values.n_bytes + n_bytes


@small_kernel
def _size(token: bits.Bits) -> int:
    size = values.spelling_size(atom_at(token, NAME), atom_at(token, VALUE))
    return min(size, values.MAX_SPELLING)


@kernel
def note_values(state: State, query: Query, label: int) -> None:
    """Give new values their entries, which join the query's voters, and count them all."""
    if state.combination == VOTE:
        _add_pairs(state, query)
    for column in range(state.n_columns):
        if is_category(query.cells[column]) and state.columns[column].reading != TEXT:
            _note_category(state, query, column, label)
    for voter in range(query.n_single_voters, query.n_value_voters):
        values.note_sighting(state, query.value_voters[voter], label)
    query.n_word_voters = 0
    for index in range(min(query.n_tokens, MAX_LEARNED_TOKENS)):
        _note_token(state, query, index, label)
    table = state.values
    if table.n_entries > table.entry_limit or table.n_bytes > table.byte_limit:
        state.chores |= PRUNE


@small_kernel
def _note_category(state: State, query: Query, column: int, label: int) -> None:
    place = query.column_entries[column]
    if place == NONE:
        token, code = query.spelled_cells[column], bits.float_bits(query.cells[column])
        place = values.add(state, code, CATEGORY, atom_at(token, NAME), atom_at(token, VALUE))
        if place == NONE:
            return
        # Pairs come last among the voters, so the first of them makes way.
        query.value_voters[query.n_value_voters] = query.value_voters[query.n_single_voters]
        query.value_voters[query.n_single_voters] = place
        query.n_single_voters += 1
        query.n_value_voters += 1
        _count_distinct(state, column)
    values.note_sighting(state, place, label)


@kernel
def _count_distinct(state: State, column: int) -> None:
    info = state.columns[column]
    info.n_distinct += 1
    unrepeated = info.n_distinct >= MANY_UNREPEATED and info.n_distinct > 0.9 * info.n_present
    if not info.is_many_valued and (info.n_distinct > MANY_VALUES or unrepeated):
        info.is_many_valued = True
        unname_rare(state, column)
    if info.n_distinct > MANY_VALUES and not info.is_rated:
        state.chores |= ADMIT * (state.combination == VOTE)


@kernel
def unname_rare(state: State, column: int) -> None:
    """A feature has turned out to have many values, so rules let go of its rare ones."""
    state.bins_version += 1
    rebinning.release_rare(state, state.recent, column)
    rebinning.release_rare(state, state.lasting, column)
    rules = state.foreground.rules
    for slot in range(len(rules.label)):
        for index in range(rules.n_conditions[slot]):
            if rules.conditions[slot, index].column == column and _names_rare(state, slot, index):
                promotion.drop(state, slot)
                break


@kernel
def _names_rare(state: State, slot: int, index: int) -> bool:
    rules = state.foreground.rules
    column = rules.conditions[slot, index].column
    for code in exact.codes_of(rules, slot, index):
        if not values.may_name_cell(state, column, bits.bits_float(code)):
            return True
    return False


@kernel
def _add_pairs(state: State, query: Query) -> None:
    """A pair gets an entry once both of its categories have come before."""
    n_singles = query.n_single_voters
    if not value_rules.are_paired(state, query):
        return
    entries = state.values.entries
    for first in range(n_singles):
        for second in range(first):
            one, other = entries[query.value_voters[first]], entries[query.value_voters[second]]
            code = values.pair_code(one.code, other.code)
            if values.find(state.values, code) == NONE:
                parts = (atoms.INTEGER, other.code, 0), (atoms.INTEGER, one.code, 0)
                place = values.add(state, code, PAIR, parts[0], parts[1])
                query.value_voters[query.n_value_voters] = place
                query.n_value_voters += 1


@small_kernel
def _note_token(state: State, query: Query, index: int, label: int) -> None:
    token = query.spelled_tokens[index]
    place = values.find(state.values, token[CODE])
    if place == NONE:
        name, value = atom_at(token, NAME), atom_at(token, VALUE)
        place = values.add(state, token[CODE], token[KIND], name, value)
        if place == NONE:
            return
    query.word_voters[query.n_word_voters] = place
    query.n_word_voters += 1
    entry = state.values.entries[place]
    if entry.kind != WORD and values.column_of(state, place) == NONE:
        idle = min(state.n_learned - entry.last_seen, COOLING_SPAN)
        entry.heat = min(entry.heat * (COOLING_SPAN - idle) // COOLING_SPAN + HEAT, 255)
        state.chores |= ADMIT * (entry.heat >= ADMITTING_HEAT)
        state.last_stray = state.n_learned
    values.note_sighting(state, place, label)


@kernel
def note_columns(state: State, query: Query) -> None:
    for column in range(state.n_columns):
        info, cell = state.columns[column], query.cells[column]
        info.n_seen += 1
        if not info.is_count:
            info.n_present += not is_absent(cell) or info.reading == RATE
        elif cell != 0 and (cell == cell or is_category(cell)):
            info.n_present += 1
            info.has_amounts |= not cell <= MAX_SMALL_COUNT or cell != int(cell)
            limit = MAX_AMOUNT_PRESENCE if info.has_amounts else MAX_COUNT_PRESENCE
            is_usual = info.n_present > limit * (info.n_seen + 4)
            if not cell > 0 or (is_usual and (info.has_amounts or not are_bags(state))):
                info.is_count = False
                _end_count(state, column)


@kernel
def are_bags(state: State) -> bool:
    """Tell whether the rows are like bags of words: mostly counts, and mostly rare ones."""
    n_rare = 0
    for info in state.columns[: state.n_columns]:
        n_rare += info.is_count and info.n_present < BAG_PRESENCE * info.n_seen
    return n_rare >= max(MIN_BAG, state.n_columns // 2)


@kernel
def _end_count(state: State, column: int) -> None:
    """An absent value no longer meets the conditions that allow 0, which rewords their rules."""
    for theory in (state.recent, state.lasting):
        members = theory.scratch.members
        for rule in members[
            : bits.list_members(theory.rules_refusing[column, UNKNOWN_BIN], members)
        ]:
            theory.version[rule] += 1
            theory.n_matched[rule] = theory.n_right[rule] = 0
    listed = state.foreground
    for slot in range(len(listed.order)):
        for index in range(listed.rules.n_conditions[slot]):
            condition = listed.rules.conditions[slot, index]
            if condition.column == column and condition.or_absent:
                condition.or_absent = False
                listed.version[slot] += 1
                listed.rules.n_matched[slot] = listed.rules.n_right[slot] = 0
                state.foreground_version += listed.is_member[slot]
