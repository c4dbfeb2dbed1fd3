"""The calls that Python makes, each with its records by address.

`shared` holds those that the paper's learner needs too, and `calls` the default learner's own.
"""

from __future__ import annotations

import math

from numba import from_dtype
from numba.core import types

from yails_stream.compiled.compiling import Entries, Entry
from yails_stream.yails.kernels import (
    alarm,
    answer,
    bans,
    bins,
    chance,
    classes,
    conditions,
    corrections,
    memory,
    points,
    pool,
    reasons,
    rows,
    scalars,
    sightings,
    stream,
    training,
    values,
)
from yails_stream.yails.kernels.records import (
    IN_FOREGROUND,
    IN_VALUES,
    NONE,
    REVIEW,
    WEIGHED,
    Batch,
    Doubles,
    Ints,
    Longs,
    Points,
    Query,
    Reasons,
    Records,
    Rules,
    State,
)
from yails_stream.yails.kernels.scorecard.card import PINNED
from yails_stream.yails.kernels.softmax import softmax

# What came of a call. Python must first settle a value that is UNREAD, and make room if UNREADY.
DONE, TASKS_DUE, UNREAD, UNREADY = range(4)
NOT_READ = -2  # in place of an answer's label
NAMES = -9  # in place of a column


def _predict_one(
    state: State, query: Query, spare: Query, x: int, detail: int, is_query: bool
) -> int:
    if not rows.read_dict(state, query, x):
        return NOT_READ
    stream.predict(state, query, spare, detail, is_query)
    return query.label


def _learn_one(
    state: State, query: Query, spare: Query, x: int, label: int, weight: float, detail: int
) -> int:
    if not rows.read_dict(state, query, x):
        return UNREAD
    if not stream.is_ready(state, query, label):
        return UNREADY
    if detail:
        stream.predict(state, query, spare, detail, False)
    stream.learn(state, query, spare, label, weight)
    return TASKS_DUE if state.tasks else DONE


def _take_rows(
    state: State,
    query: Query,
    spare: Query,
    batch: Batch,
    first: int,
    labels: Longs,
    weights: Doubles,
    answers: Longs,
    probabilities: Doubles,
    detail: int,
    is_query: bool,
) -> int:
    """Answer each row, and learn those that have a weight. Return the row at which it stopped."""
    for row in range(first, len(answers)):
        is_learned = len(weights) > 0 and weights[row] > 0
        if not rows.read_row(state, query, batch, row):
            return row
        if is_learned and not stream.is_ready(state, query, labels[row]):
            return row
        if detail:
            stream.predict(state, query, spare, detail, is_query)
            answers[row, 0], answers[row, 1] = query.label, query.source
        for label in range(min(state.n_classes, probabilities.shape[1])):
            probabilities[row, label] = query.probabilities[label]
        if is_learned:
            stream.learn(state, query, spare, labels[row], weights[row])
            if state.tasks:
                return row + 1
    return len(answers)


def _weigh_rules(
    state: State, query: Query, spare: Query, found: Records, withheld: Doubles
) -> tuple[int, int]:
    """List the matching rules of the last answer's tier. Count them, and find the leading one."""
    card, n_found, leading, shown, hidden = state.foreground, 0, 0, 0.0, 0.0
    is_listed = query.decider_in == IN_FOREGROUND
    answer.prepare_weighing(state, spare, query.label, answer.likeliest_rival(state, query))
    for turn in range(query.n_listed if is_listed else answer.n_weighed(state, query)):
        if is_listed:
            kept_in, place, share, added = IN_FOREGROUND, int(query.listed[turn]), 1.0, 0.0
        else:
            kept_in, place, share, added = answer.weigh(state, query, spare, turn)
        if not answer.may_show(state, kept_in, place):
            hidden += abs(added) * (place != NONE)
            continue
        own, rules = found[n_found], card.rules if is_listed else state.pool
        own.kept_in, own.place, own.matching_score, own.added = kept_in, place, share, added
        if kept_in == IN_VALUES:
            entry = state.values.entries[place]
            own.rule_id, own.version, own.label = entry.rule_id, entry.version, entry.label
            own.n_matched, own.n_right = entry.n_matched, entry.n_right
        else:
            own.rule_id, own.version = rules.rule_id[place], rules.version[place]
            own.label, own.n_matched = rules.label[place], rules.n_matched[place]
            own.n_right = rules.n_right[place]
        own.support, own.n_agreeing, own.points, own.is_pinned = own.n_matched, own.n_right, 0.0, 0
        if is_listed:
            own.support, own.n_agreeing = card.support[place], card.n_agreeing[place]
            own.points, own.is_pinned = card.points[place], card.safe_until[place] == PINNED
        leading = n_found if (kept_in, place) == (query.decider_in, query.decider) else leading
        n_found, shown = n_found + 1, shown + abs(added)
    withheld[0] = hidden / (shown + hidden) if hidden else 0.0
    return n_found, leading


