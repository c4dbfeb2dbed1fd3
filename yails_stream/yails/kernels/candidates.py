"""Which rules may stand for a selective foreground: the short ones with a good record.

It is harder to enter the foreground than to stay there, so that a steady stream keeps its rules.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels import theory
from yails_stream.yails.kernels.reliability import MAX_REGRET, reliability
from yails_stream.yails.kernels.sampling import READABLE_LENGTH
from yails_stream.yails.kernels.state import NONE, UNKNOWN_BIN, State, Work
from yails_stream.yails.kernels.utility import list_with_rows, standing_of

MAX_FOREGROUND = 40
MIN_TRIES = 18  # matches on a rule's record before it can enter a grown model's foreground
ENTRY_MARGIN = 0.035  # on reliability
ENTRY_STANDING = 3.5
ENTRY_REGRET, STAYING_REGRET = MAX_REGRET / 5, MAX_REGRET * 1.2


@kernel
def choose_candidates(state: State, work: Work) -> None:
    """Set `work.rules` to the foreground rules that are still fit, and the best challengers."""
    _keep_fit_incumbents(state, work)
    _add_challengers(state, work, _list_challengers(state, work))


@kernel
def _reliability_bar(state: State) -> float:
    """On a stream too noisy for any rule to answer alone, the best of them still describe it."""
    return min(state.min_reliability, state.recent_accuracy + 0.06, 0.95)


@kernel
def _is_fit(state: State, rule: int, margin: float, max_regret: float) -> bool:
    reliable = reliability(state, rule) >= _reliability_bar(state) + margin
    return reliable and state.regret[rule] <= max_regret * state.leeway


@kernel
def _may_enter(state: State, rule: int) -> bool:
    if not 0 < state.n_conditions[rule] <= READABLE_LENGTH or state.tries[rule] < min(
        MIN_TRIES, state.n_learned / 40
    ):
        return False
    return _is_fit(state, rule, ENTRY_MARGIN, ENTRY_REGRET)


@kernel
def _novelty(state: State, work: Work, rule: int) -> int:
    """Count the examples that a rule would add to the foreground's; 0 if they are not worth it."""
    added = int(state.covered[rule]) - bits.count_both(state.rule_rows[rule], state.foreground_rows)
    # A rule may owe its record to the easy examples that the foreground has already.
    bits.both(work.more_rows, state.rule_rows[rule], state.rows_of_class[state.rule_label[rule]])
    right = state.correct[rule] - bits.count_both(work.more_rows, state.foreground_rows)
    if right < (_reliability_bar(state) - 0.02) * added:
        return 0
    # A high `min_utility` leaves less room above it, so a rule that is half new needs no margin.
    margin = 1.0 if 2 * added > state.covered[rule] else ENTRY_STANDING
    return added if standing_of(state, rule, added) >= margin else 0


@kernel
def _keep_fit_incumbents(state: State, work: Work) -> None:
    bits.clear(work.rules)
    bits.clear(state.foreground_rows)
    for member in range(list_with_rows(state, work, state.foreground)):
        rule = work.members[member]
        if _is_fit(state, rule, 0.0, STAYING_REGRET):
            bits.put(work.rules, rule, True)
            bits.unite(state.foreground_rows, state.rule_rows[rule])


@kernel
def _list_challengers(state: State, work: Work) -> int:
    n_challengers = 0
    for rule in range(len(state.rule_id)):
        if _may_enter(state, rule) and not bits.has(state.foreground, rule):
            theory.cover(state, work, rule, state.rule_rows[rule])
            work.members[n_challengers] = rule
            n_challengers += 1
    return n_challengers


@kernel
def _add_challengers(state: State, work: Work, n_challengers: int) -> None:
    """Add to the candidates, one by one, the rule that brings the most reliable new coverage."""
    while n_challengers:
        best, highest, n_left = NONE, -math.inf, 0
        for member in range(n_challengers):
            rule = work.members[member]
            added = _novelty(state, work, rule)
            work.members[n_left] = rule
            n_left += added > 0
            merit = added * max(reliability(state, rule) - 0.9 * state.recent_accuracy, 0.01)
            if added and merit > highest:
                best, highest = rule, merit
        if best != NONE:
            bits.put(work.rules, best, True)
            bits.unite(state.foreground_rows, state.rule_rows[best])
        n_challengers = n_left


@kernel
def earns_promotion(state: State, work: Work, rule: int) -> bool:
    """Tell whether the rule that carried a right answer would be worth its place."""
    if state.min_reliability == 0:
        return True
    if bits.count(state.foreground) >= MAX_FOREGROUND:
        return False
    if _foreground_was_blind(state, work):
        return _is_fit(state, rule, 0.0, STAYING_REGRET)
    if not _may_enter(state, rule):
        return False
    theory.cover(state, work, rule, state.rule_rows[rule])
    return _novelty(state, work, rule) > 0


@kernel
def _foreground_was_blind(state: State, work: Work) -> bool:
    """Tell whether the example lacked a value that a foreground rule tests."""
    for feature in range(state.n_features):
        if work.bins[feature] >= UNKNOWN_BIN and bits.count_both(
            state.rules_refusing[feature, UNKNOWN_BIN], state.foreground
        ):
            return True
    return False
