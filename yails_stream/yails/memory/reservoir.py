"""The lasting examples. A rare class keeps all of its own, and common classes are thinned.

Rows are reached by age, 0 for the newest, so no result depends on where the ring holds them.
"""

from __future__ import annotations

import math

from yails_stream.compiled.compiling import kernel, small_kernel, view_kernel
from yails_stream.yails.state.memory import MAX_LEARNED_TOKENS, NONE, Reservoir
from yails_stream.yails.state.model import VOTE, State, random_fraction
from yails_stream.yails.state.query import Query
from yails_stream.yails.state.types import Longs

MIN_CHANCE = 1 / 64
KEPT_PER_RAREST = 4.0  # a class is not thinned below this many times the rarest


@small_kernel
def row_at(reservoir: Reservoir, age: int) -> int:
    row = reservoir.next_row - 1 - age
    return row + len(reservoir.labels) if row < 0 else row


@view_kernel
def tokens_of(reservoir: Reservoir, row: int) -> Longs:
    first = reservoir.first_token[row]
    return reservoir.tokens[first : first + reservoir.token_counts[row]]


@small_kernel
def has_room(reservoir: Reservoir, n_tokens: int) -> bool:
    """Tell whether the arrays can take another row, or are as large as they may be."""
    n_tokens = min(n_tokens, MAX_LEARNED_TOKENS)
    needed = min(reservoir.n_tokens + n_tokens, reservoir.token_limit) + 2 * MAX_LEARNED_TOKENS
    has_row = min(reservoir.n_rows + 1, reservoir.row_limit) <= len(reservoir.labels)
    return has_row and (not n_tokens or needed <= len(reservoir.tokens))


@kernel
def offer(state: State, query: Query, label: int, weight: float) -> int:
    """Keep an example, with its class's chance. Return its row, or NONE."""
    reservoir, chance = state.reservoir, _chance_of_keeping(state, label)
    if chance < 1 and random_fraction(state) >= chance:
        return NONE
    n_tokens = min(query.n_tokens, MAX_LEARNED_TOKENS)
    while reservoir.n_rows >= reservoir.row_limit or (
        reservoir.n_tokens + n_tokens > reservoir.token_limit
    ):
        count_row(reservoir, row_at(reservoir, reservoir.n_rows - 1), -1)
    row = reservoir.next_row
    reservoir.next_row = (row + 1) % len(reservoir.labels)
    reservoir.n_added += 1
    for column in range(state.n_columns):
        reservoir.cells[row, column] = query.cells[column]
    reservoir.labels[row], reservoir.weights[row] = label, weight
    reservoir.stands_for[row] = 1 / chance
    if reservoir.next_token + n_tokens > len(reservoir.tokens):  # a row's tokens stay together
        reservoir.next_token = 0
    reservoir.first_token[row], reservoir.token_counts[row] = reservoir.next_token, n_tokens
    for index in range(n_tokens):
        reservoir.tokens[reservoir.next_token + index] = query.tokens[index]
    reservoir.next_token += n_tokens
    count_row(reservoir, row, 1)
    return row


@small_kernel
def _chance_of_keeping(state: State, label: int) -> float:
    reservoir = state.reservoir
    seen, quota = reservoir.seen_by_class[label], state.tuning.class_quota * reservoir.row_limit
    if seen <= quota or state.combination != VOTE:
        return 1.0
    rarest = seen
    for other in range(state.n_classes):
        rarest = min(rarest, reservoir.seen_by_class[other])
    return min(1.0, max(quota / seen, KEPT_PER_RAREST * rarest / seen, MIN_CHANCE))


@small_kernel
def count_row(reservoir: Reservoir, row: int, change: int) -> None:
    """Sums of float32s from 1 to 64 are exact in a float64, so a recount gives the same."""
    reservoir.n_rows += change
    reservoir.n_tokens += change * reservoir.token_counts[row]
    reservoir.kept_by_class[reservoir.labels[row]] += change
    reservoir.stood_for_by_class[reservoir.labels[row]] += change * reservoir.stands_for[row]


@kernel
def measure_thinning(reservoir: Reservoir, n_classes: int) -> None:
    for label in range(n_classes):
        kept, stood_for = reservoir.kept_by_class[label], reservoir.stood_for_by_class[label]
        reservoir.thinning[label] = math.log(kept / stood_for) if stood_for > kept else 0.0
