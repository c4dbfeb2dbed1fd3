"""Grow, shrink and repack the memory and the value table."""

from __future__ import annotations

from typing import Any

import numpy as np

from yails_stream.data import cells
from yails_stream.yails import sizes, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import shared
from yails_stream.yails.kernels.records import (
    CATEGORY,
    MAX_LEARNED_TOKENS,
    NONE,
    PAIR,
    Longs,
    Memory,
)
from yails_stream.yails.kernels.values import MAX_SPELLING

Rows = dict[str, Any]  # arrays by row, oldest first, but for the tokens of all rows together

_BY_ROW = ("labels", "weights", "stands_for", "oversampling", "counted", "losses", "token_counts")
KEPT_SHARE = 0.75  # of a full value table
IDLE_SPAN = 20_000  # examples after which an entry's worth is halved


def rows_at(memory: Memory, ages: Any) -> Longs:
    return (memory.next_row - 1 - ages) % len(memory.labels)


def newest_first(memory: Memory, most: int | None = None) -> Longs:
    return rows_at(memory, np.arange(memory.n_rows)[:most])


def read_memory(engine: Engine, most: int | None = None) -> Rows:
    memory = engine.state.memory
    order = newest_first(memory, most)[::-1]
    places = tables.spans(memory.first_token[order], memory.token_counts[order])
    return {name: getattr(memory, name)[order] for name in _BY_ROW} | {
        "cells": memory.cells[order, : engine.state.n_columns],
        "tokens": memory.tokens[places],
    }


def select_rows(rows: Rows, is_kept: Any) -> Rows:
    tokens = rows["tokens"][np.repeat(is_kept, rows["token_counts"])]
    return {name: tokens if name == "tokens" else array[is_kept] for name, array in rows.items()}


def write_memory(engine: Engine, rows: Rows, n_more_tokens: int = 0) -> None:
    """Fill the memory with the latest of these rows, and leave room for as many again."""
    state = engine.state
    memory, counts = state.memory, rows["token_counts"]
    is_kept = np.arange(len(counts))[::-1] < memory.row_limit
    rows = select_rows(rows, is_kept & (np.cumsum(counts[::-1])[::-1] <= memory.token_limit))
    n_rows, n_tokens = len(rows["labels"]), len(rows["tokens"])
    token_room = min(2 * (n_tokens + n_more_tokens), memory.token_limit)
    token_room += 2 * MAX_LEARNED_TOKENS if token_room else 0
    capacity = min(max(2 * n_rows, len(memory.labels), sizes.FIRST_ROOM), memory.row_limit)
    memory.resize({"rows": 0, "tokens": 0})  # so that nothing is left of the rows that go
    memory.resize({"tokens": token_room} | sizes.of_rows(capacity))

    memory.cells[:n_rows, : state.n_columns] = rows["cells"]
    for name in (*_BY_ROW, "tokens"):
        getattr(memory, name)[: len(rows[name])] = rows[name]
    memory.first_token[:n_rows] = np.cumsum(rows["token_counts"]) - rows["token_counts"]
    memory.n_rows, memory.next_row = n_rows, n_rows % len(memory.labels)
    memory.n_tokens = memory.next_token = n_tokens
    engine.reserve_tokens(int(rows["token_counts"].max(initial=0)))
    memory.class_size[:] = np.bincount(rows["labels"], minlength=len(memory.class_size))
    recount_columns(engine)
    engine.refresh_classes()
    engine.rebin_memory()


def keep_rows(engine: Engine, is_kept: Any) -> None:
    """Keep only some examples, given oldest first."""
    write_memory(engine, select_rows(read_memory(engine), is_kept))
    engine.state.n_hard = 0  # they are known by their place among the others


def recount_columns(engine: Engine) -> None:
    """The remembered examples have been changed, so what was worked out from them is stale."""
    state = engine.state
    held = state.memory.cells[newest_first(state.memory), : state.n_columns]
    state.columns["n_unknown"][: state.n_columns] = (np.isnan(held) & ~cells.is_category(held)).sum(
        axis=0
    )


def fit_memory(engine: Engine) -> None:
    """Shrink a memory whose limit has fallen."""
    if len(engine.state.memory.labels) > engine.state.memory.row_limit:
        write_memory(engine, read_memory(engine))


