"""Learn an example: adapt the rules to it, and invent one if none covers it (section 2.1)."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.paper import redundancy
from yails_stream.paper.matching import covers, outcomes, weigh_conditions
from yails_stream.paper.quality import rule_quality
from yails_stream.paper.search import DRAFT, climb
from yails_stream.paper.theory import Theory, count_row
from yails_stream.yails.kernels import chance, conditions, values
from yails_stream.yails.kernels.bans import is_banned
from yails_stream.yails.kernels.bins import index_rule, locate
from yails_stream.yails.kernels.memory import row_at
from yails_stream.yails.kernels.records import (
    BASE,
    NONE,
    ON_LABEL,
    REBIN,
    TEXT,
    Doubles,
    Query,
    State,
)
from yails_stream.yails.kernels.stream import take_in

FADING = 0.99  # per match, so a rule's hits and tries span about its last 100
REVISITS, WARM_UP = 0.03, 300  # per example; before so many examples, there is up to one more
EVICTION_DRAWS, GRACE = 16, 30  # a rule is spared for so many examples
REBINS_PER_WINDOW, MIN_REBIN_PERIOD = 2, 64


@kernel
def learn(theory: Theory, query: Query, spare: Query, label: int, weight: float) -> None:
    """Learn a row that has been read. The answer that the query holds is left as it is."""
    state = theory.state
    if state.promote_on == ON_LABEL:
        slot = redundancy.deciding_rule(theory, query.given)
        if slot != NONE and state.pool.label[slot] == label:
            redundancy.promote_if_dynamic(theory, slot)
    state.n_classes = max(state.n_classes, label + 1)
    _remember(theory, query, spare, label, weight)
    for slot in spare.rules[: spare.n_rules]:
        conditions.record(state.pool, slot, label)
        theory.hits[slot] = theory.hits[slot] * FADING + (state.pool.label[slot] == label)
        theory.tries[slot] = theory.tries[slot] * FADING + 1
    if not state.tasks & REBIN:  # or else Python revises, on the new bins
        revise(theory)


@kernel
def revise(theory: Theory) -> None:
    """Revise the theory for the newest example."""
    state, pool, memory = theory.state, theory.state.pool, theory.state.memory
    chance.restart(state)
    cells, label = memory.cells[row_at(memory, 0)], memory.labels[row_at(memory, 0)]
    for slot in range(len(pool.label)):
        if pool.label[slot] != label and covers(theory, slot, cells):
            specialise(theory, slot, cells)
    is_covered = _is_covered(theory, cells, label)
    for slot in range(len(pool.label)):
        if not is_covered and pool.label[slot] == label:
            _, unknown, failed = outcomes(pool, slot, cells)
            if not unknown and bits.popcount(failed) == 1:
                is_covered = generalise(theory, slot, cells)
    if not is_covered:
        invent(theory, cells, label)

    # A class that came alone at the start needed no condition then, and may not come again.
    if chance.random_fraction(state) < REVISITS + 1 / (1 + (state.n_learned / WARM_UP) ** 2):
        row = row_at(memory, chance.random_below(state, memory.n_rows))
        if not _is_covered(theory, memory.cells[row], memory.labels[row]):
            invent(theory, memory.cells[row], memory.labels[row])
    slot = state.n_learned % len(pool.label)
    if pool.n_conditions[slot] and is_banned(state, pool, slot):  # it has become a near copy
        _remove(theory, slot)
    redundancy.split_if_due(theory)


@small_kernel
def specialise(theory: Theory, slot: int, cells: Doubles) -> bool:
    """Make a rule exclude an example that it wrongly covers."""
    return adapt(theory, slot, cells, False)


@small_kernel
def generalise(theory: Theory, slot: int, cells: Doubles) -> bool:
    """Make a rule cover an example of its class."""
    return adapt(theory, slot, cells, True)


@kernel
def adapt(theory: Theory, slot: int, cells: Doubles, must_cover: bool) -> bool:
    """Search from a rule, which keeps its id. It goes if it becomes another, or a banned one."""
    pool, was_in_foreground = theory.state.pool, theory.in_foreground[slot]
    conditions.copy_rule(pool, slot, theory.draft, DRAFT)
    theory.must_cover = must_cover
    if not climb(theory, cells):
        return False
    _remove(theory, slot)
    if not _may_add_draft(theory):
        return False
    add_draft(theory, slot, pool.version[slot] + 1, was_in_foreground)
    return True


@kernel
def invent(theory: Theory, cells: Doubles, label: int) -> None:
    """Search from the empty rule, with only conditions that the example meets."""
    theory.draft.label[DRAFT], theory.draft.n_conditions[DRAFT], theory.must_cover = label, 0, True
    if climb(theory, cells):
        add_new_rule(theory)


@kernel
def _is_covered(theory: Theory, cells: Doubles, label: int) -> bool:
    for slot in range(len(theory.state.pool.label)):
        if theory.state.pool.label[slot] == label and covers(theory, slot, cells):
            return True
    return False


# The window


@small_kernel
def _remember(theory: Theory, query: Query, spare: Query, label: int, weight: float) -> None:
    """Put an example in the window. The rules that it matches are left in `spare`."""
    state, memory = theory.state, theory.state.memory
    n_staying = min(memory.n_rows, memory.row_limit - 1)
    if n_staying < memory.n_rows:
        count_row(theory, row_at(memory, n_staying), -1, spare)
    has_new_category = _prepare(state, query)
    row = take_in(state, query, label, weight, 1.0)
    for age in range(memory.n_rows, n_staying + 1):  # these made room for its words
        count_row(theory, row_at(memory, age), -1, spare)
    count_row(theory, row, 1, spare)
    period = max(memory.row_limit // REBINS_PER_WINDOW, MIN_REBIN_PERIOD)
    if has_new_category or memory.n_added % period == 0:
        state.tasks |= REBIN


@small_kernel
def _prepare(state: State, query: Query) -> bool:
    """Give a row its bins, and list its categories. Tell whether one is new, and not an id."""
    has_new, query.n_counted = False, 0
    for column in range(state.n_columns):
        cell = query.cells[column] = query.given[column]
        if conditions.is_category(cell) and state.columns[column].reading != TEXT:
            place = values.find(state.values, bits.float_bits(cell))
            has_new |= place == NONE and not state.columns[column].is_many_valued
            owners = query.counted_columns[query.n_counted]
            query.counted[query.n_counted], owners[0], owners[1] = place, column, column
            query.n_counted += 1
    locate(state, query.cells, query.bins)
    return has_new


# The pool


@kernel
def add_new_rule(theory: Theory) -> None:
    """Make the draft a rule of the foreground, where it stays until the next split."""
    if _may_add_draft(theory):
        slot = _free_slot(theory)
        theory.state.pool.rule_id[slot] = conditions.new_id(theory.state)
        add_draft(theory, slot, 1, 1)


@kernel
def _may_add_draft(theory: Theory) -> bool:
    pool, draft = theory.state.pool, theory.draft
    for slot in range(len(pool.label)):
        if pool.label[slot] == draft.label[DRAFT] and conditions.are_alike(
            pool, slot, draft, DRAFT
        ):
            return False
    return not is_banned(theory.state, draft, DRAFT)


@kernel
def add_draft(theory: Theory, slot: int, version: int, in_foreground: int) -> None:
    state = theory.state
    conditions.copy_rule(theory.draft, DRAFT, state.pool, slot)
    conditions.start_record(state, state.pool, slot, version)
    index_rule(state, slot, True)
    weigh_conditions(theory, slot)
    # The search chose a new rule's examples, so they count for less than those to come.
    theory.tries[slot] = min(theory.covered[slot] / 5, 10.0)
    theory.hits[slot] = theory.tries[slot] * theory.correct[slot] / max(theory.covered[slot], 1)
    theory.in_foreground[slot] = in_foreground
    state.foreground_version += in_foreground


@kernel
def _remove(theory: Theory, slot: int) -> None:
    index_rule(theory.state, slot, False)
    theory.state.foreground_version += theory.in_foreground[slot]
    theory.state.pool.n_conditions[slot] = theory.in_foreground[slot] = 0


@small_kernel
def _free_slot(theory: Theory) -> int:
    """Return the first empty slot. If there is none, evict the weakest of a few rules."""
    state, pool = theory.state, theory.state.pool
    for slot in range(BASE + 1, len(pool.label)):
        if not pool.n_conditions[slot]:
            return slot
    weakest, lowest = NONE, math.inf
    for _ in range(EVICTION_DRAWS):
        slot = BASE + 1 + chance.random_below(state, len(pool.label) - 1)
        is_new = state.memory.n_added - pool.born[slot] < GRACE
        worth = 4 * theory.in_foreground[slot] + 2 * is_new + rule_quality(theory, slot)
        if worth < lowest:
            weakest, lowest = slot, worth
    _remove(theory, weakest)
    return weakest
