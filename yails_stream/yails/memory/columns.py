"""Give features their columns, and take them away again."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from yails_stream.compiled.bits import members_of
from yails_stream.data import cells
from yails_stream.data.values import MAX_FEATURES, NUMBER, Value, as_number, unit_of
from yails_stream.yails import sizes
from yails_stream.yails.calls import DROP_SLOT
from yails_stream.yails.engine import Engine
from yails_stream.yails.intake.features import RateOf
from yails_stream.yails.memory import storage
from yails_stream.yails.memory.sightings import ADMITTING_HEAT, MANY_VALUES
from yails_stream.yails.state.memory import CATEGORY, NEGATIVE, NONE, POSITIVE, TEXT
from yails_stream.yails.state.model import VOTE
from yails_stream.yails.state.rules import HAS_TOKEN, Theory
from yails_stream.yails.tiers import exact_form

FREELY_ADMITTED = 64  # columns. Past that, a feature must come often to get one.
MIN_PRESENCE = 0.04  # and to keep it
MIN_SWEEP_PERIOD, MAX_SWEEP_PERIOD = 32, 1024
PRESENCE_SPAN = 512
STRAY_LIFE = 8192  # examples after which a name that came once is forgotten


def admit(engine: Engine, values: Mapping[Any, Value]) -> None:
    """Take in what is new in an example's features."""
    state, schema = engine.state, engine.schema
    vocabulary, uses_counts = schema.vocabulary, state.combination == VOTE
    # Sorted, so that nothing depends on the order of a dict.
    new = sorted(values.keys() - vocabulary.columns.keys() - schema.banned.keys(), key=repr)
    declared = [name for name in new if name in schema.exact]
    others = [
        name
        for name in new
        if name not in schema.exact and not (uses_counts and _is_zero(values[name]))
    ]
    is_crowded = state.n_columns + len(others) > FREELY_ADMITTED
    if others and is_crowded and not state.is_wide:
        state.is_wide, state.next_sweep = True, state.n_learned + MIN_SWEEP_PERIOD
        state.revision += 1
    if state.is_wide and state.n_learned:
        others = []
    admitted = sorted([*declared, *others], key=repr)
    add(engine, admitted, [_first_count(values[name]) for name in admitted])
    observed = [
        column
        for name, value in values.items()
        if (column := vocabulary.columns.get(name)) is not None
        and name not in schema.text
        and vocabulary.observe(column, value)
    ]
    for column in sorted(observed):
        reread_as_numbers(engine, column)
    if admitted or observed:
        refresh(engine)


def _is_zero(value: Value) -> bool:
    return unit_of(value) is not None and as_number(value or 0) == 0


def _first_count(value: Value) -> float:
    """Return a value that could be a count, or else 0."""
    return float(value) if value and unit_of(value) == NUMBER and float(value) > 0 else 0.0


def admit_frequent(engine: Engine) -> None:
    """Give a column to each feature that now comes often, and a rate to each many-valued one."""
    state, vocabulary = engine.state, engine.schema.vocabulary
    entries = state.values.entries[: state.values.n_entries]
    hot = np.flatnonzero(entries["heat"] >= ADMITTING_HEAT)
    entries["heat"][hot] = 0
    kinds = {engine.spelled_at(place)[0]: entries["kind"][place] for place in hot.tolist()}
    names = sorted(kinds.keys() - vocabulary.columns.keys(), key=repr)
    names = names[: max(MAX_FEATURES - state.n_columns, 0)]
    add(engine, names, [float(kinds[name] == POSITIVE) for name in names])
    for name in names:
        if kinds[name] != CATEGORY and vocabulary.observe(vocabulary.columns[name], 1.0):
            reread_as_numbers(engine, vocabulary.columns[name])
    infos = state.columns[: state.n_columns]
    unrated = (infos["n_distinct"] > MANY_VALUES) & ~infos["is_rated"]
    if state.combination == VOTE and unrated.any():
        infos["is_rated"] |= unrated
        add(engine, [RateOf(vocabulary.names[column]) for column in np.flatnonzero(unrated)])
        engine.fit_foreground(sizes.CODES_PER_RATED_RULE)
    refresh(engine)


