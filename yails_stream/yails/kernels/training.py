"""How weights are learned: from an example as it arrives, and from examples drawn from memory."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, in_lane, load, spread, store
from yails_stream.yails.kernels import classes, counts, points, pool
from yails_stream.yails.kernels.bins import bins_of, match
from yails_stream.yails.kernels.chance import random_fraction
from yails_stream.yails.kernels.memory import tokens_of
from yails_stream.yails.kernels.records import (
    BASE,
    FAST,
    N_WEIGHTS,
    REPLAYED,
    Floats,
    Query,
    State,
)
from yails_stream.yails.kernels.softmax import (
    MAX_SQUARES,
    adagrad,
    add_scaled,
    dot,
    n_blocks,
    size_up_to_1,
    softmax,
)

IDLE_RULES = 10  # a step on arrival is shared among the matching rules and this many more
# A coefficient may be negative: where classes come in turn, the last is the least likely next.
MIN_BLEND, MAX_BLEND = -1.0, 2.0
NEGLIGIBLE = 0.005  # an error that is not worth a step


@kernel
def train_blend(state: State, query: Query, label: int, weight: float) -> None:
    """Take a Kalman filter's step on the log-loss, from the chances of the common classes."""
    blend, covariance = state.points.blend, state.covariance
    gradient, step, variance = query.gradient[0], query.gradient[1], 0.0
    for kind in range(N_WEIGHTS):
        sums = points.sums_of(state.points, query.sums, kind)
        gradient[kind] = sums[label] - dot(state, sums, query.chances)
    for kind in range(N_WEIGHTS):
        step[kind] = 0.0
        for other in range(N_WEIGHTS):
            step[kind] += covariance[kind, other] * gradient[other]
        variance += step[kind] * gradient[kind]
    gain = weight / (1 + weight * abs(variance))
    for kind in range(N_WEIGHTS):
        lowest = state.tuning.min_replayed if kind == REPLAYED else MIN_BLEND
        blend[kind] = min(max(blend[kind] + step[kind] * gain, lowest), MAX_BLEND)
        for other in range(N_WEIGHTS):
            covariance[kind, other] -= step[kind] * step[other] * gain
        if covariance[kind, kind] < state.tuning.blend_variance:
            covariance[kind, kind] += state.tuning.blend_drift


