"""How hard each voter pulled for an answer, and which of them led it.

Voters are numbered through all kinds: recent, lasting, categories and pairs, tokens, then
the first foreground rule that matches.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import recent_votes, value_rules
from yails_stream.yails.memory.values import may_name
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import State
from yails_stream.yails.state.query import (
    IN_FOREGROUND,
    IN_LASTING,
    IN_RECENT,
    IN_VALUES,
    LASTING_COUNT,
    LIST_COUNT,
    PRIOR,
    VALUE_COUNT,
    WORD_COUNT,
    Query,
)


@small_kernel
def n_voters(query: Query) -> int:
    n_searched = query.recent.n_voters + query.lasting.n_voters
    return n_searched + query.n_value_voters + query.n_word_voters + (query.member != NONE)


@small_kernel
def weigh(state: State, query: Query, voter: int, label: int) -> tuple[int, int, int, float]:
    """Return where a voter is kept, its place there, its class, and its pull for `label`."""
    recent, lasting, trust = query.recent, query.lasting, state.trust
    if voter < recent.n_voters:
        rule = int(recent.voters[voter])
        pull = recent_votes.pull(state.recent, state.n_classes, trust, recent, voter, label)
        return IN_RECENT, rule, int(state.recent.label[rule]), pull
    voter -= recent.n_voters
    if voter < lasting.n_voters:
        rule = int(lasting.voters[voter])
        pull = trust[LASTING_COUNT] * state.lasting.votes[rule, label]
        return IN_LASTING, rule, int(state.lasting.label[rule]), pull
    voter -= lasting.n_voters
    if voter == query.n_value_voters + query.n_word_voters:
        scores, mean = query.evidence[LIST_COUNT], 0.0
        for other in range(state.n_classes):
            mean += scores[other] / state.n_classes
        own = int(state.foreground.rules.label[query.member])
        return IN_FOREGROUND, query.member, own, trust[LIST_COUNT] * (scores[label] - mean)
    if voter < query.n_value_voters:
        place, weight = int(query.value_voters[voter]), trust[VALUE_COUNT]
    else:
        place = int(query.word_voters[voter - query.n_value_voters])
        weight = trust[WORD_COUNT] * value_rules.word_scale(query.n_word_voters)
    own = int(state.values.entries[place].label)
    return IN_VALUES, place, own, weight * state.values.votes[place, label]


@small_kernel
def may_show(state: State, kept_in: int, rule: int) -> bool:
    if kept_in != IN_VALUES:
        return True
    return not state.values.entries[rule].is_banned and may_name(state, rule)


@kernel
def find_leader(state: State, query: Query, label: int) -> None:
    """Of the voters that conclude the answer, the background rule that pulled hardest leads."""
    best_rank, hardest = -1, -math.inf
    for voter in range(n_voters(query)):
        if best_rank >= 2 and weigh(state, query, voter, label)[2] != label:
            continue
        kept_in, rule, own, pull = weigh(state, query, voter, label)
        in_foreground = kept_in == IN_RECENT and bits.has(state.recent.foreground, rule)
        rank = 2 * (own == label) + (not in_foreground and kept_in != IN_FOREGROUND)
        is_ahead = rank > best_rank or (rank == best_rank and pull > hardest)
        if is_ahead and may_show(state, kept_in, rule):
            query.decider_in, query.decider, best_rank, hardest = kept_in, rule, rank, pull
    if query.decider == NONE:  # only values too rare to name have voted
        query.source = PRIOR
