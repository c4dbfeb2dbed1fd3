"""Remove every trace of one value, or of a whole feature."""

from __future__ import annotations

import dataclasses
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
from yails_stream.yails.calls import DROP_SLOT, RECOUNT_LIST
from yails_stream.yails.engine import Engine
from yails_stream.yails.intake.spelling import spell
from yails_stream.yails.memory import columns, storage
from yails_stream.yails.state.memory import CATEGORY, NONE, WORD
from yails_stream.yails.state.rules import OTHER_BIN, Theory
from yails_stream.yails.state.types import Longs
from yails_stream.yails.tiers import exact_form, experts


class Forgotten(NamedTuple):
    """How many remembered examples held the value, and how many rules named it."""

    n_examples: int
    n_rules: int


def forget(engine: Engine, feature: Any, value: object) -> Forgotten:
    name, known = check_name(feature), plain(feature, value)
    if known is None:
        raise InputError(name, "needs a value to forget, not an unknown one")
    state, column = engine.state, engine.schema.vocabulary.columns.get(name, NONE)
    spellings = _spellings(known)
    cells = {
        code for each in spellings if (code := exact_form.cell_code(engine, name, each)) is not None
    }
    own_words = set(words(str(as_category(known)))) if engine.schema.has_words(name) else set()
    word_codes = [engine.code_of(name, WORD, spell(word)) for word in sorted(own_words)]
    categories = [engine.code_of(name, CATEGORY, spell(each)) for each in spellings]
    codes = [
        *(code for code in cells if is_category(np.array(to_cell(code)))),
        *categories,
        *word_codes,
    ]

    n_examples = _forget_examples(engine, column, list(cells), categories, word_codes)
    n_rules = sum(_unname(engine, theory, column, codes) for theory in engine.theories())
    n_rules += _unname_in_list(engine, codes)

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

    n_rules += _reword_written(engine, without)
    places = np.unique(engine.find_values(codes)[0])
    storage.drop_values(engine, places)
    _unrank(engine, name, spellings)
    columns.refresh(engine)
    engine.change(RECOUNT_LIST)
    return Forgotten(n_examples, n_rules + int((places != NONE).sum()) * (state.combination > 0))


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
    state, rows = engine.state, storage.read_reservoir(engine)
    owners = np.repeat(np.arange(len(rows["labels"])), rows["token_counts"])

    def count_tokens(codes: list[int]) -> Longs:
        return np.bincount(owners[np.isin(rows["tokens"], codes)], minlength=len(rows["labels"]))

    is_held = count_tokens(categories) > 0
    if word_codes:
        is_held |= count_tokens(word_codes) == len(word_codes)
    n_in_window = 0
    if column != NONE:
        if word_codes:  # a window holds no words, but it knows a text by its code
            cells = [*cells, *rows["cells"][is_held, column].view(np.int64).tolist()]
        is_held |= np.isin(rows["cells"][:, column].view(np.int64), cells)
        for theory in (state.lasting, state.recent):
            order = storage.window_order(theory.window)
            is_gone = np.isin(theory.window.cells[order, column].view(np.int64), cells)
            n_in_window = int(is_gone.sum())
            if n_in_window:
                storage.keep_window_rows(theory.window, order[~is_gone])
    # The list's rules know rows by their number, so those numbers close up too.
    gone, listed = (
        state.reservoir.n_added - len(is_held) + np.flatnonzero(is_held),
        state.foreground,
    )
    for numbers in (listed.born, listed.first_known, listed.safe_until):
        numbers -= np.searchsorted(gone, numbers)
    for mark in ("since", "last_review", "next_review"):
        setattr(
            listed, mark, getattr(listed, mark) - int(np.searchsorted(gone, getattr(listed, mark)))
        )
    state.reservoir.n_added -= len(gone)
    storage.write_reservoir(engine, storage.select_rows(rows, ~is_held))
    return max(len(gone), n_in_window)


