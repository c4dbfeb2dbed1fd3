"""A class's score: the base, plus the points of every rule that matches.

A rare class's points are a rule's replayed weight. Among the common classes they are a blend of
that and of three weights that train on arrival.
"""

from __future__ import annotations

from yails_stream.compiled.compiling import kernel, view_kernel
from yails_stream.compiled.lanes import (
    WIDTH,
    load,
    store,
)
from yails_stream.yails.kernels import counts, values
from yails_stream.yails.kernels.bins import locate, match
from yails_stream.yails.kernels.conditions import is_absent
from yails_stream.yails.kernels.records import (
    N_WEIGHTS,
    NONE,
    REPLAYED,
    Floats,
    Longs,
    Points,
    Query,
    State,
)
from yails_stream.yails.kernels.softmax import add_scaled, dot, n_blocks, zeros


@kernel
def score(state: State, query: Query) -> None:
    """Score a row that has been read; only once, if it is learned just after it was asked."""
    if query.scored_at == state.revision and query.scored_digest == query.digest:
        return
    fill_cells(state, query)
    locate(state, query.cells, query.bins)
    match(state, query.bins, query)
    counts.find(state, query, query.cells)
    find_words(state, query, query.tokens[: query.n_tokens])
    add_up_values(state, query, NONE, 0.0, 1.0)
    add_up(state, state.points, query, state.classes.prior, True)
    blend(state, state.points, query.sums, query.scores)
    query.scored_at, query.scored_digest = state.revision, query.digest


@kernel
def fill_cells(state: State, query: Query) -> None:
    query.scored_at = NONE
    for column in range(state.n_columns):
        cell = query.given[column]
        query.cells[column] = 0.0 if state.columns[column].is_count and is_absent(cell) else cell


@view_kernel
def sums_of(points: Points, sums: Floats, kind: int) -> Floats:
    return sums[kind * points.weights.shape[2] :]


@kernel
def add_up(state: State, points: Points, query: Query, prior: Floats, with_arrival: bool) -> None:
    """Add up each kind of weight over the matching rules, onto the values' and a prior."""
    weights, rules = points.weights, query.rules
    for block in range(N_WEIGHTS * weights.shape[2] // WIDTH if with_arrival else n_blocks(state)):
        sums = more = zeros()
        for pair in range(query.n_rules >> 1):  # two sums, so that neither waits for the other
            sums += load(weights[rules[2 * pair]], block)
            more += load(weights[rules[2 * pair + 1]], block)
        if query.n_rules & 1:
            sums += load(weights[rules[query.n_rules - 1]], block)
        store(query.sums, block, sums + more)
    add_scaled(state, query.sums, query.from_values, 1.0)
    add_scaled(state, query.sums, prior, 1.0)


@kernel
def blend(state: State, points: Points, sums: Floats, scores: Floats) -> None:
    """Turn weights into points. This is linear, so it serves one rule and a sum of rules alike."""
    classes = state.classes
    for block in range(n_blocks(state)):
        store(scores, block, load(sums, block) * load(classes.is_class, block))
    for kind in range(N_WEIGHTS if classes.n_common > 1 else 0):
        own, coefficient = sums_of(points, sums, kind), points.blend[kind] - (kind == REPLAYED)
        # Taking the mean out leaves the common classes where they were beside the rare ones.
        mean = dot(state, own, classes.is_common) / classes.n_common
        for block in range(n_blocks(state)):
            change = (load(own, block) - mean) * load(classes.is_common, block) * coefficient
            store(scores, block, load(scores, block) + change)


@kernel
def points_of(state: State, slot: int, query: Query) -> None:
    """Leave one rule's points in the query's scores."""
    weights = state.points.weights[slot]
    for block in range(weights.size // WIDTH):
        store(query.sums, block, load(weights, block))
    blend(state, state.points, query.sums, query.scores)


@kernel
def find_words(state: State, query: Query, tokens: Longs) -> None:
    query.n_words = 0
    for code in tokens:
        place = query.words[query.n_words] = values.find(state.values, code)
        query.n_words += place != NONE


@kernel
def add_up_values(state: State, query: Query, label: int, own: float, hiding: float) -> None:
    """Add up the values' weights. An example that is replayed leaves its `own` count out."""
    for block in range(n_blocks(state)):
        store(query.from_values, block, zeros())
    for place in query.words[: query.n_words]:
        add_scaled(state, query.from_values, state.values.by_class[place], 1.0)
    counts.add_all(state, query, label, own, hiding, query.from_values)
