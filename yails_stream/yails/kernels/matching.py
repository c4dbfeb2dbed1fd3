"""Match a query against every rule at once, and flexibly against one (section 3.2)."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, load, spread, store
from yails_stream.yails.kernels.state import UNKNOWN_BIN, State, Work


@kernel
def match(state: State, work: Work) -> None:
    """Find the rules that `work.bins` meets, and those that only unknown values leave undecided."""
    work.any_unknown = 0
    for block in range(len(work.matched) // WIDTH):
        failed = unknown = spread(0)
        for feature in range(state.n_features):
            refusing = load(state.rules_refusing[feature, work.bins[feature]], block)
            if work.bins[feature] == UNKNOWN_BIN:
                unknown |= refusing
                work.any_unknown = 1
            else:
                failed |= refusing
        store(work.matched, block, load(state.alive, block) & ((failed | unknown) ^ -1))
        store(work.undecided, block, unknown & (failed ^ -1))


@small_kernel
def conditions_met(state: State, work: Work, rule: int) -> int:
    """Return the subset of a rule's conditions that the query meets."""
    met = 0
    for index in range(state.n_conditions[rule]):
        met |= (state.allowed[rule, index] >> work.bins[state.tested[rule, index]] & 1) << index
    return met


@small_kernel
def probability(state: State, rule: int, wanted: int, given: int) -> float:
    """Formula 2: how likely one subset of a rule's conditions is to hold, given another."""
    n_given = state.subset_counts[rule, given]
    return float(state.subset_counts[rule, wanted | given] / n_given) if n_given else 0.0


@small_kernel
def chance_of_match(state: State, work: Work, rule: int) -> float:
    """Return how likely an undecided rule is to match."""
    whole = (1 << state.n_conditions[rule]) - 1
    return probability(state, rule, whole, conditions_met(state, work, rule))


@kernel
def matching_score(state: State, work: Work, rule: int) -> float:
    """Formula 4: the share of a rule's condition weight that the query meets."""
    met = conditions_met(state, work, rule)
    score, total = 0.0, 0.0
    for index in range(state.n_conditions[rule]):
        weight = state.condition_weights[rule, index]
        total += weight
        if met >> index & 1:
            score += weight
        elif work.bins[state.tested[rule, index]] == UNKNOWN_BIN:
            score += weight * probability(state, rule, 1 << index, met)
    return score / total


@kernel
def covers(state: State, work: Work, rule: int) -> bool:
    """Decide coverage in learning: each condition is met, or unknown and likely enough."""
    if not bits.has(work.undecided, rule):
        return bits.has(work.matched, rule)
    met = conditions_met(state, work, rule)
    for index in range(state.n_conditions[rule]):
        if (
            not met >> index & 1
            and probability(state, rule, 1 << index, met) < state.unknown_threshold
        ):
            return False
    return True
