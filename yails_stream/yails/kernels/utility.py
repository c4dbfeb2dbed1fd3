"""A rule's utility: the share of its examples that no other foreground rule of its class covers."""

from __future__ import annotations

import math

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels import theory
from yails_stream.yails.kernels.state import State, Work
from yails_stream.yails.kernels.window import n_rows

MIN_SHARE = 0.0015  # of its class, and of a quarter of the window, that a rule must cover alone


@kernel
def count_alone(state: State, work: Work, n_members: int, label: int) -> None:
    """For each member of a class, count the examples that no other member of it covers.

    Their utility is that count over all that they cover. `work.rows` is left holding the union.
    """
    covered_once, covered_twice = work.rows, work.more_rows
    bits.clear(covered_once)
    bits.clear(covered_twice)
    for member in range(n_members):
        rule = work.members[member]
        if state.rule_label[rule] == label:
            bits.both(work.subset_rows[0], covered_once, state.rule_rows[rule])
            bits.unite(covered_twice, work.subset_rows[0])
            bits.unite(covered_once, state.rule_rows[rule])
    for member in range(n_members):
        rule = work.members[member]
        if state.rule_label[rule] == label:
            work.alone[rule] = state.covered[rule] - bits.count_both(
                state.rule_rows[rule], covered_twice
            )


@kernel
def list_with_rows(state: State, work: Work, rules: bits.Bits) -> int:
    """Make these rules the members, with their examples in `rule_rows`. Return their number."""
    n_members = bits.list_members(rules, work.members)
    for member in range(n_members):
        theory.cover(state, work, work.members[member], state.rule_rows[work.members[member]])
    return n_members


@kernel
def standing_of(state: State, rule: int, alone: int) -> float:
    """Below 1, a rule that alone covers this many examples does not belong in the foreground."""
    utility = alone / max(state.covered[rule], 1)
    standing = utility / state.min_utility if state.min_utility else math.inf
    if state.min_reliability == 0:
        return standing
    needed = MIN_SHARE * (state.class_counts[state.rule_label[rule]] + n_rows(state) / 4)
    return min(standing, float(alone / needed))
