"""The paper's controlled redundancy (section 3.1): every useful rule is in the foreground.

With `min_reliability` above 0, `tiers.review` chooses a short list instead.
"""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.decide.weights import weigh_conditions
from yails_stream.yails.state.memory import NONE
from yails_stream.yails.state.model import BEST, State
from yails_stream.yails.state.types import Ints
from yails_stream.yails.tiers.utility import count_alone, list_with_rows

MAX_PERIOD = 64  # examples between two splits; fewer at first


@kernel
def split_if_due(state: State) -> None:
    """Start with all rules, and drop the least useful while its utility is too low."""
    if state.n_learned - state.last_split < min(1 + (state.n_learned >> 5), MAX_PERIOD):
        return
    theory, scratch = state.recent, state.recent.scratch
    chosen, members, rule_rows = scratch.rules, scratch.members, scratch.rule_rows
    bits.copy(chosen, theory.alive)
    n_members = list_with_rows(theory, chosen, members, rule_rows)
    for rule in members[: n_members if state.combination == BEST else 0]:
        weigh_conditions(theory, state.n_classes, rule)  # they are about to be used
    for label in range(state.n_classes):
        count_alone(theory, members[:n_members], rule_rows, label, scratch.alone, scratch.rows)
    while True:
        weakest = _least_useful(state, members[:n_members], scratch.alone)
        if weakest == NONE:
            break
        rule = members[weakest]
        bits.put(chosen, rule, False)
        n_members -= 1
        members[weakest] = members[n_members]
        label = theory.label[rule]
        count_alone(theory, members[:n_members], rule_rows, label, scratch.alone, scratch.rows)
    n_before, n_staying = bits.count(theory.foreground), bits.count_both(theory.foreground, chosen)
    state.n_demotions += n_before - n_staying
    state.foreground_version += not n_before == n_staying == n_members
    bits.copy(theory.foreground, chosen)
    state.last_split = state.n_learned


@kernel
def _least_useful(state: State, members: Ints, alone: Ints) -> int:
    """Return the member to drop, or NONE. Among equals, the one that is right least often goes."""
    theory = state.recent
    weakest, lowest, fewest = NONE, math.inf, 0
    for member in range(len(members)):
        rule = members[member]
        utility = alone[rule] / max(theory.covered[rule], 1)
        is_weaker = utility < lowest or (utility == lowest and theory.correct[rule] < fewest)
        if utility < state.min_utility and is_weaker:
            weakest, lowest, fewest = member, utility, theory.correct[rule]
    return weakest
