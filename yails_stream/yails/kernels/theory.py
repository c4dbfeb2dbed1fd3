"""The set of rules: their slots, their counts over the window, and the index that matches them."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels.bins import rows_allowed
from yails_stream.yails.kernels.state import N_BINS, NONE, State, Work


@kernel
def cover(state: State, work: Work, rule: int, rows: Bits) -> None:
    """Find the remembered examples that meet all of a rule's conditions.

    Those that meet each one are left in `work.condition_rows`.
    """
    bits.copy(rows, state.filled_rows)
    for index in range(state.n_conditions[rule]):
        rows_allowed(
            state, state.tested[rule, index], state.allowed[rule, index], work.condition_rows[index]
        )
        bits.both(rows, rows, work.condition_rows[index])


@kernel
def enter(state: State, work: Work, rule: int) -> None:
    """Index and count a rule whose conditions are set."""
    _index(state, rule, True)
    cover(state, work, rule, work.rows)
    state.covered[rule] = bits.count(work.rows)
    state.correct[rule] = bits.count_both(work.rows, state.rows_of_class[state.rule_label[rule]])


@kernel
def remove(state: State, rule: int) -> None:
    _index(state, rule, False)
    bits.put(state.foreground, rule, False)
    state.n_conditions[rule] = 0


@kernel
def _index(state: State, rule: int, present: bool) -> None:
    for index in range(state.n_conditions[rule]):
        refused = ~state.allowed[rule, index] if present else 0
        for position in range(N_BINS):
            bits.put(
                state.rules_refusing[state.tested[rule, index], position],
                rule,
                refused >> position & 1 == 1,
            )
    bits.put(state.alive, rule, present)


@kernel
def sort_draft(work: Work) -> None:
    """Order the conditions by feature, so that equal rules look equal."""
    tested, allowed = work.draft_tested, work.draft_allowed
    for index in range(1, work.draft_length):
        while index and tested[index - 1] > tested[index]:
            tested[index - 1], tested[index] = tested[index], tested[index - 1]
            allowed[index - 1], allowed[index] = allowed[index], allowed[index - 1]
            index -= 1


@kernel
def find_draft(state: State, work: Work) -> int:
    """Return the rule that equals the sorted draft, or NONE."""
    # A rule equal to it tests the same features, so it refuses the bins that the draft refuses.
    bits.copy(work.rules, state.alive)
    for index in range(work.draft_length):
        refused = bits.lowest_bit(~work.draft_allowed[index])
        bits.both(work.rules, work.rules, state.rules_refusing[work.draft_tested[index], refused])
    for member in range(bits.list_members(work.rules, work.members)):
        if _equals_draft(state, work, work.members[member]):
            return int(work.members[member])
    return NONE


@small_kernel
def _equals_draft(state: State, work: Work, rule: int) -> bool:
    equal = (
        state.n_conditions[rule] == work.draft_length and state.rule_label[rule] == work.draft_label
    )
    for index in range(work.draft_length if equal else 0):
        equal &= state.tested[rule, index] == work.draft_tested[index]
        equal &= state.allowed[rule, index] == work.draft_allowed[index]
    return bool(equal)


@small_kernel
def condition_on(state: State, rule: int, feature: int) -> int:
    index = 0
    while state.tested[rule, index] != feature:
        index += 1
    return index
