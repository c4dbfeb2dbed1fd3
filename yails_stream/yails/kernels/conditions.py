"""Rules on exact values: what each condition means, and how a rule is written into a table."""

from __future__ import annotations

import math

import numpy as np

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel, view_kernel
from yails_stream.compiled.lanes import WIDTH, between, load, view
from yails_stream.data.cells import ABSENT_CODE, CATEGORY_TAG
from yails_stream.yails.kernels.records import (
    AMONG,
    BETWEEN,
    HAS_TOKEN,
    KNOWN,
    LACKS_TOKEN,
    NONE,
    Doubles,
    Longs,
    Rules,
    State,
)


@small_kernel
def is_category(cell: float) -> bool:
    return bits.float_bits(cell) & CATEGORY_TAG == CATEGORY_TAG


@small_kernel
def is_absent(cell: float) -> bool:
    return bits.float_bits(cell) == ABSENT_CODE


@small_kernel
def is_known(cell: float) -> bool:
    return cell == cell or is_category(cell)


@view_kernel
def codes_of(rules: Rules, slot: int, index: int) -> Longs:
    condition, first = rules.conditions[slot, index], rules.first_code[slot]
    return rules.codes[first + condition.first : first + condition.stop]


@small_kernel
def is_among(codes: Longs, code: int) -> bool:
    """Search sorted codes."""
    low, size = 0, len(codes)
    while size > 1:
        half = size >> 1
        low += half * (codes[low + half] <= code)
        size -= half
    return size > 0 and codes[low] == code


@small_kernel
def allows(rules: Rules, slot: int, index: int, cell: float) -> bool:
    """Test a cell against a condition that is not on tokens."""
    condition = rules.conditions[slot, index]
    if condition.test == BETWEEN:
        is_inside = (condition.lower <= cell) & (cell <= condition.upper)
        return is_inside | (condition.or_absent & is_absent(cell))
    if condition.test >= KNOWN:
        return is_known(cell) == (condition.test == KNOWN)
    is_listed = is_among(codes_of(rules, slot, index), bits.float_bits(cell))
    return is_listed if condition.test == AMONG else is_known(cell) and not is_listed


