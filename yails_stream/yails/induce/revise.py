"""Revise the recent theory for an example: adapt its rules first, then invent one (section 2.1)."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.decide.matching import conditions_met, covers, match_bins
from yails_stream.yails.induce import theory as rules
from yails_stream.yails.induce.search import climb
from yails_stream.yails.induce.slots import add_draft
from yails_stream.yails.induce.terms import choose_terms
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import EXHAUSTIVE, State, random_below, random_fraction, youth
from yails_stream.yails.state.query import Match
from yails_stream.yails.state.rules import Theory
from yails_stream.yails.state.types import Ints

SEARCH_OVERHEAD = 40  # about what a search costs before it looks at any bin
ADAPTING_DRAWS = 64


@kernel
def revise(state: State, match: Match, label: int) -> None:
    choose_terms(state, state.recent, match.bins)
    if state.search == EXHAUSTIVE:
        _revise_all(state, match, label)
    else:
        _revise_some(state, match, label)


@kernel
def revisit(state: State, match: Match, label: int) -> None:
    """Invent for a remembered example that no rule covers. Its class may not come again soon."""
    if not _is_covered(state, match, label):
        choose_terms(state, state.recent, match.bins)
        invent(state, state.recent, match.bins, label)


@kernel
def _is_covered(state: State, match: Match, label: int) -> bool:
    theory = state.recent
    possible, members = theory.scratch.rules, theory.scratch.members
    bits.copy(possible, match.matched)
    bits.unite(possible, match.undecided)
    for member in range(bits.list_members(possible, members)):
        rule = members[member]
        if theory.label[rule] == label and covers(theory, match, rule, state.unknown_threshold):
            return True
    return False


@kernel
def _revise_all(state: State, match: Match, label: int) -> None:
    theory = state.recent
    for rule in range(len(theory.rule_id)):
        if _wrongly_covers(state, match, rule, label):
            adapt(state, match, rule, label)
    covered = _is_covered(state, match, label)
    for rule in range(len(theory.rule_id)):
        if not covered and _nearly_covers(theory, match, rule, label):
            covered = adapt(state, match, rule, label)
    if not covered:
        invent(state, theory, match.bins, label)


@kernel
def _revise_some(state: State, match: Match, label: int) -> None:
    """The vote was unsure, so whatever rules cover the example, they are not enough."""
    theory, search = state.recent, state.recent.search
    if random_fraction(state) < state.tuning.adapted_share:
        generalising = random_below(state, 2) == 1
        rule = _draw_rule_to_adapt(state, match, label, generalising)
        if rule != NONE and adapt(state, match, rule, label) and generalising:
            return
    invent(state, theory, match.bins, label)
    search.effort, budget = 0, state.tuning.early_effort * youth(state) * random_fraction(state)
    while search.effort + SEARCH_OVERHEAD < budget:
        search.effort += SEARCH_OVERHEAD
        choose_terms(state, theory, match.bins)
        invent(state, theory, match.bins, label)


@kernel
def _draw_rule_to_adapt(state: State, match: Match, label: int, generalising: bool) -> int:
    """Foreground rules are left alone while they earn their place, so that they stay steady."""
    theory = state.recent
    for _ in range(ADAPTING_DRAWS):
        rule = random_below(state, theory.rule_limit)
        if bits.has(theory.foreground, rule):
            continue
        if generalising and _nearly_covers(theory, match, rule, label):
            return rule
        if not generalising and _wrongly_covers(state, match, rule, label):
            return rule
    return NONE


@kernel
def _wrongly_covers(state: State, match: Match, rule: int, label: int) -> bool:
    theory = state.recent
    return theory.label[rule] != label and covers(theory, match, rule, state.unknown_threshold)


@kernel
def _nearly_covers(theory: Theory, match: Match, rule: int, label: int) -> bool:
    """Tell whether a rule of the example's class fails on one condition, and meets the others."""
    if theory.label[rule] != label or bits.has(match.undecided, rule):
        return False
    n_met = bits.popcount(conditions_met(theory, match.bins, rule))
    return bool(n_met == theory.n_conditions[rule] - 1)


@kernel
def adapt(state: State, match: Match, rule: int, label: int) -> bool:
    """Specialise a rule to exclude the example, or generalise a rule of its class to cover it."""
    theory = state.recent
    rules.copy_to_draft(theory, rule, theory.search)
    theory.search.must_cover = theory.label[rule] == label
    if not climb(state, theory, match.bins):
        return False
    rule_id, version = theory.rule_id[rule], theory.version[rule]
    in_foreground = bits.has(theory.foreground, rule)
    if state.search == EXHAUSTIVE:
        rules.remove(state, theory, rule)
    adapted = add_draft(state, theory)
    if adapted != NONE:
        # The adapted rule keeps the id. A parent that lives on, with its votes, takes the new one.
        theory.rule_id[rule], theory.version[rule] = theory.rule_id[adapted], 1
        theory.rule_id[adapted], theory.version[adapted] = rule_id, version + 1
        bits.put(theory.foreground, adapted, in_foreground)
    match_bins(theory, state.n_columns, match)
    return adapted != NONE


@kernel
def invent(state: State, theory: Theory, bins: Ints, label: int) -> None:
    """Search from the empty rule, with only conditions that the example meets."""
    theory.search.label, theory.search.length, theory.search.must_cover = label, 0, True
    if climb(state, theory, bins):
        add_draft(state, theory)
