"""Propose rules for the foreground: short ones, for the examples that it tells least about."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import conditions, search, values
from yails_stream.yails.kernels.bans import is_banned
from yails_stream.yails.kernels.chance import random_below, random_fraction
from yails_stream.yails.kernels.foreground import listing, promotion, tallies
from yails_stream.yails.kernels.memory import row_at, tokens_of
from yails_stream.yails.kernels.records import (
    AMONG,
    CATEGORY,
    HAS_TOKEN,
    MIN_SIGHTINGS,
    NONE,
    State,
)
from yails_stream.yails.kernels.sightings import are_bags

READABLE_LENGTH = 3
UNNAMED_SHARE = 0.3  # of proposals are for a class that has no rule yet, if there is one
VALUE_SHARE = 0.3  # of proposals are on tokens or ids, where there are columns to search too
SEED_DRAWS = 32
MIN_M, M_DOUBLINGS = 8.0, 6  # the m of the m-estimate is drawn from 8 to 256


@kernel
def propose(state: State) -> bool:
    """Try to add a candidate. Return whether it would earn a place on the examples so far."""
    listed, position = state.foreground, 0
    age = _draw_unnamed(state) if random_fraction(state) < UNNAMED_SHARE else NONE
    if age == NONE:
        age = _draw_seed(state)
        position = listed.tallies.first_match[age]
    slot, row = promotion.free_slot(state), row_at(state.memory, age)
    listed.rules.label[slot] = state.memory.labels[row]
    if not state.n_searchable or random_fraction(state) < VALUE_SHARE:
        _list_ids(state, slot, row)
        if not listed.rules.n_conditions[slot]:
            _word_strongest_tokens(state, slot, row)
    if not listed.rules.n_conditions[slot] and state.n_searchable:
        _search(state, slot, row, position)
    if listed.rules.n_conditions[slot]:
        listed.gain[slot] = _gain_of(state, slot)
    if listed.gain[slot] >= listed.tallies.entry_bar:
        _drop_weak_conditions(state, slot)
    is_weak = listed.gain[slot] < listed.tallies.entry_bar
    if is_weak or _is_repeat(state, slot) or is_banned(state, listed.rules, slot):
        promotion.drop(state, slot)
        return False
    listed.rules.rule_id[slot] = conditions.new_id(state)
    return True


@kernel
def _gain_of(state: State, slot: int) -> float:
    listed = state.foreground
    listed.first_known[slot] = state.memory.n_added
    listing.find_rows(state, listed.tallies.n_rows)
    return tallies.best_position(state, slot)[1]


@kernel
def _drop_weak_conditions(state: State, slot: int) -> None:
    """The search saw only a sample. Keep the conditions that the whole horizon bears out."""
    listed, rules, draft = state.foreground, state.foreground.rules, state.search.draft
    cost = min(state.tuning.condition_cost, listed.tallies.entry_bar / 2)
    for index in range(rules.n_conditions[slot] - 1, -1, -1):
        if rules.n_conditions[slot] == 1:
            break
        conditions.copy_rule(rules, slot, draft, search.FOUND, NONE)
        conditions.copy_rule(draft, search.FOUND, rules, slot, index)
        gain = _gain_of(state, slot)
        if gain > listed.gain[slot] * (1 - state.tuning.condition_share) - cost:
            listed.gain[slot] = gain
        else:
            conditions.copy_rule(draft, search.FOUND, rules, slot, NONE)
            listed.first_known[slot] = state.memory.n_added
    listing.find_rows(state, listed.tallies.n_rows)


@kernel
def _is_repeat(state: State, slot: int) -> bool:
    listed = state.foreground
    for other in range(len(listed.order)):
        is_candidate = listed.rules.n_conditions[other] and not listed.is_member[other]
        if is_candidate and other != slot and listed.gain[other] == listed.gain[slot]:
            return True
    return False


@kernel
def _draw_unnamed(state: State) -> int:
    """Return the age of an example whose class has no rule in the list, or NONE."""
    listed, judged = state.foreground, state.foreground.tallies
    is_named = judged.merged
    for label in range(state.n_classes):
        is_named[label] = False
    for slot in listed.order[: listed.n_members]:
        is_named[listed.rules.label[slot]] = True
    start = random_below(state, judged.n_rows)
    for step in range(judged.n_rows):
        age = (start + step) % judged.n_rows
        if not is_named[judged.labels[age]]:
            return age
    return NONE


@kernel
def _draw_seed(state: State) -> int:
    """Return the age of an example, the likelier the less the list expects its class."""
    judged, age = state.foreground.tallies, 0
    for _ in range(SEED_DRAWS):
        age = random_below(state, judged.n_rows)
        position, label = judged.first_match[age], judged.labels[age]
        cell = judged.cells[position]
        error = 1 - tallies.chance_in(state, cell, tallies.size_of(state, cell), label)
        is_left_over = position == state.foreground.n_members
        if random_fraction(state) < error + state.tuning.base_rate_share * is_left_over / 2:
            break
    return age


@kernel
def _search(state: State, slot: int, row: int, position: int) -> None:
    """Search for a rule that covers a row, among the examples that reach some earlier position."""
    judged, terms, label = state.foreground.tallies, state.search, state.memory.labels[row]
    if not random_below(state, 3):
        position = random_below(state, position + 1)
    n_own = n_others = 0
    for age in range(judged.n_rows):
        n_own += judged.first_match[age] >= position and judged.labels[age] == label
        n_others += judged.first_match[age] >= position and judged.labels[age] != label
    # Half of the sample is of the row's class, however rare that is.
    half = len(terms.rows) // 2
    own_stride, other_stride = n_own // half + 1, n_others // half + 1
    own_wait, other_wait = random_below(state, own_stride), random_below(state, other_stride)
    terms.n_rows = 0
    for age in range(judged.n_rows):
        if judged.first_match[age] < position:
            continue
        is_own = judged.labels[age] == label
        own_wait, other_wait = own_wait - is_own, other_wait - (not is_own)
        if own_wait < 0 or other_wait < 0:
            weight = judged.weights[age] * (1.0 if is_own else other_stride / own_stride)
            search.add_example(state, row_at(state.memory, age), weight * is_own, weight)
            own_wait += own_stride * is_own
            other_wait += other_stride * (not is_own)
    terms.by_residual, terms.only_above = False, are_bags(state)
    terms.smoothing = MIN_M * (1 << random_below(state, M_DOUBLINGS))
    if search.grow(state, row, 2 * READABLE_LENGTH, READABLE_LENGTH, 1.0):
        conditions.copy_rule(terms.draft, search.FOUND, state.foreground.rules, slot, NONE)


@kernel
def _list_ids(state: State, slot: int, row: int) -> None:
    """List, for one column of ids, those that point to the row's class about as its own does."""
    table, rules, label = state.values, state.foreground.rules, state.memory.labels[row]
    column, n_columns = NONE, 0
    for each in range(state.n_columns):
        if state.columns[each].is_many_valued:
            n_columns += 1
            column = column if random_below(state, n_columns) else each
    if column == NONE:
        return
    own = values.find(table, bits.float_bits(state.memory.cells[row, column]))
    base_rate = state.classes.shares[label]
    if own == NONE or not _names_id(state, own, column):
        return
    lowest = base_rate + (_share_of(state, own, label) - base_rate) * (
        0.2 + 0.8 * random_fraction(state)
    )
    if lowest < tallies.MIN_ODDS_RATIO * base_rate:
        return
    conditions.append_condition(rules, slot, column, AMONG, 0)
    for place in range(table.n_entries):
        has_room = rules.conditions[slot, 0].stop < conditions.code_room(rules)
        if (
            has_room
            and _names_id(state, place, column)
            and _share_of(state, place, label) >= lowest
        ):
            conditions.list_code(rules, slot, 0, table.entries[place].code)
    rules.n_conditions[slot] = rules.conditions[slot, 0].stop > 0


