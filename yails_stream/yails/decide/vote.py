"""The vote: every kind of rule is counted apart, and the counts are mixed by learned trusts."""

from __future__ import annotations

import math

import numpy as np

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import float_total, load, maximum, spread, sqrt, store
from yails_stream.yails.decide import recent_votes, softmax, value_rules
from yails_stream.yails.decide.matching import call_voters, match_row
from yails_stream.yails.memory.reservoir import measure_thinning
from yails_stream.yails.state.model import VOTE, State
from yails_stream.yails.state.query import (
    LASTING_COUNT,
    LIST_COUNT,
    N_COUNTS,
    PRIOR_COUNT,
    VALUE_COUNT,
    WORD_COUNT,
    Query,
)
from yails_stream.yails.state.rules import N_VOTES
from yails_stream.yails.state.types import Floats
from yails_stream.yails.tiers.foreground import first_match

LOWEST_SCORE, LOWEST_WORD_SCORE = -12.0, -30.0  # beside the top class's
# Trust may be negative: on a stream that cycles, what was just seen is the least likely to come.
MIN_TRUST, MAX_TRUST = -2.0, 4.0
NEW_CLASS = 10.0  # examples after which half of its handicap is gone
MAX_SPREAD, MAX_BIAS_STEP = 1e4, 0.5
BALANCE = 3.0  # a stream is balanced once 1 example in so many is of a minority class
MAJORITY_LEAD = 1.5  # by which another class must outnumber the majority class to replace it


@kernel
def take_vote(state: State, query: Query) -> None:
    """Match `query.cells` and its tokens against every rule, and find each class's chance."""
    value_rules.call_voters(state, query)
    query.member = first_match(state.foreground, query)
    match_row(state.recent, state.n_columns, query.cells, query.recent)
    call_voters(state.recent, query.recent)
    if state.combination == VOTE:
        match_row(state.lasting, state.n_columns, query.cells, query.lasting)
        call_voters(state.lasting, query.lasting)
        count(state, query)


@kernel
def count(state: State, query: Query) -> None:
    """Find each class's chance from the voters that have been called."""
    _gather_evidence(state, query)
    for block in range(softmax.n_blocks(state)):
        scores = load(state.handicap, block) + load(state.bias, block)
        for kind in range(N_COUNTS):
            scores += load(query.evidence[kind], block) * state.trust[kind]
        store(query.chances, block, scores)
    softmax.to_chances(state, query.chances)
    winner = 0
    for label in range(state.n_classes):
        if query.chances[label] > query.chances[winner]:
            winner = label
    query.winner = winner


@small_kernel
def _gather_evidence(state: State, query: Query) -> None:
    evidence, lasting = query.evidence, state.lasting
    for block in range(softmax.n_blocks(state)):
        for kind in range(PRIOR_COUNT):
            store(evidence[kind], block, spread(np.float32(0)))
        store(evidence[PRIOR_COUNT], block, load(state.log_prior, block))
    if state.n_searchable:
        _gather_recent(state, query)
        voters = query.lasting.voters[: query.lasting.n_voters]
        softmax.add_up(state, lasting.votes, lasting.bias, voters, 1.0, evidence[LASTING_COUNT])
        softmax.nudge(state, evidence[LASTING_COUNT], state.reservoir.thinning, -1.0)
        _level(state, evidence[LASTING_COUNT], LOWEST_SCORE)
    if state.foreground.n_members:
        _gather_list(state, query.member, evidence[LIST_COUNT])
    if query.n_value_voters:
        value_rules.score_values(state, query, evidence[VALUE_COUNT])
        _level(state, evidence[VALUE_COUNT], LOWEST_SCORE)
    if query.n_word_voters:
        voters = query.word_voters[: query.n_word_voters]
        value_rules.score_words(state, voters, evidence[WORD_COUNT])
        softmax.nudge(state, evidence[WORD_COUNT], state.reservoir.thinning, -1.0)
        _level(state, evidence[WORD_COUNT], LOWEST_WORD_SCORE)


