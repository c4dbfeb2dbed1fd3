"""Promote rules that Python names: a background rule by its id, dormant ones, or BEXA's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from yails_stream.compiled.bits import from_flags
from yails_stream.data.cells import is_category, to_code
from yails_stream.rules.conditions import Condition, Interval, ValueSet
from yails_stream.rules.rule import Rule
from yails_stream.yails import calls
from yails_stream.yails.engine import Engine
from yails_stream.yails.induce.quality import first_tries
from yails_stream.yails.state.rules import OTHER_BIN
from yails_stream.yails.tiers import exact_form
from yails_stream.yails.tiers.foreground import N_CANDIDATES


def promote_worded(engine: Engine, rule: Rule, *, keeps_id: bool) -> bool:
    """Put a rule at the end of the list. Return False if it is too long, or names a rare value."""
    state, listed = engine.state, engine.state.foreground
    conditions, codes = compiled = exact_form.compile_conditions(engine, rule.conditions)
    spelled = np.array(codes, np.int64)
    may_show = engine.find_values(spelled[is_category(spelled.view(np.float64))])[1]
    room = len(listed.rules.codes) // len(listed.order)
    fits = len(conditions) <= listed.rules.conditions.shape[1] and len(codes) <= room
    if not (fits and may_show.all() and all(codes)):
        return False
    slot = engine.change(calls.FREE_SLOT)
    exact_form.write(listed.rules, slot, compiled, engine.class_index[rule.label])
    listed.tries[slot] = first_tries.py_func(rule.support)  # type: ignore[attr-defined]
    listed.hits[slot] = listed.tries[slot] * rule.consistency
    if keeps_id:
        listed.rule_id[slot], listed.version[slot] = rule.id, rule.version
        listed.rules.n_matched[slot], listed.rules.n_right[slot] = rule.n_matched, rule.n_right
    else:
        listed.rule_id[slot] = state.last_id = state.last_id + 1
    engine.change(calls.PROMOTE_SLOT, slot)
    return True


def clear_list(engine: Engine) -> None:
    for slot in np.flatnonzero(engine.state.foreground.rules.n_conditions).tolist():
        engine.change(calls.DROP_SLOT, slot)


def replace_foreground(engine: Engine, rules: Sequence[Rule]) -> None:
    state = engine.state
    if state.is_selective:
        clear_list(engine)
        for rule in rules[: state.foreground.sizes["slots"] - N_CANDIDATES]:
            promote_worded(engine, rule, keeps_id=False)
        return
    # The split's own rules for the same classes move to the background.
    theory = state.recent
    replaced = np.isin(theory.label, [engine.class_index[rule.label] for rule in rules])
    theory.foreground[:] &= ~from_flags(replaced, len(theory.foreground))
    state.foreground_version += 1
    for rule in rules[: len(theory.rule_id)]:
        _install_on_bins(engine, rule)


def _install_on_bins(engine: Engine, rule: Rule) -> None:
    draft, known = engine.state.recent.search, engine.schema.vocabulary.columns
    if not all(condition.feature in known for condition in rule.conditions):
        return
    columns = [known[condition.feature] for condition in rule.conditions]
    masks = [_mask(engine, *pair) for pair in zip(columns, rule.conditions, strict=True)]
    if all(masks):
        draft.label, draft.length = engine.class_index[rule.label], len(masks)
        draft.tested[: len(masks)], draft.allowed[: len(masks)] = columns, masks
        engine.change(calls.INSTALL_DRAFT)


def _mask(engine: Engine, column: int, condition: Condition) -> int:
    """Return the bins that a condition allows, adding those it needs; 0 if there is no room."""
    theory = engine.state.recent
    if isinstance(condition, Interval):
        first = 0 if condition.lower is None else _bin_below(engine, column, condition.lower) + 1
        last = _bin_below(engine, column, np.inf if condition.upper is None else condition.upper)
        return (2 << last) - (1 << first) if first <= last else 0
    assert isinstance(condition, ValueSet)
    codes = [exact_form.cell_code(engine, condition.feature, value) for value in condition.values]
    positions = [_category_bin(engine, column, code or 0) for code in codes]
    if OTHER_BIN in positions:
        return 0
    listed = sum(1 << position for position in positions)
    if not condition.negated:
        return listed
    numeric = (2 << theory.n_cuts.item(column)) - 1
    categories = (2 << OTHER_BIN) - (1 << OTHER_BIN - theory.n_categories.item(column))
    return int(numeric | categories - listed)


def _bin_below(engine: Engine, column: int, bound: float) -> int:
    """Return the bin that ends at `bound` or, when the column has no bin to spare, holds it."""
    theory = engine.state.recent
    if bound not in theory.cuts[column] and _has_room(engine, column):  # unused cuts are infinite
        engine.change(calls.INSERT_CUT, column, to_code(bound))
    return int(np.searchsorted(theory.cuts[column, : theory.n_cuts[column]], bound))


def _category_bin(engine: Engine, column: int, code: int) -> int:
    theory = engine.state.recent
    for position in range(OTHER_BIN - theory.n_categories[column], OTHER_BIN):
        if theory.categories[column, position] == code:
            return position
    if not (engine.find_values([code])[1].all() and _has_room(engine, column)):
        return OTHER_BIN
    engine.change(calls.ADD_CATEGORY, column, code)
    return int(OTHER_BIN - theory.n_categories[column])


def _has_room(engine: Engine, column: int) -> bool:
    theory = engine.state.recent
    return bool(theory.n_cuts[column] + 1 + theory.n_categories[column] < OTHER_BIN)
