"""Give features their columns, and take them away again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from yails_stream.data import cells
from yails_stream.data.values import MAX_FEATURES, NUMBER, Value, as_number, unit_of
from yails_stream.yails import binning, exact_form, removal, sizes, storage, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import (
    CATEGORY,
    EQUALS,
    MIN_SIGHTINGS,
    NEGATIVE,
    NONE,
    OF_LIFT,
    POSITIVE,
    TEXT,
)
from yails_stream.yails.kernels.scorecard.card import PINNED
from yails_stream.yails.kernels.sightings import MANY_VALUES
from yails_stream.yails.kernels.tuning import TUNING

# Past this many columns, a feature must be in this share of the examples to have one, or be among
# as many of the commonest others. One that has a column counts double.
FREELY_ADMITTED, DENSE, SPARSE = 64, 0.1, 0.005
PRESENCE_SPAN = 2048  # examples that those shares are of
SPARSE_LIFE = 8192  # examples after which a name that came once is forgotten


def admit(engine: Engine, values: Mapping[Any, Value]) -> None:
    """Take in what is new in an example's features."""
    state, schema, vocabulary = engine.state, engine.schema, engine.schema.vocabulary
    # Sorted, so that nothing depends on the order of a dict.
    new = sorted(values.keys() - vocabulary.columns.keys() - schema.banned.keys(), key=repr)
    if state.reads_counts or state.is_wide:
        new = [name for name in new if name in schema.exact or not _is_zero(values[name])]
    others = [name for name in new if name not in schema.exact and name not in schema.invited]
    if others and state.n_columns + len(others) > FREELY_ADMITTED and not state.is_wide:
        state.is_wide = True
        state.revision += 1
    if state.is_wide and state.n_learned:
        # The kernels ask for just these. An example may also come here only for want of room.
        invited = {name for name in schema.invited.intersection(new) if values[name] is not None}
        new = [name for name in new if name in schema.exact or name in invited]
    add(engine, new, [_first_count(values[name]) for name in new])
    observed = [
        column
        for name, value in values.items()
        if (column := vocabulary.columns.get(name)) is not None
        and name not in schema.text
        and not (vocabulary.awaits_number(column) and exact_form.is_boolean(engine, name, value))
        and vocabulary.observe(column, value)
    ]
    for column in sorted(observed):
        reread_as_numbers(engine, column)
    if new or observed:
        refresh(engine)


def _is_zero(value: Value) -> bool:
    return unit_of(value) is not None and as_number(value or 0) == 0


def _first_count(value: Value) -> float:
    """Return a value that could be a count, or else 0."""
    return float(value) if value and unit_of(value) == NUMBER and float(value) > 0 else 0.0


