"""Unknown values, condition weights and flexible matching (section 3.2)."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.paper.quality import rule_quality
from yails_stream.paper.theory import Theory, cover, is_unknown
from yails_stream.yails.kernels.conditions import allows
from yails_stream.yails.kernels.records import Doubles, Rules

# The paper is silent on conditions that remove no entropy, or add some. They get this weight, so
# a matching score is always defined, and conditions that all remove nothing count equally.
MIN_WEIGHT = 0.01


@small_kernel
def outcomes(rules: Rules, slot: int, cells: Doubles) -> tuple[int, int, int]:
    """Return the subsets of a rule's conditions that a row meets, leaves unknown, and fails."""
    met = unknown = 0
    for index in range(rules.n_conditions[slot]):
        cell = cells[rules.conditions[slot, index].column]
        met |= allows(rules, slot, index, cell) << index
        unknown |= is_unknown(cell) << index
    return met, unknown, (1 << rules.n_conditions[slot]) - 1 & ~met & ~unknown


@small_kernel
def probability(theory: Theory, slot: int, index: int, met: int) -> float:
    """Formula 2: how likely a condition is to hold, given those of its rule that are met."""
    counts = theory.subset_counts[slot]
    return counts[met | 1 << index] / counts[met] if counts[met] else 0.0


@small_kernel
def covers(theory: Theory, slot: int, cells: Doubles) -> bool:
    """Decide coverage in learning: each condition is met, or unknown and likely enough."""
    met, unknown, failed = outcomes(theory.state.pool, slot, cells)
    while unknown and not failed:
        if probability(theory, slot, bits.lowest_bit(unknown), met) < theory.unknown_threshold:
            return False
        unknown &= unknown - 1
    return not failed and theory.state.pool.n_conditions[slot] > 0


@kernel
def weigh_conditions(theory: Theory, slot: int) -> None:
    """Formula 3: a condition weighs the class entropy that it removes."""
    n_conditions = theory.state.pool.n_conditions[slot]
    cover(theory, slot)
    _count_subsets(theory, slot)
    whole = (1 << n_conditions) - 1
    entropy = _class_entropy(theory, theory.subset_rows[whole])
    for index in range(n_conditions):
        without = _class_entropy(theory, theory.subset_rows[whole ^ 1 << index])
        theory.condition_weights[slot, index] = max(without - entropy, MIN_WEIGHT)


@small_kernel
def _count_subsets(theory: Theory, slot: int) -> None:
    """Only examples with no unknown value under the rule count, so a ratio is a probability."""
    pool, rows = theory.state.pool, theory.subset_rows
    bits.copy(rows[0], theory.all_rows)
    for index in range(pool.n_conditions[slot]):
        bits.subtract(rows[0], theory.unknown_rows[pool.conditions[slot, index].column])
    theory.subset_counts[slot, 0] = bits.count(rows[0])
    for subset in range(1, 1 << pool.n_conditions[slot]):
        lowest = theory.condition_rows[bits.lowest_bit(subset)]
        bits.both(rows[subset], rows[subset & subset - 1], lowest)
        theory.subset_counts[slot, subset] = bits.count(rows[subset])


@kernel
def _class_entropy(theory: Theory, rows: Bits) -> float:
    total, weighted = 0, 0.0
    for label in range(theory.state.n_classes):
        n_rows = bits.count_both(rows, theory.rows_of_class[label])
        total += n_rows
        if n_rows > 1:
            weighted += n_rows * math.log2(n_rows)
    return math.log2(total) - weighted / total if total else 0.0


@small_kernel
def matching_score(theory: Theory, slot: int, cells: Doubles) -> float:
    """Formula 4: the share of a rule's condition weight that a row meets."""
    met, unknown, _ = outcomes(theory.state.pool, slot, cells)
    score = total = 0.0
    for index in range(theory.state.pool.n_conditions[slot]):
        weight = theory.condition_weights[slot, index]
        total += weight
        score += weight * (met >> index & 1)
        if unknown >> index & 1:
            score += weight * probability(theory, slot, index, met)
    return score / total


@small_kernel
def opinion_value(theory: Theory, slot: int, cells: Doubles) -> float:
    score = matching_score(theory, slot, cells)
    return score * rule_quality(theory, slot) if score >= theory.match_threshold else 0.0