def make_room(engine: Engine) -> None:
    """Let the memory and the value table take the example that the query holds."""
    state, query = engine.state, engine.query
    values, n_tokens = state.values, min(query.n_tokens, MAX_LEARNED_TOKENS)
    n_entries, n_bytes, memory_has_room = shared.room_needed(state.address, query.address)
    if not memory_has_room:
        write_memory(engine, read_memory(engine), n_tokens)
    if n_entries > len(values.entries) or n_bytes > len(values.spellings):
        most_entries = values.entry_limit + 2 * (n_entries - values.n_entries)
        most_bytes = values.byte_limit + 2 * (n_bytes - values.n_bytes) + MAX_SPELLING
        resize_values(
            engine,
            max(n_entries, len(values.entries), min(2 * n_entries, most_entries)),
            max(n_bytes, len(values.spellings), min(2 * n_bytes, most_bytes)),
        )


def resize_values(engine: Engine, n_entries: int, n_bytes: int) -> None:
    engine.state.values.resize(sizes.of_values(n_entries, n_bytes))
    shared.index_values(engine.state.address)


def has_counts(entries: Any) -> Any:
    return (entries["kind"] == CATEGORY) | (entries["kind"] == PAIR)


def strength_of_values(engine: Engine) -> Any:
    """Return how much each entry says: the weight of a token, or the log of a value's lift."""
    values, scales = engine.state.values, engine.state.classes.count_scales
    entries = values.entries[: values.n_entries]
    own = np.abs(values.by_class[np.arange(len(entries)), entries["label"]])
    return np.where(has_counts(entries), np.log1p(own * scales[entries["label"]]) / 10, own)


def fade_counts(engine: Engine, kept: float) -> None:
    """Let old examples count for less, so that an id can change its ways."""
    values = engine.state.values
    is_counted = has_counts(values.entries[: values.n_entries])
    values.by_class[: values.n_entries] *= np.where(is_counted, kept, 1).astype(np.float32)[:, None]
    engine.state.memory.counted *= np.float32(kept)
    engine.state.revision += 1


def prune_values(engine: Engine) -> None:
    """Drop the entries that have been seen least, say least, and have not come for longest."""
    state, values = engine.state, engine.state.values
    entries = values.entries[: values.n_entries]
    idle = state.n_learned - entries["last_seen"]
    worth = entries["n_seen"] * (1 + 20 * strength_of_values(engine)) / (1 + idle / IDLE_SPAN)
    # With its place in the key, no two entries tie, so every sort gives the same order.
    keys = -worth.astype(np.float32).view(np.int32).astype(np.int64) << 32
    best_first = np.sort(keys | np.arange(len(entries))) & 0xFFFFFFFF
    n_fitting = np.searchsorted(
        np.cumsum(entries["length"][best_first]), KEPT_SHARE * values.byte_limit
    )
    n_kept = min(int(KEPT_SHARE * values.entry_limit), int(n_fitting))
    drop_values(engine, best_first[n_kept:], spare_named=True)
    if len(values.entries) > 1.25 * values.entry_limit:  # more classes have lowered the limit
        resize_values(engine, max(values.entry_limit, values.n_entries), len(values.spellings))


def drop_values(engine: Engine, places: Longs, *, spare_named: bool = False) -> None:
    """Remove entries from the value table; with `spare_named`, none that a rule or a bin names."""
    values = engine.state.values
    n_entries, n_bytes = values.n_entries, values.n_bytes
    is_kept = np.ones(n_entries, np.int32)
    is_kept[places[places != NONE]] = False
    if spare_named:
        named = engine.find_values(named_codes(engine))[0]
        is_kept[named[named != NONE]] = True
        is_kept |= values.entries["is_banned"][:n_entries]
    shared.keep_values(engine.state.address, is_kept)
    values.entries[values.n_entries : n_entries] = 0
    values.by_class[values.n_entries : n_entries] = 0
    values.spellings[values.n_bytes : n_bytes] = 0
    engine.state.revision += 1


def named_codes(engine: Engine) -> Longs:
    """Return the categories and the tokens that learned rules name, or that have a bin."""
    listed = [tables.listed_codes(rules)[0] for rules in engine.learned_tables()]
    codes = np.concatenate([engine.state.bins.cells.view(np.int64), *listed])
    return codes[cells.is_category(codes.view(np.float64)) & (codes != cells.CATEGORY_TAG)]
