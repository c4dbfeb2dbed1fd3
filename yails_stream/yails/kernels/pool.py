"""New rules for the pool: which examples a search sees, and which rule makes room for its find."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, store
from yails_stream.yails.kernels import classes, search
from yails_stream.yails.kernels.bans import is_banned
from yails_stream.yails.kernels.bins import bins_of, index_rule, match
from yails_stream.yails.kernels.chance import random_below, random_fraction
from yails_stream.yails.kernels.conditions import (
    are_alike,
    code_room,
    copy_rule,
    new_id,
    start_record,
)
from yails_stream.yails.kernels.memory import age_of, row_at
from yails_stream.yails.kernels.points import points_of
from yails_stream.yails.kernels.records import (
    BASE,
    FAST,
    HAS_TOKEN,
    LACKS_TOKEN,
    NONE,
    SLOW,
    STEADY,
    Floats,
    Query,
    Rules,
    State,
)
from yails_stream.yails.kernels.softmax import argmax, zeros

EVICTION_DRAWS = 16
UNLIKELY = 0.01  # the chance of a class that is neither a hard example's own nor its rival
SHORTEST_HALF_LIFE, HALF_LIFE_RANGE = 64.0, 32.0


@kernel
def search_recent(state: State, row: int, spare: Query) -> None:
    """Find a rule for a row among the latest examples, under a half-life drawn at random."""
    memory, label = state.memory, state.memory.labels[row]
    half_life = SHORTEST_HALF_LIFE * HALF_LIFE_RANGE ** random_fraction(state)
    state.search.n_listed, recency, fading = 0, 1.0, 0.5 ** (1 / half_life)
    for age in range(min(search.SAMPLE_SIZE, memory.n_rows, int(4 * half_life))):
        other = row_at(memory, age)
        if not classes.is_rare(state, memory.labels[other]):
            search.add_example(state, other, recency * (memory.labels[other] == label), recency)
            recency *= fading
    slot = _add_rule(state, row, False, spare)
    if slot != NONE:
        weights, first = state.points.weights[slot], state.tuning.first_points
        weights[FAST, label], weights[STEADY, label] = first, first / 3
        weights[SLOW, label] = first / 6


@small_kernel
def note_if_hard(state: State, row: int, chances: Floats) -> None:
    """Let a replayed example join the hard ones, the likelier the less its class was expected."""
    label = state.memory.labels[row]
    if random_fraction(state) < _chance_of_joining(state, chances[label]):
        hard = state.hard[state.n_hard & len(state.hard) - 1]
        hard.number = state.memory.n_added - 1 - age_of(state.memory, row)
        hard.rival = argmax(state, chances, label)
        hard.of_label, hard.of_rival = chances[label], chances[hard.rival]
        state.n_hard += 1


@small_kernel
def _chance_of_joining(state: State, of_label: float) -> float:
    return min(1 - of_label + state.tuning.easy_share, 1.0)


@kernel
def search_hard(state: State, row: int, spare: Query) -> None:
    """Find a rule for a row among the examples that replay found hard."""
    memory, label = state.memory, state.memory.labels[row]
    by_residual = state.classes.n_common < 2 or random_fraction(state) < state.tuning.residual_share
    state.search.n_listed = 0
    for turn in range(max(state.n_hard - len(state.hard), 0), state.n_hard):
        hard = state.hard[turn & len(state.hard) - 1]
        age = memory.n_added - 1 - hard.number
        if age >= memory.n_rows:
            continue
        other = row_at(memory, age)
        is_own = memory.labels[other] == label
        if not by_residual:
            search.add_example(state, other, 1.0 * is_own, 1.0)
            continue
        chance = hard.of_label if is_own else hard.of_rival if hard.rival == label else UNLIKELY
        weight = classes.replay_weight(state, other)
        if is_own or hard.rival == label:
            weight /= _chance_of_joining(state, hard.of_label)
        curvature = max(chance * (1 - chance), 1e-4)
        search.add_example(state, other, weight * (is_own - chance), weight * curvature)
    _add_rule(state, row, by_residual, spare)


@kernel
def _add_rule(state: State, row: int, by_residual: bool, spare: Query) -> int:
    """Search the sample. Return the new rule's slot, or NONE if it is not new or is banned."""
    pool, draft, tuning = state.pool, state.search.draft, state.tuning
    is_balanced = state.classes.n_common > 1
    state.search.by_residual = by_residual
    state.search.smoothing = tuning.residual_m if is_balanced else tuning.rare_residual_m
    if not by_residual:
        state.search.smoothing = tuning.max_m ** random_fraction(state)
    if not search.grow(state, row):
        return NONE
    match(state, bins_of(state, row), spare)
    for slot in spare.rules[: spare.n_rules]:
        if are_alike(pool, slot, draft, search.FOUND):
            return NONE
    return _enter(state, draft, search.FOUND, spare)


