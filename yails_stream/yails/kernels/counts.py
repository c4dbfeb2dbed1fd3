"""The rules on a category or a pair of categories, whose weights are worked out from counts.

An id is seen too seldom to be trained on, and replay would only learn it by heart. So its weight
for a class is a sum of three figures of its counts, each times a factor that its column learns:
the log of the class's lift there, the class's share there and, for a rare class, how new the id is.
An example that is replayed is first taken out of the counts.
"""

from __future__ import annotations

import numpy as np

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, float_total, in_lane, load, maximum, sqrt, store
from yails_stream.yails.kernels import values
from yails_stream.yails.kernels.conditions import is_category
from yails_stream.yails.kernels.records import (
    N_FACTORS,
    NONE,
    OF_LIFT,
    OF_NOVELTY,
    OF_SHARE,
    TEXT,
    Doubles,
    Floats,
    Query,
    State,
)
from yails_stream.yails.kernels.softmax import adagrad, dot, n_blocks, zeros

ALL = 1e30  # of a count


@small_kernel
def has_ids(state: State) -> bool:
    found = False
    for info in state.columns[: state.n_columns]:
        found |= info.is_many_valued
    return found


@kernel
def find(state: State, query: Query, cells: Doubles) -> None:
    """List a row's categories and, where one is an id, its pairs. A new one's entry is NONE."""
    codes, owners, n_found = query.counted_codes, query.counted_columns, 0
    for column in range(state.n_columns):
        codes[n_found] = bits.float_bits(cells[column])
        owners[n_found, 0] = owners[n_found, 1] = column
        n_found += is_category(cells[column]) & (state.columns[column].reading != TEXT)
    for first in range(n_found if n_found <= state.tuning.max_paired and has_ids(state) else 0):
        for second in range(first):
            one, other = owners[second, 0], owners[first, 0]
            if state.columns[one].is_many_valued or state.columns[other].is_many_valued:
                codes[n_found] = values.pair_code(codes[second], codes[first])
                owners[n_found, 0], owners[n_found, 1] = one, other
                n_found += 1
    query.n_counted = n_found
    values.find_all(state.values, codes[:n_found], query.counted)


@small_kernel
def has_points(state: State, query: Query, index: int) -> bool:
    """The search finds what few-valued features say, alone and together."""
    place, owners = query.counted[index], query.counted_columns[index]
    is_id = owners[0] != owners[1] or state.columns[owners[0]].is_many_valued
    return is_id and (place == NONE or not state.values.entries[place].is_banned)


@kernel
def add_all(
    state: State, query: Query, label: int, own: float, hiding: float, sums: Floats
) -> None:
    """Add every listed value's weights, with `own` taken off its count for a class.

    Where a column's burstiness is above `hiding`, the whole count is: the example stands for the
    first of a burst, which had no warning.
    """
    for index in range(query.n_counted):
        query.has_figures[index] = has_points(state, query, index)
        if query.has_figures[index]:
            one, other = query.counted_columns[index, 0], query.counted_columns[index, 1]
            is_first = hiding < max(state.columns[one].burstiness, state.columns[other].burstiness)
            _find_figures(state, query, index, label, ALL if is_first else own)
            add_one(state, query, index, sums)


@small_kernel
def _find_figures(state: State, query: Query, index: int, label: int, own: float) -> None:
    place, classes = query.counted[index], state.classes
    lifts, shares, totals = query.lifts[index], query.shares[index], zeros()
    for block in range(n_blocks(state)):
        counts = load(state.values.by_class[place], block) if place != NONE else zeros()
        counts = maximum(counts - in_lane(label - block * WIDTH) * own, 0.0)
        store(shares, block, counts)
        totals += counts
    total, smoothing = float_total(totals), np.float32(classes.smoothing)
    per_share = np.float32(1) / (total + np.float32(state.tuning.share_smoothing))
    for block in range(n_blocks(state)):
        counts = load(shares, block)
        lift = (counts * load(classes.count_scales, block) + 1) * (smoothing / (total + smoothing))
        store(lifts, block, (sqrt(sqrt(sqrt(lift))) - 1) * 8)  # close to its log, and far quicker
        store(shares, block, counts * per_share)
    query.novelties[index] = np.float32(1) / np.sqrt(total + np.float32(1))


@small_kernel
def _factor(state: State, query: Query, index: int, which: int) -> float:
    """A category has its column's factor, and a pair the sum of its columns' factors for pairs."""
    one, other = query.counted_columns[index, 0], query.counted_columns[index, 1]
    if one == other:
        return state.factors[one, 0, which]
    return state.factors[one, 1, which] + state.factors[other, 1, which]


@small_kernel
def add_one(state: State, query: Query, index: int, sums: Floats) -> None:
    """Add the weights of a value whose figures have been found."""
    of_lift, of_share = (
        _factor(state, query, index, OF_LIFT),
        _factor(state, query, index, OF_SHARE),
    )
    for_novelty = _factor(state, query, index, OF_NOVELTY) * query.novelties[index]
    for block in range(n_blocks(state)):
        weights = (
            load(query.lifts[index], block) * of_lift + load(query.shares[index], block) * of_share
        )
        is_class = load(state.classes.is_class, block)
        is_rare = is_class - load(state.classes.is_common, block)
        store(sums, block, load(sums, block) + weights * is_class + is_rare * for_novelty)


@kernel
def train_factors(state: State, query: Query, errors: Floats) -> None:
    rare_error = -dot(state, errors, state.classes.is_common)  # as the errors add up to 0
    gradients, owners, n_categories = query.factor_gradients, query.counted_columns, 0
    for index in range(query.n_counted):  # the categories come before their pairs
        one, other = owners[index, 0], owners[index, 1]
        is_pair = int(one != other)
        n_categories += not is_pair
        for which in range(0 if is_pair else N_FACTORS):
            gradients[one, 0, which] = gradients[one, 1, which] = 0.0
        if query.has_figures[index]:  # its column may have turned out to hold ids since
            of_lift = dot(state, query.lifts[index], errors)
            of_share = dot(state, query.shares[index], errors)
            for side in range(1 + is_pair):
                own = gradients[owners[index, side], is_pair]
                own[OF_LIFT], own[OF_SHARE] = own[OF_LIFT] + of_lift, own[OF_SHARE] + of_share
                own[OF_NOVELTY] += rare_error * query.novelties[index]
    for column in owners[:n_categories, 0]:
        for is_pair in range(2):
            _step(state, column, is_pair, gradients[column, is_pair])


@small_kernel
def _step(state: State, column: int, is_pair: int, gradients: Floats) -> None:
    factors, tuning = state.factors[column, is_pair], state.tuning
    for which in range(N_FACTORS if gradients[OF_LIFT] or gradients[OF_NOVELTY] else 0):
        step = tuning.lift_step if which == OF_LIFT else tuning.other_step
        rate = adagrad(state.factor_squares[column, is_pair], which, gradients[which] ** 2)
        factors[which] += gradients[which] * rate * step * (tuning.pair_part if is_pair else 1.0)
    # Counts less an example point away from its class. A factor below 0 would learn just that.
    factors[OF_LIFT], factors[OF_SHARE] = max(factors[OF_LIFT], 0.0), max(factors[OF_SHARE], 0.0)
