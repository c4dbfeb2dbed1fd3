"""Keep out banned rules and their near copies: those of one class on much the same examples."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact
from yails_stream.yails.induce import theory as rules
from yails_stream.yails.memory.bins import rows_allowed
from yails_stream.yails.memory.reservoir import row_at, tokens_of
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import State
from yails_stream.yails.state.rules import Theory
from yails_stream.yails.state.types import Ints

NEAR = 0.5  # of the examples that either rule covers, the share that both do
INSIDE = 0.8  # or, if they test one feature, the share of its own that the banned rule covers


@small_kernel
def _is_near(n_both: int, n_own: int, n_banned: int, shares_feature: bool) -> bool:
    is_part = shares_feature and n_both >= INSIDE * n_own
    return n_both > 0 and (is_part or n_both >= NEAR * (n_own + n_banned - n_both))


@kernel
def _tests(state: State, ban: int, column: int) -> bool:
    """Tell whether a banned rule tests a column's feature, or a token for NONE."""
    feature = NONE if column == NONE else state.columns[column].source
    for index in range(state.bans.n_conditions[ban]):
        if state.bans.conditions[ban, index].column == feature:
            return True
    return False


@kernel
def _rows_are_banned(state: State, theory: Theory, rows: Bits, tested: Ints, label: int) -> bool:
    for ban in range(len(state.bans.label)):
        if state.bans.label[ban] == label:
            banned, shares_feature = theory.window.rows_of_ban[ban], False
            for column in tested:
                shares_feature |= _tests(state, ban, column)
            n_both = bits.count_both(rows, banned)
            if _is_near(n_both, bits.count(rows), bits.count(banned), shares_feature):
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
    return _rows_are_banned(state, theory, rows, draft.tested[: draft.length], draft.label)


@kernel
def remove_if_banned(state: State, theory: Theory, rule: int) -> None:
    if theory.n_conditions[rule]:
        rules.cover(theory, rule, theory.scratch.rows, theory.scratch.condition_rows)
        tested = theory.tested[rule, : theory.n_conditions[rule]]
        if _rows_are_banned(state, theory, theory.scratch.rows, tested, theory.label[rule]):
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
        shares_feature = False
        for index in range(listed.rules.n_conditions[slot]):
            shares_feature |= _tests(state, ban, listed.rules.conditions[slot, index].column)
        if _is_near(n_both, n_own, n_banned, shares_feature):
            return True
    return False
