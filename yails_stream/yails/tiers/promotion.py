"""Promotion: a rule moves from the background into the foreground. Every such move is made here.

A rule is promoted when a review finds that it earns a place, when it stepped in for a foreground
that could not answer, when its dormant concept returns, or when a person asks.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide.pulls import find_leader
from yails_stream.yails.induce import theory as rules
from yails_stream.yails.induce.quality import first_tries, reliability
from yails_stream.yails.memory.window import n_rows
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import DYNAMIC, State, new_id
from yails_stream.yails.state.query import IN_RECENT, Query
from yails_stream.yails.state.rules import HAS_TOKEN, UNKNOWN_BIN
from yails_stream.yails.tiers import foreground, tallies, wording

GRACE = 200  # rows of the reservoir for which a rule that no review chose is safe from them
MAX_BLIND_SHARE = 0.01  # a review has allowed for a feature that is unknown more often than this


@kernel
def promote(state: State, slot: int, position: int) -> None:
    """Put the rule that is worded in a slot into the list."""
    listed = state.foreground
    for later in range(listed.n_members, position, -1):
        listed.order[later] = listed.order[later - 1]
    listed.order[position], listed.is_member[slot] = slot, True
    listed.n_members += 1
    listed.safe_until[slot] = state.reservoir.n_added + 1  # no rule moves twice in one review
    state.n_promotions += state.redundancy == DYNAMIC  # the other strategies have one tier
    state.foreground_version += 1


@kernel
def drop(state: State, slot: int) -> None:
    """Free a slot. If its rule was in the list, that is a demotion."""
    listed = state.foreground
    if listed.is_member[slot]:
        n_left = 0
        for member in listed.order[: listed.n_members]:
            listed.order[n_left] = member
            n_left += member != slot
        listed.n_members, listed.is_member[slot] = n_left, False
        state.n_demotions += state.redundancy == DYNAMIC
        state.foreground_version += 1
    listed.rules.n_conditions[slot] = 0


@kernel
def demote(state: State, slot: int) -> None:
    """Move a rule from the list back among the candidates."""
    n_conditions = state.foreground.rules.n_conditions[slot]
    drop(state, slot)
    state.foreground.rules.n_conditions[slot] = n_conditions
    state.foreground.gain[slot], state.foreground.safe_until[slot] = (
        0.0,
        state.reservoir.n_added + 1,
    )


@kernel
def free_slot(state: State) -> int:
    """Return an empty slot, at the cost of the weakest candidate if need be."""
    listed, weakest = state.foreground, NONE
    for slot in range(len(listed.order)):
        if not listed.rules.n_conditions[slot]:
            weakest = slot
            break
        if not listed.is_member[slot] and (
            weakest == NONE or listed.gain[slot] < listed.gain[weakest]
        ):
            weakest = slot
    listed.rules.n_conditions[weakest] = 0
    listed.rules.n_matched[weakest] = listed.rules.n_right[weakest] = 0
    listed.born[weakest] = listed.first_known[weakest] = state.reservoir.n_added
    listed.version[weakest] = 1
    listed.hits[weakest] = listed.tries[weakest] = 0.0
    listed.gain[weakest], listed.safe_until[weakest] = 0.0, 0
    return weakest


@kernel
def promote_unreviewed(state: State, slot: int) -> None:
    """Put a rule at the end of the list, where it changes only what the default decided."""
    listed = state.foreground
    if foreground.is_full(listed):
        demote(state, listed.order[listed.n_members - 1])
    promote(state, slot, listed.n_members)
    listed.safe_until[slot] = state.reservoir.n_added + GRACE
    recount(state)


@kernel
def recount(state: State) -> None:
    """Bring the tallies and the stated probabilities up to date with the list."""
    n_rows = state.foreground.tallies.n_rows = tallies.n_judged(state, state.foreground.horizon)
    tallies.read_rows(state, n_rows)
    tallies.find_matches(state, n_rows)
    tallies.tally(state)
    tallies.restate(state)


@kernel
def promote_recent(state: State, rule: int) -> bool:
    """Promote a recent rule. Return False if it is in the foreground already, or cannot be."""
    theory, listed = state.recent, state.foreground
    if not state.is_selective:
        is_new = not bits.has(theory.foreground, rule)
        bits.put(theory.foreground, rule, True)
        state.n_promotions += is_new
        state.foreground_version += is_new
        return is_new
    slot = free_slot(state)
    rules.copy_to_draft(theory, rule, theory.search)
    listed.version[slot] = theory.version[rule]
    listed.rules.n_matched[slot] = theory.n_matched[rule]
    listed.rules.n_right[slot] = theory.n_right[rule]
    if not (wording.word_draft(state, theory, slot) and wording.fix_rates(state, slot)):
        drop(state, slot)
        return False
    listed.hits[slot], listed.tries[slot] = theory.hits[rule], theory.tries[rule]
    # The list takes the id. The twin that goes on voting may be reworded, so it takes a new one.
    listed.rule_id[slot], theory.rule_id[rule] = theory.rule_id[rule], new_id(state)
    promote_unreviewed(state, slot)
    return True


@kernel
def promote_stand_in(state: State, query: Query, label: int) -> None:
    """The background has answered with `label`. Promote the rule that led it, if it was needed."""
    theory = state.recent
    if state.is_selective and not _list_was_blind(state, query):
        return
    if query.by_vote:
        find_leader(state, query, label)
    rule = query.decider
    if rule == NONE or query.decider_in != IN_RECENT or theory.label[rule] != label:
        return
    is_reliable = reliability(theory.hits[rule], theory.tries[rule]) >= state.min_reliability
    if not state.is_selective or (is_reliable and not foreground.is_full(state.foreground)):
        promote_recent(state, rule)


@kernel
def _list_was_blind(state: State, query: Query) -> bool:
    """Tell whether no rule of the list matched, and one needed a value that is seldom lacking."""
    listed, is_blind = state.foreground, False
    if not query.recent.any_unknown or query.member != NONE:
        return False
    for slot in listed.order[: listed.n_members]:
        for condition in listed.rules.conditions[slot, : listed.rules.n_conditions[slot]]:
            is_blind |= condition.test != HAS_TOKEN and _lacks(state, query, condition.column)
    return is_blind


@small_kernel
def _lacks(state: State, query: Query, column: int) -> bool:
    window = state.recent.window
    if query.recent.bins[column] != UNKNOWN_BIN:
        return False
    return bits.count(window.rows_in_bin[column, UNKNOWN_BIN]) <= MAX_BLIND_SHARE * n_rows(window)


@kernel
def start_record(state: State, position: int) -> None:
    """Give a rule that a review has just promoted a first reliability, from its cell."""
    listed = state.foreground
    slot, cell = listed.order[position], listed.tallies.cells[position]
    size = tallies.size_of(state, cell)
    listed.tries[slot] = first_tries(size)
    listed.hits[slot] = listed.tries[slot] * cell[listed.rules.label[slot]] / max(size, 1e-9)
