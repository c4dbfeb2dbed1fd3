"""Promotion: a rule moves from the background into the foreground. Every such move is made here.

A rule is promoted when a review finds that it earns a place, when it stepped in for a foreground
that could not answer, when its dormant concept returns, or when a person asks.
"""

from __future__ import annotations

from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels import conditions, unknowns
from yails_stream.yails.kernels.foreground import listing, tallies
from yails_stream.yails.kernels.records import (
    DYNAMIC,
    HAS_TOKEN,
    IN_POOL,
    NONE,
    UNKNOWN_BIN,
    Query,
    State,
)

GRACE = 200  # rows of the memory for which a rule that no review chose is safe from them


@kernel
def promote(state: State, slot: int, position: int) -> None:
    """Put the rule that is worded in a slot into the list."""
    listed = state.foreground
    for later in range(listed.n_members, position, -1):
        listed.order[later] = listed.order[later - 1]
    listed.order[position], listed.is_member[slot] = slot, True
    listed.n_members += 1
    listed.safe_until[slot] = state.memory.n_added + 1  # no rule moves twice in one review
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
        state.memory.n_added + 1,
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
    conditions.start_record(state, listed.rules, weakest, 1)
    listed.first_known[weakest] = state.memory.n_added
    listed.hits[weakest] = listed.tries[weakest] = 0.0
    listed.gain[weakest], listed.safe_until[weakest] = 0.0, 0
    return weakest


@kernel
def promote_unreviewed(state: State, slot: int) -> None:
    """Put a rule at the end of the list, where it changes only what the default decided."""
    listed = state.foreground
    if listing.is_full(listed):
        demote(state, listed.order[listed.n_members - 1])
    promote(state, slot, listed.n_members)
    listed.safe_until[slot] = state.memory.n_added + GRACE
    recount(state)
    start_reliability(state, listed.n_members - 1)


@kernel
def recount(state: State) -> None:
    """Bring the tallies and the stated probabilities up to date with the list."""
    n_rows = state.foreground.tallies.n_rows = tallies.n_judged(state, state.foreground.horizon)
    tallies.read_rows(state, n_rows)
    tallies.find_matches(state, n_rows)
    tallies.tally(state)
    tallies.restate(state)


@kernel
def list_is_blind(state: State, query: Query) -> bool:
    """Tell whether no rule of the list matches, and one needs a value that is seldom unknown."""
    listed, is_blind = state.foreground, False
    for column in range(state.n_columns):
        is_blind |= query.bins[column] == UNKNOWN_BIN
    if not is_blind or listing.is_full(listed) or listing.first_match(listed, query) != NONE:
        return False
    for slot in listed.order[: listed.n_members]:
        for condition in listed.rules.conditions[slot, : listed.rules.n_conditions[slot]]:
            is_unknown = condition.test != HAS_TOKEN and query.bins[condition.column] == UNKNOWN_BIN
            if is_unknown and unknowns.is_seldom_unknown(state, condition.column):
                return True
    return False


@kernel
def promote_stand_in(state: State, kept_in: int, rule: int, label: int) -> None:
    """Promote the rule that led an answer which the list could not give, if it is reliable."""
    pool, listed = state.pool, state.foreground
    if rule == NONE or kept_in != IN_POOL or pool.label[rule] != label:
        return
    if (pool.n_right[rule] + 0.5) / (pool.n_matched[rule] + 1) < state.min_reliability:
        return
    slot, rules = free_slot(state), listed.rules
    conditions.copy_rule(pool, rule, rules, slot, NONE)
    rules.version[slot] = pool.version[rule]
    rules.n_matched[slot], rules.n_right[slot] = pool.n_matched[rule], pool.n_right[rule]
    # The list takes the id. The twin that goes on giving points takes a new one.
    rules.rule_id[slot], pool.rule_id[rule] = pool.rule_id[rule], conditions.new_id(state)
    promote_unreviewed(state, slot)
    state.revision += 1


@kernel
def start_reliability(state: State, position: int) -> None:
    """The search chose a new rule's examples, so they count for less than those to come."""
    listed = state.foreground
    slot, cell = listed.order[position], listed.tallies.cells[position]
    size = tallies.size_of(state, cell)
    listed.tries[slot] = min(size / 5, 10.0)
    listed.hits[slot] = listed.tries[slot] * cell[listed.rules.label[slot]] / max(size, 1e-9)
