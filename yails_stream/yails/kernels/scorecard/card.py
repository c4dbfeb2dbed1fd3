"""The scorecard as each event meets it: its answer, its counts, and a fallback rule's promotion."""

from __future__ import annotations

import math

import numpy as np
from numba.extending import register_jitable

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import classes, conditions, unknowns
from yails_stream.yails.kernels.records import (
    HAS_TOKEN,
    IN_POOL,
    NONE,
    REVIEW,
    UNKNOWN_BIN,
    Query,
    State,
)

MAX_CONDITIONS = 3  # of a rule that is to be read
N_RULES, MAX_RULES, SPARE_RULES = 15, 100, 5  # the spare ones are for promotions between reviews
GRACE = 200  # remembered examples for which a rule that no review chose is safe from them
PINNED = 1 << 60  # in place of the example until which a rule is safe
LOSS_SPAN = 64  # examples
SMALLEST_POINTS = 0.01  # and all points are whole multiples of it


@kernel
def add_up(state: State, query: Query) -> None:
    """Leave in the query the rules that its row meets, and each class's total."""
    card, tokens = state.foreground, query.tokens[: query.n_tokens]
    query.n_listed = 0
    for label in range(state.n_classes):
        query.totals[label] = card.base[label]
    for slot in range(len(card.points)):
        if conditions.matches(card.rules, slot, query.cells, tokens):
            label = card.rules.label[slot]
            # Rounded, so that totals which are equal in print are equal here.
            query.totals[label] = np.rint((query.totals[label] + card.points[slot]) * 100) / 100
            query.listed[query.n_listed] = slot
            query.n_listed += 1


@kernel
def choose(state: State, query: Query, left_out: int) -> int:
    """Return the class with the highest probability times cost, by the totals."""
    best, highest = left_out, -math.inf
    for label in range(state.n_classes):
        score = _with_cost(state, query, label)
        if score > highest and label != left_out:
            best, highest = label, score
    return best


@small_kernel
def _with_cost(state: State, query: Query, label: int) -> float:
    cost = state.costs[label]
    return float(query.totals[label] + (math.log(cost) if cost != 1 else 0.0))


@kernel
def find_probabilities(state: State, query: Query) -> None:
    top, total = -math.inf, 0.0
    for label in range(state.n_classes):
        top = max(top, query.totals[label])
    for label in range(state.n_classes):
        query.probabilities[label] = math.exp(query.totals[label] - top)
        total += query.probabilities[label]
    for label in range(state.n_classes):
        query.probabilities[label] /= total


@kernel
def leader(state: State, query: Query) -> int:
    """Return the slot of the met rule that adds most to the answer or, failing that, to any."""
    card, best, highest = state.foreground, NONE, -math.inf
    for slot in query.listed[: query.n_listed]:
        rank = card.points[slot] + 1e6 * (card.rules.label[slot] == query.label)
        if rank > highest:
            best, highest = int(slot), rank
    return best


@kernel
def observe(state: State, query: Query, label: int, is_kept: bool) -> None:
    """Count a learned example, and call for a review once enough is new."""
    card, tuning = state.foreground, state.tuning
    add_up(state, query)
    for slot in query.listed[: query.n_listed]:
        conditions.record(card.rules, slot, label)
        card.support[slot] += 1
        card.n_agreeing[slot] += card.rules.label[slot] == label
    if classes.is_rare(state, label):
        card.wait -= _news_in_rare(state)
    elif state.classes.n_common < 2:
        card.wait -= is_kept
    else:  # the worse it does than it was fitted to do, the sooner
        odds = 0.0
        for other in range(state.n_classes):
            odds += math.exp(min(query.totals[other] - query.totals[label], 10.0))
        card.excess += (math.log(odds) - card.fitted_loss - card.excess) / LOSS_SPAN
        excess = card.excess / max(card.fitted_loss, 1.0)  # a large loss is a noisy one
        card.wait -= 1 + min(max(tuning.urgency * excess, 0.0), tuning.max_urgency)
    state.tasks |= REVIEW * (card.wait <= 0)


