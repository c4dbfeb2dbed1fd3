"""Merge foreground rules that list categories of one feature, and say the same of them."""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels import conditions
from yails_stream.yails.kernels.bans import is_banned
from yails_stream.yails.kernels.foreground import promotion, tallies
from yails_stream.yails.kernels.records import AMONG, Rules, State


@kernel
def merge_one_pair(state: State) -> bool:
    """Let a rule take over the list of a later one, where little is lost by it."""
    listed = state.foreground
    for later in range(listed.n_members):
        for earlier in range(later):
            kept, gone = listed.order[earlier], listed.order[later]
            safe_until = max(listed.safe_until[kept], listed.safe_until[gone])
            if safe_until > state.memory.n_added or not _are_alike(listed.rules, kept, gone):
                continue
            if _loss_of_merging(state, earlier, later) < listed.tallies.entry_bar / 2:
                _merge(state, kept, gone)
                return True
    return False


@small_kernel
def _are_alike(rules: Rules, kept: int, gone: int) -> bool:
    one, other = rules.conditions[kept, 0], rules.conditions[gone, 0]
    are_single = rules.n_conditions[kept] == rules.n_conditions[gone] == 1
    are_lists = one.test == other.test == AMONG and one.column == other.column
    fits = one.stop + other.stop <= conditions.code_room(rules)
    return are_single and are_lists and fits and rules.label[kept] == rules.label[gone]


@kernel
def _loss_of_merging(state: State, earlier: int, later: int) -> float:
    judged = state.foreground.tallies
    for label in range(state.n_classes):
        judged.merged[label] = judged.cells[earlier, label] + judged.cells[later, label]
    apart = judged.likelihoods[earlier] + judged.likelihoods[later]
    return apart - tallies.log_likelihood(state, judged.merged, 0.0)


@kernel
def _merge(state: State, kept: int, gone: int) -> None:
    listed, rules = state.foreground, state.foreground.rules
    for code in conditions.codes_of(rules, gone, 0):
        if not conditions.is_among(conditions.codes_of(rules, kept, 0), code):
            conditions.list_code(rules, kept, 0, code)
    bits.unite(listed.rows[kept], listed.rows[gone])
    listed.first_known[kept] = max(listed.first_known[kept], listed.first_known[gone])
    listed.rules.born[kept] = max(listed.rules.born[kept], listed.rules.born[gone])
    rules.version[kept] += 1
    rules.n_matched[kept] = rules.n_right[kept] = 0
    promotion.drop(state, gone)
    if is_banned(state, rules, kept):
        promotion.drop(state, kept)
