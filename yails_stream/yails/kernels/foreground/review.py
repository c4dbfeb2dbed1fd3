"""Choose the foreground: the few rules that together say the most about the label.

A candidate enters when it adds enough to the base rate and the other rules, and examples that it
was not fitted to bear that out. Staying takes less, so a steady stream keeps its rules.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels.bans import is_banned
from yails_stream.yails.kernels.foreground import candidates, listing, merging, promotion, tallies
from yails_stream.yails.kernels.records import NONE, State

MAX_CHANGES = 4  # promotions per review, and demotions
MAX_PROPOSALS = 16
MIN_PERIOD = 32  # examples between reviews, but for a new model
DISPLACING_RATIO = 2.0  # by which a candidate must beat the weakest rule of a full list


@kernel
def review_if_due(state: State) -> None:
    n_rows = tallies.n_judged(state, state.foreground.horizon)
    shortest = MIN_PERIOD if state.n_learned > tallies.MAX_HORIZON // 8 else MIN_PERIOD // 8
    period = max(
        (1 << 63 - bits.leading_zeros(n_rows)) // state.tuning.reviews_per_horizon, shortest
    )
    if state.memory.n_added % period:
        return
    _look_back(state, period)
    n_before = state.foreground_version
    for _ in range(MAX_CHANGES):
        if not merging.merge_one_pair(state):
            break
        _retally(state)
    _demote_weak(state)
    _promote_candidates(state)
    # Where a common class is thinned, reviews are far between, and can afford more.
    n_proposals = int(state.tuning.proposals * math.sqrt(state.n_learned / state.memory.n_added))
    n_made = 0
    while n_made < min(n_proposals, MAX_PROPOSALS):
        n_proposals += candidates.propose(state)
        n_made += 1
    if _needed_fresh_gain(state) <= 0:
        _promote_candidates(state)
    if state.foreground_version != n_before:  # a newcomer may have taken another's examples
        _demote_weak(state)
    tallies.restate(state)


@kernel
def _look_back(state: State, n_fresh: int) -> None:
    """Choose the horizon, and count the cells on it."""
    listed = state.foreground
    n_rows = tallies.n_judged(state, listed.horizon * tallies.HORIZON_STEP)
    tallies.read_rows(state, n_rows)
    tallies.find_matches(state, n_rows)
    if state.classes.n_common < 2:  # a run of rare labels is no drift
        listed.horizon = tallies.MAX_HORIZON
    elif n_rows > n_fresh + tallies.MIN_HORIZON // 2:
        tallies.choose_horizon(state, n_fresh, n_rows)
    listed.tallies.n_rows = min(n_rows, listed.horizon)
    tallies.tally(state)


@kernel
def _retally(state: State) -> None:
    tallies.find_matches(state, state.foreground.tallies.n_rows)
    tallies.tally(state)


@kernel
def _weakest_member(state: State) -> tuple[int, float]:
    listed = state.foreground
    weakest, lowest = NONE, math.inf
    for position in range(listed.n_members):
        slot = int(listed.order[position])
        listed.gain[slot] = tallies.worth_of(state, position)
        if listed.gain[slot] <= lowest and state.memory.n_added >= listed.safe_until[slot]:
            weakest, lowest = slot, listed.gain[slot]
    return weakest, lowest


@kernel
def _demote_weak(state: State) -> None:
    for _ in range(MAX_CHANGES):
        weakest, worth = _weakest_member(state)
        if worth >= state.tuning.staying_ratio * state.foreground.tallies.entry_bar:
            return
        promotion.demote(state, weakest)
        _retally(state)


@small_kernel
def _needed_fresh_gain(state: State) -> float:
    """A new model cannot wait for fresh examples."""
    return state.tuning.fresh_gain if state.n_learned > state.tuning.early_span else -math.inf


@kernel
def _promote_candidates(state: State) -> None:
    listed = state.foreground
    for _ in range(MAX_CHANGES):
        slot, position = _best_candidate(state)
        if slot == NONE:
            return
        if is_banned(state, listed.rules, slot):
            promotion.drop(state, slot)
            continue
        if listing.is_full(listed):
            weakest, worth = _weakest_member(state)
            if listed.gain[slot] < DISPLACING_RATIO * worth:
                return
            promotion.demote(state, weakest)
            _retally(state)
            position = tallies.best_position(state, slot)[0]
        promotion.promote(state, slot, position)
        listing.find_rows(state, listed.tallies.n_rows)
        _retally(state)
        promotion.start_reliability(state, position)


@kernel
def _best_candidate(state: State) -> tuple[int, int]:
    """Return the proven candidate that adds most, and its place. Drop those that add little."""
    listed, needed = state.foreground, _needed_fresh_gain(state)
    best, best_position, highest = NONE, 0, listed.tallies.entry_bar
    for slot in range(len(listed.order)):
        has_moved = listed.safe_until[slot] > state.memory.n_added
        if listed.is_member[slot] or has_moved or not listed.rules.n_conditions[slot]:
            continue
        position, gain = tallies.best_position(state, slot)
        listed.gain[slot] = gain
        if gain < listed.tallies.entry_bar / 2:
            promotion.drop(state, slot)
        elif gain >= highest and tallies.fresh_gain(state, slot, position) >= needed:
            best, best_position, highest = slot, position, gain
    return best, best_position
