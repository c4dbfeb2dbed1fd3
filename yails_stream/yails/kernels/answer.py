"""From a row to an answer: the experts' rules first, and else the sum of points."""

from __future__ import annotations

import math

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, float_total, load, store
from yails_stream.yails.kernels import conditions, counts, points, unknowns
from yails_stream.yails.kernels.records import (
    BACKGROUND,
    BASE,
    EXPERT,
    FOREGROUND,
    FULL,
    IN_EXPERTS,
    IN_FOREGROUND,
    IN_POOL,
    IN_VALUES,
    N_WEIGHTS,
    NONE,
    PRIOR,
    REPLAYED,
    STATIC,
    Floats,
    Query,
    State,
)
from yails_stream.yails.kernels.scorecard import card
from yails_stream.yails.kernels.softmax import dot, n_blocks, zeros
from yails_stream.yails.kernels.values import may_name

# How much of an answer is wanted. Each adds to the last.
NOTHING, LABEL, PROBABILITIES, SOURCE, LEADER = range(5)


@kernel
def answer(state: State, query: Query, spare: Query, detail: int) -> None:
    """Leave in the query the answer to the row that it has read."""
    query.label, query.decider, query.source = NONE, NONE, PRIOR
    query.n_classes, query.n_filled = state.n_classes, 0
    if not state.n_classes or ask_experts(state, query):
        return
    if state.redundancy == STATIC:
        _answer_by_scorecard(state, query)
        return
    points.score(state, query)
    unknowns.list_unknowns(state, query)
    if detail > LABEL or query.n_filled:
        _find_probabilities(state, query, spare)
    if query.n_filled:
        choose_label(state, query)
    else:
        _choose_by_score(state, query)
    if detail >= SOURCE:
        _find_source(state, query)
    if detail == LEADER and query.source != PRIOR and query.decider == NONE:
        find_leader(state, query, spare, likeliest_rival(state, query))


@kernel
def _answer_by_scorecard(state: State, query: Query) -> None:
    points.fill_cells(state, query)
    card.add_up(state, query)
    card.find_probabilities(state, query)
    query.label = card.choose(state, query, NONE)
    if query.n_listed:
        name_decider(query, FOREGROUND, IN_FOREGROUND, card.leader(state, query))


@kernel
def ask_experts(state: State, query: Query) -> bool:
    expert = conditions.first_match(state.experts, query.given, query.tokens[: query.n_tokens])
    if expert != NONE:
        name_decider(query, EXPERT, IN_EXPERTS, expert)
        query.label = state.experts.label[expert]
        for label in range(state.n_classes):
            query.probabilities[label] = label == query.label
    return expert != NONE


@kernel
def _find_probabilities(state: State, query: Query, spare: Query) -> None:
    for label in range(state.n_classes):
        query.probabilities[label] = 0.0
    if query.n_filled:
        unknowns.average_over_donors(state, query, spare)
    total = 0.0
    for label in range(state.n_classes):
        total += query.probabilities[label]
    if not total:
        query.n_filled, total = 0, 1.0
        unknowns.add_probabilities(state, query.scores, query)
    for label in range(state.n_classes):
        query.probabilities[label] /= total


@small_kernel
def name_decider(query: Query, source: int, kept_in: int, place: int) -> None:
    query.source, query.decider_in, query.decider = source, kept_in, place


@small_kernel
def choose_label(state: State, query: Query) -> None:
    highest = -1.0
    query.label = 0
    for label in range(state.n_classes):
        if query.probabilities[label] * state.costs[label] > highest:
            query.label, highest = label, query.probabilities[label] * state.costs[label]


@small_kernel
def _choose_by_score(state: State, query: Query) -> None:
    """Choose as `choose_label` would, with no need of the probabilities."""
    query.label, highest = 0, -math.inf
    for label in range(state.n_classes):
        score, cost = (
            float(query.scores[label]) + state.classes.correction[label],
            state.costs[label],
        )
        score += math.log(cost) if cost != 1 else 0.0
        if score > highest:
            query.label, highest = label, score


@kernel
def _find_source(state: State, query: Query) -> None:
    """The answer is the foreground's if the scorecard alone gives it. Name a rule that says so."""
    if _meets_shown_rule(state, query):
        query.source = BACKGROUND
    if state.redundancy == FULL:
        return
    card.add_up(state, query)
    if (query.n_listed or query.source != PRIOR) and card.choose(state, query, NONE) == query.label:
        query.source, slot = FOREGROUND, card.leader(state, query)
        if slot != NONE and state.foreground.rules.label[slot] == query.label:
            name_decider(query, FOREGROUND, IN_FOREGROUND, slot)