@kernel
def copy_from_scorecard(state: State, spare: Query) -> bool:
    """Copy the scorecard's rules for rare classes, which are fitted more closely than a search on
    so few examples can. Tell whether any was new: the caller must then give it its bins."""
    card, is_changed = state.foreground, False
    spare.n_rules = 0
    for member in range(len(card.points)):
        is_wanted = card.points[member] >= state.tuning.copied_points
        if is_wanted and classes.is_rare(state, card.rules.label[member]):
            is_new = _fits_pool(state, card.rules, member)
            for slot in range(len(state.pool.label)):
                is_new = is_new and not are_alike(state.pool, slot, card.rules, member)
            is_changed |= is_new and _enter(state, card.rules, member, spare) != NONE
    return is_changed


@small_kernel
def _fits_pool(state: State, rules: Rules, slot: int) -> bool:
    """Words and ids have rules of their own."""
    for condition in rules.conditions[slot, : rules.n_conditions[slot]]:
        if condition.test in (HAS_TOKEN, LACKS_TOKEN) or condition.stop > code_room(state.pool):
            return False
        if state.columns[condition.column].is_many_valued:
            return False
    return 0 < rules.n_conditions[slot] <= state.max_conditions


@kernel
def _enter(state: State, rules: Rules, place: int, spare: Query) -> int:
    slot = NONE if is_banned(state, rules, place) else _free_slot(state, spare)
    if slot != NONE:
        copy_rule(rules, place, state.pool, slot)
        state.pool.rule_id[slot] = new_id(state)
        start_record(state, state.pool, slot, 1)
        index_rule(state, slot, True)
    return slot


@kernel
def _free_slot(state: State, spare: Query) -> int:
    """Return the first empty slot. If there is none, evict the weakest of a few rules.

    Where the example meets a crowd of rules, which `spare` lists, one of those is evicted anyway.
    More would only slow every step on it.
    """
    in_use, n_slots = state.bins.in_use, len(state.pool.label)
    is_crowded = spare.n_rules > state.tuning.crowd
    for word in range(0 if is_crowded else len(in_use)):
        slot = word * 64 + bits.lowest_bit(~in_use[word])
        if ~in_use[word] and slot < n_slots:
            return slot
    weakest, lowest = NONE, math.inf
    for _ in range(EVICTION_DRAWS):
        slot = 1 + random_below(state, (spare.n_rules if is_crowded else n_slots) - 1)
        slot = int(spare.rules[slot]) if is_crowded else slot
        worth = _worth(state, slot, spare)
        if worth < lowest:
            weakest, lowest = slot, worth
    if weakest != NONE:
        remove(state, weakest)
    return weakest


@kernel
def _worth(state: State, slot: int, spare: Query) -> float:
    """A rule is worth the range of its points, times the root of how often it matches."""
    pool, age = state.pool, state.memory.n_added - state.pool.born[slot]
    points_of(state, slot, spare)
    lowest, highest = math.inf, -math.inf
    for points in spare.scores[: state.n_classes]:
        lowest, highest = min(lowest, points), max(highest, points)
    is_new = age < state.tuning.grace
    return (highest - lowest) * math.sqrt((pool.n_matched[slot] + 2) / (age + 100)) + 1e3 * is_new


@kernel
def remove(state: State, slot: int) -> None:
    index_rule(state, slot, False)
    state.pool.n_conditions[slot], state.points.squares[slot] = 0, 0.0
    for block in range(state.points.weights[slot].size // WIDTH):
        store(state.points.weights[slot], block, zeros())


@kernel
def relabel(state: State, spare: Query) -> None:
    """Let each rule conclude the class that it now gives the most points."""
    pool = state.pool
    for slot in range(BASE + 1, len(pool.label)):
        if pool.n_conditions[slot]:
            points_of(state, slot, spare)
            label = argmax(state, spare.scores, NONE)
            if label != NONE and spare.scores[label] > spare.scores[pool.label[slot]]:
                pool.label[slot] = label
                start_record(state, pool, slot, pool.version[slot] + 1)
                if is_banned(state, pool, slot):
                    remove(state, slot)
