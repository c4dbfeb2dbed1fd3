"""Share the points of all rules, met or not, among the columns that they test."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import store
from yails_stream.rules.shapley import share_out
from yails_stream.yails.kernels import answer, counts
from yails_stream.yails.kernels.conditions import allows, holds
from yails_stream.yails.kernels.memory import row_at, tokens_of
from yails_stream.yails.kernels.records import (
    BASE,
    BETWEEN,
    HAS_TOKEN,
    IN_VALUES,
    NONE,
    Query,
    Reasons,
    Rules,
    Shares,
    State,
)
from yails_stream.yails.kernels.softmax import add_scaled, dot, n_blocks, zeros

MOST_USUAL = 512  # examples that say how usual each condition is
MOST_IDS = 64  # and what an ordinary id adds


@small_kernel
def sample_of(state: State) -> tuple[int, int]:
    """Return the number of the latest of those examples, and how many they are spread over.

    Both stay the same for a while, and follow from the model alone, so its replicas agree.
    """
    memory, span = state.memory, MOST_USUAL
    if memory.n_rows < 2 * MOST_USUAL:
        return memory.n_added, memory.n_rows
    while 4 * span <= memory.n_rows:
        span *= 2
    return memory.n_added - memory.n_added % span, span


@kernel
def usual_share(state: State, rules: Rules, slot: int, index: int) -> float:
    """Return the share of examples that meet a condition. A word is beside a text with none."""
    memory, (latest, span) = state.memory, sample_of(state)
    n_meeting, n_all = 0.0, 1e-9
    for step in range(0, span, max(span // MOST_USUAL, 1)):
        row = row_at(memory, memory.n_added - latest + step)
        is_met = holds(rules, slot, index, memory.cells[row], tokens_of(memory, row))
        n_meeting, n_all = (
            n_meeting + is_met * memory.stands_for[row],
            n_all + memory.stands_for[row],
        )
    return 0.0 if rules.conditions[slot, index].test == HAS_TOKEN else n_meeting / n_all


@kernel
def attribute(
    state: State, query: Query, spare: Query, found: Reasons, target: int, rival: int
) -> float:
    """Find each column's and each token's points for a class over a rival. Return the base's."""
    for column in range(state.n_columns):
        found.points[column] = found.strengths[column, 0] = found.strengths[column, 1] = 0.0
        found.is_filled[column] = False
    for column in query.filled[: query.n_filled]:
        found.is_filled[column] = True
    if found.revision != state.revision:
        _find_usual_weights(state, spare, found)
    answer.prepare_weighing(state, spare, target, rival)
    correction, card = state.classes.correction, state.foreground
    base = float(
        correction[target] - correction[rival] + dot(state, state.classes.prior, spare.sums)
    )
    base += answer.added_by(state, BASE, spare)
    for slot in range(len(state.pool.label)):
        if state.pool.n_conditions[slot]:
            points = answer.added_by(state, slot, spare)
            base += _share_rule(state, query, found, state.pool, found.of_pool, slot, points, True)
    # The scorecard gives no points here. Its thresholds are the round ones, so they are quoted.
    for slot in range(len(card.points)):
        sign = int(card.rules.label[slot] == target) - int(card.rules.label[slot] == rival)
        if card.rules.n_conditions[slot] and sign:
            points = 1e3 * sign * card.points[slot]
            _share_rule(state, query, found, card.rules, found.of_scorecard, slot, points, False)

    for column in range(state.n_columns):
        usual = dot(state, found.usual_weights[column], spare.sums)
        found.points[column], base = found.points[column] - usual, base + usual
    found.n_tokens, first = 0, answer.n_weighed(state, query) - query.n_counted - query.n_words
    for index in range(query.n_counted):
        points = answer.added_by_value(state, query, spare, index)
        for side in range(2):
            found.points[_owner(state, query, index, side)] += points / 2
    for turn in range(first + query.n_counted, first + query.n_counted + query.n_words):
        _, place, _, points = answer.weigh(state, query, spare, turn)
        token = found.tokens[found.n_tokens]
        token[0], token[1], token[2] = place, points, answer.may_show(state, IN_VALUES, place)
        found.n_tokens += points != 0
    return base


@small_kernel
def _owner(state: State, query: Query, index: int, side: int) -> int:
    """Two ids share their pair's points. Beside a plain category, they are the id's alone."""
    columns = query.counted_columns[index]
    return int(columns[side] if state.columns[columns[side]].is_many_valued else columns[1 - side])


@kernel
def _find_usual_weights(state: State, spare: Query, found: Reasons) -> None:
    """Find the mean weights of each column's ids, so that an ordinary id is no reason."""
    memory, (latest, span) = state.memory, sample_of(state)
    found.revision, steps, n_all = state.revision, range(0, span, max(span // MOST_IDS, 1)), 0.0
    for column in range(state.n_columns):
        for block in range(n_blocks(state)):
            store(found.usual_weights[column], block, zeros())
    for step in steps:
        n_all += memory.stands_for[row_at(memory, memory.n_added - latest + step)]
    for step in steps if counts.has_ids(state) else range(0):
        row = row_at(memory, memory.n_added - latest + step)
        counts.find(state, spare, memory.cells[row])
        counts.add_all(state, spare, memory.labels[row], memory.counted[row], 1.0, spare.scores)
        for index in range(spare.n_counted):
            answer.find_weights(state, spare, index, spare.scores)
            for side in range(2):
                column, share = (
                    _owner(state, spare, index, side),
                    memory.stands_for[row] / n_all / 2,
                )
                add_scaled(state, found.usual_weights[column], spare.scores, share)


@kernel
def _share_rule(
    state: State,
    query: Query,
    found: Reasons,
    rules: Rules,
    shares: Shares,
    slot: int,
    points: float,
    is_added: bool,
) -> float:
    """Return the part of a rule's points that is the base's."""
    length, usual, met = rules.n_conditions[slot], shares.usual[slot], found.met
    if shares.rule_id[slot] != rules.rule_id[slot] or shares.version[slot] != rules.version[slot]:
        shares.rule_id[slot], shares.version[slot] = rules.rule_id[slot], rules.version[slot]
        for index in range(length):
            usual[index] = usual_share(state, rules, slot, index)
    for index in range(length):
        column = rules.conditions[slot, index].column
        if column == NONE:  # a rule on words has no threshold to quote
            return 0.0
        is_met = allows(rules, slot, index, query.cells[column])
        met[index] = usual[index] if found.is_filled[column] else is_met
    base = share_out(met, usual, length, found.parts)
    for index in range(length):
        condition, part = rules.conditions[slot, index], points * found.parts[index]
        column, sign = condition.column, int(part > 0)
        found.points[column] += part * is_added
        if abs(part) > found.strengths[column, sign] and condition.test == BETWEEN:
            found.strengths[column, sign], side = abs(part), found.ranges[column, sign]
            side[0], side[1], number = condition.lower, condition.upper, query.cells[column]
            if number < condition.lower:
                side[0], side[1] = -math.inf, -bits.next_up(-condition.lower)
            elif number > condition.upper:
                side[0], side[1] = bits.next_up(condition.upper), math.inf
    return float(points * base)
