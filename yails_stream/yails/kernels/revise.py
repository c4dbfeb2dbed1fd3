"""Revise the theory for an example: adapt its rules first, then invent one (section 2.1)."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels import theory, vote_learning
from yails_stream.yails.kernels.matching import conditions_met, covers, match
from yails_stream.yails.kernels.quality import rule_quality
from yails_stream.yails.kernels.reliability import start_record
from yails_stream.yails.kernels.sampling import choose_terms
from yails_stream.yails.kernels.search import climb
from yails_stream.yails.kernels.state import (
    BEST,
    EXHAUSTIVE,
    NONE,
    State,
    Work,
    random_below,
    random_fraction,
    youth,
)
from yails_stream.yails.kernels.weights import survey

ADAPTED_SHARE = 0.2  # of sampled revisions; half of them specialise and half generalise
EARLY_EFFORT = 1400  # bins that extra inventions may look at, per example of a new model
RULES_PER_CLASS = 256  # more only slow the vote down
EVICTION_DRAWS = 16
GRACE_PERIOD = 30  # examples for which a new rule is safe from eviction


@kernel
def revise(state: State, work: Work, label: int) -> None:
    choose_terms(state, work)
    if state.search == EXHAUSTIVE:
        _revise_all(state, work, label)
    else:
        _revise_some(state, work, label)


@kernel
def revisit(state: State, work: Work, label: int) -> None:
    """Invent for a remembered example that no rule covers. Its class may not come again soon."""
    if not _is_covered(state, work, label):
        choose_terms(state, work)
        invent(state, work, label)


@kernel
def _is_covered(state: State, work: Work, label: int) -> bool:
    bits.copy(work.rules, work.matched)
    bits.unite(work.rules, work.undecided)
    for member in range(bits.list_members(work.rules, work.members)):
        rule = work.members[member]
        if state.rule_label[rule] == label and covers(state, work, rule):
            return True
    return False


@kernel
def _revise_all(state: State, work: Work, label: int) -> None:
    for rule in range(len(state.rule_id)):
        if _wrongly_covers(state, work, rule, label):
            adapt(state, work, rule, label)
    covered = _is_covered(state, work, label)
    for rule in range(len(state.rule_id)):
        if not covered and _nearly_covers(state, work, rule, label):
            covered = adapt(state, work, rule, label)
    if not covered:
        invent(state, work, label)


@kernel
def _revise_some(state: State, work: Work, label: int) -> None:
    """The vote was unsure, so whatever rules cover the example, they are not enough."""
    if random_fraction(state) < ADAPTED_SHARE:
        generalising = random_below(state, 2) == 1
        rule = _draw_rule_to_adapt(state, work, label, generalising)
        if rule != NONE and adapt(state, work, rule, label) and generalising:
            return
    invent(state, work, label)
    work.effort, budget = 0, EARLY_EFFORT * youth(state) * random_fraction(state)
    while work.effort + 40 < budget:
        work.effort += 40  # about what a search costs before it looks at any bin
        choose_terms(state, work)
        invent(state, work, label)


@kernel
def _draw_rule_to_adapt(state: State, work: Work, label: int, generalising: bool) -> int:
    """Foreground rules are left alone while they earn their place, so that they stay steady."""
    for _ in range(64):
        rule = random_below(state, _n_slots(state))
        if not bits.has(state.foreground, rule) and (
            _nearly_covers(state, work, rule, label)
            if generalising
            else _wrongly_covers(state, work, rule, label)
        ):
            return rule
    return NONE


@kernel
def _wrongly_covers(state: State, work: Work, rule: int, label: int) -> bool:
    return state.rule_label[rule] != label and covers(state, work, rule)


@kernel
def _nearly_covers(state: State, work: Work, rule: int, label: int) -> bool:
    """Tell whether a rule of the example's class fails on one condition, and meets the others."""
    if state.rule_label[rule] != label or bits.has(work.undecided, rule):
        return False
    return bool(bits.popcount(conditions_met(state, work, rule)) == state.n_conditions[rule] - 1)


@kernel
def adapt(state: State, work: Work, rule: int, label: int) -> bool:
    """Specialise a rule to exclude the example, or generalise a rule of its class to cover it."""
    work.draft_label, work.draft_length = state.rule_label[rule], state.n_conditions[rule]
    for index in range(work.draft_length):
        work.draft_tested[index], work.draft_allowed[index] = (
            state.tested[rule, index],
            state.allowed[rule, index],
        )
    work.must_cover = work.draft_label == label
    if not climb(state, work):
        return False
    rule_id, in_foreground = state.rule_id[rule], bits.has(state.foreground, rule)
    if state.search == EXHAUSTIVE:
        theory.remove(state, rule)
    adapted = add_draft(state, work)
    if adapted != NONE:
        # The adapted rule keeps the id. A parent that lives on, with its votes, takes the new one.
        state.rule_id[rule] = state.rule_id[adapted]
        state.rule_id[adapted] = rule_id
        bits.put(state.foreground, adapted, in_foreground)
    match(state, work)
    return adapted != NONE


@kernel
def invent(state: State, work: Work, label: int) -> None:
    """Search from the empty rule, with only conditions that the example meets."""
    work.draft_label, work.draft_length, work.must_cover = label, 0, 1
    if climb(state, work):
        add_draft(state, work)


@kernel
def add_draft(state: State, work: Work) -> int:
    """Make the draft a rule, and return its slot; or NONE if it is not new, or has no room."""
    theory.sort_draft(work)
    if theory.find_draft(state, work) != NONE:
        return NONE
    rule = _free_slot(state)
    if rule == NONE:
        return NONE
    state.last_id += 1
    state.rule_id[rule], state.born[rule] = state.last_id, state.n_learned
    state.rule_label[rule], state.n_conditions[rule] = work.draft_label, work.draft_length
    for index in range(work.draft_length):
        state.tested[rule, index], state.allowed[rule, index] = (
            work.draft_tested[index],
            work.draft_allowed[index],
        )
    theory.enter(state, work, rule)
    start_record(state, rule)
    vote_learning.enrol(state, rule)
    survey(state, work, rule)
    bits.put(state.foreground, rule, state.min_reliability == 0)
    return rule


@kernel
def _n_slots(state: State) -> int:
    return min(len(state.rule_id), RULES_PER_CLASS * max(2, state.n_classes))


@kernel
def _free_slot(state: State) -> int:
    """Return the first empty slot. If there is none, evict the least worthy of a few rules."""
    for word in range(len(state.alive)):
        rule = word * 64 + bits.lowest_bit(~state.alive[word])
        if ~state.alive[word] and rule < _n_slots(state):
            return rule
    weakest, lowest = 0, math.inf
    for _ in range(EVICTION_DRAWS):
        rule = random_below(state, _n_slots(state))
        worth = _worth(state, rule)
        if worth < lowest:
            weakest, lowest = rule, worth
    if state.min_reliability > 0 and bits.has(state.foreground, weakest):
        return NONE  # a proven rule is worth more than an untried one
    theory.remove(state, weakest)
    return weakest


@kernel
def _worth(state: State, rule: int) -> float:
    is_new = state.n_learned - state.born[rule] < GRACE_PERIOD
    spared = 1e6 * (2 * bits.has(state.foreground, rule) + is_new)
    if state.combination == BEST:
        return spared + rule_quality(state, rule)
    return spared + vote_learning.influence(state, rule) * math.sqrt(state.covered[rule] + 1)
