"""Watch for a change of concept, and try dormant rules on the examples since."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.compiled.lanes import store
from yails_stream.yails.kernels import points
from yails_stream.yails.kernels.classes import is_rare
from yails_stream.yails.kernels.conditions import allowed
from yails_stream.yails.kernels.memory import row_at
from yails_stream.yails.kernels.records import (
    BASE,
    KEEP_CONCEPT,
    TRY_CONCEPTS,
    Points,
    Query,
    Rules,
    State,
)
from yails_stream.yails.kernels.softmax import n_blocks, softmax, zeros

ERROR_SPAN = 500  # examples that the usual error rate covers
JUMP = 0.3  # the share of right answers that a new concept is taken to lose
MIN_CHANCE = 0.02  # so that one example cannot decide a trial
LONGEST_KEEP_PERIOD = 4096  # examples between copies of a concept, whose age doubles until then
LONGEST_TRIAL, TRIED_ROWS = 256, 64  # the latter are the bits of one word


@kernel
def watch(state: State, row: int, is_wrong: bool, chance: float) -> None:
    """Run a CUSUM test on the model's errors, and call for the tasks that follow from it."""
    now, tuning = state.memory.n_added, state.tuning
    state.memory.losses[row] = -math.log(max(chance, MIN_CHANCE))
    usual, was_ringing = min(max(state.error_rate, 0.01), 0.99), state.alarm > tuning.alarm_level
    state.error_rate += (is_wrong - state.error_rate) / min(state.n_learned, ERROR_SPAN)
    if was_ringing:  # until the trials end, which come at ever longer intervals
        n_since = now - state.calm_at
        state.tasks |= TRY_CONCEPTS * (n_since & (n_since - 1) == 0 or n_since > LONGEST_TRIAL)
        return
    evidence = math.log(1 + JUMP * (1 - usual) / usual) if is_wrong else math.log(1 - JUMP)
    state.alarm = max(state.alarm + evidence, 0.0)
    age = now - state.concept_start
    if not state.alarm:
        state.calm_at = now
    if state.alarm > tuning.alarm_level and state.is_concept_kept:
        state.tasks |= TRY_CONCEPTS
    elif state.alarm > tuning.alarm_level:  # nothing steady has ended
        state.alarm, state.concept_start, state.calm_at = 0.0, now, now
    elif age >= tuning.concept_span and (age & (age - 1) == 0 or age % LONGEST_KEEP_PERIOD == 0):
        state.tasks |= KEEP_CONCEPT * (state.alarm < tuning.alarm_level * 2 / 3)


@kernel
def nats_saved(
    state: State, rules: Rules, dormant: Points, n_rows: int, margin: float, query: Query
) -> float:
    """Return how much less log-loss dormant rules have on the latest examples than the model had.

    The trial ends early once they are `margin` nats behind.
    """
    memory, saved, n_rows = state.memory, 0.0, min(n_rows, state.memory.n_rows, TRIED_ROWS)
    for block in range(n_blocks(state)):
        store(query.from_values, block, zeros())
    _match_latest(state, rules, n_rows, query)
    for age in range(n_rows):
        if saved < -margin:
            break
        row, n_rules = row_at(memory, age), 0
        if is_rare(state, memory.labels[row]):
            continue
        for slot in range(len(rules.label)):
            query.rules[n_rules] = slot
            n_rules += query.rows_matched[slot] >> age & 1
        query.n_rules = n_rules
        points.add_up(state, dormant, query, state.classes.prior, True)
        points.blend(state, dormant, query.sums, query.scores)
        softmax(state, query.scores, state.classes.is_common, query.chances)
        saved += memory.losses[row] + math.log(max(query.chances[memory.labels[row]], MIN_CHANCE))
    return saved


@kernel
def _match_latest(state: State, rules: Rules, n_rows: int, query: Query) -> None:
    """Find which of the latest rows each rule matches. Dormant rules have no index."""
    for age in range(n_rows):
        cells = state.memory.cells[row_at(state.memory, age)]
        for column in range(state.n_columns):
            query.by_column[column, age] = cells[column]
    all_rows = bits.shift_down(-1, 64 - max(n_rows, 1))
    for slot in range(len(rules.label)):
        found = all_rows * (slot == BASE or rules.n_conditions[slot] > 0)
        for index in range(rules.n_conditions[slot]):
            cells = query.by_column[rules.conditions[slot, index].column]
            found = allowed(rules, slot, index, cells, found) if found else 0
        query.rows_matched[slot] = found
