"""Promote rules that Python names: a background rule by its id, dormant ones, or BEXA's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from yails_stream.data.cells import is_category
from yails_stream.rules.rule import Rule
from yails_stream.yails import exact_form, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import calls
from yails_stream.yails.kernels.foreground.listing import N_CANDIDATES
from yails_stream.yails.kernels.records import Rules


def promote_worded(engine: Engine, rule: Rule, *, keeps_id: bool) -> bool:
    """Put a rule at the end of the list. Return False if it is too long, or names a rare value."""
    state, rules = engine.state, engine.state.foreground.rules
    conditions, codes = compiled = exact_form.compile_conditions(engine, rule.conditions)
    spelled = np.array(codes, np.int64)
    may_show = engine.find_values(spelled[is_category(spelled.view(np.float64))])[1]
    fits = len(conditions) <= rules.conditions.shape[1] and len(codes) <= tables.code_room(rules)
    if not (fits and may_show.all() and all(codes)):
        return False
    slot = calls.free_slot(state.address)
    exact_form.write(rules, slot, compiled, engine.class_index[rule.label])
    if keeps_id:
        rules.rule_id[slot], rules.version[slot] = rule.id, rule.version
        rules.n_matched[slot], rules.n_right[slot] = rule.n_matched, rule.n_right
    else:
        rules.rule_id[slot] = state.last_id = state.last_id + 1
    calls.promote_slot(state.address, slot)
    state.revision += 1
    return True


def replace(engine: Engine, rules: Sequence[Rule]) -> None:
    _clear(engine)
    for rule in rules[: len(engine.state.foreground.order) - N_CANDIDATES]:
        promote_worded(engine, rule, keeps_id=False)


def bring_back(engine: Engine, dormant: Rules) -> None:
    """Make a concept's list the foreground again. A rule that both have has not moved."""
    state, listed = engine.state, engine.state.foreground
    before, counts = _member_ids(engine), (state.n_promotions, state.n_demotions)
    _clear(engine)
    tables.unpack(dormant, listed.rules)
    listed.first_known[:] = state.memory.n_added
    for slot in np.flatnonzero(listed.rules.n_conditions).tolist():
        calls.promote_slot(state.address, slot)
    calls.recount_list(state.address)
    after = _member_ids(engine)
    state.n_promotions = counts[0] + len(after - before)
    state.n_demotions = counts[1] + len(before - after)
    state.foreground_version += 1


def _clear(engine: Engine) -> None:
    for slot in np.flatnonzero(engine.state.foreground.rules.n_conditions).tolist():
        calls.drop_slot(engine.state.address, slot)


def _member_ids(engine: Engine) -> set[int]:
    listed = engine.state.foreground
    return set(listed.rules.rule_id[listed.order[: listed.n_members]].tolist())
