"""Make given rules, such as BEXA's, a model's foreground."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from yails_stream.data import cells
from yails_stream.data.values import Category
from yails_stream.rules.conditions import Condition, Interval
from yails_stream.rules.rule import Rule
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.entries import calls
from yails_stream.yails.kernels.state import OTHER_BIN


def replace_foreground(engine: Engine, rules: Sequence[Rule]) -> None:
    """The model's own rules for the same classes move to the background."""
    state, work, columns = engine.state, engine.work, engine.vocabulary.columns
    replaced = np.isin(state.rule_label, [engine.class_index[rule.label] for rule in rules])
    packed = np.packbits(replaced, bitorder="little")
    state.foreground.view(np.uint8)[: len(packed)] &= ~packed
    for rule in rules[: len(state.rule_id)]:
        if not all(condition.feature in columns for condition in rule.conditions):
            continue
        masks = [
            _mask(engine, columns[condition.feature], condition) for condition in rule.conditions
        ]
        if all(masks):
            work.draft_label, work.draft_length = engine.class_index[rule.label], len(masks)
            work.draft_tested[: len(masks)] = [
                columns[condition.feature] for condition in rule.conditions
            ]
            work.draft_allowed[: len(masks)] = masks
            calls.install_draft(state.address, work.address)


def _mask(engine: Engine, column: int, condition: Condition) -> int:
    """Return the bins that a condition allows, adding those it needs; 0 if there is no room."""
    state = engine.state
    if isinstance(condition, Interval):
        first = 0 if condition.lower is None else _bin_below(engine, column, condition.lower) + 1
        last = _bin_below(engine, column, np.inf if condition.upper is None else condition.upper)
        return (2 << last) - (1 << first) if first <= last else 0
    positions = [_category_bin(engine, column, value) for value in condition.values]
    if OTHER_BIN in positions:
        return 0
    listed = sum(1 << position for position in positions)
    if not condition.negated:
        return listed
    numeric = (2 << state.n_cuts.item(column)) - 1
    return int(
        numeric | (2 << OTHER_BIN) - (1 << OTHER_BIN - state.n_categories.item(column)) - listed
    )


def _bin_below(engine: Engine, column: int, bound: float) -> int:
    """Return the bin that ends at `bound` or, when the feature has no bin to spare, holds it."""
    state = engine.state
    if (
        bound < np.inf
        and bound not in state.cuts[column, : state.n_cuts[column]]
        and _has_room(engine, column)
    ):
        calls.insert_cut(state.address, engine.work.address, column, bound)
    return int(np.searchsorted(state.cuts[column, : state.n_cuts[column]], bound))


def _category_bin(engine: Engine, column: int, value: Category) -> int:
    state, code = engine.state, cells.category_code(value)
    if code not in engine.category_bins(column) and _has_room(engine, column):
        engine.vocabulary.remember(value)
        calls.add_category(state.address, engine.work.address, column, code)
    return engine.category_bins(column).get(code, OTHER_BIN)


def _has_room(engine: Engine, column: int) -> bool:
    return bool(engine.state.n_cuts[column] + 1 + engine.state.n_categories[column] < OTHER_BIN)