@small_kernel
def _news_in_rare(state: State) -> float:
    """A rare example counts for many, so that a file of them is reviewed as it comes."""
    n_rare = max(state.classes.rare_share * state.n_learned, 1.0)
    return max(state.tuning.rare_urgency * state.memory.n_rows / n_rare, 1.0)


@kernel
def correct(state: State, query: Query, old: int, new: int) -> None:
    """An example that was counted has another label now."""
    card = state.foreground
    add_up(state, query)
    for slot in query.listed[: query.n_listed]:
        n_agreeing, label = card.n_agreeing[slot], card.rules.label[slot]
        card.n_agreeing[slot] = corrected(n_agreeing, card.support[slot], label, old, new)
    is_rare = classes.is_rare(state, old) or classes.is_rare(state, new)
    card.wait -= _news_in_rare(state) if is_rare else 1.0
    state.tasks |= REVIEW * (card.wait <= 0)


@small_kernel
def corrected(n_right: int, n_matched: int, label: int, old: int, new: int) -> int:
    """Return how many of a rule's examples have its label, after one of them is corrected."""
    return min(max(n_right + (label == new) - (label == old), 0), n_matched)


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def n_rules_wanted(n_classes: int) -> int:
    """Two for each class while people can still read so many, and then one."""
    return min(max(N_RULES, min(2 * n_classes, 3 * N_RULES), n_classes), MAX_RULES)


@kernel
def is_blind(state: State, query: Query) -> bool:
    """Tell whether a rule needs a value that the row lacks, and that is seldom unknown."""
    rules = state.foreground.rules
    for slot in range(len(rules.label)):
        for condition in rules.conditions[slot, : rules.n_conditions[slot]]:
            is_unknown = condition.test != HAS_TOKEN and query.bins[condition.column] == UNKNOWN_BIN
            if is_unknown and unknowns.is_seldom_unknown(state, condition.column):
                return True
    return False


@kernel
def promote_fallback(state: State, query: Query) -> None:
    """Promote the rule that led an answer, with the points that the scorecard lacked for it."""
    pool, card, rule, label = state.pool, state.foreground, query.decider, query.label
    if rule == NONE or query.decider_in != IN_POOL or pool.label[rule] != label:
        return
    is_reliable = pool.n_right[rule] + 0.5 >= state.min_reliability * (pool.n_matched[rule] + 1)
    is_met = conditions.matches(pool, rule, query.cells, query.tokens[:0])
    if not (is_reliable and is_met and pool.n_conditions[rule] <= MAX_CONDITIONS):
        return
    slot, n_rules = NONE, 0
    for other in range(len(card.points)):
        slot = other if slot == NONE and not card.rules.n_conditions[other] else slot
        n_rules += card.rules.n_conditions[other] > 0
        if conditions.are_alike(card.rules, other, pool, rule):
            return
    if n_rules >= n_rules_wanted(state.n_classes) + SPARE_RULES:
        return
    rules, rival = card.rules, choose(state, query, label)
    conditions.copy_rule(pool, rule, rules, slot)
    rules.version[slot], rules.born[slot] = pool.version[rule], state.memory.n_added
    card.support[slot] = rules.n_matched[slot] = pool.n_matched[rule]
    card.n_agreeing[slot] = rules.n_right[slot] = pool.n_right[rule]
    lacking = _with_cost(state, query, rival) - _with_cost(state, query, label)
    card.points[slot], card.safe_until[slot] = np.floor(lacking) + 1, state.memory.n_added + GRACE
    # The scorecard takes the id. The copy that goes on giving points takes a new one.
    rules.rule_id[slot], pool.rule_id[rule] = pool.rule_id[rule], conditions.new_id(state)
    card.wait = 0.0  # the next example brings a review, which fits all the points
    state.n_promotions += 1
    state.foreground_version += 1
    state.revision += 1