@kernel
def train_on_arrival(state: State, query: Query, label: int, weight: float) -> None:
    """No one pace suits both drift and noise, so three weights each learn alone, at their own."""
    tuning, weights = state.tuning, state.points.weights
    steps = 0.0, tuning.fast_step, tuning.steady_step, tuning.slow_step
    fadings = 0.0, tuning.fast_fading, tuning.steady_fading, 0.0
    for kind in range(FAST, N_WEIGHTS):  # in order, as each writes some lanes past its own
        sums = points.sums_of(state.points, query.sums, kind)
        own_steps = points.sums_of(state.points, query.steps, kind)
        own_fading = points.sums_of(state.points, query.fading, kind)
        softmax(state, sums, state.classes.is_common, query.chances)
        step = steps[kind] * weight / (query.n_rules + IDLE_RULES)
        for block in range(n_blocks(state)):
            errors = in_lane(label - block * WIDTH) - load(query.chances, block)
            store(own_steps, block, errors * step)
            store(own_fading, block, load(state.classes.is_class, block) * fadings[kind])
    for block in range(weights.shape[2] // WIDTH, N_WEIGHTS * weights.shape[2] // WIDTH):
        change, kept = load(query.steps, block), spread(np.float32(1)) - load(query.fading, block)
        for slot in query.rules[BASE + 1 : query.n_rules]:
            store(weights[slot], block, load(weights[slot], block) * kept + change)


@kernel
def clear_arrival_weights(state: State) -> None:
    weights = state.points.weights
    for slot in range(len(weights)):
        for kind in range(FAST, N_WEIGHTS):
            for label in range(state.n_classes):
                weights[slot, kind, label] = 0.0


@kernel
def replay(state: State, row: int, query: Query) -> float:
    """Train the replayed weights on a remembered example. Return its class's error."""
    memory, label, has_rare = state.memory, state.memory.labels[row], state.classes.rare_share > 0
    match(state, bins_of(state, row), query)
    query.n_counted = 0
    if counts.has_ids(state):
        counts.find(state, query, memory.cells[row])
    points.find_words(state, query, tokens_of(memory, row))
    _drop_some_words(state, query)
    hiding = _draw_hiding(state) if query.n_counted and classes.is_rare(state, label) else 1.0
    points.add_up_values(state, query, label, memory.counted[row], hiding)
    is_blended = has_rare and state.classes.n_common > 1
    points.add_up(state, state.points, query, state.classes.replay_prior, is_blended)
    if is_blended:
        _level_rare_classes(state, query)
    return train_replayed(state, query, row, state.classes.is_class)


@small_kernel
def _draw_hiding(state: State) -> float:
    """Draw the burstiness above which a replay does not see its id's other rare examples.

    Ids do warn of the rest of a long burst, so however bursty they are, some replays see it.
    """
    drawn = random_fraction(state)
    return drawn / state.tuning.burst_hiding if drawn < state.tuning.most_hidden else 1.0


@small_kernel
def _drop_some_words(state: State, query: Query) -> None:
    """So a text is not learned by one word that only it has."""
    n_kept = 0
    for place in query.words[: query.n_words]:
        query.words[n_kept] = place
        n_kept += random_fraction(state) >= state.tuning.word_dropout
    query.n_words = n_kept


@kernel
def _level_rare_classes(state: State, query: Query) -> None:
    """A rare class is answered beside the blend of the common ones, so it trains beside that."""
    is_common, is_class = state.classes.is_common, state.classes.is_class
    points.blend(state, state.points, query.sums, query.scores)
    top, odds = softmax(state, query.sums, is_common, query.chances)
    blended_top, blended_odds = softmax(state, query.scores, is_common, query.chances)
    shift = top - blended_top + math.log(odds / blended_odds)
    for block in range(n_blocks(state)):
        is_rare = load(is_class, block) - load(is_common, block)
        store(query.sums, block, load(query.sums, block) + is_rare * shift)


@kernel
def train_replayed(state: State, query: Query, row: int, among: Floats) -> float:
    """Take a step of AdaGrad from a query's sums. Return the error of the row's class."""
    tuning, errors, label = state.tuning, query.chances, state.memory.labels[row]
    is_balanced = state.classes.n_common > 1
    if query.n_words and is_balanced:  # where the blend will undo what this does to the scale
        query.sums[label] -= tuning.word_margin
    softmax(state, query.sums, among, errors)
    error = 1 - errors[label]
    if state.n_searchable:
        pool.note_if_hard(state, row, errors)
    if error < NEGLIGIBLE and is_balanced:
        return error
    weight = classes.replay_weight(state, row)
    for block in range(n_blocks(state)):
        store(errors, block, (in_lane(label - block * WIDTH) - load(errors, block)) * weight)
    square = dot(state, errors, errors)
    _step_rules(state, query, errors, square)
    for place in query.words[: query.n_words]:
        entry = state.values.entries[place]
        if not entry.is_banned:
            entry.squares = min(entry.squares + square, MAX_SQUARES)
            rate: Any = np.float32(tuning.word_step) / np.sqrt(entry.squares + np.float32(1))
            add_scaled(state, state.values.by_class[place], errors, rate)
    counts.train_factors(state, query, errors)
    return error


@small_kernel
def _step_rules(state: State, query: Query, errors: Floats, square: float) -> None:
    """Weights shrink where errors remain, so that noise is shared among many small ones. One that
    has grown takes longer steps, so that a clean rule soon gets the points that it deserves."""
    tuning, weights, is_balanced = state.tuning, state.points.weights, state.classes.n_common > 1
    step: Any = np.float32(tuning.step if is_balanced else tuning.rare_step)
    shrinking = np.float32(
        (tuning.shrinking if is_balanced else tuning.rare_shrinking) * min(square, 2)
    )
    add_scaled(state, weights[BASE], errors, step * adagrad(state.points.squares, BASE, square))
    growth = np.float32(tuning.growth)
    for slot in query.rules[BASE + 1 : query.n_rules]:
        share = adagrad(state.points.squares, slot, square)
        for block in range(n_blocks(state)):
            own = load(weights[slot], block)
            change = load(errors, block) - own * load(state.classes.is_class, block) * shrinking
            rate = (size_up_to_1(own) * growth + step) * share
            store(weights[slot], block, own + change * rate)