def add(engine: Engine, names: list[Any], first_counts: Iterable[float] = ()) -> None:
    """Add columns, which `refresh` then completes. Whatever could be a count starts as one."""
    state, schema = engine.state, engine.schema
    first, needed = state.n_columns, state.n_columns + len(names)
    capacity, edges = state.sizes["columns"], binning.present_edges(engine)
    if needed > capacity:
        spare = min(2 * capacity, FREELY_ADMITTED) if state.n_learned > 1 else 0
        engine.resize(sizes.of_columns(max(needed, spare, capacity + capacity // 8)))
    state.n_columns = needed
    state.columns[first:needed] = state.factors[first:needed] = state.factor_squares[
        first:needed
    ] = 0
    state.factors[first:needed, 0, OF_LIFT] = TUNING.first_factor
    state.factors[first:needed, 1, OF_LIFT] = TUNING.first_factor / 10
    past = np.full(len(names), cells.ABSENT)
    for index, (name, count) in enumerate(zip(names, first_counts, strict=False)):
        if count and state.reads_counts and name not in schema.exact:
            state.columns[first + index]["is_count"] = True
            past[index] = 0.0 if count.is_integer() or state.is_wide else cells.ABSENT
    state.memory.cells[:, first:needed] = past
    for column, name in enumerate(names, first):
        schema.vocabulary.add(name)
        schema.invited.discard(name)
        state.columns[column]["name_code"] = engine.name_code(name)
        if state.is_wide and state.n_learned:  # it came as tokens
            n_distinct = (state.values.entries["kind"][engine.entries_of(name)] == EQUALS).sum()
            state.columns[column]["is_many_valued"] = n_distinct > MANY_VALUES
            _drop_values_of(engine, name, EQUALS)
    if names:
        binning.reindex(engine, edges)


def _drop_values_of(engine: Engine, name: Any, kind: int) -> None:
    places = engine.entries_of(name)
    places = places[engine.state.values.entries["kind"][places] == kind]
    if len(places):
        removal.unname(engine, engine.state.values.entries["code"][places])
        storage.drop_values(engine, places)


def refresh(engine: Engine) -> None:
    """Tell the kernels of a change to the features."""
    state, schema = engine.state, engine.schema
    names, infos = schema.vocabulary.names, state.columns[: state.n_columns]
    schema.refresh()
    infos["reading"] = [schema.reading(name) for name in names]
    infos["has_words"] = [schema.has_words(name) for name in names]
    state.n_searchable = int((infos["reading"] != TEXT).sum())
    engine.set_limits()
    engine.fit_foreground()
    storage.fit_memory(engine)
    storage.recount_columns(engine)
    exact_form.compile_experts(engine)
    state.revision += 1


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
    own = state.memory.cells[:, column]
    for row in np.flatnonzero(np.isin(own.view(np.int64), list(numbers))).tolist():
        own[row] = numbers[own.view(np.int64).item(row)]
    removal.remove_where(engine, lambda rules: tables.tests_columns(rules, np.array([column])))
    removal.unname(engine, np.array(list(numbers)))
    storage.drop_values(engine, engine.find_values(list(numbers))[0])


def sweep(engine: Engine) -> None:
    """Among very many features, let the commonest have the columns, and forget the rarest."""
    state, schema = engine.state, engine.schema
    infos, names = state.columns[: state.n_columns], schema.vocabulary.names
    # A column that is too new to judge stays.
    shares = np.where(infos["n_seen"] < 32, 1, infos["n_present"] / np.maximum(infos["n_seen"], 1))
    presence = _presence_of_tokens(engine) | dict(zip(names, 2 * shares, strict=True))
    sparse = [name for name, share in presence.items() if SPARSE <= share < DENSE]
    sparse.sort(key=lambda name: -presence[name])
    chosen = [name for name, share in presence.items() if share >= DENSE] + sparse[:FREELY_ADMITTED]
    card = state.foreground
    is_pinned = tables.in_use(card.rules) & (card.safe_until == PINNED)[:, None]
    pinned = [names[at] for at in card.rules.conditions["column"][is_pinned] if at != NONE]
    kept = {*chosen, *pinned, *schema.exact, *exact_form.features_of_experts(engine)}
    remove(engine, [name for name in names if name not in kept])
    wanted = [name for name in chosen if name not in schema.vocabulary.columns]
    schema.invited = set(wanted[: max(MAX_FEATURES - state.n_columns, 0)])
    schema.refresh()
    infos = state.columns[: state.n_columns]
    fading = np.minimum(PRESENCE_SPAN / 4 / np.maximum(infos["n_seen"], 1), 1)
    infos["n_seen"] *= fading
    infos["n_present"] *= fading
    _forget_rare_names(engine)


def _presence_of_tokens(engine: Engine) -> dict[Any, float]:
    """Return the share of the latest examples that each feature came in as a token."""
    rows = storage.read_memory(engine, PRESENCE_SPAN)
    codes, counts = np.unique(rows["tokens"], return_counts=True)
    places = engine.find_values(codes)[0]
    entries = engine.state.values.entries[places]
    is_sparse = (places != NONE) & np.isin(entries["kind"], (POSITIVE, NEGATIVE, EQUALS))
    _, first, owners = np.unique(
        entries["owner"][is_sparse], return_index=True, return_inverse=True
    )
    totals: Counter[Any] = Counter()
    for place, total in zip(
        places[is_sparse][first], np.bincount(owners, counts[is_sparse]), strict=True
    ):
        if total >= max(MIN_SIGHTINGS, SPARSE * len(rows["labels"])):
            totals[engine.spelled_at(place)[0]] += total
    return {name: total / len(rows["labels"]) for name, total in totals.items()}


def _forget_rare_names(engine: Engine) -> None:
    state = engine.state
    entries = state.values.entries[: state.values.n_entries]
    owners = state.columns["name_code"][: state.n_columns].astype(np.int32)
    is_token = np.isin(entries["kind"], (POSITIVE, NEGATIVE, EQUALS))
    is_sparse = is_token & ~np.isin(entries["owner"], owners)
    is_idle = entries["last_seen"] < state.n_learned - SPARSE_LIFE
    is_quiet = state.n_learned > SPARSE_LIFE and not (is_sparse & ~is_idle).any()
    state.is_wide = not is_quiet or state.n_columns > FREELY_ADMITTED
    gone = np.flatnonzero(
        is_sparse & is_idle & (entries["n_seen"] == 1) if state.is_wide else is_token
    )
    if len(gone):
        storage.drop_values(engine, gone, spare_named=True)
    if not state.is_wide:
        storage.resize_values(engine, state.values.n_entries + 1, state.values.n_bytes)
    state.revision += 1


def remove(engine: Engine, names: Iterable[Any]) -> None:
    """Remove features' columns, with their categories and every learned rule that tests them."""
    state, vocabulary, gone = engine.state, engine.schema.vocabulary, set(names)
    is_dropped = np.array([name in gone for name in vocabulary.names], bool)
    if not is_dropped.any():
        return
    kept, renumbered = np.flatnonzero(~is_dropped), np.cumsum(~is_dropped) - 1
    removal.remove_where(
        engine, lambda rules: tables.tests_columns(rules, np.flatnonzero(is_dropped))
    )
    entries = state.values.entries[: state.values.n_entries]
    owners = state.columns["name_code"][: state.n_columns][is_dropped].astype(np.int32)
    storage.drop_values(
        engine, np.flatnonzero(np.isin(entries["owner"], owners) & (entries["kind"] == CATEGORY))
    )
    for rules in engine.learned_tables():
        has_column = tables.in_use(rules) & (rules.conditions["column"] != NONE)
        rules.conditions["column"][has_column] = renumbered[rules.conditions["column"][has_column]]
    columns, edges = binning.present_edges(engine)
    for by_column in (*state.along("columns"), *state.memory.along("columns")):
        by_column[: len(kept)] = by_column[kept]
    left = [(vocabulary.names[column], vocabulary.units[column]) for column in kept.tolist()]
    while vocabulary.names:
        vocabulary.remove(len(vocabulary.names) - 1)
    for name, unit in left:
        vocabulary.add(name, unit)
    state.n_columns = len(kept)
    engine.resize(sizes.of_columns(len(kept)))
    binning.reindex(
        engine, (renumbered[columns][~is_dropped[columns]], edges[~is_dropped[columns]])
    )
    refresh(engine)