def _attribute(
    state: State, query: Query, spare: Query, found: Reasons, target: int, rival: int
) -> float:
    return reasons.attribute(state, query, spare, found, target, rival)


def _usual_sample(state: State) -> tuple[int, int]:
    return reasons.sample_of(state)


def _usual_share(state: State, rules: Rules, slot: int, index: int) -> float:
    return reasons.usual_share(state, rules, slot, index)


def _loss_when_swapped(state: State, spare: Query, column: int, ages: Longs) -> float:
    """Return the log-loss on some rows, each with another's value in a column or, past the last
    column, another's tokens."""
    kept, loss = state.memory, 0.0
    for index in range(len(ages)):
        row = memory.row_at(kept, ages[index])
        other = memory.row_at(kept, ages[index - 1] if index else ages[len(ages) - 1])
        for each in range(state.n_columns):
            spare.given[each] = kept.cells[other if each == column else row, each]
        tokens = memory.tokens_of(kept, other if column == state.n_columns else row)
        spare.n_tokens, spare.scored_at = min(len(tokens), len(spare.tokens)), NONE
        for place in range(spare.n_tokens):
            spare.tokens[place] = tokens[place]
        points.score(state, spare)
        softmax(state, spare.scores, state.classes.is_class, spare.chances)
        loss -= math.log(spare.chances[kept.labels[row]] + 1e-4)
    return loss


def _try_concept(
    state: State, spare: Query, rules: Rules, dormant: Points, n_rows: int, margin: float
) -> float:
    return alarm.nats_saved(state, rules, dormant, n_rows, margin, spare)


def _relabel(state: State, spare: Query) -> None:
    pool.relabel(state, spare)


def _copy_from_scorecard(state: State, spare: Query) -> bool:
    return pool.copy_from_scorecard(state, spare)


def _find_example(state: State, query: Query, label: int) -> int:
    return corrections.find(state, query, label)


def _correct(
    state: State, query: Query, spare: Query, row: int, old: int, new: int, replays: bool
) -> None:
    corrections.relabel(state, query, row, old, new)
    if replays:
        corrections.rehearse(state, query, spare, new)
    else:
        state.tasks &= ~REVIEW


def _retrain(state: State, spare: Query) -> None:
    """Let what is left of a pool make up for the rules that it has lost."""
    chance.restart(state)
    training.clear_arrival_weights(state)
    stream.rehearse(state, spare, 2 * state.memory.n_rows)


def _read_scalars(state: State, query: Query, column: int, addresses: Longs, found: Longs) -> None:
    """Read Python's objects as values of a column, or as NAMES."""
    for index in range(len(addresses)):
        if column == NAMES:
            scalar = scalars.read_scalar(query, addresses[index])
        else:
            scalar = rows.read_value(state, query, column, addresses[index])
        rows.put_scalar(found[index], 0, scalar)


def _code_of(query: Query, name: int, kind: int, value: int) -> int:
    """Return the code of a name and a value, both settled; with no value, the name's own."""
    name_code = scalars.hash_scalar(0, scalars.read_scalar(query, name))
    if not value:
        return name_code
    return scalars.code_of(name_code, kind, scalars.read_scalar(query, value))


def _pair_code(first: int, second: int) -> int:
    return values.pair_code(first, second)


def _find_values(state: State, codes: Longs, places: Longs) -> None:
    """Find each code's entry, and whether it may be shown."""
    for index in range(len(codes)):
        place = values.find(state.values, codes[index])
        places[index, 0], places[index, 1] = place, place != NONE and values.may_name(state, place)


def _room_needed(state: State, query: Query) -> tuple[int, int, bool]:
    n_entries, n_bytes = sightings.room_needed(state, query)
    return n_entries, n_bytes, memory.has_room(state.memory, query.n_tokens)


def _index_values(state: State) -> None:
    values.index_all(state.values)


