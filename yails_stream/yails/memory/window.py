"""A theory's window: a ring of examples, indexed by bin and by class."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide import exact
from yails_stream.yails.decide.matching import match_row
from yails_stream.yails.memory.bins import locate
from yails_stream.yails.state.memory import Window
from yails_stream.yails.state.model import State
from yails_stream.yails.state.query import Match
from yails_stream.yails.state.rules import Theory
from yails_stream.yails.state.types import Doubles, Ints


@small_kernel
def n_rows(window: Window) -> int:
    return min(window.n_added, len(window.labels))


@small_kernel
def newest_row(window: Window) -> int:
    return (window.n_added - 1) % len(window.labels)


@kernel
def remember(
    state: State, theory: Theory, cells: Doubles, label: int, match: Match, spare: Match
) -> int:
    """Store a matched example over the oldest one, and return its row."""
    window = theory.window
    window.n_added += 1
    row = newest_row(window)
    if window.n_added > len(window.labels):
        if not theory.keeps_counts:
            locate(theory, state.n_columns, window.cells[row], spare.bins)
        else:
            match_row(theory, state.n_columns, window.cells[row], spare)
            _count_in_rules(theory, spare, window.labels[row], -1)
        index_row(state, window, spare.bins, row, False)
    for column in range(state.n_columns):
        window.cells[row, column] = cells[column]
    window.labels[row] = label
    index_row(state, window, match.bins, row, True)
    if theory.keeps_counts:
        _count_in_rules(theory, match, label, 1)
    return row


@kernel
def index_row(state: State, window: Window, bins: Ints, row: int, present: bool) -> None:
    """Enter an example in the indices, or take it out."""
    bits.put(window.filled_rows, row, present)
    bits.put(window.rows_of_class[window.labels[row]], row, present)
    window.class_counts[window.labels[row]] += 1 if present else -1
    for column in range(state.n_columns):
        bits.put(window.rows_in_bin[column, bins[column]], row, present)
    no_tokens = state.reservoir.tokens[:0]
    for ban in range(len(state.bans.label)):
        covered = present and exact.matches(state.bans, ban, window.cells[row], no_tokens)
        bits.put(window.rows_of_ban[ban], row, covered)


@kernel
def _count_in_rules(theory: Theory, match: Match, label: int, change: int) -> None:
    for word in range(len(match.matched)):
        remaining = match.matched[word]
        while remaining:
            rule = word * 64 + bits.lowest_bit(remaining)
            remaining &= remaining - 1
            theory.covered[rule] += change
            theory.correct[rule] += change * (theory.label[rule] == label)
