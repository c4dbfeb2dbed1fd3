"""Remove every trace of one value."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from yails_stream.data.cells import is_category, to_cell
from yails_stream.data.text import words
from yails_stream.data.times import parse_time
from yails_stream.data.values import Value, as_category, as_number, check_name, plain
from yails_stream.errors import InputError
from yails_stream.rules.conditions import Condition, Contains, ValueSet
from yails_stream.rules.rule import Rule
from yails_stream.yails import columns, exact_form, experts, removal, storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import NONE, STRAY, WORD, Longs
from yails_stream.yails.spelling import spell

MARK = "[forgotten]"  # in place of the value, in a note


class Forgotten(NamedTuple):
    """How many remembered examples held the value, and how many rules named it."""

    n_examples: int
    n_rules: int


def forget(engine: Engine, feature: Any, value: object) -> Forgotten:
    name, known = check_name(feature), plain(feature, value)
    if known is None:
        raise InputError(name, "needs a value to forget, not an unknown one")
    column = engine.schema.vocabulary.columns.get(name, NONE)
    spellings = _spellings(known)
    cells = {code for each in spellings for code in exact_form.cell_codes(engine, name, each)}
    own_words = set(words(str(as_category(known)))) if engine.schema.has_words(name) else set()
    word_codes = [engine.code_of(name, WORD, spell(word)) for word in sorted(own_words)]
    categories = [engine.code_of(name, STRAY, spell(each)) for each in spellings]
    codes = [
        *(code for code in cells if is_category(np.array(to_cell(code)))),
        *categories,
        *word_codes,
    ]

    n_examples = _forget_examples(engine, column, list(cells), categories, word_codes)
    n_rules = removal.unname(engine, np.array(codes, np.int64))

    as_time = [time] if isinstance(known, str) and (time := parse_time(known)) else [known]

    def without(condition: Condition) -> Condition | None:
        if condition.feature != name:
            return condition
        if isinstance(condition, Contains):
            return None if condition.word in own_words | set(words(str(known))) else condition
        if not isinstance(condition, ValueSet):
            return condition
        left = tuple(
            each
            for each in condition.values
            if not any(map(ValueSet(name, (each,)).allows, [*spellings, *as_time]))
        )
        return dataclasses.replace(condition, values=left) if left else None

    n_rules += _reword_written(engine, without, str(as_category(known)))
    places = np.unique(engine.find_values(codes)[0])
    storage.drop_values(engine, places)
    _unrank(engine, name, spellings)
    columns.refresh(engine)
    engine.recount()
    return Forgotten(n_examples, n_rules + int((places != NONE).sum()))


def _spellings(value: Value) -> list[Any]:
    """Whoever asks to forget customer 17 means the text "17" too."""
    assert value is not None
    category, number = as_category(value), as_number(value)
    if isinstance(category, bool):
        return [category]
    if not isinstance(category, str):
        return [category, str(category)]
    is_whole = (
        number is not None
        and category.removeprefix("-").isdecimal()
        and str(int(category)) == category
    )
    return [category, int(category)] if is_whole else [category]


def _unrank(engine: Engine, name: Any, spellings: list[Any]) -> None:
    """An ordered feature's list of categories is part of how it is read, so it starts afresh."""
    vocabulary = engine.schema.vocabulary
    if any(each in vocabulary.inferred.get(name, ()) for each in spellings):
        vocabulary.inferred[name] = {}
        columns.remove(engine, [name])
        if name in exact_form.features_of_experts(engine):
            columns.add(engine, [name])


def _forget_examples(
    engine: Engine, column: int, cells: list[int], categories: list[int], word_codes: list[int]
) -> int:
    rows = storage.read_memory(engine)
    owners = np.repeat(np.arange(len(rows["labels"])), rows["token_counts"])

    def count_tokens(codes: list[int]) -> Longs:
        return np.bincount(owners[np.isin(rows["tokens"], codes)], minlength=len(rows["labels"]))

    is_held = count_tokens(categories) > 0
    if word_codes:
        is_held |= count_tokens(word_codes) == len(word_codes)
    if column != NONE:
        is_held |= np.isin(rows["cells"][:, column].view(np.int64), cells)
    if is_held.any():
        storage.keep_rows(engine, ~is_held)
    return int(is_held.sum())


def mask_note(note: str | None, spelling: str, mark: str) -> str | None:
    """Put a mark wherever a note names a value, in any case."""
    return note and re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", mark, note, flags=re.IGNORECASE)


def _reword_written(
    engine: Engine, reword: Callable[[Condition], Condition | None], spelling: str
) -> int:
    """Reword the experts' and the banned rules. One that loses a condition goes."""
    n_changed = 0

    def reworded(rules: Iterable[Rule]) -> list[Rule]:
        nonlocal n_changed
        left = []
        for written in rules:
            rule = dataclasses.replace(written, note=mask_note(written.note, spelling, MARK))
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