def add(engine: Engine, names: list[Any], first_counts: Iterable[float] = ()) -> None:
    """Add columns, which `refresh` then completes. Whatever could be a count starts as one."""
    state, schema = engine.state, engine.schema
    first, needed = state.n_columns, state.n_columns + len(names)
    capacity = state.sizes["columns"]
    if needed > capacity:
        engine.resize_columns(
            max(needed, min(2 * capacity, FREELY_ADMITTED), capacity + capacity // 8)
        )
    for name in names:
        schema.vocabulary.add(name)
    state.n_columns = needed
    state.columns[first:needed] = 0
    past = np.full(len(names), cells.ABSENT)
    for index, (name, count) in enumerate(zip(names, first_counts, strict=False)):
        if count and state.combination == VOTE and name not in schema.exact:
            state.columns[first + index]["is_count"] = True
            past[index] = 0.0 if count.is_integer() else cells.ABSENT
    for column, name in enumerate(names, first):
        state.columns[column]["name_code"] = (
            0 if isinstance(name, RateOf) else engine.name_code(name)
        )
        if state.is_wide and state.n_learned and not isinstance(name, RateOf):  # it came as tokens
            n_distinct = (state.values.entries["kind"][engine.entries_of(name)] == CATEGORY).sum()
            state.columns[column]["n_distinct"] = n_distinct
            state.columns[column]["is_many_valued"] = n_distinct > MANY_VALUES
    state.reservoir.cells[:, first:needed] = past
    for theory in engine.theories():
        theory.window.cells[:, first:needed] = past
        theory.cuts[first:needed] = np.inf


def refresh(engine: Engine) -> None:
    """Tell the kernels of a change to the features."""
    state, schema = engine.state, engine.schema
    names, infos = schema.vocabulary.names, state.columns[: state.n_columns]
    schema.refresh()
    infos["reading"] = [schema.reading(name) for name in names]
    infos["has_words"] = [schema.has_words(name) for name in names]
    sources = (name.feature if isinstance(name, RateOf) else name for name in names)
    infos["source"] = [schema.vocabulary.columns[name] for name in sources]
    state.n_searchable = int((infos["reading"] != TEXT).sum())
    engine.set_limits()
    storage.fit_reservoir(engine)
    exact_form.compile_experts(engine)
    engine.reindex()


def reread_as_numbers(engine: Engine, column: int) -> None:
    """A feature has met its first number, so the "21" that it held before is now 21."""
    state = engine.state
    if not state.columns[column]["n_distinct"]:
        return
    places = engine.entries_of(engine.schema.vocabulary.names[column]).tolist()
    codes = state.values.entries["code"][places].tolist()
    numbers = {
        code: as_number(engine.spelled_at(at)[1]) for code, at in zip(codes, places, strict=True)
    }
    numbers = {code: number for code, number in numbers.items() if number is not None}
    if not numbers:
        return
    for held in (state.reservoir.cells, state.recent.window.cells, state.lasting.window.cells):
        own = held[:, column]
        for row in np.flatnonzero(np.isin(own.view(np.int64), list(numbers))).tolist():
            own[row] = numbers[own.view(np.int64).item(row)]
    is_dropped = np.arange(state.n_columns) == column
    _remove_rules_on(engine, is_dropped)
    for theory in engine.theories():
        theory.n_categories[column] = 0
    storage.drop_values(engine, engine.find_values(list(numbers))[0])


def sweep(engine: Engine) -> None:
    """Take the columns of features that have become rare, and forget names that came only once."""
    state, schema = engine.state, engine.schema
    infos, names = state.columns[: state.n_columns], schema.vocabulary.names
    # With no value rules to fall back on, a feature keeps its column while it comes at all.
    needed = infos["n_seen"] * MIN_PRESENCE if state.combination == VOTE else 0.5
    is_rare = (infos["n_seen"] >= MIN_SWEEP_PERIOD) & (infos["n_present"] < needed)
    pinned = schema.exact | exact_form.features_of_experts(engine)
    remove(
        engine, [names[at] for at in np.flatnonzero(is_rare).tolist() if names[at] not in pinned]
    )
    infos = state.columns[: state.n_columns]
    fading = np.minimum(PRESENCE_SPAN / np.maximum(infos["n_seen"], 1), 1)
    infos["n_seen"] *= fading
    infos["n_present"] *= fading

    entries = state.values.entries[: state.values.n_entries]
    is_idle = entries["last_seen"] < state.n_learned - STRAY_LIFE
    strays = np.flatnonzero(is_idle & (entries["heat"] > 0) & (entries["n_seen"] == 1))
    is_quiet = state.n_learned - state.last_stray > STRAY_LIFE
    if len(strays):
        storage.drop_values(engine, strays)
    if is_quiet and state.n_columns <= FREELY_ADMITTED:
        state.is_wide = False
        signs = np.isin(state.values.entries["kind"], (POSITIVE, NEGATIVE))
        storage.drop_values(engine, np.flatnonzero(signs), spare_named=True)
        storage.resize_values(engine, state.values.n_entries + 1, state.values.n_bytes)
    state.next_sweep = state.n_learned + min(
        max(state.n_learned, MIN_SWEEP_PERIOD), MAX_SWEEP_PERIOD
    )
    state.revision += 1


def remove(engine: Engine, names: Iterable[Any]) -> None:
    """Remove features' columns, with their rates and every learned rule that tests them."""
    state, vocabulary = engine.state, engine.schema.vocabulary
    gone = {each for name in names for each in (name, RateOf(name))}
    is_dropped = np.array([name in gone for name in vocabulary.names], bool)
    if not is_dropped.any():
        return
    _remove_rules_on(engine, is_dropped)
    kept, renumbered = np.flatnonzero(~is_dropped), np.cumsum(~is_dropped) - 1
    windows = [theory.window for theory in engine.theories()]
    for struct in (state, state.reservoir, *engine.theories(), *windows):
        for by_column in struct.along("columns"):
            by_column[: len(kept)] = by_column[kept]
    for theory in engine.theories():
        theory.tested[...] = np.where(_in_use(theory), renumbered[theory.tested], 0)
    columns = state.foreground.rules.conditions["column"]
    columns[...] = np.where(
        columns == NONE, NONE, renumbered[np.minimum(columns, len(renumbered) - 1)]
    )
    left = [(vocabulary.names[column], vocabulary.units[column]) for column in kept.tolist()]
    while vocabulary.names:
        vocabulary.remove(len(vocabulary.names) - 1)
    for name, unit in left:
        vocabulary.add(name, unit)
    state.n_columns = len(kept)
    engine.resize_columns(len(kept))
    refresh(engine)


def _in_use(theory: Theory) -> Any:
    return np.arange(theory.tested.shape[1]) < theory.n_conditions[:, None]


def _remove_rules_on(engine: Engine, is_dropped: Any) -> None:
    state, rules = engine.state, engine.state.foreground.rules
    for theory in engine.theories():
        theory.tested[~_in_use(theory)] = 0
        theory.n_conditions[(is_dropped[theory.tested] & _in_use(theory)).any(axis=1)] = 0
    state.foreground_version += not state.recent.n_conditions[
        members_of(state.recent.foreground)
    ].all()
    for slot in np.flatnonzero(rules.n_conditions).tolist():
        conditions = rules.conditions[slot, : rules.n_conditions[slot]]
        if is_dropped[conditions["column"][conditions["test"] != HAS_TOKEN]].any():
            engine.change(DROP_SLOT, slot)