@kernel
def allowed(rules: Rules, slot: int, index: int, cells: Doubles, among: int) -> int:
    """Test 64 cells at once. Return those of the bits `among` whose cells a condition allows."""
    condition, codes, found = rules.conditions[slot, index], codes_of(rules, slot, index), 0
    if condition.test == BETWEEN and not condition.or_absent:
        for block in range(64 // WIDTH):
            found |= between(load(cells, block), condition.lower, condition.upper) << block * WIDTH
    elif condition.test == AMONG and len(codes) <= WIDTH:
        for code in codes:
            for block in range(64 // WIDTH):
                found |= between(view(load(cells, block), np.int64), code, code) << block * WIDTH
    else:
        remaining = among
        while remaining:
            offset = bits.lowest_bit(remaining)
            remaining &= remaining - 1
            found |= allows(rules, slot, index, cells[offset]) << offset
    return found & among


@small_kernel
def holds(rules: Rules, slot: int, index: int, cells: Doubles, tokens: Longs) -> bool:
    condition = rules.conditions[slot, index]
    if condition.test == HAS_TOKEN:  # its feature may have no column
        return is_among(tokens, codes_of(rules, slot, index)[0])
    cell = cells[condition.column]
    if condition.test == LACKS_TOKEN:
        return is_known(cell) and not is_among(tokens, codes_of(rules, slot, index)[0])
    return allows(rules, slot, index, cell)


@small_kernel
def matches(rules: Rules, slot: int, cells: Doubles, tokens: Longs) -> bool:
    for index in range(rules.n_conditions[slot]):
        if not holds(rules, slot, index, cells, tokens):
            return False
    return rules.n_conditions[slot] > 0


@kernel
def first_match(rules: Rules, cells: Doubles, tokens: Longs) -> int:
    for slot in range(len(rules.label)):
        if matches(rules, slot, cells, tokens):
            return slot
    return NONE


@small_kernel
def record(rules: Rules, slot: int, label: int) -> None:
    rules.n_matched[slot] += 1
    rules.n_right[slot] += rules.label[slot] == label


@small_kernel
def new_id(state: State) -> int:
    state.last_id += 1
    return state.last_id


@small_kernel
def start_record(state: State, rules: Rules, slot: int, version: int) -> None:
    """A rule is new, or has been reworded."""
    rules.version[slot], rules.born[slot] = version, state.memory.n_added
    rules.n_matched[slot] = rules.n_right[slot] = 0


@small_kernel
def code_room(rules: Rules) -> int:
    """Return how many codes a slot holds, in a table whose slots are all of one size."""
    return len(rules.codes) // len(rules.label)


@small_kernel
def condition_on(rules: Rules, slot: int, column: int) -> int:
    for index in range(rules.n_conditions[slot]):
        if rules.conditions[slot, index].column == column:
            return index
    return NONE


@kernel
def append_condition(rules: Rules, slot: int, column: int, test: int, first_code: int) -> int:
    index = rules.n_conditions[slot]
    condition = rules.conditions[slot, index]
    condition.column, condition.test, condition.or_absent = column, test, False
    condition.lower, condition.upper = -math.inf, math.inf
    condition.first = condition.stop = first_code
    rules.n_conditions[slot] += 1
    return index


@kernel
def list_code(rules: Rules, slot: int, index: int, code: int) -> None:
    """Add a code to a condition, after whose codes there is room."""
    condition, codes = rules.conditions[slot, index], rules.codes[rules.first_code[slot] :]
    place = condition.stop
    while place > condition.first and codes[place - 1] > code:
        codes[place] = codes[place - 1]
        place -= 1
    codes[place] = code
    condition.stop += 1


@kernel
def copy_condition(source: Rules, slot: int, index: int, target: Rules, place: int) -> None:
    """Add one of a rule's conditions to another rule."""
    own = target.n_conditions[place]
    n_codes = target.conditions[place, own - 1].stop if own else 0
    target.conditions[place, own] = source.conditions[slot, index]
    target.conditions[place, own].first = n_codes
    for code in codes_of(source, slot, index):
        target.codes[target.first_code[place] + n_codes] = code
        n_codes += 1
    target.conditions[place, own].stop = n_codes
    target.n_conditions[place] += 1


@kernel
def copy_rule(source: Rules, slot: int, target: Rules, place: int) -> None:
    """Copy a label, and the conditions by column so that equal rules are alike."""
    target.n_conditions[place], target.label[place] = 0, source.label[slot]
    for position in range(source.n_conditions[slot]):
        for index in range(source.n_conditions[slot]):
            if _position_by_column(source, slot, index) == position:
                copy_condition(source, slot, index, target, place)


@small_kernel
def _position_by_column(rules: Rules, slot: int, index: int) -> int:
    position, column = 0, rules.conditions[slot, index].column
    for other in range(rules.n_conditions[slot]):
        own = rules.conditions[slot, other].column
        position += own < column or (own == column and other < index)
    return position


@kernel
def are_alike(rules: Rules, slot: int, others: Rules, place: int) -> bool:
    """Tell whether two rules that `copy_rule` wrote have the same conditions."""
    if rules.n_conditions[slot] != others.n_conditions[place]:
        return False
    for index in range(rules.n_conditions[slot]):
        one, other = rules.conditions[slot, index], others.conditions[place, index]
        if one.column != other.column or one.test != other.test or one.stop != other.stop:
            return False
        if one.lower != other.lower or one.upper != other.upper:
            return False
        for code in codes_of(rules, slot, index):
            if not is_among(codes_of(others, place, index), code):
                return False
    return True