@small_kernel
def _names_id(state: State, place: int, column: int) -> bool:
    entry = state.values.entries[place]
    is_shown = entry.kind == CATEGORY and entry.n_seen >= MIN_SIGHTINGS and not entry.is_banned
    return is_shown and values.is_owner(state, column, place)


@small_kernel
def _share_of(state: State, place: int, label: int) -> float:
    """Return a class's share of a value's examples, after a few more at the base rate."""
    counts, total = state.values.by_class[place], float(MIN_SIGHTINGS)
    for count in counts[: state.n_classes]:
        total += count
    return (counts[label] + MIN_SIGHTINGS * state.classes.shares[label]) / total


@kernel
def _word_strongest_tokens(state: State, slot: int, row: int) -> None:
    """Word the row's token that weighs most for its class, and at times the next too."""
    table, rules, ceiling = state.values, state.foreground.rules, 1e30
    for _ in range(min(1 + (not random_below(state, 3)), state.max_conditions)):
        best, highest = 0, 0.0
        for code in tokens_of(state.memory, row):
            place = values.find(table, code)
            if place != NONE and table.entries[place].n_seen >= MIN_SIGHTINGS:
                weight = table.by_class[place, rules.label[slot]]
                if highest < weight < ceiling:
                    best, highest = code, weight
        if best:
            index = conditions.append_condition(
                rules, slot, NONE, HAS_TOKEN, rules.n_conditions[slot]
            )
            conditions.list_code(rules, slot, index, best)
        ceiling = highest
