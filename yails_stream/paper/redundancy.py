"""Controlled redundancy (section 3.1): utility, the split, and the three ways to answer."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.paper.matching import opinion_value, weigh_conditions
from yails_stream.paper.theory import Theory
from yails_stream.yails.kernels.answer import ask_experts, choose_label, name_decider
from yails_stream.yails.kernels.records import (
    BACKGROUND,
    DYNAMIC,
    FOREGROUND,
    FULL,
    IN_POOL,
    NONE,
    ON_PREDICT,
    PRIOR,
    Doubles,
    Ints,
    Query,
)

MAX_SPLIT_PERIOD = 64  # examples between two splits; fewer at first
MIN_CERTAINTY = 0.51  # a rule that decides is never so unsure that its class is not the likeliest


@kernel
def find_overlap(theory: Theory, members: Ints) -> None:
    """Find the examples that any of some rules covers, and those that two or more do."""
    bits.clear(theory.rows)
    bits.clear(theory.shared_rows)
    for slot in members:
        bits.both(theory.more_rows, theory.rows, theory.rule_rows[slot])
        bits.unite(theory.shared_rows, theory.more_rows)
        bits.unite(theory.rows, theory.rule_rows[slot])


@small_kernel
def utility(theory: Theory, slot: int, is_member: bool) -> float:
    """Return the share of a rule's examples that no other member of `find_overlap`'s covers."""
    n_shared = bits.count_both(
        theory.rule_rows[slot], theory.shared_rows if is_member else theory.rows
    )
    return (theory.covered[slot] - n_shared) / max(theory.covered[slot], 1)


@kernel
def list_rules(theory: Theory, label: int, foreground_only: bool) -> int:
    """List a class's rules in `theory.members`, and return their number."""
    pool, n_members = theory.state.pool, 0
    for slot in range(len(pool.label)):
        is_wanted = theory.in_foreground[slot] > 0 or not foreground_only
        if pool.n_conditions[slot] and pool.label[slot] == label and is_wanted:
            theory.members[n_members] = slot
            n_members += 1
    return n_members


@kernel
def split_if_due(theory: Theory) -> None:
    state = theory.state
    if state.n_learned % min(1 + state.n_learned // 32, MAX_SPLIT_PERIOD) == 0:
        has_changed = False
        for label in range(state.n_classes):
            has_changed |= split(theory, label)
        state.foreground_version += has_changed


@small_kernel
def split(theory: Theory, label: int) -> bool:
    """Start with all of a class's rules, and move the least useful to the background while its
    utility is too low. Tell whether the foreground has changed."""
    state, members, has_changed = theory.state, theory.members, False
    n_members = list_rules(theory, label, False)
    for slot in members[:n_members]:
        weigh_conditions(theory, slot)  # which finds its examples too
    while n_members:
        weakest = _least_useful(theory, members[:n_members])
        if weakest == NONE:
            break
        slot, n_members = members[weakest], n_members - 1
        state.n_demotions += theory.in_foreground[slot]
        has_changed |= theory.in_foreground[slot] > 0
        theory.in_foreground[slot], members[weakest] = False, members[n_members]
    for slot in members[:n_members]:
        has_changed |= not theory.in_foreground[slot]
        theory.in_foreground[slot] = True
    return has_changed


@kernel
def _least_useful(theory: Theory, members: Ints) -> int:
    """Return the place of the member to drop, or NONE. Of equals, the one right least often."""
    find_overlap(theory, members)
    weakest, lowest, fewest = NONE, theory.state.min_utility, 0
    for place in range(len(members)):
        own, correct = utility(theory, members[place], True), theory.correct[members[place]]
        if own < lowest or (own == lowest and correct < fewest):
            weakest, lowest, fewest = place, own, correct
    return weakest


@kernel
def deciding_rule(theory: Theory, cells: Doubles) -> int:
    """Full redundancy asks all rules, and static only the foreground. Dynamic redundancy asks the
    background if the foreground cannot answer."""
    strategy = theory.state.redundancy
    slot = _highest_opinion(theory, cells, strategy != FULL)
    return _highest_opinion(theory, cells, False) if slot == NONE and strategy == DYNAMIC else slot


@kernel
def _highest_opinion(theory: Theory, cells: Doubles, foreground_only: bool) -> int:
    pool, best, highest = theory.state.pool, NONE, 0.0
    for slot in range(len(pool.label)):
        if theory.in_foreground[slot] if foreground_only else pool.n_conditions[slot]:
            opinion = opinion_value(theory, slot, cells)
            if opinion > highest:
                best, highest = slot, opinion
    return best


@kernel
def promote(theory: Theory, slot: int) -> bool:
    """Move a rule to the foreground, unless it is there."""
    state, is_moved = theory.state, not theory.in_foreground[slot]
    if is_moved:
        theory.in_foreground[slot] = True
        state.n_promotions += 1
        state.foreground_version += 1
        state.revision += 1
    return is_moved


@small_kernel
def promote_if_dynamic(theory: Theory, slot: int) -> None:
    if theory.state.redundancy == DYNAMIC:
        promote(theory, slot)


@kernel
def answer(theory: Theory, query: Query, is_query: bool) -> None:
    """Leave in the query the answer to the row that it has read. Only a query may promote."""
    state = theory.state
    query.label, query.decider, query.source, query.n_classes = NONE, NONE, PRIOR, state.n_classes
    if not state.n_classes or ask_experts(state, query):
        return
    slot = deciding_rule(theory, query.given)
    state_probabilities(theory, slot, query.probabilities)
    choose_label(state, query)
    if slot != NONE:
        name_decider(query, FOREGROUND if theory.in_foreground[slot] else BACKGROUND, IN_POOL, slot)
        if is_query and state.promote_on == ON_PREDICT and state.pool.label[slot] == query.label:
            promote_if_dynamic(theory, slot)


@kernel
def state_probabilities(theory: Theory, slot: int, probabilities: Doubles) -> None:
    """A rule's class gets its recent reliability. The others share the rest by their frequency."""
    state, label, certainty, total = theory.state, NONE, 0.0, 0.0
    if slot != NONE:
        label = state.pool.label[slot]
        certainty = max((theory.hits[slot] + 0.5) / (theory.tries[slot] + 1), MIN_CERTAINTY)
    least = 1e-6 * state.classes.mean_weight + 1e-300  # no class is ever impossible
    for other in range(state.n_classes):
        probabilities[other] = (state.classes.weights[other] + least) * (other != label)
        total += probabilities[other]
    for other in range(state.n_classes if total else 0):
        probabilities[other] = probabilities[other] / total * (1 - certainty)
    if label != NONE:
        probabilities[label] = certainty if total else 1.0
