"""Remove every trace of one value."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from yails_stream.data import text
from yails_stream.data.cells import is_category
from yails_stream.data.values import check_name
from yails_stream.rules.conditions import Condition, Interval, ValueSet, text_of
from yails_stream.rules.rule import Rule
from yails_stream.rules.traces import Trace
from yails_stream.yails import binning, columns, exact_form, experts, removal, storage, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import (
    BETWEEN,
    CATEGORY,
    DATED,
    EQUALS,
    NONE,
    NUMERIC,
    WORD,
    Doubles,
    Longs,
)
from yails_stream.yails.spelling import spell

MARK = "[forgotten]"  # in place of the value, in a note


class Forgotten(NamedTuple):
    """How many remembered examples held the value, and how many rules named it."""

    n_examples: int
    n_rules: int


def trace_of(engine: Engine, feature: Any, value: object) -> Trace:
    """In place of a value may stand another model's trace, whose reading then counts too."""
    given = value if isinstance(value, Trace) else Trace(feature, value)
    name = check_name(feature)
    is_text, is_numeric = engine.schema.has_words(name), _is_numeric(engine, name)
    return Trace(name, given.value, given.is_text or is_text, given.is_numeric or is_numeric)


def _is_numeric(engine: Engine, name: Any) -> bool:
    return engine.schema.reading(name) in (NUMERIC, DATED)


def forget(engine: Engine, feature: Any, value: object) -> Forgotten:
    trace = trace_of(engine, feature, value)
    name = trace.feature
    column = engine.schema.vocabulary.columns.get(name, NONE)
    spellings = [
        *trace.spellings,
        *filter(trace.is_in_value, _held(engine, name, CATEGORY, EQUALS)),
    ]
    cells = [code for each in spellings for code in exact_form.cell_codes(engine, name, each)]
    as_tokens = [engine.code_of(name, EQUALS, spell(each)) for each in spellings]
    needed = _word_codes(engine, name, _needed_words(engine, trace))
    others = [word for word in _held(engine, name, WORD) if not word.isascii()]
    enough = _word_codes(engine, name, filter(trace.is_in_value, others))
    n_examples = _forget_examples(engine, column, cells, as_tokens + enough, needed)

    words = needed + _word_codes(engine, name, _showing(engine, trace, others))
    codes = np.array([*cells, *as_tokens, *words], np.int64)
    codes = codes[is_category(codes.view(np.float64))]
    n_rules = removal.unname(engine, codes)
    numbers = np.empty(0)
    if _is_numeric(engine, name) and trace.number is not None:
        numbers = np.unique(storage.read_memory(engine)["cells"][:, column])
        n_rules += _forget_number(engine, column, trace.number, numbers)
    n_rules += _reword_written(engine, lambda condition: _without(trace, condition, numbers), trace)
    places = np.unique(engine.find_values(codes)[0])
    storage.drop_values(engine, places)
    _unrank(engine, trace)
    columns.refresh(engine)
    engine.recount()
    return Forgotten(n_examples, n_rules + int((places != NONE).sum()))


def _held(engine: Engine, name: Any, *kinds: int) -> list[Any]:
    """Return the categories or the words of a feature that the model can spell."""
    places = engine.entries_of(name)
    places = places[np.isin(engine.state.values.entries["kind"][places], kinds)]
    return [engine.spelled_at(place)[1] for place in places.tolist()]


def _word_codes(engine: Engine, name: Any, words: Iterable[str]) -> list[int]:
    return [engine.code_of(name, WORD, spell(word)) for word in set(words)]


def _needed_words(engine: Engine, trace: Trace) -> Iterable[str]:
    """Return the tokens of every remembered text that has the value."""
    if trace.feature in engine.schema.split_as_before:
        return text.former_words(text_of(trace.value))
    return trace.words if trace.is_text else ()


def _showing(engine: Engine, trace: Trace, words: list[str]) -> list[str]:
    """Find the words that show the value, or a character of it that no example has any more."""
    own, tokens = text.words(text_of(trace.value)), storage.read_memory(engine)["tokens"]
    gone = {each for each in own if _word_codes(engine, trace.feature, [each])[0] not in tokens}
    return [word for word in words if trace.shows_in(word) or gone.intersection(text.words(word))]