@small_kernel
def _meets_shown_rule(state: State, query: Query) -> bool:
    is_met = query.n_rules > 1
    for slot in range(BASE + 1, len(query.match_shares) if query.n_filled else 0):
        is_met |= query.match_shares[slot] > 0
    for index in range(0 if is_met else query.n_counted):
        has_points = counts.has_points(state, query, index)
        is_met |= has_points and may_show(state, IN_VALUES, query.counted[index])
    for place in query.words[: 0 if is_met else query.n_words]:
        is_met |= may_show(state, IN_VALUES, place)
    return is_met


@kernel
def likeliest_rival(state: State, query: Query) -> int:
    rival, highest = query.label, -1.0
    for label in range(state.n_classes):
        if label != query.label and query.probabilities[label] > highest:
            rival, highest = label, query.probabilities[label]
    return rival


@kernel
def prepare_weighing(state: State, spare: Query, target: int, rival: int) -> None:
    """Leave in `spare.sums` what each weight adds to the log-odds of one class over another."""
    classes = state.classes
    for lane in range(len(spare.sums)):
        spare.sums[lane] = 0.0
    spare.sums[target] += 1
    spare.sums[rival] -= 1
    mean = (classes.is_common[target] - classes.is_common[rival]) / max(classes.n_common, 1)
    for kind in range(N_WEIGHTS if classes.n_common > 1 else 0):
        own = points.sums_of(state.points, spare.sums, kind)
        coefficient = state.points.blend[kind] - (kind == REPLAYED)
        for label in range(state.n_classes):
            sign = int(label == target) - int(label == rival)
            own[label] += coefficient * classes.is_common[label] * (sign - mean)


@small_kernel
def n_weighed(state: State, query: Query) -> int:
    """Rules are weighed in turn: the pool's, then those on categories and pairs, and on tokens."""
    n_rules = len(state.pool.label) if query.n_filled else query.n_rules
    return n_rules + query.n_counted + query.n_words


@small_kernel
def weigh(state: State, query: Query, spare: Query, turn: int) -> tuple[int, int, float, float]:
    """Return where a rule is kept, its place or NONE, how surely it matches, and its points."""
    n_rules = n_weighed(state, query) - query.n_counted - query.n_words
    if turn < n_rules:
        slot = turn if query.n_filled else int(query.rules[turn])
        share = min(float(query.match_shares[slot]), 1.0) if query.n_filled else 1.0
        added = share * added_by(state, slot, spare) if share else 0.0
        return IN_POOL, slot if share and slot != BASE else NONE, share, added
    index = turn - n_rules
    if index >= query.n_counted:
        place = int(query.words[index - query.n_counted])
        return IN_VALUES, place, 1.0, float(dot(state, state.values.by_class[place], spare.sums))
    place = int(query.counted[index]) if counts.has_points(state, query, index) else NONE
    return IN_VALUES, place, 1.0, added_by_value(state, query, spare, index)


@small_kernel
def added_by(state: State, slot: int, spare: Query) -> float:
    weights, totals = state.points.weights[slot], zeros()
    for block in range(weights.size // WIDTH):
        totals += load(weights, block) * load(spare.sums, block)
    return float(float_total(totals))


@kernel
def added_by_value(state: State, query: Query, spare: Query, index: int) -> float:
    """Return the points of one of a row's categories or pairs, which may be a new one."""
    find_weights(state, query, index, spare.scores)
    return float(dot(state, spare.scores, spare.sums))


@kernel
def find_weights(state: State, query: Query, index: int, weights: Floats) -> None:
    for block in range(n_blocks(state)):
        store(weights, block, zeros())
    if counts.has_points(state, query, index):
        counts.add_one(state, query, index, weights)


@small_kernel
def may_show(state: State, kept_in: int, place: int) -> bool:
    if place == NONE or kept_in != IN_VALUES:
        return place != NONE
    return not state.values.entries[place].is_banned and may_name(state, place)


@kernel
def find_leader(state: State, query: Query, spare: Query, rival: int) -> None:
    """Name the rule that added most for the answer; at best, one that is met and concludes it."""
    prepare_weighing(state, spare, query.label, rival)
    query.decider, best_rank, most = NONE, -1, -math.inf
    for turn in range(n_weighed(state, query)):
        kept_in, place, _, added = weigh(state, query, spare, turn)
        if place == NONE:
            continue
        own = state.pool.label[place] if kept_in == IN_POOL else state.values.entries[place].label
        is_met = kept_in != IN_POOL or not query.n_filled
        is_met = is_met or conditions.matches(state.pool, place, query.cells, query.tokens[:0])
        rank = 2 * (own == query.label and added >= 0) + is_met
        is_better = rank > best_rank or (rank == best_rank and added > most)
        if is_better and may_show(state, kept_in, place):
            query.decider_in, query.decider, best_rank, most = kept_in, place, rank, added