def _keep_values(state: State, is_kept: Ints) -> None:
    values.keep_only(state.values, is_kept)


def _refresh_classes(state: State) -> None:
    memory.sort_by_class(state.memory)
    classes.refresh(state)


def _choose_bins(
    state: State,
    n_cuts: int,
    numbers: Doubles,
    codes: Longs,
    cells: Doubles,
    sources: Ints,
    bounds: Ints,
) -> None:
    bins.choose_bins(state, n_cuts, numbers, codes, cells, sources, bounds)


def _index_pool(state: State) -> None:
    for slot in range(len(state.pool.label)):
        if state.pool.n_conditions[slot]:
            bins.index_rule(state, slot, True)


def _match_memory(state: State, rules: Rules, slot: int, matches: Ints) -> None:
    """Tell which remembered examples, newest first, a rule matches."""
    kept = state.memory
    for age in range(len(matches)):
        row = memory.row_at(kept, age)
        matches[age] = conditions.matches(rules, slot, kept.cells[row], memory.tokens_of(kept, row))


def _find_banned(state: State, rules: Rules, is_banned: Ints) -> None:
    for slot in range(len(rules.label)):
        is_banned[slot] = rules.n_conditions[slot] > 0 and bans.is_banned(state, rules, slot)


_STATE, _QUERY, _RULES = State.numba_type, Query.numba_type, Rules.numba_type
_ASKED = _STATE, _QUERY, _QUERY
_INT, _FLOAT, _FLAG = types.int64, types.float64, types.boolean
_INTS, _LONGS, _FLOATS = types.int32[::1], _INT[::1], _FLOAT[::1]
_LONG_MATRIX, _MATRIX = _INT[:, ::1], _FLOAT[:, ::1]


class _Calls(Entries):
    predict_one = Entry(_predict_one, *_ASKED, _INT, _INT, _FLAG)
    learn_one = Entry(_learn_one, *_ASKED, _INT, _INT, _FLOAT, _INT)
    take_rows = Entry(
        _take_rows,
        *(*_ASKED, Batch.numba_type, _INT, _LONGS, _FLOATS, _LONG_MATRIX, _MATRIX, _INT, _FLAG),
        nogil=True,
    )
    weigh_rules = Entry(_weigh_rules, *_ASKED, from_dtype(WEIGHED)[::1], _FLOATS)
    attribute = Entry(_attribute, *_ASKED, Reasons.numba_type, _INT, _INT)
    usual_sample = Entry(_usual_sample, _STATE)
    usual_share = Entry(_usual_share, _STATE, _RULES, _INT, _INT)
    loss_when_swapped = Entry(_loss_when_swapped, _STATE, _QUERY, _INT, _LONGS, nogil=True)
    try_concept = Entry(_try_concept, _STATE, _QUERY, _RULES, Points.numba_type, _INT, _FLOAT)
    relabel = Entry(_relabel, _STATE, _QUERY)
    copy_from_scorecard = Entry(_copy_from_scorecard, _STATE, _QUERY)
    find_example = Entry(_find_example, _STATE, _QUERY, _INT)
    correct = Entry(_correct, *_ASKED, _INT, _INT, _INT, _FLAG)
    retrain = Entry(_retrain, _STATE, _QUERY, nogil=True)


class _Shared(Entries):
    read_scalars = Entry(_read_scalars, _STATE, _QUERY, _INT, _LONGS, _LONG_MATRIX)
    code_of = Entry(_code_of, _QUERY, _INT, _INT, _INT)
    pair_code = Entry(_pair_code, _INT, _INT)
    find_values = Entry(_find_values, _STATE, _LONGS, _LONG_MATRIX)
    room_needed = Entry(_room_needed, _STATE, _QUERY)
    index_values = Entry(_index_values, _STATE, nogil=True)
    keep_values = Entry(_keep_values, _STATE, _INTS, nogil=True)
    refresh_classes = Entry(_refresh_classes, _STATE)
    choose_bins = Entry(
        _choose_bins, _STATE, _INT, _MATRIX, _LONG_MATRIX, _FLOATS, _INTS, types.int32[:, ::1]
    )
    index_pool = Entry(_index_pool, _STATE)
    match_memory = Entry(_match_memory, _STATE, _RULES, _INT, _INTS)
    find_banned = Entry(_find_banned, _STATE, _RULES, _INTS, nogil=True)


calls, shared = _Calls(), _Shared()
