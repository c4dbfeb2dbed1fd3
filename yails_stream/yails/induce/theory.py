"""A theory's rules: their slots, their counts over its window, and the index that matches them."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.memory.bins import rows_allowed
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import State
from yails_stream.yails.state.rules import N_BINS, UNKNOWN_BIN, Search, Theory


@kernel
def cover(theory: Theory, rule: int, rows: Bits, condition_rows: Bits) -> None:
    """Find the examples of the window that meet all of a rule's conditions, and each one."""
    bits.copy(rows, theory.window.filled_rows)
    for index in range(theory.n_conditions[rule]):
        column, allowed = theory.tested[rule, index], theory.allowed[rule, index]
        rows_allowed(theory, column, allowed, condition_rows[index])
        bits.both(rows, rows, condition_rows[index])


@kernel
def enter(theory: Theory, rule: int) -> None:
    """Index and count a rule whose conditions are set."""
    _index(theory, rule, True)
    if not theory.is_lasting:
        recount(theory, rule, theory.scratch.rows)


@kernel
def recount(theory: Theory, rule: int, rows: Bits) -> None:
    """Find and count a recent rule's examples."""
    cover(theory, rule, rows, theory.scratch.condition_rows)
    theory.covered[rule] = bits.count(rows)
    theory.correct[rule] = bits.count_both(rows, theory.window.rows_of_class[theory.label[rule]])


@kernel
def reword(state: State, theory: Theory, rule: int) -> None:
    """Take note that a rule's conditions have changed."""
    theory.version[rule] += 1
    theory.n_matched[rule] = theory.n_right[rule] = 0
    state.foreground_version += bits.has(theory.foreground, rule)
    enter(theory, rule)


@kernel
def remove(state: State, theory: Theory, rule: int) -> None:
    _index(theory, rule, False)
    state.foreground_version += bits.has(theory.foreground, rule)
    bits.put(theory.foreground, rule, False)
    theory.n_conditions[rule] = 0


@kernel
def _index(theory: Theory, rule: int, present: bool) -> None:
    word, shift = rule >> 6, rule & 63
    for index in range(theory.n_conditions[rule]):
        refusing = theory.rules_refusing[theory.tested[rule, index]]
        refused = ~theory.allowed[rule, index] if present else 0
        for position in range(N_BINS):
            others = refusing[position, word] & ~(1 << shift)
            refusing[position, word] = others | (refused >> position & 1) << shift
    bits.put(theory.alive, rule, present)


@kernel
def sort_draft(draft: Search) -> None:
    """Order the conditions by column, so that equal rules look equal."""
    tested, allowed = draft.tested, draft.allowed
    for index in range(1, draft.length):
        while index and tested[index - 1] > tested[index]:
            tested[index - 1], tested[index] = tested[index], tested[index - 1]
            allowed[index - 1], allowed[index] = allowed[index], allowed[index - 1]
            index -= 1


@kernel
def copy_to_draft(theory: Theory, rule: int, draft: Search) -> None:
    draft.label, draft.length = theory.label[rule], theory.n_conditions[rule]
    for index in range(draft.length):
        draft.tested[index] = theory.tested[rule, index]
        draft.allowed[index] = theory.allowed[rule, index]


@kernel
def find_draft(theory: Theory, draft: Search) -> int:
    """Return the rule that equals a sorted draft, or NONE."""
    # A rule equal to it tests the same columns, and allows the bins that the draft allows.
    alike, members = theory.scratch.rules, theory.scratch.members
    bits.copy(alike, theory.alive)
    for index in range(draft.length):
        refusing = theory.rules_refusing[draft.tested[index]]
        bits.both(alike, alike, refusing[UNKNOWN_BIN])
        bits.subtract(alike, refusing[bits.lowest_bit(draft.allowed[index])])
    for member in range(bits.list_members(alike, members)):
        if _equals_draft(theory, members[member], draft):
            return int(members[member])
    return NONE


@small_kernel
def _equals_draft(theory: Theory, rule: int, draft: Search) -> bool:
    equal = theory.n_conditions[rule] == draft.length and theory.label[rule] == draft.label
    for index in range(draft.length if equal else 0):
        equal &= theory.tested[rule, index] == draft.tested[index]
        equal &= theory.allowed[rule, index] == draft.allowed[index]
    return bool(equal)


@small_kernel
def condition_on(theory: Theory, rule: int, column: int) -> int:
    index = 0
    while theory.tested[rule, index] != column:
        index += 1
    return index
