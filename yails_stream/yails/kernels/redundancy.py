"""Controlled redundancy (section 3.1): utility, the split into two tiers, and promotion.

With `min_reliability` at 0 this is the paper's: every rule is a candidate for the foreground. Above
0 the foreground is selective: its rules are few, short and reliable, and hard to displace.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels import theory
from yails_stream.yails.kernels.candidates import MAX_FOREGROUND, choose_candidates
from yails_stream.yails.kernels.state import BEST, NONE, State, Work
from yails_stream.yails.kernels.utility import count_alone, list_with_rows, standing_of
from yails_stream.yails.kernels.weights import survey

INCUMBENT_BONUS = 3.0  # of two rules that overlap, the newcomer goes unless it is far more useful


@kernel
def review(state: State, work: Work) -> None:
    """Split the theory anew: drop the least useful candidate while its utility is too low."""
    candidates, selective = work.rules, state.min_reliability > 0
    if selective:
        choose_candidates(state, work)
    else:
        bits.copy(candidates, state.alive)
    n_members = list_with_rows(state, work, candidates)
    for member in range(n_members):
        if state.combination == BEST:  # their condition weights are about to be used
            survey(state, work, work.members[member])
    for label in range(state.n_classes):
        count_alone(state, work, n_members, label)
    while n_members:
        weakest = _least_useful(state, work, n_members, selective and n_members > MAX_FOREGROUND)
        if weakest == NONE:
            break
        rule = work.members[weakest]
        bits.put(candidates, rule, False)
        n_members -= 1
        work.members[weakest] = work.members[n_members]
        count_alone(state, work, n_members, state.rule_label[rule])
    state.n_demotions += bits.count(state.foreground) - bits.count_both(
        state.foreground, candidates
    )
    bits.clear(state.foreground)
    bits.clear(state.foreground_rows)
    for member in range(n_members):
        _admit(state, work.members[member])
    state.last_review = state.n_learned


@kernel
def _least_useful(state: State, work: Work, n_members: int, crowded: bool) -> int:
    """Return the member to drop, or NONE. Among equals, the one that is right least often goes."""
    weakest, lowest, fewest = NONE, math.inf, 0
    for member in range(n_members):
        rule = work.members[member]
        standing = standing_of(state, rule, work.alone[rule])
        if standing >= 1 and not crowded:
            continue
        if state.min_reliability > 0 and bits.has(state.foreground, rule):
            standing *= INCUMBENT_BONUS
        if standing < lowest or (standing == lowest and state.correct[rule] < fewest):
            weakest, lowest, fewest = member, standing, state.correct[rule]
    return weakest


@kernel
def _admit(state: State, rule: int) -> None:
    bits.put(state.foreground, rule, True)
    bits.unite(state.foreground_rows, state.rule_rows[rule])


@kernel
def promote(state: State, work: Work, rule: int) -> bool:
    """Move a rule to the foreground, unless it is there already."""
    if bits.has(state.foreground, rule):
        return False
    move_to_foreground(state, work, rule)
    state.n_promotions += 1
    return True


@kernel
def move_to_foreground(state: State, work: Work, rule: int) -> None:
    theory.cover(state, work, rule, state.rule_rows[rule])
    _admit(state, rule)
