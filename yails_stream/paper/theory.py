"""The theory: the rules of a model's pool, each judged on a window of the latest examples."""

from __future__ import annotations

import numpy as np

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.structs import Struct, array, number, part
from yails_stream.yails.kernels.bins import bins_of, match
from yails_stream.yails.kernels.conditions import allows, is_absent, is_known
from yails_stream.yails.kernels.memory import row_at
from yails_stream.yails.kernels.records import Doubles, Ints, Query, Rules, State


class Theory(Struct):
    """What the paper adds to the state. A subset has a bit for each of a rule's conditions."""

    state: State = part(State)
    by_m_estimate: int = number()
    match_threshold: float = number(0.0)
    unknown_threshold: float = number(0.0)

    # By the pool's slots
    in_foreground: Ints = array(np.int32, "slots")
    hits: Doubles = array(np.float64, "slots")  # on its latest matches
    tries: Doubles = array(np.float64, "slots")
    condition_weights: Doubles = array(np.float64, "slots", "conditions")
    subset_counts: Ints = array(np.int32, "slots", "subsets")

    # What `index_window` works out. Sets of examples have a bit for each row of the memory.
    covered: Ints = array(np.int32, "slots")
    correct: Ints = array(np.int32, "slots")
    all_rows: Bits = array(np.int64, "row words")
    rows_of_class: Bits = array(np.int64, "classes", "row words")
    rows_in_bin: Bits = array(np.int64, "bins", "row words")
    unknown_rows: Bits = array(np.int64, "columns", "row words")

    # The search: the rule that it changes, and the best move so far
    draft: Rules = part(Rules)
    must_cover: int = number()
    move_quality: float = number(0.0)
    move_column: int = number()
    move_low: int = number()
    move_high: int = number()

    # Scratch
    rows: Bits = array(np.int64, "row words")
    more_rows: Bits = array(np.int64, "row words")
    shared_rows: Bits = array(np.int64, "row words")
    condition_rows: Bits = array(np.int64, "conditions", "row words")
    subset_rows: Bits = array(np.int64, "subsets", "row words")
    rule_rows: Bits = array(np.int64, "slots", "row words")
    members: Ints = array(np.int32, "slots")
    histogram: Ints = array(np.int32, "bins", "two")


@small_kernel
def is_unknown(cell: float) -> bool:
    """An unknown value may meet a condition. An absent one never does."""
    return not is_known(cell) and not is_absent(cell)


@kernel
def find_condition_rows(theory: Theory, rules: Rules, slot: int) -> None:
    """Find the examples that meet each of a rule's conditions."""
    bins = theory.state.bins
    for index in range(rules.n_conditions[slot]):
        column = rules.conditions[slot, index].column
        bits.clear(theory.condition_rows[index])
        for place in range(bins.start[column], bins.start[column + 1]):
            if allows(rules, slot, index, bins.cells[place]):
                bits.unite(theory.condition_rows[index], theory.rows_in_bin[place])


@kernel
def cover(theory: Theory, slot: int) -> None:
    """Find and count a rule's examples."""
    pool, rows = theory.state.pool, theory.rule_rows[slot]
    find_condition_rows(theory, pool, slot)
    bits.copy(rows, theory.all_rows)
    for index in range(pool.n_conditions[slot]):
        bits.both(rows, rows, theory.condition_rows[index])
    theory.covered[slot] = bits.count(rows)
    theory.correct[slot] = bits.count_both(rows, theory.rows_of_class[pool.label[slot]])


@kernel
def _index_row(theory: Theory, row: int, is_present: bool) -> None:
    state, found = theory.state, bins_of(theory.state, row)
    bits.put(theory.all_rows, row, is_present)
    bits.put(theory.rows_of_class[state.memory.labels[row]], row, is_present)
    for column in range(state.n_columns):
        bits.put(theory.rows_in_bin[state.bins.start[column] + found[column]], row, is_present)
        if is_unknown(state.memory.cells[row, column]):
            bits.put(theory.unknown_rows[column], row, is_present)


@kernel
def count_row(theory: Theory, row: int, change: int, spare: Query) -> None:
    """An example enters the window or leaves it. The rules that it matches are left in `spare`."""
    state = theory.state
    _index_row(theory, row, change > 0)
    match(state, bins_of(state, row), spare)
    for slot in spare.rules[: spare.n_rules]:
        theory.covered[slot] += change
        theory.correct[slot] += change * (state.pool.label[slot] == state.memory.labels[row])


@kernel
def index_window(theory: Theory) -> None:
    """Fill the sets of examples, which are empty."""
    state = theory.state
    for age in range(state.memory.n_rows):
        _index_row(theory, row_at(state.memory, age), True)
    for slot in range(len(state.pool.label)):
        if state.pool.n_conditions[slot]:
            cover(theory, slot)
