"""The foreground as an ordered list: the first rule that matches decides, or else the default."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact
from yails_stream.yails.induce.quality import KEPT
from yails_stream.yails.memory.reservoir import row_at, tokens_of
from yails_stream.yails.state.memory import NONE, Reservoir
from yails_stream.yails.state.model import State
from yails_stream.yails.state.query import Query
from yails_stream.yails.state.rules import BETWEEN, ExactRules, Foreground
from yails_stream.yails.state.types import Doubles

N_CANDIDATES = 16  # slots that are kept for candidates


@small_kernel
def is_full(listed: Foreground) -> bool:
    return listed.n_members >= len(listed.order) - N_CANDIDATES


@kernel
def first_match(listed: Foreground, query: Query) -> int:
    """Return the slot of the rule that decides, or NONE for the default."""
    tokens = query.tokens[: query.n_tokens]
    for slot in listed.order[: listed.n_members]:
        if exact.matches(listed.rules, slot, query.cells, tokens):
            return int(slot)
    return NONE


@kernel
def observe(state: State, query: Query, label: int, weight: float, row: int) -> None:
    """Add a learned example to the rules' records. `row` is its place in the reservoir, or NONE."""
    listed, tokens = state.foreground, query.tokens[: query.n_tokens]
    for slot in range(len(listed.order)):
        if listed.rules.n_conditions[slot]:
            is_match = exact.matches(listed.rules, slot, query.cells, tokens)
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
    """Let every rule know which of the reservoir's latest rows it matches."""
    listed, reservoir = state.foreground, state.reservoir
    for slot in range(len(listed.order)):
        n_known = reservoir.n_added - listed.first_known[slot]
        if not listed.rules.n_conditions[slot] or n_known >= n_rows:
            continue
        age = n_known
        while age < n_rows:  # a word of rows at a time
            top = row_at(reservoir, age)
            span = min((top & 63) + 1, n_rows - age)
            first, rows = top + 1 - span, listed.rows[slot]
            found = _match_span(listed.rules, slot, reservoir, first, span) << (first & 63)
            rows[top >> 6] = (
                rows[top >> 6] & ~(bits.shift_down(-1, 64 - span) << (first & 63)) | found
            )
            age += span
        listed.first_known[slot] = reservoir.n_added - n_rows


@small_kernel
def _match_span(rules: ExactRules, slot: int, reservoir: Reservoir, first: int, span: int) -> int:
    """Return a bit for each of up to 64 rows. Ranges come first, as they need no branch."""
    found = bits.shift_down(-1, 64 - span)
    for index in range(rules.n_conditions[slot]):
        condition, inside = rules.conditions[slot, index], 0
        if condition.test == BETWEEN and not condition.or_absent:
            lower, upper, column = condition.lower, condition.upper, condition.column
            for offset in range(span):
                cell = reservoir.cells[first + offset, column]
                inside |= ((lower <= cell) & (cell <= upper)) << offset
            found &= inside
    for index in range(rules.n_conditions[slot]):
        condition = rules.conditions[slot, index]
        remaining = 0 if condition.test == BETWEEN and not condition.or_absent else found
        while remaining:
            offset = bits.lowest_bit(remaining)
            remaining &= remaining - 1
            cells, tokens = reservoir.cells[first + offset], tokens_of(reservoir, first + offset)
            found ^= (not exact.holds(rules, slot, index, cells, tokens)) << offset
    return found


@kernel
def state_probabilities(state: State, slot: int, probabilities: Doubles) -> None:
    """Give each class's chance among the examples that a slot decides, or the default for NONE."""
    counts, total, all_weights = state.foreground.counts[slot + 1], 0.0, 0.0
    for label in range(state.n_classes):
        all_weights += state.class_weights[label]
    for label in range(state.n_classes):
        prior = state.class_weights[label] / all_weights
        probabilities[label] = counts[label] + state.tuning.stated_smoothing * prior
        total += probabilities[label]
    for label in range(state.n_classes):
        probabilities[label] /= total
