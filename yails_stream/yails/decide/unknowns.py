"""Answer a query with unknown values by the mean of several votes, each with the values filled in.

The values come from recent examples that resemble the query. One vote on the rules' expected
weights would be far too sure of itself.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.decide.vote import take_vote
from yails_stream.yails.memory.bins import rows_allowed
from yails_stream.yails.memory.window import n_rows
from yails_stream.yails.state.memory import TEXT
from yails_stream.yails.state.model import State
from yails_stream.yails.state.query import Query
from yails_stream.yails.state.rules import UNKNOWN_BIN

# The vote has learned what it means when a feature is unknown more often than this, or ever absent.
MAX_UNKNOWN_SHARE = 0.25
NEARBY = 0.2  # of a column's numeric bins, on either side
MAX_COMPARED = 64  # columns


@small_kernel
def _is_filled_in(state: State, query: Query, column: int) -> bool:
    window = state.recent.window
    own = query.recent.bins[column]
    if own < UNKNOWN_BIN or state.columns[column].reading == TEXT:
        return False
    n_alike = bits.count(window.rows_in_bin[column, own])
    return not n_alike or (own == UNKNOWN_BIN and n_alike < MAX_UNKNOWN_SHARE * n_rows(window))


@kernel
def average_over_unknowns(state: State, query: Query, spare: Query) -> bool:
    """Set the query's probabilities. Return False, and do nothing, if no value needs filling in."""
    window, donors = state.recent.window, query.recent.rows
    bits.copy(donors, window.filled_rows)
    n_filled = 0
    for column in range(state.n_columns):
        spare.cells[column] = query.cells[column]
        if _is_filled_in(state, query, column):
            query.filled_columns[n_filled] = column
            n_filled += 1
            bits.copy(query.recent.more_rows, donors)
            bits.subtract(query.recent.more_rows, window.rows_in_bin[column, UNKNOWN_BIN])
            _narrow(state, donors, query.recent.more_rows)
    if not n_filled:
        return False
    _keep_neighbours(state, query, donors, query.recent.more_rows)
    spare.n_tokens = query.n_tokens
    for index in range(query.n_tokens):
        spare.tokens[index] = query.tokens[index]
    for label in range(state.n_classes):
        query.probabilities[label] = 0.0

    # Donors are taken at even steps through the classes, so each class gives its share of them.
    n_donors = bits.count(donors)
    if not n_donors:
        return False
    n_votes, n_passed = min(state.tuning.n_imputations, n_donors), 0
    for label in range(state.n_classes):
        for word in range(len(donors)):
            remaining = donors[word] & window.rows_of_class[label, word]
            while remaining:
                row = word * 64 + bits.lowest_bit(remaining)
                remaining &= remaining - 1
                n_passed += 1
                if (n_passed * n_votes + (n_donors >> 1)) % n_donors < n_votes:
                    for column in query.filled_columns[:n_filled]:
                        spare.cells[column] = window.cells[row, column]
                    take_vote(state, spare)
                    for other in range(state.n_classes):
                        query.probabilities[other] += spare.chances[other]
    return True


@kernel
def _keep_neighbours(state: State, query: Query, donors: Bits, nearby: Bits) -> None:
    """Narrow the donors to those near each of the query's known values, while enough are left."""
    theory = state.recent
    for column in range(min(state.n_columns, MAX_COMPARED)):
        own, n_cuts = query.recent.bins[column], theory.n_cuts[column]
        if own < UNKNOWN_BIN:
            allowed = 1 << own
            if own <= n_cuts:
                reach = int(NEARBY * n_cuts)
                allowed = (2 << min(own + reach, n_cuts)) - (1 << max(own - reach, 0))
            rows_allowed(theory, column, allowed, nearby)
            bits.both(nearby, nearby, donors)
            _narrow(state, donors, nearby)


@small_kernel
def _narrow(state: State, donors: Bits, fewer: Bits) -> None:
    enough = min(state.tuning.min_neighbours, n_rows(state.recent.window) >> 2)
    if bits.count(fewer) > enough:
        bits.copy(donors, fewer)
