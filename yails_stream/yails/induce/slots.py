"""Turn a draft into a rule: find it a slot, at the cost of a weak rule if there is none."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import recent_votes
from yails_stream.yails.decide.weights import weigh_conditions
from yails_stream.yails.induce import theory as rules
from yails_stream.yails.induce.quality import first_tries, rule_quality
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import BEST, State, new_id, random_below
from yails_stream.yails.state.rules import Theory
from yails_stream.yails.tiers.bans import draft_is_banned

EVICTION_DRAWS = 16
RECENT_GRACE = 30  # examples for which a new rule is safe from eviction
SPARED = 1e6


@kernel
def add_draft(state: State, theory: Theory) -> int:
    """Make the draft a rule, and return its slot; or NONE if it is not new, or is banned."""
    draft = theory.search
    rules.sort_draft(draft)
    if rules.find_draft(theory, draft) != NONE or draft_is_banned(state, theory):
        return NONE
    rule = _free_slot(state, theory)
    theory.n_made += 1
    theory.rule_id[rule], theory.version[rule], theory.born[rule] = (
        new_id(state),
        1,
        state.n_learned,
    )
    theory.label[rule], theory.n_conditions[rule] = draft.label, draft.length
    theory.n_matched[rule] = theory.n_right[rule] = 0
    for index in range(draft.length):
        theory.tested[rule, index] = draft.tested[index]
        theory.allowed[rule, index] = draft.allowed[index]
    rules.enter(theory, rule)
    if theory.is_lasting:
        _enrol_lasting(state, theory, rule)
    else:
        _enrol_recent(state, theory, rule)
    return rule


@small_kernel
def _enrol_recent(state: State, theory: Theory, rule: int) -> None:
    theory.tries[rule] = first_tries(theory.covered[rule])
    theory.hits[rule] = theory.tries[rule] * (theory.correct[rule] / max(theory.covered[rule], 1))
    recent_votes.enrol(theory, state.n_classes, rule)
    weigh_conditions(theory, state.n_classes, rule)
    if not state.is_selective:
        bits.put(theory.foreground, rule, True)
        state.foreground_version += 1


@small_kernel
def _enrol_lasting(state: State, theory: Theory, rule: int) -> None:
    for label in range(state.n_classes):
        is_own = label == theory.label[rule]
        theory.votes[rule, label] = state.tuning.lasting_first_vote * is_own
    theory.squares[rule] = 0.0


@kernel
def _free_slot(state: State, theory: Theory) -> int:
    """Return the first empty slot. If there is none, evict the least worthy of a few rules."""
    for word in range(len(theory.alive)):
        rule = word * 64 + bits.lowest_bit(~theory.alive[word])
        if ~theory.alive[word] and rule < theory.rule_limit:
            return rule
    weakest, lowest = 0, math.inf
    for _ in range(EVICTION_DRAWS):
        rule = random_below(state, theory.rule_limit)
        worth = _worth(state, theory, rule)
        if worth < lowest:
            weakest, lowest = rule, worth
    rules.remove(state, theory, weakest)
    return weakest


@kernel
def _worth(state: State, theory: Theory, rule: int) -> float:
    age = state.n_learned - theory.born[rule]
    if theory.is_lasting:
        # Its vote, times how often it has had errors to correct
        needed = math.sqrt(theory.squares[rule] / (age + 1))
        strength = abs(theory.votes[rule, theory.label[rule]])
        return SPARED * (age < state.tuning.lasting_grace) + strength * needed
    spared = SPARED * (2 * bits.has(theory.foreground, rule) + (age < RECENT_GRACE))
    if state.combination == BEST:
        return spared + rule_quality(state, rule)
    n_covered = theory.subset_counts[rule, (1 << theory.n_conditions[rule]) - 1]
    return spared + recent_votes.influence(theory, rule) * math.sqrt(n_covered + 1)
