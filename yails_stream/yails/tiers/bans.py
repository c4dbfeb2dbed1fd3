"""Keep out banned rules and their near copies: those of one class on much the same examples."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact
from yails_stream.yails.induce import theory as rules
from yails_stream.yails.memory.bins import rows_allowed
from yails_stream.yails.memory.reservoir import row_at, tokens_of
from yails_stream.yails.state.model import State
from yails_stream.yails.state.rules import Theory

NEAR = 0.5  # of the examples that either rule covers, the share that both do


@small_kernel
def _is_near(n_both: int, n_one: int, n_other: int) -> bool:
    return n_both > 0 and n_both >= NEAR * (n_one + n_other - n_both)


@kernel
def _rows_are_banned(state: State, theory: Theory, rows: Bits, label: int) -> bool:
    for ban in range(len(state.bans.label)):
        banned = theory.window.rows_of_ban[ban]
        n_both = bits.count_both(rows, banned) if state.bans.label[ban] == label else 0
        if _is_near(n_both, bits.count(rows), bits.count(banned)):
            return True
    return False


@kernel
def draft_is_banned(state: State, theory: Theory) -> bool:
    if not len(state.bans.label):
        return False
    draft, rows, allowed = theory.search, theory.scratch.rows, theory.scratch.more_rows
    bits.copy(rows, theory.window.filled_rows)
    for index in range(draft.length):
        rows_allowed(theory, draft.tested[index], draft.allowed[index], allowed)
        bits.both(rows, rows, allowed)
    return _rows_are_banned(state, theory, rows, draft.label)


@kernel
def remove_if_banned(state: State, theory: Theory, rule: int) -> None:
    if theory.n_conditions[rule]:
        rules.cover(theory, rule, theory.scratch.rows, theory.scratch.condition_rows)
        if _rows_are_banned(state, theory, theory.scratch.rows, theory.label[rule]):
            rules.remove(state, theory, rule)


@kernel
def slot_is_banned(state: State, slot: int) -> bool:
    """Compare a rule of the foreground, or a candidate for it, on the reservoir."""
    listed, reservoir = state.foreground, state.reservoir
    for ban in range(len(state.bans.label)):
        if state.bans.label[ban] != listed.rules.label[slot]:
            continue
        n_both = n_own = n_banned = 0
        for age in range(reservoir.n_rows):
            row = row_at(reservoir, age)
            cells, tokens = reservoir.cells[row], tokens_of(reservoir, row)
            is_own = exact.matches(listed.rules, slot, cells, tokens)
            is_banned = exact.matches(state.bans, ban, cells, tokens)
            n_both, n_own, n_banned = (
                n_both + (is_own & is_banned),
                n_own + is_own,
                n_banned + is_banned,
            )
        if _is_near(n_both, n_own, n_banned):
            return True
    return False
