"""Fit a scorecard anew, of any size, to all that a model remembers. The model does not change."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from yails_stream.arguments import check_whole
from yails_stream.errors import InputError
from yails_stream.rules.rule_set import RuleSet
from yails_stream.yails import foreground, tables
from yails_stream.yails.engine import UNSEEN, Engine
from yails_stream.yails.kernels.records import DATED, NUMERIC, RANKED, Scorecard
from yails_stream.yails.kernels.scorecard.card import MAX_CONDITIONS, PINNED, n_rules_wanted
from yails_stream.yails.reading.rules import RuleReader, rare_class
from yails_stream.yails.scorecard import Fitter

MAX_RULES = 10_000
MAX_CODES = 1 << 22  # that all the rules have room to list


def freeze_anew(
    engine: Engine, max_rules: int | None, monotone: Mapping[Any, int] | None
) -> RuleSet:
    state = engine.state
    if not engine.pool_gives_points:
        raise ValueError(
            "the paper's learner has no scorecard, so it takes no max_rules or monotone"
        )
    size = n_rules_wanted(state.n_classes) if max_rules is None else max_rules
    size, signs = check_whole("max_rules", size, 1, MAX_RULES), _signs(engine, monotone or {})
    room = min(tables.code_room(state.foreground.rules), MAX_CODES // size)
    rules = tables.new_table(size + 1, max(MAX_CONDITIONS, state.max_conditions), room)
    card = Scorecard({"slots": size + 1, "classes": state.n_classes}, rules=rules)
    card.base[:], own = UNSEEN, state.foreground
    pinned = foreground.pinned_slots(own)
    is_free = ~tables.tests_columns(own.rules, np.array(list(signs), np.int64))[pinned]
    foreground.add_copies(card, foreground.copy_of(own, pinned[is_free]), PINNED)
    if state.memory.n_rows:
        fitter = Fitter(
            engine, card, size, state.memory.n_rows, foreground.searched_columns(engine)
        )
        if state.n_classes > 1:
            fitter.keep_monotone(_rising_class(engine), signs)
        fitter.fill()
        fitter.finish()
    foreground.give_ids(card, state.last_id)
    return RuleReader(engine, card).freeze()


def _signs(engine: Engine, monotone: Mapping[Any, int]) -> dict[int, int]:
    """Return the sign for each column."""
    if not isinstance(monotone, Mapping):
        raise TypeError(f"monotone must be a dict from a feature to +1 or -1, not {monotone!r}")
    for name, sign in monotone.items():
        if isinstance(sign, bool) or sign not in (1, -1):
            raise InputError(name, f"needs +1 or -1 to be monotone, not {sign!r}")
        if name not in engine.schema.vocabulary.columns:
            raise InputError(name, "is not one of the model's features, so it cannot be monotone")
        if engine.schema.reading(name) not in (NUMERIC, DATED, RANKED):
            raise InputError(name, "holds no numbers, so it cannot be monotone")
    return {engine.schema.vocabulary.columns[name]: sign for name, sign in monotone.items()}


def _rising_class(engine: Engine) -> int:
    """Return the rare class, or else the second."""
    label = rare_class(engine)
    return 1 if label is None else engine.class_index[label]
