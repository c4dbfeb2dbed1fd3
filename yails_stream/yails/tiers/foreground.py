"""The foreground as an ordered list: the first rule that matches decides, or else the default."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact
from yails_stream.yails.induce.quality import KEPT
from yails_stream.yails.memory.reservoir import row_at, tokens_of
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import State
from yails_stream.yails.state.query import Query
from yails_stream.yails.state.rules import Foreground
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
        for age in range(n_known, n_rows):
            row = row_at(reservoir, age)
            cells, tokens = reservoir.cells[row], tokens_of(reservoir, row)
            bits.put(listed.rows[slot], row, exact.matches(listed.rules, slot, cells, tokens))
        listed.first_known[slot] = reservoir.n_added - n_rows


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
