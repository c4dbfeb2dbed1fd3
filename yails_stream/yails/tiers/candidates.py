"""Propose rules for the foreground: short ones, for the examples that it tells least about."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact
from yails_stream.yails.induce import terms
from yails_stream.yails.induce.search import climb
from yails_stream.yails.memory import values
from yails_stream.yails.memory.bins import bin_of, is_category, locate, rows_allowed
from yails_stream.yails.memory.reservoir import row_at, tokens_of
from yails_stream.yails.memory.sightings import are_bags
from yails_stream.yails.state.memory import MIN_SIGHTINGS, NONE, RATE
from yails_stream.yails.state.model import State, new_id, random_below, random_fraction
from yails_stream.yails.state.rules import (
    BETWEEN,
    HAS_TOKEN,
    UNKNOWN_BIN,
    ExactRules,
    Search,
    Theory,
)
from yails_stream.yails.state.types import Ints
from yails_stream.yails.tiers import foreground, promotion, tallies, wording
from yails_stream.yails.tiers.bans import slot_is_banned

READABLE_LENGTH = 3
UNNAMED_SHARE = 0.3  # of proposals are for a class that has no rule yet, if there is one
SEED_DRAWS = 32
MAX_DRAWN = 32  # columns per step of the search
MIN_M, M_DOUBLINGS = 8.0, 6  # the m of the m-estimate is drawn from 8 to 256
MIN_RECENT_EXAMPLES = 32  # a class with fewer in the window is searched for among hard examples
VALUE_SHARE = 0.25  # of proposals, where there are both value rules and columns to search


@kernel
def propose(state: State) -> bool:
    """Try to add a candidate. Return whether it would earn a place on the examples so far."""
    listed, position = state.foreground, 0
    age = _draw_unnamed(state) if random_fraction(state) < UNNAMED_SHARE else NONE
    if age == NONE:
        age = _draw_seed(state)
        position = listed.tallies.first_match[age]
    slot, row = promotion.free_slot(state), row_at(state.reservoir, age)
    by_value = not state.n_searchable or random_fraction(state) < VALUE_SHARE
    is_worded = by_value and _word_strongest_values(state, slot, row)
    if not is_worded and state.n_searchable:
        is_worded = _search(state, slot, row, position)
    if is_worded:
        listed.gain[slot] = _gain_of(state, slot)
    if listed.gain[slot] >= listed.tallies.entry_bar:
        _drop_weak_conditions(state, slot)
    is_weak = listed.gain[slot] < listed.tallies.entry_bar
    if is_weak or _is_repeat(state, slot) or slot_is_banned(state, slot):
        promotion.drop(state, slot)
        return False
    listed.rule_id[slot] = new_id(state)
    return True


@kernel
def _gain_of(state: State, slot: int) -> float:
    listed = state.foreground
    listed.first_known[slot] = state.reservoir.n_added
    foreground.find_rows(state, listed.tallies.n_rows)
    return tallies.best_position(state, slot)[1]


@kernel
def _drop_weak_conditions(state: State, slot: int) -> None:
    """The search saw only a window. Keep the conditions that the whole horizon bears out."""
    listed, tuning = state.foreground, state.tuning
    rules, n_conditions = listed.rules, listed.rules.n_conditions[slot]
    for index in range(n_conditions - 1, -1, -1):
        if rules.n_conditions[slot] == 1:
            break
        _move_last(rules, slot, index)
        rules.n_conditions[slot] -= 1
        gain = _gain_of(state, slot)
        if gain > listed.gain[slot] * (1 - tuning.condition_share) - _condition_cost(state):
            listed.gain[slot] = gain
        else:
            rules.n_conditions[slot] += 1
    wording.sort_conditions(rules, slot)
    listed.first_known[slot] = state.reservoir.n_added
    foreground.find_rows(state, listed.tallies.n_rows)


@small_kernel
def _condition_cost(state: State) -> float:
    return min(state.tuning.condition_cost, state.foreground.tallies.entry_bar / 2)


@small_kernel
def _move_last(rules: ExactRules, slot: int, index: int) -> None:
    wording.swap_conditions(rules, slot, index, rules.n_conditions[slot] - 1)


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
def _search(state: State, slot: int, row: int, position: int) -> bool:
    """Search for a rule that covers a row, among the examples that reach some earlier position."""
    listed, label = state.foreground, state.reservoir.labels[row]
    n_recent, is_steady = (
        state.recent.window.class_counts[label],
        listed.horizon == tallies.MAX_HORIZON,
    )
    is_rare = n_recent < min(MIN_RECENT_EXAMPLES, state.lasting.window.class_counts[label] // 2)
    theory = state.lasting if is_rare and is_steady and random_below(state, 4) else state.recent
    search, bins = theory.search, theory.scratch.bins
    locate(theory, state.n_columns, state.reservoir.cells[row], bins)
    terms.open_terms(state, theory, bins)
    _allow_one_rate(state, search, bins)
    search.n_drawn = min(search.n_usable, MAX_DRAWN)
    search.length_limit = min(search.length_limit, READABLE_LENGTH)
    search.is_sampled, search.by_paper_quality = True, False
    search.counts_only_above = are_bags(state)
    search.smoothing = MIN_M * (1 << random_below(state, M_DOUBLINGS)) * terms.UNIT
    terms.drop_oldest_word(theory.window, search)
    terms.weigh_by_age(theory.window, search, 1.0 if is_steady else 1 - 48 / listed.horizon)
    if theory.is_lasting:  # of the other classes, only those that were not taken for being hard
        others = theory.scratch.rows
        bits.copy(others, theory.window.mistakes)
        bits.subtract(others, theory.window.rows_of_class[label])
        bits.subtract(search.searched_rows, others)
    if not random_below(state, 3):
        position = random_below(state, position + 1)
    for earlier in listed.order[:position]:
        _set_aside(state, theory, earlier, search.searched_rows)
    search.label, search.length, search.must_cover = label, 0, True
    if not climb(state, theory, bins):
        return False
    return wording.word_draft(state, theory, slot)


@small_kernel
def _allow_one_rate(state: State, search: Search, bins: Ints) -> None:
    """Mostly, let one feature be tested by its rate. Nobody can read several long lists."""
    rate, n_rates = NONE, 0
    for column in range(state.n_columns):
        if state.columns[column].reading == RATE and bins[column] < UNKNOWN_BIN:
            n_rates += 1
            rate = rate if random_below(state, n_rates) else column
    for index in range(search.n_usable if n_rates and random_below(state, 4) else 0):
        if search.usable[index] == state.columns[rate].source:
            search.usable[index] = rate


@kernel
def _set_aside(state: State, theory: Theory, slot: int, rows: Bits) -> None:
    covered = theory.scratch.rows
    bits.copy(covered, rows)
    keep_covered(state, theory, slot, covered)
    bits.subtract(rows, covered)


@kernel
def keep_covered(state: State, theory: Theory, slot: int, rows: Bits) -> None:
    """Keep those rows of a theory's window that a slot's rule covers, to the nearest bin."""
    rules, window, allowed = state.foreground.rules, theory.window, theory.scratch.more_rows
    no_tokens = state.reservoir.tokens[:0]
    for index in range(rules.n_conditions[slot]):
        condition = rules.conditions[slot, index]
        column = condition.column
        if condition.test == HAS_TOKEN:  # a window holds none
            bits.clear(rows)
        elif condition.test == BETWEEN:
            first, last = (
                bin_of(theory, column, condition.lower),
                bin_of(theory, column, condition.upper),
            )
            rows_allowed(theory, column, (2 << last) - (1 << first), allowed)
            bits.both(rows, rows, allowed)
    for index in range(rules.n_conditions[slot]):
        if rules.conditions[slot, index].test != BETWEEN:
            for row in theory.scratch.members[: bits.list_members(rows, theory.scratch.members)]:
                bits.put(rows, row, exact.holds(rules, slot, index, window.cells[row], no_tokens))


@kernel
def _word_strongest_values(state: State, slot: int, row: int) -> bool:
    """Word the row's token or category that votes hardest for its class, and at times the next."""
    reservoir, label = state.reservoir, state.reservoir.labels[row]
    rules, ceiling = state.foreground.rules, 1e30
    rules.label[slot] = label
    for _ in range(min(1 + (not random_below(state, 3)), rules.conditions.shape[1])):
        best_column, best_code, highest = NONE, 0, 0.0
        for code in tokens_of(reservoir, row):
            strength = _strength(state, code, label)
            if highest < strength < ceiling:
                best_code, highest = code, strength
        for column in range(state.n_columns):
            cell = reservoir.cells[row, column]
            is_id = state.columns[column].is_many_valued and is_category(cell)
            strength = _strength(state, bits.float_bits(cell), label) if is_id else 0.0
            if highest < strength < ceiling:
                best_column, best_code, highest = column, bits.float_bits(cell), strength
        if best_code:
            wording.word_value(state, slot, best_column, best_code)
        ceiling = highest
    return rules.n_conditions[slot] > 0


@kernel
def _strength(state: State, code: int, label: int) -> float:
    place = values.find(state.values, code)
    if place == NONE or state.values.entries[place].n_seen < MIN_SIGHTINGS:
        return 0.0
    return float(state.values.votes[place, label])
