"""Give a rule on bins, or a value rule, the exact wording that it keeps in the foreground."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel, view_kernel
from yails_stream.yails.decide import exact
from yails_stream.yails.memory import values
from yails_stream.yails.memory.bins import numeric_bins
from yails_stream.yails.state.memory import NONE, RATE
from yails_stream.yails.state.model import State
from yails_stream.yails.state.rules import (
    AMONG,
    BETWEEN,
    HAS_TOKEN,
    NOT_AMONG,
    OTHER_BIN,
    ExactRules,
    Theory,
)
from yails_stream.yails.state.types import Longs


@view_kernel
def _room(rules: ExactRules, slot: int) -> Longs:
    first = rules.first_code[slot]
    return rules.codes[first : first + len(rules.codes) // len(rules.label)]


@small_kernel
def _n_codes(rules: ExactRules, slot: int) -> int:
    n_codes = 0
    for index in range(rules.n_conditions[slot]):
        n_codes = max(n_codes, rules.conditions[slot, index].stop)
    return n_codes


@small_kernel
def _append(rules: ExactRules, slot: int, column: int, test: int) -> int:
    index, n_codes = rules.n_conditions[slot], _n_codes(rules, slot)
    condition = rules.conditions[slot, index]
    condition.column, condition.test, condition.or_absent = column, test, False
    condition.lower, condition.upper = -math.inf, math.inf
    condition.first = condition.stop = n_codes
    rules.n_conditions[slot] += 1
    return index


@kernel
def list_code(rules: ExactRules, slot: int, index: int, code: int) -> bool:
    """Add a code to the condition whose codes come last. Return False if there is no room."""
    condition, codes = rules.conditions[slot, index], _room(rules, slot)
    place = condition.stop
    if place == len(codes):
        return False
    while place > condition.first and codes[place - 1] > code:
        codes[place] = codes[place - 1]
        place -= 1
    codes[place] = code
    condition.stop += 1
    return True


@kernel
def word_draft(state: State, theory: Theory, slot: int) -> bool:
    """Write a theory's draft into a free slot. Return False if it does not fit."""
    rules, draft, fits = state.foreground.rules, theory.search, True
    rules.label[slot] = draft.label
    for own in range(draft.length):
        column, allowed = draft.tested[own], draft.allowed[own]
        n_cuts, first = theory.n_cuts[column], bits.lowest_bit(allowed)
        if allowed == numeric_bins(theory, column):  # it only asks that there be a number
            continue
        if not allowed >> n_cuts + 1:
            last = first + bits.popcount(allowed) - 1
            condition = rules.conditions[slot, _append(rules, slot, column, BETWEEN)]
            if first:
                condition.lower = _next_up(theory.cuts[column, first - 1])
            if last < n_cuts:
                condition.upper = theory.cuts[column, last]
            spans_zero = condition.lower <= 0 <= condition.upper
            condition.or_absent = state.columns[column].is_count and spans_zero
            continue
        negated = allowed >> OTHER_BIN & 1
        index = _append(rules, slot, column, NOT_AMONG if negated else AMONG)
        for position in range(OTHER_BIN - theory.n_categories[column], OTHER_BIN):
            if allowed >> position & 1 != negated and theory.categories[column, position]:
                fits &= list_code(rules, slot, index, theory.categories[column, position])
        fits &= len(exact.codes_of(rules, slot, index)) > 0
    return fits and rules.n_conditions[slot] > 0


@kernel
def swap_conditions(rules: ExactRules, slot: int, index: int, other: int) -> None:
    rules.spare[0] = rules.conditions[slot, index]
    rules.conditions[slot, index] = rules.conditions[slot, other]
    rules.conditions[slot, other] = rules.spare[0]


@kernel
def sort_conditions(rules: ExactRules, slot: int) -> None:
    """Order the conditions by column, so that equal rules read alike."""
    conditions = rules.conditions[slot]
    for index in range(1, rules.n_conditions[slot]):
        while index and conditions[index - 1].column > conditions[index].column:
            swap_conditions(rules, slot, index - 1, index)
            index -= 1


@small_kernel
def _next_up(number: float) -> float:
    return bits.bits_float(bits.float_bits(number + 0.0) + (1 if number >= 0 else -1))


@kernel
def word_value(state: State, slot: int, column: int, code: int) -> None:
    """Add the condition that a column holds a category or, for NONE, that a row holds a token."""
    rules = state.foreground.rules
    index = _append(rules, slot, column, HAS_TOKEN if column == NONE else AMONG)
    list_code(rules, slot, index, code)


@kernel
def fix_rates(state: State, slot: int) -> bool:
    """Replace each condition on a rate by the categories that meet it now, if it can."""
    rules = state.foreground.rules
    for index in range(rules.n_conditions[slot]):
        condition = rules.conditions[slot, index]
        if condition.test != BETWEEN or state.columns[condition.column].reading != RATE:
            continue
        source = state.columns[condition.column].source
        negated = condition.lower <= values.rate_of(state, NONE) <= condition.upper
        condition.first = condition.stop = _n_codes(rules, slot)
        for place in range(state.values.n_entries):
            if not values.has_own_rate(state, place, source):
                continue
            is_inside = condition.lower <= values.rate_of(state, place) <= condition.upper
            code = state.values.entries[place].code
            if is_inside != negated and not list_code(rules, slot, index, code):
                if negated:
                    return False
                # It takes as many as fit, and so covers fewer rows. Another rule can take the rest.
                state.foreground.first_known[slot] = state.reservoir.n_added
                break
        if condition.first == condition.stop:
            return False
        condition.column, condition.test = source, NOT_AMONG if negated else AMONG
        rules.n_matched[slot] = rules.n_right[slot] = 0
        state.foreground.version[slot] += 1
    return True
