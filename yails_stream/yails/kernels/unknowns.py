"""Answer a query that lacks a value which is nearly always known.

No rule can have learned what that means. So the probabilities are the mean of several scores, each
with the value taken from a recent example that resembles the query.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import load, store
from yails_stream.yails.kernels import points
from yails_stream.yails.kernels.bins import bin_of, match
from yails_stream.yails.kernels.conditions import is_known
from yails_stream.yails.kernels.memory import row_of_class
from yails_stream.yails.kernels.records import TEXT, UNKNOWN_BIN, Doubles, Floats, Query, State
from yails_stream.yails.kernels.softmax import n_blocks

# With so many remembered examples that lack a feature, or this share of them, the rules answer.
ENOUGH_EXAMPLES, ENOUGH_SHARE = 20, 0.02
N_CANDIDATES, N_DONORS, N_SCORES = 768, 48, 12
MAX_COMPARED = 32  # columns


@small_kernel
def is_seldom_unknown(state: State, column: int) -> bool:
    info = state.columns[column]
    enough = min(ENOUGH_EXAMPLES, ENOUGH_SHARE * state.memory.n_rows)
    return info.n_unknown < enough and info.reading != TEXT


@kernel
def list_unknowns(state: State, query: Query) -> None:
    query.n_filled = 0
    for column in range(state.n_columns):
        if query.bins[column] == UNKNOWN_BIN and is_seldom_unknown(state, column):
            query.filled[query.n_filled] = column
            query.n_filled += 1


@kernel
def add_probabilities(state: State, scores: Floats, query: Query) -> None:
    """Add the softmax of some scores, with the rare classes' correction, to the query's."""
    top, total, correction = -math.inf, 0.0, state.classes.correction
    for label in range(state.n_classes):
        top = max(top, float(scores[label]) + correction[label])
    for label in range(state.n_classes):
        query.odds[label] = math.exp(float(scores[label]) + correction[label] - top)
        total += query.odds[label]
    for label in range(state.n_classes):
        query.probabilities[label] += query.odds[label] / total


@kernel
def average_over_donors(state: State, query: Query, spare: Query) -> None:
    """Add several sets of probabilities to the query's, and note how often each rule matched."""
    n_donors = _find_donors(state, query)
    n_scores = min(N_SCORES, n_donors)
    for slot in range(len(query.match_shares)):
        query.match_shares[slot] = 0.0
    for column in range(state.n_columns):
        spare.bins[column] = query.bins[column]
    for block in range(n_blocks(state)):
        store(spare.from_values, block, load(query.from_values, block))
    for turn in range(n_scores):  # at even steps through the classes, so each gives its share
        row = query.donors[(2 * turn + 1) * n_donors // (2 * n_scores)] & 0xFFFFFFFF
        for column in query.filled[: query.n_filled]:
            spare.bins[column] = bin_of(state.bins, column, state.memory.cells[row, column])
        match(state, spare.bins, spare)
        points.add_up(state, state.points, spare, state.classes.prior, True)
        points.blend(state, state.points, spare.sums, spare.scores)
        add_probabilities(state, spare.scores, query)
        for slot in spare.rules[: spare.n_rules]:
            query.match_shares[slot] += 1 / n_scores


@kernel
def _find_donors(state: State, query: Query) -> int:
    """Deal each class's latest examples into groups, and list each group's nearest, by class."""
    memory, donors, distances, n_dealt = state.memory, query.donors, query.distances, 0
    n_groups = min(N_DONORS, memory.n_rows // 4 + 1)
    _find_reach(state, query)
    for label in range(state.n_classes):
        n_wanted = int(state.classes.shares[label] * min(N_CANDIDATES, memory.n_rows) + 0.5)
        for age in range(min(n_wanted, memory.class_size[label])):
            row, group = row_of_class(memory, label, age), n_dealt % n_groups
            distance = _distance(state, query, memory.cells[row])
            # Among equals, each group must be as likely to keep one class as another.
            distance += (n_dealt * 0x9E3779B1 >> 8 & 1023) * 1e-6
            if n_dealt < n_groups or distance < distances[group]:
                donors[group], distances[group] = n_dealt << 32 | row, distance
            n_dealt += 1
    n_donors = min(n_dealt, n_groups)
    for index in range(1, n_donors):
        while index and donors[index - 1] > donors[index]:
            donors[index - 1], donors[index] = donors[index], donors[index - 1]
            index -= 1
    return n_donors


@small_kernel
def _find_reach(state: State, query: Query) -> None:
    """Find, for each of the query's numbers, the range that is near it and the range very near."""
    bins = state.bins
    for column in range(min(state.n_columns, MAX_COMPARED)):
        first, last = bins.start[column] + bins.first_range[column], bins.start[column + 1] - 1
        own = bins.start[column] + query.bins[column]
        for which in range(2):
            n_bins, reach = (last - first) // (4 + 6 * which), query.reach[column, which]
            reach[0] = bins.cells[own - n_bins - 1] if own - n_bins > first else -math.inf
            reach[1] = bins.cells[min(own + n_bins, last)]


@small_kernel
def _distance(state: State, query: Query, cells: Doubles) -> float:
    distance = 0
    for column in range(min(state.n_columns, MAX_COMPARED)):
        own, cell, reach = query.cells[column], cells[column], query.reach[column]
        if own == own:
            for which in range(2):
                distance -= (reach[which, 0] < cell) & (cell <= reach[which, 1])
        else:
            distance -= 2 * (bits.float_bits(own) == bits.float_bits(cell))
    for column in query.filled[: query.n_filled]:
        distance += 100 * (not is_known(cells[column]))
    return float(distance)
