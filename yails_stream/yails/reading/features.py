"""Describe a model's features: what each has held, and how much the answers rest on it."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Literal, NamedTuple

import numpy as np

from yails_stream.data import cells
from yails_stream.data.values import NUMBER, Category, Value
from yails_stream.yails import storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels import records
from yails_stream.yails.kernels.records import Ints

MAX_CATEGORIES = 1000
# Importances come from this many rows, or fewer where many columns would make that slow.
MAX_SWAPPED_ROWS, MIN_SWAPPED_ROWS, SWAPPING_BUDGET = 512, 8, 400_000
MAX_TOKEN_FEATURES = 200


class Feature(NamedTuple):
    """Categories come most frequent first. The range is that of the window."""

    name: Any
    kind: Literal["numeric", "nominal", "mixed", "unknown", "text"]
    categories: list[Category]
    minimum: float | None
    maximum: float | None
    unit: str | None = None
    n_categories: int = 0
    is_count: bool = False
    is_split_as_before: bool = False  # its words are those of the release that stored the model


def describe(engine: Engine, max_categories: int = MAX_CATEGORIES) -> list[Feature]:
    names = engine.schema.vocabulary.names
    described = [_describe(engine, *own, max_categories) for own in enumerate(names)]
    for name in engine.schema.split_as_before.intersection(names):
        column = names.index(name)
        described[column] = described[column]._replace(is_split_as_before=True)
    return described + _sparse_counts(engine) if engine.state.is_wide else described


def _sparse_counts(engine: Engine) -> list[Feature]:
    """Describe the commonest of the counts that have no column."""
    values = engine.state.values
    entries = values.entries[: values.n_entries]
    places = np.flatnonzero(
        (entries["kind"] == records.POSITIVE) & (entries["n_seen"] >= records.MIN_SIGHTINGS)
    )
    commonest = places[np.argsort(-entries["n_seen"][places], kind="stable")[:MAX_TOKEN_FEATURES]]
    names = [engine.spelled_at(place)[0] for place in commonest.tolist()]
    return [
        Feature(name, "numeric", [], None, None, NUMBER, is_count=True)
        for name in names
        if name not in engine.schema.vocabulary.columns
    ]


def _describe(engine: Engine, column: int, name: Any, max_categories: int) -> Feature:
    state, vocabulary = engine.state, engine.schema.vocabulary
    info = state.columns[column]
    if info["reading"] == records.TEXT:
        return Feature(name, "text", [], None, None)
    categories, n_categories = list(vocabulary.inferred.get(name, ())), 0
    if info["n_distinct"]:
        entries, places = state.values.entries, engine.entries_of(name)
        places = places[entries["kind"][places] == records.CATEGORY]
        n_categories, n_seen = len(places), entries["n_seen"][places]
        commonest = places[np.argsort(-n_seen, kind="stable")[:max_categories]]
        shown = commonest[engine.find_values(entries["code"][commonest])[1] > 0]
        categories += [engine.spelled_at(place)[1] for place in shown.tolist()]
    n_categories += len(vocabulary.inferred.get(name, ()))
    values = state.memory.cells[storage.newest_first(state.memory, engine.params["window"]), column]
    numbers, unit = values[~np.isnan(values)], vocabulary.units[column]
    if name in vocabulary.nominal or (unit is None and n_categories):
        return Feature(name, "nominal", categories, None, None, None, n_categories)
    low, high = (float(numbers.min()), float(numbers.max())) if len(numbers) else (None, None)
    kind: Any = "unknown" if unit is None else "mixed" if n_categories else "numeric"
    return Feature(name, kind, categories, low, high, unit, n_categories, bool(info["is_count"]))


def importances(engine: Engine) -> dict[Any, float]:
    """Return each feature's share of the loss that comes of giving rows another's value."""
    state, names = engine.state, engine.schema.vocabulary.names
    ages = _ages_by_turns(engine)

    def loss(column: int) -> float:
        return engine.calls.loss_when_swapped(
            engine.addresses[0], engine.spare.address, column, ages
        )

    losses: dict[Any, float] = defaultdict(float)
    unswapped = loss(records.NONE)
    for column, name in enumerate(names):
        losses[name] += max(loss(column) - unswapped, 0)
    if state.memory.n_tokens:
        of_tokens = max(loss(state.n_columns) - unswapped, 0)
        for name, share in _token_shares(engine).items():
            losses[name] += of_tokens * share
    total = sum(losses.values())
    shares = {name: each / total if total else 1 / len(losses) for name, each in losses.items()}
    return dict(sorted(shares.items(), key=lambda item: -item[1]))


def _ages_by_turns(engine: Engine) -> Any:
    """Take each class's latest rows in turn, so that a rare class counts as much as any."""
    memory, n_columns = engine.state.memory, engine.state.n_columns
    labels = memory.labels[storage.newest_first(memory)]
    by_class = np.argsort(labels, kind="stable")
    turns = np.arange(len(labels)) - np.searchsorted(labels[by_class], labels[by_class])
    n_rows = max(min(SWAPPING_BUDGET // (n_columns**2 + 1), MAX_SWAPPED_ROWS), MIN_SWAPPED_ROWS)
    return by_class[np.argsort(turns, kind="stable")[:n_rows]]


def _token_shares(engine: Engine) -> dict[Any, float]:
    """Share out the tokens' importance by how often each comes, and how much it weighs."""
    values = engine.state.values
    places = engine.find_values(np.unique(engine.state.memory.tokens))[0]
    places = places[places != records.NONE]
    entries = values.entries[places]
    shown = entries["n_seen"] >= records.MIN_SIGHTINGS
    masses = entries["n_seen"] * np.abs(values.by_class[places, entries["label"]]) * shown
    _, first, owners = np.unique(entries["owner"], return_index=True, return_inverse=True)
    totals = np.bincount(owners, masses)
    strongest = [at for at in np.argsort(-totals, kind="stable")[:MAX_TOKEN_FEATURES] if totals[at]]
    return {engine.spelled_at(places[first[at]])[0]: totals[at] / totals.sum() for at in strongest}


def window_examples(engine: Engine) -> tuple[list[dict[Any, Value]], Ints]:
    """Return the recent examples as dicts, with no text. A value too rare to show is unknown."""
    latest = storage.read_memory(engine, engine.params["window"])
    vocabulary, held = engine.schema.vocabulary, latest["cells"]
    rows: list[dict[Any, Value]] = [{} for _ in held]
    for column, name in enumerate(vocabulary.names):
        if engine.schema.reading(name) == records.TEXT:
            continue
        own, ranked = held[:, column], list(vocabulary.inferred.get(name, ()))
        codes = np.unique(own[cells.is_category(own)].view(np.int64))
        found = zip(
            codes.tolist(), *(each.tolist() for each in engine.find_values(codes)), strict=True
        )
        spelled = {code: engine.spelled_at(place)[1] for code, place, may_show in found if may_show}
        for row, cell, code in zip(rows, own.tolist(), own.view(np.int64).tolist(), strict=True):
            if cell == cell:
                row[name] = ranked[int(cell)] if ranked else cell
            elif code != cells.ABSENT_CODE:
                row[name] = spelled.get(code)
    return rows, latest["labels"]
