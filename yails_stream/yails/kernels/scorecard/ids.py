"""Conditions on ids: the band of those whose counts say most for a class, worded as a list.

A list that is judged on the examples that chose it states far more than it delivers. So the sample
is cut into blocks of time, and an example's band comes from its id's counts without its own block.
Where frauds come in bursts, the next blocks are left out too. Then an id whose frauds all came in
one burst earns nothing, as it will later.
"""

from __future__ import annotations

import math

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import values
from yails_stream.yails.kernels.conditions import (
    codes_of,
    is_among,
    is_known,
    list_code,
)
from yails_stream.yails.kernels.records import (
    AMONG,
    CATEGORY,
    MIN_SIGHTINGS,
    NONE,
    NOT_AMONG,
    PAIR,
    Fit,
    Rules,
    State,
)

N_BLOCKS, HIDDEN_BLOCKS = 8, 3
# A band is 4 log2 of an id's lift, beside that of an id that says nothing. 0 is for an unknown one.
NEUTRAL, N_BANDS = 32, 80


@small_kernel
def is_band(rules: Rules, slot: int, index: int) -> bool:
    """A list that stands for a band has the lowest band that meets it as its `lower`."""
    condition = rules.conditions[slot, index]
    return (condition.test == AMONG or condition.test == NOT_AMONG) and condition.lower > 0


@small_kernel
def is_bursty(state: State, column: int) -> bool:
    return bool(state.columns[column].burstiness > state.tuning.bursty)


@small_kernel
def _band(state: State, n_own: float, n_expected: float) -> int:
    smoothing = state.tuning.band_smoothing
    lift = (max(n_own, 0.0) + smoothing) / (max(n_expected, 0.0) + smoothing)
    return min(max(int(4 * math.log2(lift) + NEUTRAL + 0.5), 1), N_BANDS - 1)


@kernel
def gather(state: State, fit: Fit) -> None:
    """Find the ids and tokens that a rule may name, and add up the ids' counts."""
    table, fit.n_listable, fit.banded_label = state.values, 0, NONE
    for entry in range(table.n_entries if len(fit.listable) else 0):
        if table.entries[entry].kind != PAIR and values.may_list(state, entry):
            fit.listable[fit.n_listable] = entry
            fit.n_listable += 1
            for count in table.by_class[entry, : state.n_classes]:
                fit.id_counts[entry] += count


@kernel
def find_bands(state: State, fit: Fit, label: int) -> None:
    """Give each example a band for a class, on each column of ids."""
    if fit.banded_label == label or not len(fit.id_columns):
        return
    fit.banded_label, hidden, share = label, fit.by_entry, state.classes.shares[label]
    n_of_class = max(state.classes.counts[label], 1.0)
    for place in range(len(fit.id_columns)):
        entries, n_hidden = fit.ids[place], 0.0
        span = HIDDEN_BLOCKS if is_bursty(state, fit.id_columns[place]) else 1
        for block in range(N_BLOCKS + span):  # from the latest
            n_hidden += _hide(state, fit, place, block, 1.0)
            n_hidden += _hide(state, fit, place, block - span, -1.0)
            if block >= N_BLOCKS:
                continue
            left = share * max(1 - n_hidden / n_of_class, 0.0)
            for example in range(fit.block_starts[block], fit.block_starts[block + 1]):
                entry, band = entries[example], NEUTRAL
                if entry != NONE:
                    n_own = state.values.by_class[entry, label] - hidden[entry].real
                    band = _band(state, n_own, (fit.id_counts[entry] - 1) * left)
                elif not is_known(
                    state.memory.cells[fit.sample.rows[example], fit.id_columns[place]]
                ):
                    band = 0
                fit.bands[place, example] = band
        for entry in entries:
            hidden[max(entry, 0)] = 0  # of what rounding has left


@small_kernel
def _hide(state: State, fit: Fit, place: int, block: int, sign: float) -> float:
    """Take a block's examples of the class out of their ids' counts, or put them back."""
    n_moved = 0.0
    if 0 <= block < N_BLOCKS:
        for example in range(fit.block_starts[block], fit.block_starts[block + 1]):
            if fit.labels[example] == fit.banded_label:
                amount = sign * state.memory.counted[fit.sample.rows[example]]
                n_moved += amount
                if fit.ids[place, example] != NONE:
                    fit.by_entry[fit.ids[place, example]] += amount
    return n_moved


@kernel
def list_band(state: State, fit: Fit, rules: Rules, slot: int, index: int, room: int) -> None:
    """List the ids inside a band or, if a new id is inside it too, those outside."""
    condition, n_needed = rules.conditions[slot, index], MIN_SIGHTINGS
    while True:
        condition.stop, is_whole = condition.first, True
        for entry in fit.listable[: fit.n_listable]:
            own = state.values.entries[entry]
            is_open = own.n_seen >= n_needed and _is_id_of(state, condition.column, entry)
            if is_open and _is_listed(state, fit, rules, slot, index, entry):
                is_whole = condition.stop - condition.first < room
                if not is_whole:
                    break
                list_code(rules, slot, index, own.code)
        if is_whole:
            return
        n_needed *= 2  # so the ids that are seen least are left out


@small_kernel
def _is_id_of(state: State, column: int, entry: int) -> bool:
    return values.is_owner(state, column, entry) and state.values.entries[entry].kind == CATEGORY


@small_kernel
def _is_listed(state: State, fit: Fit, rules: Rules, slot: int, index: int, entry: int) -> bool:
    condition, label = rules.conditions[slot, index], rules.label[slot]
    n_expected = fit.id_counts[entry] * state.classes.shares[label]
    band = _band(state, state.values.by_class[entry, label], n_expected)
    return (band >= condition.lower) == (condition.test == AMONG)


@kernel
def is_stale(state: State, fit: Fit, slot: int) -> bool:
    """Tell whether the ids that have left a rule's band, or joined it, are worth a new wording."""
    rules, label = fit.card.rules, fit.card.rules.label[slot]
    for index in range(rules.n_conditions[slot]):
        codes, moved, listed = codes_of(rules, slot, index), complex(0), complex(0)
        for entry in fit.listable[: fit.n_listable if is_band(rules, slot, index) else 0]:
            if _is_id_of(state, rules.conditions[slot, index].column, entry):
                is_there = is_among(codes, state.values.entries[entry].code)
                counts = complex(state.values.by_class[entry, label], fit.id_counts[entry])
                moved += counts * (is_there != _is_listed(state, fit, rules, slot, index, entry))
                listed += counts * is_there
        allowed = listed * state.tuning.stale_share
        if moved.real > max(allowed.real, 2.0) or moved.imag > allowed.imag:
            return True
    return False
