"""Choose the foreground: the few rules that together say the most about the label.

A candidate enters when it adds enough to the base rate and the other rules, and examples that it
was not fitted to bear that out. Staying takes less, so a steady stream keeps its rules.
"""

from __future__ import annotations

import math

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import State, youth
from yails_stream.yails.tiers import candidates, foreground, merging, promotion, tallies, wording
from yails_stream.yails.tiers.bans import slot_is_banned

MAX_CHANGES = 4  # promotions per review, and demotions
MIN_PROPOSALS, MAX_PROPOSALS = 2, 16
MIN_PERIOD = 4
DISPLACING_RATIO = 2.0  # by which a candidate must beat the weakest rule of a full list


@kernel
def review_if_due(state: State) -> None:
    listed, n_added = state.foreground, state.reservoir.n_added
    if n_added < listed.next_review:
        return
    _look_back(state, n_added - listed.last_review)
    n_before = state.foreground_version
    for _ in range(MAX_CHANGES):
        if not merging.merge_one_pair(state):
            break
        _retally(state)
    _demote_weak(state)
    _promote_candidates(state)
    # Where common classes are thinned, reviews are far between, and can afford more.
    n_first = int(state.tuning.proposals * math.sqrt(state.n_learned / max(n_added, 1)))
    n_first = max(n_first - listed.n_idle, MIN_PROPOSALS)
    n_proposals, n_made = n_first, 0
    while n_made < min(n_proposals, MAX_PROPOSALS):
        n_proposals += candidates.propose(state)
        n_made += 1
    if _needed_fresh_gain(state) <= 0:
        _promote_candidates(state)
    if state.foreground_version != n_before:  # a newcomer may have taken another's examples
        _demote_weak(state)
    tallies.restate(state)
    period = listed.tallies.n_rows // state.tuning.reviews_per_horizon
    is_settling = state.foreground_version != n_before or n_proposals > n_first
    listed.n_idle = 0 if state.foreground_version != n_before else listed.n_idle + 1
    listed.last_review = n_added
    listed.next_review = n_added + max(period >> is_settling, MIN_PERIOD)


@kernel
def _look_back(state: State, n_fresh: int) -> None:
    """Choose the horizon, and count the cells on it."""
    listed = state.foreground
    n_rows = tallies.n_judged(state, listed.horizon * tallies.HORIZON_STEP)
    tallies.read_rows(state, n_rows)
    tallies.find_matches(state, n_rows)
    if n_rows > n_fresh + tallies.MIN_HORIZON // 2:
        tallies.choose_horizon(state, n_fresh, n_rows)
    listed.tallies.n_rows = tallies.n_judged(state, listed.horizon)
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
        if listed.gain[slot] <= lowest and state.reservoir.n_added >= listed.safe_until[slot]:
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
    return state.tuning.fresh_gain * (1 - 2 * youth(state))


@kernel
def _promote_candidates(state: State) -> None:
    listed = state.foreground
    for _ in range(MAX_CHANGES):
        slot, position = _best_candidate(state)
        if slot == NONE:
            return
        if not wording.fix_rates(state, slot) or slot_is_banned(state, slot):
            promotion.drop(state, slot)
            continue
        if foreground.is_full(listed):
            weakest, worth = _weakest_member(state)
            if listed.gain[slot] < DISPLACING_RATIO * worth:
                return
            promotion.demote(state, weakest)
            _retally(state)
            position = tallies.best_position(state, slot)[0]
        promotion.promote(state, slot, position)
        foreground.find_rows(state, listed.tallies.n_rows)
        _retally(state)
        promotion.start_record(state, position)


@kernel
def _best_candidate(state: State) -> tuple[int, int]:
    """Return the proven candidate that adds most, and its place. Drop those that add little."""
    listed, needed = state.foreground, _needed_fresh_gain(state)
    best, best_position, highest = NONE, 0, listed.tallies.entry_bar
    for slot in range(len(listed.order)):
        has_moved = listed.safe_until[slot] > state.reservoir.n_added
        if listed.is_member[slot] or has_moved or not listed.rules.n_conditions[slot]:
            continue
        position, gain = tallies.best_position(state, slot)
        listed.gain[slot] = gain
        if gain < listed.tallies.entry_bar / 2:
            promotion.drop(state, slot)
        elif gain >= highest and tallies.fresh_gain(state, slot, position) >= needed:
            best, best_position, highest = slot, position, gain
    return best, best_position
