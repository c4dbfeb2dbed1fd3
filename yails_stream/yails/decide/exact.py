"""Match rules on exact values: the foreground's, experts', and banned ones."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel, view_kernel
from yails_stream.yails.memory.bins import is_absent, is_known
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.rules import AMONG, BETWEEN, HAS_TOKEN, NOT_AMONG, ExactRules
from yails_stream.yails.state.types import Doubles, Longs


@view_kernel
def codes_of(rules: ExactRules, slot: int, index: int) -> Longs:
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
def holds(rules: ExactRules, slot: int, index: int, cells: Doubles, tokens: Longs) -> bool:
    condition = rules.conditions[slot, index]
    if condition.test == HAS_TOKEN:  # its feature may have no column
        return is_among(tokens, codes_of(rules, slot, index)[0])
    cell = cells[condition.column]
    if condition.test == BETWEEN:
        is_inside = (condition.lower <= cell) & (cell <= condition.upper)
        return is_inside | (condition.or_absent & is_absent(cell))
    codes = codes_of(rules, slot, index)
    if condition.test == AMONG:
        return is_among(codes, bits.float_bits(cell))
    if condition.test == NOT_AMONG:
        return is_known(cell) and not is_among(codes, bits.float_bits(cell))
    return is_known(cell) and not is_among(tokens, codes[0])


@small_kernel
def matches(rules: ExactRules, slot: int, cells: Doubles, tokens: Longs) -> bool:
    for index in range(rules.n_conditions[slot]):
        if not holds(rules, slot, index, cells, tokens):
            return False
    return rules.n_conditions[slot] > 0


@kernel
def first_match(rules: ExactRules, cells: Doubles, tokens: Longs) -> int:
    for slot in range(len(rules.label)):
        if matches(rules, slot, cells, tokens):
            return slot
    return NONE


@small_kernel
def record(rules: ExactRules, slot: int, label: int) -> None:
    rules.n_matched[slot] += 1
    rules.n_right[slot] += rules.label[slot] == label
