"""From a matched query to an answer: the foreground first, and the background if it cannot."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels.matching import matching_score
from yails_stream.yails.kernels.quality import rule_quality
from yails_stream.yails.kernels.reliability import may_answer_alone, reliability
from yails_stream.yails.kernels.state import (
    BACKGROUND,
    FOREGROUND,
    FULL,
    NONE,
    PRIOR,
    STATIC,
    VOTE,
    State,
    Work,
)
from yails_stream.yails.kernels.voting import pull, scores_to_probabilities, vote


@kernel
def answer(state: State, work: Work) -> int:
    """Return the label for the matched query, and leave its source in `work`."""
    work.decider, work.voted, work.source = NONE, 0, PRIOR
    if not state.n_classes:
        return NONE
    if state.combination == VOTE:
        work.decider = _reliable_rule(state, work)
        if work.decider == NONE:
            winner = vote(state, work)
            if work.n_voters:
                work.voted, work.source = 1, _source_of_vote(state, work)
                return winner
    if work.decider == NONE:
        work.decider = _best_opinion(state, work)
    if work.decider == NONE:
        return _commonest_class(state)
    work.source = FOREGROUND if bits.has(state.foreground, work.decider) else BACKGROUND
    return int(state.rule_label[work.decider])


@kernel
def _reliable_rule(state: State, work: Work) -> int:
    """Return a foreground rule that matches, is reliable, and that none contradicts; or NONE."""
    if state.redundancy == FULL:
        return NONE
    bits.both(work.rules, work.matched, state.foreground)
    best, highest = NONE, -1.0
    for member in range(bits.list_members(work.rules, work.members)):
        rule = work.members[member]
        if state.rule_label[rule] != state.rule_label[work.members[0]]:
            return NONE
        if may_answer_alone(state, rule) and reliability(state, rule) > highest:
            best, highest = rule, reliability(state, rule)
    return best


@kernel
def _source_of_vote(state: State, work: Work) -> int:
    for voter in range(work.n_voters):
        if not bits.has(state.foreground, work.voters[voter]):
            return BACKGROUND
    return FOREGROUND


@kernel
def _best_opinion(state: State, work: Work) -> int:
    """Return the rule that decides by flexible matching, as published; or NONE."""
    best = NONE if state.redundancy == FULL else _highest_opinion(state, work, state.foreground)
    if best == NONE and state.redundancy != STATIC:
        return _highest_opinion(state, work, state.alive)
    return best


@kernel
def _highest_opinion(state: State, work: Work, rules: bits.Bits) -> int:
    best, highest = NONE, 0.0
    for member in range(bits.list_members(rules, work.members)):
        rule = work.members[member]
        score = matching_score(state, work, rule)
        if score >= state.match_threshold and score * rule_quality(state, rule) > highest:
            best, highest = rule, score * rule_quality(state, rule)
    return best


@kernel
def _commonest_class(state: State) -> int:
    best = 0
    for label in range(state.n_classes):
        if state.class_weights[label] > state.class_weights[best]:
            best = label
    return best


@kernel
def find_probabilities(state: State, work: Work, label: int) -> None:
    """A rule that decides gives its reliability to its class; the others share the rest."""
    if work.voted:
        scores_to_probabilities(state, work, label)
        return
    # Never so unsure that the rule's class stops being the likeliest.
    certainty = 0.0 if work.decider == NONE else max(reliability(state, work.decider), 0.51)
    total = 0.0
    for other in range(state.n_classes):
        work.probabilities[other] = (
            0.0 if certainty and other == label else state.class_weights[other]
        )
        total += work.probabilities[other]
    for other in range(state.n_classes):
        work.probabilities[other] *= (1.0 - certainty) / total if total else 0.0
    if certainty:
        work.probabilities[label] = certainty if total else 1.0


@kernel
def find_leader(state: State, work: Work, label: int) -> None:
    """Of the voters that conclude the answer, the background rule that pulled hardest leads."""
    best_rank, hardest = -1, -math.inf
    for voter in range(work.n_voters):
        rule = work.voters[voter]
        rank = 2 * (state.rule_label[rule] == label) + (not bits.has(state.foreground, rule))
        if rank >= best_rank:
            strength = pull(state, work, voter, label)
            if rank > best_rank or strength > hardest:
                work.decider, best_rank, hardest = rule, rank, strength
