"""The memory: a ring of the latest examples, indexed by bin and by class."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels.bins import locate
from yails_stream.yails.kernels.matching import match
from yails_stream.yails.kernels.state import ABSENT_BIN, State, Work


@small_kernel
def n_rows(state: State) -> int:
    return min(state.n_learned, len(state.labels))


@small_kernel
def newest_row(state: State) -> int:
    return (state.n_learned - 1) % len(state.labels)


@kernel
def recall(state: State, work: Work, row: int) -> None:
    """Make a remembered example the one at hand."""
    locate(state, work, state.values[row])
    match(state, work)


@kernel
def remember(state: State, work: Work, spare: Work, label: int) -> int:
    """Store the example at hand over the oldest one, and return its row."""
    state.n_learned += 1
    row = newest_row(state)
    if state.n_learned > len(state.labels):
        recall(state, spare, row)
        index_row(state, spare, row, False)
        _count_in_rules(state, spare, state.labels[row], -1)
    for feature in range(state.n_features):
        state.values[row, feature] = work.row[feature]
    state.labels[row] = label
    index_row(state, work, row, True)
    _count_in_rules(state, work, label, 1)
    return row


@kernel
def index_row(state: State, work: Work, row: int, present: bool) -> None:
    """Enter the example at hand in the indices, or take it out."""
    bits.put(state.filled_rows, row, present)
    bits.put(state.rows_of_class[state.labels[row]], row, present)
    state.class_counts[state.labels[row]] += 1 if present else -1
    for feature in range(state.n_features):
        if work.bins[feature] != ABSENT_BIN:
            bits.put(state.rows_in_bin[feature, work.bins[feature]], row, present)


@kernel
def _count_in_rules(state: State, work: Work, label: int, change: int) -> None:
    for word in range(len(work.matched)):
        remaining = work.matched[word]
        while remaining:
            rule = word * 64 + bits.lowest_bit(remaining)
            remaining &= remaining - 1
            state.covered[rule] += change
            state.correct[rule] += change * (state.rule_label[rule] == label)
