"""From a row to an answer: experts first, then the foreground, and the background if it cannot."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact
from yails_stream.yails.decide.matching import matching_score
from yails_stream.yails.decide.pulls import n_voters
from yails_stream.yails.decide.unknowns import average_over_unknowns
from yails_stream.yails.decide.vote import take_vote
from yails_stream.yails.induce.quality import reliability, rule_quality
from yails_stream.yails.memory.bins import is_absent
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import FULL, STATIC, VOTE, State
from yails_stream.yails.state.query import (
    BACKGROUND,
    EXPERT,
    FOREGROUND,
    IN_EXPERTS,
    IN_FOREGROUND,
    IN_RECENT,
    PRIOR,
    Match,
    Query,
)
from yails_stream.yails.tiers import foreground

MIN_CERTAINTY = 0.51  # a rule that decides is never so unsure that its class is not the likeliest


@kernel
def consult(state: State, query: Query) -> None:
    """Match a row that has been read; only once, if it is learned just after it was asked."""
    if query.voted_at == state.revision and query.voted_digest == query.digest:
        return
    for column in range(state.n_columns):
        cell = query.given[column]
        query.cells[column] = 0.0 if state.columns[column].is_count and is_absent(cell) else cell
    take_vote(state, query)
    query.voted_at, query.voted_digest = state.revision, query.digest


@kernel
def answer(state: State, query: Query, spare: Query, with_source: bool) -> int:
    """Return the label, and leave its probabilities and its source in the query."""
    query.decider, query.by_vote, query.source = NONE, False, PRIOR
    query.n_classes = state.n_classes
    if not state.n_classes:
        return NONE
    expert = exact.first_match(state.experts, query.given, query.tokens[: query.n_tokens])
    if expert != NONE:
        _name(query, EXPERT, IN_EXPERTS, expert)
        _give_certainty(state, query, state.experts.label[expert], 1.0)
        return int(state.experts.label[expert])
    _ask_learned_rules(state, query)
    if query.by_vote:
        _find_probabilities(state, query, spare)
    label = _choose_label(state, query)
    if with_source and query.by_vote and state.redundancy != FULL:
        _credit_foreground(state, query, label)
    return label


@kernel
def answer_unaided(state: State, query: Query) -> int:
    """Return the class that the learned rules find likeliest, with no experts and no costs."""
    query.decider, query.by_vote, query.source = NONE, False, PRIOR
    if not state.n_classes:
        return NONE
    _ask_learned_rules(state, query)
    if query.by_vote:
        return query.winner
    best = 0
    for label in range(state.n_classes):
        if query.probabilities[label] > query.probabilities[best]:
            best = label
    return best


@kernel
def _ask_learned_rules(state: State, query: Query) -> None:
    consult(state, query)
    if state.redundancy == STATIC and state.is_selective:
        _answer_by_list(state, query)
    elif state.combination != VOTE or state.redundancy == STATIC:
        _answer_by_opinion(state, query)
    elif has_voters(query):
        query.source, query.by_vote = BACKGROUND, True
    else:
        _give_certainty(state, query, NONE, 0.0)


@small_kernel
def has_voters(query: Query) -> bool:
    return n_voters(query) > 0


@small_kernel
def _name(query: Query, source: int, kept_in: int, rule: int) -> None:
    query.source, query.decider_in, query.decider, query.by_vote = source, kept_in, rule, False


@small_kernel
def _choose_label(state: State, query: Query) -> int:
    best, highest = 0, -1.0
    for label in range(state.n_classes):
        if query.probabilities[label] * state.costs[label] > highest:
            best, highest = label, query.probabilities[label] * state.costs[label]
    return best


@small_kernel
def _find_probabilities(state: State, query: Query, spare: Query) -> None:
    if not (query.recent.any_lacking and average_over_unknowns(state, query, spare)):
        for label in range(state.n_classes):
            query.probabilities[label] = query.chances[label]
    total = 0.0
    for label in range(state.n_classes):
        total += query.probabilities[label]
    for label in range(state.n_classes):
        query.probabilities[label] *= 1 / total


@kernel
def _credit_foreground(state: State, query: Query, label: int) -> None:
    """A reliable foreground rule is the whole reason for an answer, unless the vote has doubts."""
    if not state.is_selective:
        _credit_split(state, query, label)
        return
    slot = _reliable_member(state, query)
    is_sure = query.probabilities[label] >= state.min_reliability
    if slot != NONE and state.foreground.rules.label[slot] == label and is_sure:
        _name(query, FOREGROUND, IN_FOREGROUND, slot)


@kernel
def _credit_split(state: State, query: Query, label: int) -> None:
    theory = state.recent
    for rule in query.recent.voters[: query.recent.n_certain]:
        if bits.has(theory.foreground, rule) and theory.label[rule] == label:
            _name(query, FOREGROUND, IN_RECENT, rule)
            return


@kernel
def _reliable_member(state: State, query: Query) -> int:
    listed, slot = state.foreground, query.member
    if slot == NONE or reliability(listed.hits[slot], listed.tries[slot]) < state.min_reliability:
        return NONE
    return slot


@kernel
def _answer_by_list(state: State, query: Query) -> None:
    slot = query.member
    foreground.state_probabilities(state, slot, query.probabilities)
    if slot != NONE:
        _name(query, FOREGROUND, IN_FOREGROUND, slot)


@kernel
def _answer_by_opinion(state: State, query: Query) -> None:
    """Decide by flexible matching, as published."""
    theory, rule = state.recent, NONE
    if state.redundancy != FULL:
        if state.is_selective and _reliable_member(state, query) != NONE:
            _answer_by_list(state, query)
            return
        rule = _highest_opinion(state, query.recent, theory.foreground)
    if rule == NONE and state.redundancy != STATIC:
        rule = _highest_opinion(state, query.recent, theory.alive)
    if rule == NONE:
        _give_certainty(state, query, NONE, 0.0)
        return
    _name(query, FOREGROUND if bits.has(theory.foreground, rule) else BACKGROUND, IN_RECENT, rule)
    certainty = max(reliability(theory.hits[rule], theory.tries[rule]), MIN_CERTAINTY)
    _give_certainty(state, query, theory.label[rule], certainty)


@kernel
def _highest_opinion(state: State, match: Match, rules: bits.Bits) -> int:
    best, highest = NONE, 0.0
    for word in range(len(rules)):
        remaining = rules[word]
        while remaining:
            rule = word * 64 + bits.lowest_bit(remaining)
            remaining &= remaining - 1
            score = matching_score(state.recent, match.bins, rule)
            if score >= state.match_threshold and score * rule_quality(state, rule) > highest:
                best, highest = rule, score * rule_quality(state, rule)
    return best


@kernel
def _give_certainty(state: State, query: Query, label: int, certainty: float) -> None:
    """Give one class this probability. The others share the rest by their frequencies."""
    total = 0.0
    for other in range(state.n_classes):
        query.probabilities[other] = 0.0 if other == label else state.class_weights[other]
        total += query.probabilities[other]
    for other in range(state.n_classes):
        query.probabilities[other] *= (1.0 - certainty) / total if total else 0.0
    if label != NONE:
        query.probabilities[label] = certainty if total else 1.0
