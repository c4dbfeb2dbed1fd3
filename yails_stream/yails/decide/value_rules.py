"""The rules of one value: a category, a pair of categories, a word, or a sparse feature's presence.

Categories and pairs make one count of the vote. Tokens make another, which is also trained on
replayed examples: text repays that, where ids would only be learned by heart.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import softmax
from yails_stream.yails.memory import values
from yails_stream.yails.memory.bins import is_category
from yails_stream.yails.memory.reservoir import row_at, tokens_of
from yails_stream.yails.state.memory import NONE, RATE, TEXT
from yails_stream.yails.state.model import (
    VOTE,
    State,
    random_below,
    random_fraction,
    random_round,
    youth,
)
from yails_stream.yails.state.query import WORD_COUNT, Query
from yails_stream.yails.state.types import Floats, Ints

USUAL_WORDS = 10.0  # a longer text's votes are scaled down, and a shorter one's up
MAX_SQUARES = 1e4  # so that steps never stop


@kernel
def call_voters(state: State, query: Query) -> None:
    """Look up a query's values, and fill in the rates of its categories."""
    table, n_voters = state.values, 0
    for column in range(state.n_columns):
        info, cell, place = state.columns[column], query.cells[column], NONE
        if info.reading == RATE:  # it comes after its source
            cell = query.cells[info.source]
            is_rated = is_category(cell) or cell == cell
            place_of_source = query.column_entries[info.source]
            query.cells[column] = values.rate_of(state, place_of_source) if is_rated else cell
        elif is_category(cell) and info.reading != TEXT:
            place = values.find(table, bits.float_bits(cell))
            query.value_voters[n_voters] = place
            n_voters += place != NONE
        query.column_entries[column] = place
    query.n_single_voters = n_voters
    for first in range(n_voters if are_paired(state, query) else 0):
        code = table.entries[query.value_voters[first]].code
        for second in range(first):
            other = table.entries[query.value_voters[second]].code
            place = values.find(table, values.pair_code(code, other))
            query.value_voters[n_voters] = place
            n_voters += place != NONE
    query.n_value_voters, n_voters = n_voters, 0
    for code in query.tokens[: query.n_tokens]:
        query.word_voters[n_voters] = values.find(table, code)
        n_voters += query.word_voters[n_voters] != NONE
    query.n_word_voters = n_voters


@small_kernel
def are_paired(state: State, query: Query) -> bool:
    """The search finds what few-valued features do together, so only ids need rules on pairs."""
    is_few = 1 < query.n_single_voters <= state.tuning.max_paired
    return is_few and state.combination == VOTE and _has_ids(state)


@small_kernel
def _has_ids(state: State) -> bool:
    has_ids = False
    for column in range(state.n_columns):
        has_ids |= state.columns[column].is_many_valued
    return has_ids


@small_kernel
def word_scale(n_words: int) -> float:
    return math.sqrt(USUAL_WORDS / (n_words + 2))


@small_kernel
def score_values(state: State, query: Query, scores: Floats) -> None:
    table, voters = state.values, query.value_voters[: query.n_value_voters]
    softmax.add_up(state, table.votes, table.value_bias, voters, 1.0, scores)


@small_kernel
def score_words(state: State, voters: Ints, scores: Floats) -> None:
    table = state.values
    softmax.add_up(state, table.votes, table.word_bias, voters, word_scale(len(voters)), scores)


@kernel
def learn_values(state: State, query: Query, spare: Query, label: int, weight: float) -> None:
    """A new model also replays its examples, unless they have ids to be learned by heart."""
    _record(state, query.value_voters[: query.n_value_voters], label)
    _train_values(state, query, label, weight)
    n_replays = random_round(state, state.tuning.early_value_replays * youth(state))
    reservoir, spare.n_tokens = state.reservoir, 0
    for _ in range(0 if _has_ids(state) else n_replays):
        row = row_at(reservoir, random_below(state, reservoir.n_rows))
        for column in range(state.n_columns):
            spare.cells[column] = reservoir.cells[row, column]
        call_voters(state, spare)
        _train_values(state, spare, reservoir.labels[row], reservoir.weights[row])


@kernel
def _train_values(state: State, query: Query, label: int, weight: float) -> None:
    table, tuning, errors = state.values, state.tuning, query.errors
    score_values(state, query, errors)
    square = (softmax.to_errors(state, errors, label) * weight) ** 2
    voters = query.value_voters[: query.n_value_voters]
    singles, pairs = voters[: query.n_single_voters], voters[query.n_single_voters :]
    reach = weight * max(
        1.0, -tuning.rarity_step * math.log(state.minority_share + 1e-4)
    )  # a rare class is far off
    _step(state, singles, errors, label, tuning.value_step * reach, square, tuning.value_damping)
    _step(state, pairs, errors, label, tuning.pair_step * reach, square, tuning.value_damping)
    table.value_squares = min(table.value_squares + square, MAX_SQUARES)
    rate = softmax.rate(tuning.bias_step * weight, table.value_squares, tuning.value_damping)
    softmax.nudge(state, table.value_bias, errors, rate)


@kernel
def learn_words(state: State, query: Query, label: int, weight: float, is_kept: bool) -> None:
    """Like the lasting rules, these train on what the reservoir keeps."""
    reservoir, voters, tuning = state.reservoir, query.word_voters, state.tuning
    _record(state, voters[: query.n_word_voters], label)
    if not is_kept:
        return
    _train_words(state, voters[: query.n_word_voters], query.errors, label, weight)
    effort = min(max(state.trust[WORD_COUNT] / tuning.first_word_trust, 0.2), 1.0)
    for _ in range(random_round(state, tuning.word_replays * effort)):
        row, n_voters = row_at(reservoir, random_below(state, reservoir.n_rows)), 0
        for code in tokens_of(reservoir, row):
            voters[n_voters] = values.find(state.values, code)
            n_voters += voters[n_voters] != NONE and random_fraction(state) >= tuning.word_dropout
        label, weight = reservoir.labels[row], reservoir.weights[row]
        _train_words(state, voters[:n_voters], query.errors, label, weight)


@kernel
def _train_words(state: State, voters: Ints, errors: Floats, label: int, weight: float) -> None:
    table, tuning = state.values, state.tuning
    score_words(state, voters, errors)
    errors[label] -= tuning.word_margin
    error = softmax.to_errors(state, errors, label)
    if error > softmax.NEGLIGIBLE:
        square, step = (error * weight) ** 2, tuning.word_step * weight
        _step(state, voters, errors, label, step, square, tuning.word_damping)
        table.word_squares = min(table.word_squares + square, MAX_SQUARES)
        rate = softmax.rate(step, table.word_squares, tuning.word_damping)
        softmax.nudge(state, table.word_bias, errors, rate)


@kernel
def _step(
    state: State,
    voters: Ints,
    errors: Floats,
    label: int,
    step: float,
    square: float,
    damping: float,
) -> None:
    for place in voters:
        entry, votes = state.values.entries[place], state.values.votes[place]
        if entry.is_banned:
            continue
        entry.squares = min(entry.squares + square, max(MAX_SQUARES, square))
        softmax.nudge(state, votes, errors, softmax.rate(step, entry.squares, damping))
        if votes[label] > votes[entry.label]:  # it now concludes another class
            entry.label, entry.n_matched, entry.n_right = label, 0, 0
            entry.version += 1


@kernel
def _record(state: State, voters: Ints, label: int) -> None:
    for place in voters:
        entry = state.values.entries[place]
        if entry.n_matched < values.MAX_COUNT:
            entry.n_matched += 1
            entry.n_right += entry.label == label
