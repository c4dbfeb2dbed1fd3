"""A rule's utility: the share of its examples that no other foreground rule of its class covers."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.induce.theory import cover
from yails_stream.yails.state.rules import Theory
from yails_stream.yails.state.types import Ints


@kernel
def list_with_rows(theory: Theory, rules: Bits, members: Ints, rule_rows: Bits) -> int:
    """List these rules, and find the examples of each. Return their number."""
    n_members = bits.list_members(rules, members)
    for rule in members[:n_members]:
        cover(theory, rule, rule_rows[rule], theory.scratch.condition_rows)
    return n_members


@kernel
def count_alone(
    theory: Theory, members: Ints, rule_rows: Bits, label: int, alone: Ints, covered: Bits
) -> None:
    """For each member of a class, count the examples that no other member of it covers.

    `covered` gets the examples that any of them covers.
    """
    covered_twice, again = theory.scratch.more_rows, theory.scratch.subset_rows[0]
    bits.clear(covered)
    bits.clear(covered_twice)
    for rule in members:
        if theory.label[rule] == label:
            bits.both(again, covered, rule_rows[rule])
            bits.unite(covered_twice, again)
            bits.unite(covered, rule_rows[rule])
    for rule in members:
        if theory.label[rule] == label:
            alone[rule] = theory.covered[rule] - bits.count_both(rule_rows[rule], covered_twice)