@small_kernel
def _gather_recent(state: State, query: Query) -> None:
    recent_votes.count_votes(state.recent, state.n_classes, query.recent)
    for label in range(state.n_classes):
        for kind in range(N_VOTES):
            query.evidence[kind, label] = query.recent.recent_chances[label * N_VOTES + kind]
    for kind in range(N_VOTES):
        for block in range(softmax.n_blocks(state)):
            # Nearly a logarithm, but one count's certainty cannot outweigh all the others.
            store(query.evidence[kind], block, sqrt(sqrt(load(query.evidence[kind], block))) * 4)


@small_kernel
def _gather_list(state: State, slot: int, scores: Floats) -> None:
    """The foreground's few rules have many examples each, so its count has the least noise."""
    counts, total, floor = state.foreground.counts[slot + 1], 1.0, 1 / state.n_classes
    for label in range(state.n_classes):
        scores[label] = counts[label] + floor
        total += counts[label]
    for block in range(softmax.n_blocks(state)):  # a sixteenth root, for a logarithm
        store(scores, block, sqrt(sqrt(sqrt(sqrt(load(scores, block) * (1 / total))))) * 16)


@kernel
def _level(state: State, scores: Floats, lowest: float) -> None:
    top = softmax.top_score(state, scores)
    for block in range(softmax.n_blocks(state)):
        store(scores, block, maximum(load(scores, block) - top, lowest))


@kernel
def learn_trust(state: State, query: Query, label: int, weight: float) -> None:
    """Take a Kalman filter's step on the log-loss. Counts that say the same share their trust."""
    gradient, step, doubt = state.gradient, state.step, state.doubt
    for kind in range(N_COUNTS):
        expected = spread(np.float32(0))
        for block in range(softmax.n_blocks(state)):
            expected += load(query.evidence[kind], block) * load(query.chances, block)
        gradient[kind] = query.evidence[kind, label] - float_total(expected)
    spread_of_score = 0.0
    for kind in range(N_COUNTS):
        along = 0.0
        for other in range(N_COUNTS):
            along += doubt[kind, other] * gradient[other]
        step[kind] = along
        spread_of_score += along * gradient[kind]
    if not 0 <= spread_of_score < MAX_SPREAD:  # rounding has spoilt it
        _reset_doubt(state)
        return
    gain = weight / (1 + weight * spread_of_score)
    # Few examples of a rare class come to correct a trust, so it must drift more slowly.
    drift = state.tuning.trust_drift * min(BALANCE * state.minority_share, 1.0)
    for kind in range(N_COUNTS):
        own = step[kind] * gain
        for other in range(N_COUNTS):
            doubt[kind, other] -= step[kind] * step[other] * gain
        state.trust[kind] = min(max(state.trust[kind] + own, MIN_TRUST), MAX_TRUST)
        doubt[kind, kind] += drift * (doubt[kind, kind] < state.tuning.first_doubt)
    rate = min(state.tuning.class_bias_step * weight, MAX_BIAS_STEP)
    softmax.nudge(state, state.bias, query.chances, -rate)
    state.bias[label] += rate


@kernel
def _reset_doubt(state: State) -> None:
    for kind in range(N_COUNTS):
        for other in range(N_COUNTS):
            state.doubt[kind, other] = state.tuning.first_doubt * (kind == other)


@kernel
def refresh_priors(state: State) -> None:
    """Work out what changes too slowly to be worth doing for every example."""
    seen, n_seen, recent_total = state.reservoir.seen_by_class, 1e-9, 1e-9
    for label in range(state.n_classes):
        n_seen += seen[label]
        recent_total += state.class_weights[label]
        if seen[label] > MAJORITY_LEAD * seen[state.majority]:
            state.majority = label
    state.minority_share = 1 - seen[state.majority] / n_seen
    top = -math.inf
    for label in range(state.n_classes):
        share = (state.class_weights[label] / recent_total + (seen[label] + 1) / (n_seen + 2)) / 2
        state.log_prior[label], state.is_class[label] = math.log(share), 1
        top = max(top, state.log_prior[label])
    for label in range(state.n_classes):
        # The counts have yet to learn how rare a new class is, so no trust in them allows for it.
        behind, novelty = state.log_prior[label] - top, NEW_CLASS / (seen[label] + NEW_CLASS)
        state.log_prior[label] = behind * (1 - novelty)
        state.handicap[label] = (
            behind * novelty * state.tuning.new_class_handicap if seen[label] else LOWEST_WORD_SCORE
        )
    measure_thinning(state.reservoir, state.n_classes)
