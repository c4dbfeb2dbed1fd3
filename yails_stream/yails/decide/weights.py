"""Condition weights (formula 3), and the counts behind conditional probabilities (formula 2)."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.decide.recent_votes import recount_shares
from yails_stream.yails.induce.theory import cover
from yails_stream.yails.state.memory import Window
from yails_stream.yails.state.rules import UNKNOWN_BIN, Theory

# The paper is silent on conditions that remove no entropy, or add some. They get this weight, so
# a matching score is always defined, and conditions that all remove nothing count equally.
MIN_WEIGHT = 0.01


@kernel
def weigh_conditions(theory: Theory, n_classes: int, rule: int) -> None:
    """Refresh from the window what is too slow to keep current with every example."""
    scratch, n_conditions = theory.scratch, theory.n_conditions[rule]
    cover(theory, rule, scratch.rows, scratch.condition_rows)
    recount_shares(theory, n_classes, rule, scratch.rows)
    _count_subsets(theory, rule, scratch.condition_rows, scratch.subset_rows)
    whole = (1 << n_conditions) - 1
    entropy = class_entropy(theory.window, n_classes, scratch.subset_rows[whole])
    for index in range(n_conditions):
        without = class_entropy(theory.window, n_classes, scratch.subset_rows[whole ^ 1 << index])
        theory.condition_weights[rule, index] = max(without - entropy, MIN_WEIGHT)


@kernel
def _count_subsets(theory: Theory, rule: int, condition_rows: Bits, subset_rows: Bits) -> None:
    """For each subset of the conditions, find and count the examples that meet all of it.

    Only examples with no unknown value under the rule count, so that the ratio of two counts is a
    conditional probability.
    """
    complete = subset_rows[0]
    bits.copy(complete, theory.window.filled_rows)
    for index in range(theory.n_conditions[rule]):
        bits.subtract(complete, theory.window.rows_in_bin[theory.tested[rule, index], UNKNOWN_BIN])
    theory.subset_counts[rule, 0] = bits.count(complete)
    for subset in range(1, 1 << theory.n_conditions[rule]):
        rest, lowest = subset_rows[subset & (subset - 1)], condition_rows[bits.lowest_bit(subset)]
        bits.both(subset_rows[subset], rest, lowest)
        theory.subset_counts[rule, subset] = bits.count(subset_rows[subset])


@kernel
def class_entropy(window: Window, n_classes: int, rows: Bits) -> float:
    total, weighted = 0, 0.0
    for label in range(n_classes):
        n_rows = bits.count_both(rows, window.rows_of_class[label])
        total += n_rows
        if n_rows > 1:
            weighted += n_rows * math.log2(n_rows)
    return math.log2(total) - weighted / total if total else 0.0