def _unname(engine: Engine, theory: Theory, column: int, codes: list[int]) -> int:
    """Let a theory's rules treat the categories as any other. Return how many that changes."""
    if column == NONE:
        return 0
    n_changed, lowest = 0, OTHER_BIN - theory.n_categories.item(column)
    is_tested = (theory.tested == column) & (
        np.arange(theory.tested.shape[1]) < theory.n_conditions[:, None]
    )
    named = (1 << OTHER_BIN) - (1 << lowest)
    for position in range(lowest, OTHER_BIN):
        if theory.categories[column, position] in codes:
            theory.categories[column, position] = 0
            differs = is_tested & (
                (theory.allowed >> position ^ theory.allowed >> OTHER_BIN) & 1 > 0
            )
            theory.allowed[differs] ^= 1 << position
            lists_nothing = theory.allowed & named == named * (theory.allowed >> OTHER_BIN & 1)
            changed = differs.any(axis=1)
            theory.version[changed] += 1
            theory.n_matched[changed] = theory.n_right[changed] = 0
            theory.n_conditions[(differs & lists_nothing).any(axis=1)] = 0
            n_changed += int(changed.sum())
    engine.state.foreground_version += n_changed > 0 and not engine.state.is_selective
    return n_changed


def _unname_in_list(engine: Engine, codes: Any) -> int:
    """Take the codes out of the lists in the foreground's rules. A rule left with none goes."""
    listed, n_changed = engine.state.foreground, 0
    rules = listed.rules
    for slot in np.flatnonzero(rules.n_conditions).tolist():
        own = storage.codes_of(rules, slot)
        is_gone = np.isin(own, codes)
        if not is_gone.any():
            continue
        n_changed += 1
        conditions, n_before = (
            rules.conditions[slot, : rules.n_conditions[slot]],
            np.cumsum([0, *is_gone]),
        )
        had_codes = conditions["stop"] > conditions["first"]
        own[: (~is_gone).sum()] = own[~is_gone]
        for bound in ("first", "stop"):
            conditions[bound] -= n_before[conditions[bound]]
        if (had_codes & (conditions["stop"] == conditions["first"])).any():
            engine.change(DROP_SLOT, slot)
        listed.version[slot] += 1
        rules.n_matched[slot] = rules.n_right[slot] = 0
        engine.state.foreground_version += int(listed.is_member[slot])
    return n_changed


def _reword_written(engine: Engine, reword: Callable[[Condition], Condition | None]) -> int:
    """Reword the experts', the banned and the dormant rules. One that loses a condition goes."""
    n_changed = 0

    def reworded(rules: Iterable[Rule]) -> list[Rule]:
        nonlocal n_changed
        left = []
        for rule in rules:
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

    engine.banned_rules = reworded(engine.banned_rules)
    for concept in engine.concepts:
        concept.foreground = reworded(concept.foreground)
    experts.keep_experts(engine, reworded(engine.expert_rules))
    return n_changed


def ban_feature(engine: Engine, feature: Any) -> None:
    """Drop a feature's column, its values and every rule on it, and ignore it from now on."""
    name, schema = check_name(feature), engine.schema
    places = engine.entries_of(name)
    codes = engine.state.values.entries["code"][places]
    _reword_written(engine, lambda condition: None if condition.feature == name else condition)
    rules = engine.state.foreground.rules
    for slot in np.flatnonzero(rules.n_conditions).tolist():
        if np.isin(storage.codes_of(rules, slot), codes).any():
            engine.change(DROP_SLOT, slot)
    rows = storage.read_reservoir(engine)
    is_kept = ~np.isin(rows["tokens"], codes)
    owners = np.repeat(np.arange(len(rows["labels"])), rows["token_counts"])
    counts = np.bincount(owners[is_kept], minlength=len(rows["labels"])).astype(np.int32)
    storage.write_reservoir(
        engine, rows | {"tokens": rows["tokens"][is_kept], "token_counts": counts}
    )
    schema.banned[name] = None
    schema.searched_for_words.discard(name)
    if name in schema.vocabulary.inferred:
        schema.vocabulary.inferred[name] = {}
    columns.remove(engine, [name])
    storage.drop_values(engine, places)
    columns.refresh(engine)
    engine.change(RECOUNT_LIST)


def allow_feature(engine: Engine, feature: Any) -> None:
    engine.schema.banned.pop(check_name(feature), None)
    engine.schema.refresh()
