"""The foreground as an ordered list: the first rule that matches decides, or else the default."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import conditions
from yails_stream.yails.kernels.memory import row_at, tokens_of
from yails_stream.yails.kernels.records import (
    BETWEEN,
    MAX_LEARNED_TOKENS,
    NONE,
    Doubles,
    Foreground,
    Memory,
    Query,
    Rules,
    State,
)

N_CANDIDATES = 16  # slots that are kept for candidates
KEPT = 0.99  # per match, so a rule's reliability spans about its last 100 matches


@small_kernel
def reliability(listed: Foreground, slot: int) -> float:
    return (listed.hits[slot] + 0.5) / (listed.tries[slot] + 1.0)


@small_kernel
def is_full(listed: Foreground) -> bool:
    return listed.n_members >= len(listed.order) - N_CANDIDATES


@kernel
def first_match(listed: Foreground, query: Query) -> int:
    """Return the slot of the rule that decides, or NONE for the default."""
    tokens = query.tokens[: query.n_tokens]
    for slot in listed.order[: listed.n_members]:
        if conditions.matches(listed.rules, slot, query.cells, tokens):
            return int(slot)
    return NONE


@kernel
def observe(state: State, query: Query, label: int, weight: float, row: int) -> None:
    """Add a learned example to the rules' records. `row` is its place in the memory, or NONE."""
    listed, tokens = state.foreground, query.tokens[: min(query.n_tokens, MAX_LEARNED_TOKENS)]
    for slot in range(len(listed.order)):
        if listed.rules.n_conditions[slot]:
            is_match = conditions.matches(listed.rules, slot, query.cells, tokens)
            listed.matched_last[slot] = is_match
            listed.rules.n_matched[slot] += is_match
            listed.rules.n_right[slot] += is_match & (listed.rules.label[slot] == label)
            if row != NONE:
                bits.put(listed.rows[slot], row, is_match)
    for slot in listed.order[: listed.n_members]:
        if listed.matched_last[slot]:
            listed.hits[slot] = listed.hits[slot] * KEPT + (listed.rules.label[slot] == label)
            listed.tries[slot] = listed.tries[slot] * KEPT + 1
            listed.counts[slot + 1, label] += weight
            return
    listed.counts[0, label] += weight


@kernel
def find_rows(state: State, n_rows: int) -> None:
    """Let every rule know which of the memory's latest rows it matches."""
    listed, memory = state.foreground, state.memory
    for slot in range(len(listed.order)):
        n_known = memory.n_added - listed.first_known[slot]
        if not listed.rules.n_conditions[slot] or n_known >= n_rows:
            continue
        age = n_known
        while age < n_rows:  # a word of rows at a time
            top = row_at(memory, age)
            span = min((top & 63) + 1, n_rows - age)
            first, rows = top + 1 - span, listed.rows[slot]
            found = _match_span(listed.rules, slot, memory, first, span) << (first & 63)
            rows[top >> 6] = (
                rows[top >> 6] & ~(bits.shift_down(-1, 64 - span) << (first & 63)) | found
            )
            age += span
        listed.first_known[slot] = memory.n_added - n_rows


@small_kernel
def _match_span(rules: Rules, slot: int, memory: Memory, first: int, span: int) -> int:
    """Return a bit for each of up to 64 rows. Ranges come first, as they need no branch."""
    found = bits.shift_down(-1, 64 - span)
    for index in range(rules.n_conditions[slot]):
        condition, inside = rules.conditions[slot, index], 0
        if condition.test == BETWEEN and not condition.or_absent:
            lower, upper, column = condition.lower, condition.upper, condition.column
            for offset in range(span):
                cell = memory.cells[first + offset, column]
                inside |= ((lower <= cell) & (cell <= upper)) << offset
            found &= inside
    for index in range(rules.n_conditions[slot]):
        condition = rules.conditions[slot, index]
        remaining = 0 if condition.test == BETWEEN and not condition.or_absent else found
        while remaining:
            offset = bits.lowest_bit(remaining)
            remaining &= remaining - 1
            cells, tokens = memory.cells[first + offset], tokens_of(memory, first + offset)
            found ^= (not conditions.holds(rules, slot, index, cells, tokens)) << offset
    return found


@kernel
def state_probabilities(state: State, slot: int, probabilities: Doubles) -> None:
    """Give each class's chance among the examples that a slot decides, or the default for NONE."""
    counts, total, all_weights = state.foreground.counts[slot + 1], 0.0, 1e-300
    for label in range(state.n_classes):
        all_weights += state.classes.weights[label]
    for label in range(state.n_classes):
        prior = state.classes.weights[label] / all_weights
        probabilities[label] = counts[label] + state.tuning.cell_smoothing * prior + 1e-12
        total += probabilities[label]
    for label in range(state.n_classes):
        probabilities[label] /= total
