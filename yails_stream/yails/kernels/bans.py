"""Keep out banned rules and their near copies: those of one class on much the same examples."""

from __future__ import annotations

from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels.conditions import are_alike, condition_on, matches
from yails_stream.yails.kernels.memory import row_at, tokens_of
from yails_stream.yails.kernels.records import NONE, Rules, State

NEAR = 0.5  # of the examples that either rule covers, the share that both do
INSIDE = 0.8  # or, if they test one feature, the share of its own that the banned rule covers
COMPARED_ROWS = 4096


@kernel
def is_banned(state: State, rules: Rules, slot: int) -> bool:
    for ban in range(len(state.bans.label)):
        if state.bans.label[ban] != rules.label[slot]:
            continue
        if are_alike(rules, slot, state.bans, ban) or _is_near(state, rules, slot, ban):
            return True
    return False


@kernel
def _is_near(state: State, rules: Rules, slot: int, ban: int) -> bool:
    memory, n_both, n_own, n_banned = state.memory, 0, 0, 0
    for age in range(min(memory.n_rows, COMPARED_ROWS)):
        row = row_at(memory, age)
        if matches(state.bans, ban, memory.cells[row], tokens_of(memory, row)):
            n_banned += 1
            n_both += matches(rules, slot, memory.cells[row], tokens_of(memory, row))
    for age in range(min(memory.n_rows, COMPARED_ROWS) if n_both else 0):
        row = row_at(memory, age)
        n_own += matches(rules, slot, memory.cells[row], tokens_of(memory, row))
    shares_feature = False
    for condition in rules.conditions[slot, : rules.n_conditions[slot]]:
        shares_feature |= condition_on(state.bans, ban, condition.column) != NONE
    is_part = shares_feature and n_both >= INSIDE * n_own
    return n_both > 0 and (is_part or n_both >= NEAR * (n_own + n_banned - n_both))
