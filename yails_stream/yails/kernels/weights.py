"""Condition weights (formula 3), and the counts behind conditional probabilities (formula 2)."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels.state import UNKNOWN_BIN, State, Work
from yails_stream.yails.kernels.theory import cover
from yails_stream.yails.kernels.vote_learning import recount_shares

# The paper is silent on conditions that remove no entropy, or add some. They get this weight, so
# a matching score is always defined, and conditions that all remove nothing count equally.
MIN_WEIGHT = 0.01


@kernel
def survey(state: State, work: Work, rule: int) -> None:
    """Refresh from the window what is too slow to keep current with every example."""
    n_conditions = state.n_conditions[rule]
    cover(state, work, rule, work.rows)
    recount_shares(state, rule, work.rows)
    _count_subsets(state, work, rule)
    whole = (1 << n_conditions) - 1
    entropy = class_entropy(state, work.subset_rows[whole])
    for index in range(n_conditions):
        removed = class_entropy(state, work.subset_rows[whole ^ 1 << index]) - entropy
        state.condition_weights[rule, index] = max(removed, MIN_WEIGHT)


@kernel
def _count_subsets(state: State, work: Work, rule: int) -> None:
    """For each subset of the conditions, count the examples that meet all of that subset.

    Only examples with no unknown value under the rule count, so that the ratio of two counts is a
    conditional probability.
    """
    complete = work.subset_rows[0]
    bits.copy(complete, state.filled_rows)
    for index in range(state.n_conditions[rule]):
        bits.subtract(complete, state.rows_in_bin[state.tested[rule, index], UNKNOWN_BIN])
    state.subset_counts[rule, 0] = bits.count(complete)
    for subset in range(1, 1 << state.n_conditions[rule]):
        rows = work.subset_rows[subset]
        bits.both(
            rows,
            work.subset_rows[subset & (subset - 1)],
            work.condition_rows[bits.lowest_bit(subset)],
        )
        state.subset_counts[rule, subset] = bits.count(rows)


@kernel
def class_entropy(state: State, rows: Bits) -> float:
    total, weighted = 0, 0.0
    for label in range(state.n_classes):
        n_rows = bits.count_both(rows, state.rows_of_class[label])
        total += n_rows
        if n_rows > 1:
            weighted += n_rows * math.log2(n_rows)
    return math.log2(total) - weighted / total if total else 0.0