def _forget_examples(
    engine: Engine, column: int, cells: list[int], tokens: list[int], words: list[int]
) -> int:
    """An example goes if it has any of the cells or the tokens, or all of the words."""
    rows = storage.read_memory(engine)
    owners = np.repeat(np.arange(len(rows["labels"])), rows["token_counts"])

    def count_tokens(codes: list[int]) -> Longs:
        return np.bincount(owners[np.isin(rows["tokens"], codes)], minlength=len(rows["labels"]))

    is_held = count_tokens(tokens) > 0
    if words:
        is_held |= count_tokens(words) == len(words)
    if column != NONE:
        is_held |= np.isin(rows["cells"][:, column].view(np.int64), cells)
    if is_held.any():
        storage.keep_rows(engine, ~is_held)
    return int(is_held.sum())


def _forget_number(engine: Engine, column: int, number: float, others: Doubles) -> int:
    """Remove the learned rules that cut at a number, or whose range has none of the others."""
    n_removed = 0
    for rules in engine.learned_tables():
        conditions = rules.conditions
        lower, upper = conditions["lower"], conditions["upper"]  # both are within the range
        is_cut = (upper == number) | (lower == number) | (lower == np.nextafter(number, np.inf))
        is_empty = np.searchsorted(others, lower) == np.searchsorted(others, upper, "right")
        is_alone = (lower <= number) & (number <= upper) & is_empty
        is_range = (conditions["test"] == BETWEEN) & (conditions["column"] == column)
        slots = np.flatnonzero((tables.in_use(rules) & is_range & (is_cut | is_alone)).any(axis=1))
        removal.remove_slots(engine, rules, slots)
        n_removed += len(slots)
    owners, cuts = binning.present_edges(engine)
    is_kept = (owners != column) | (cuts != number)
    binning.reindex(engine, (owners[is_kept], cuts[is_kept]))
    return n_removed


def _without(trace: Trace, condition: Condition, others: Doubles) -> Condition | None:
    """Reword what a person wrote. A threshold that merely equals the value is not about it."""
    if not trace.is_named_by(condition):
        return condition
    if isinstance(condition, Interval):
        is_alone = trace.is_alone_in(condition) and not condition.spans(others).any()
        return None if is_alone else condition
    if not isinstance(condition, ValueSet):
        return None
    left = tuple(each for each in condition.values if not trace.is_in_value(each))
    return dataclasses.replace(condition, values=left) if left else None


def _unrank(engine: Engine, trace: Trace) -> None:
    """An ordered feature's list of categories is part of how it is read, so it starts afresh."""
    name, vocabulary = trace.feature, engine.schema.vocabulary
    if any(map(trace.is_spelled, vocabulary.inferred.get(name, ()))):
        vocabulary.inferred[name] = {}
        columns.remove(engine, [name])
        if name in exact_form.features_of_experts(engine):
            columns.add(engine, [name])


def _reword_written(
    engine: Engine, reword: Callable[[Condition], Condition | None], trace: Trace
) -> int:
    """Reword the experts' and the banned rules. One that loses a condition goes."""
    n_changed = 0

    def reworded(rules: Iterable[Rule]) -> list[Rule]:
        nonlocal n_changed
        left = []
        for written in rules:
            rule = dataclasses.replace(written, note=trace.mask(written.note, MARK))
            conditions = tuple(each for each in map(reword, rule.conditions) if each is not None)
            if conditions == rule.conditions:
                left.append(rule)
                continue
            n_changed += 1
            if len(conditions) == len(rule.conditions):
                changes = {
                    "conditions": conditions,
                    "version": rule.version + 1,
                    "n_matched": 0,
                    "n_right": 0,
                }
                left.append(dataclasses.replace(rule, **changes))  # type: ignore[arg-type]
        return left

    banned, engine.banned_rules = engine.banned_rules, reworded(engine.banned_rules)
    experts.keep_experts(engine, reworded(engine.expert_rules))
    experts.drop_unused(engine, banned)
    return n_changed
