"""Grow, shrink and repack the reservoir, the windows and the value table."""

from __future__ import annotations

from typing import Any

import numpy as np

from yails_stream.compiled.bits import from_flags, to_flags
from yails_stream.yails import sizes
from yails_stream.yails.calls import calls
from yails_stream.yails.engine import Engine
from yails_stream.yails.induce.lasting import GROWTH_MARGIN
from yails_stream.yails.memory.values import MAX_SPELLING
from yails_stream.yails.state.memory import MAX_LEARNED_TOKENS, NONE, Window
from yails_stream.yails.state.rules import OTHER_BIN, ExactRules
from yails_stream.yails.state.types import Longs

Rows = dict[str, Any]  # arrays by row, oldest first, but for the tokens of all rows together

KEPT_SHARE = 0.75  # of a full value table
IDLE_SPAN = 20_000  # examples after which an entry's worth is halved
VOTE_WORTH = 20.0  # sightings that a vote of 1 is worth, for each sighting


def ring_order(n_rows: int, next_row: int, capacity: int) -> Longs:
    """Return the places of a ring's latest rows, oldest first."""
    return np.arange(next_row - n_rows, next_row) % capacity


def read_reservoir(engine: Engine) -> Rows:
    state = engine.state
    reservoir, listed = state.reservoir, state.foreground
    order = ring_order(reservoir.n_rows, reservoir.next_row, len(reservoir.labels))
    counts = reservoir.token_counts[order]
    offsets = np.repeat(reservoir.first_token[order] - (np.cumsum(counts) - counts), counts)
    is_known = np.arange(-len(order), 0) + reservoir.n_added >= listed.first_known[:, None]
    matches = to_flags(listed.rows)[:, order] & is_known & (listed.rules.n_conditions[:, None] > 0)
    return {
        "cells": reservoir.cells[order, : state.n_columns],
        "labels": reservoir.labels[order],
        "weights": reservoir.weights[order],
        "stands_for": reservoir.stands_for[order],
        "token_counts": counts,
        "tokens": reservoir.tokens[offsets + np.arange(len(offsets))],
        "matches": matches.T,
    }


def select_rows(rows: Rows, is_kept: Any) -> Rows:
    tokens = rows["tokens"][np.repeat(is_kept, rows["token_counts"])]
    return {name: tokens if name == "tokens" else array[is_kept] for name, array in rows.items()}


def write_reservoir(engine: Engine, rows: Rows, n_more_tokens: int = 0) -> None:
    """Fill the reservoir with the latest of these rows, and leave room for as many again."""
    state = engine.state
    reservoir, listed, counts = state.reservoir, state.foreground, rows["token_counts"]
    is_kept = np.arange(len(counts))[::-1] < reservoir.row_limit
    rows = select_rows(rows, is_kept & (np.cumsum(counts[::-1])[::-1] <= reservoir.token_limit))
    n_rows, n_tokens = len(rows["labels"]), len(rows["tokens"])
    capacity = min(max(2 * n_rows, sizes.FIRST_ROOM), reservoir.row_limit)
    token_room = min(2 * (n_tokens + n_more_tokens), reservoir.token_limit)
    token_room += 2 * MAX_LEARNED_TOKENS if token_room else 0
    reservoir.resize({"rows": 0, "tokens": 0})
    reservoir.resize(sizes.of_rows(capacity) | {"tokens": token_room})
    listed.resize(sizes.of_judged_rows(capacity))
    reservoir.cells[:n_rows, : state.n_columns] = rows["cells"]
    for name in ("labels", "weights", "stands_for", "token_counts", "tokens"):
        getattr(reservoir, name)[: len(rows[name])] = rows[name]
    reservoir.first_token[:n_rows] = np.cumsum(rows["token_counts"]) - rows["token_counts"]
    reservoir.n_rows, reservoir.next_row = n_rows, n_rows % capacity
    reservoir.n_tokens = reservoir.next_token = n_tokens
    engine.reserve_tokens(int(rows["token_counts"].max(initial=0)))
    n_classes = len(reservoir.kept_by_class)
    reservoir.kept_by_class[:] = np.bincount(rows["labels"], minlength=n_classes)
    reservoir.stood_for_by_class[:] = np.bincount(rows["labels"], rows["stands_for"], n_classes)
    listed.rows[...] = 0
    listed.rows[: rows["matches"].shape[1]] = from_flags(rows["matches"].T, listed.rows.shape[1])


def fit_reservoir(engine: Engine) -> None:
    """Shrink a reservoir whose limit has fallen."""
    if len(engine.state.reservoir.labels) > engine.state.reservoir.row_limit:
        write_reservoir(engine, read_reservoir(engine))


def keep_window_rows(window: Window, order: Longs) -> None:
    """Leave only these rows, in this order. The caller reindexes."""
    mistakes = to_flags(window.mistakes)[order]
    window.mistakes[:] = from_flags(mistakes, len(window.mistakes))
    for by_row in (window.cells, window.labels):
        by_row[: len(order)] = by_row[order]
        by_row[len(order) :] = 0
    window.n_added = len(order)


def window_order(window: Window) -> Longs:
    capacity = len(window.labels)
    return ring_order(min(window.n_added, capacity), window.n_added, capacity)


def make_room(engine: Engine) -> None:
    """Let the reservoir and the value table take the example that the query holds."""
    state, query = engine.state, engine.query
    values, n_tokens = state.values, min(query.n_tokens, MAX_LEARNED_TOKENS)
    n_entries, n_bytes, reservoir_has_room = calls.room_needed(state.address, query.address)
    reservoir = state.reservoir
    if not reservoir_has_room and not n_tokens and not reservoir.next_row:  # its rows are in order
        reservoir.next_row = reservoir.n_rows
        capacity = min(2 * reservoir.n_rows, reservoir.row_limit)
        reservoir.resize(sizes.of_rows(capacity))
        state.foreground.resize(sizes.of_judged_rows(capacity))
    elif not reservoir_has_room:
        write_reservoir(engine, read_reservoir(engine), n_tokens)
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
    calls.index_values(engine.state.address)


def grow_lasting(engine: Engine) -> None:
    """Grow the lasting rules and their window, before either is full."""
    lasting = engine.state.lasting
    n_rows, n_rules = len(lasting.window.labels), len(lasting.rule_id)
    if 0 <= n_rows - lasting.window.n_added < GROWTH_MARGIN:
        n_rows = max(n_rows, engine.limits.hard_rows)
    engine.resize_lasting(
        n_rows, max(n_rules, sizes.lasting_room(lasting.n_made, lasting.rule_limit))
    )


def prune_values(engine: Engine) -> None:
    """Drop the entries that have been seen least, say least, and have not come for longest."""
    state, values = engine.state, engine.state.values
    entries = values.entries[: values.n_entries]
    votes = np.abs(values.votes[np.arange(len(entries)), entries["label"]])
    idle = state.n_learned - entries["last_seen"]
    worth = entries["n_seen"] * (1 + VOTE_WORTH * votes) / (1 + idle / IDLE_SPAN)
    best_first = np.argsort(-worth.astype(np.float32), kind="stable")
    n_fitting = np.searchsorted(
        np.cumsum(entries["length"][best_first]), KEPT_SHARE * values.byte_limit
    )
    n_kept = min(int(KEPT_SHARE * values.entry_limit), int(n_fitting))
    drop_values(engine, best_first[n_kept:], spare_named=True)
    if len(values.entries) > 1.25 * values.entry_limit:  # more classes have lowered the limit
        resize_values(engine, max(values.entry_limit, values.n_entries), len(values.spellings))


def drop_values(engine: Engine, places: Longs, *, spare_named: bool = False) -> None:
    """Remove entries from the value table; with `spare_named`, none that a searched rule names."""
    values = engine.state.values
    n_entries, n_bytes = values.n_entries, values.n_bytes
    is_kept = np.ones(n_entries, np.int32)
    is_kept[places[places != NONE]] = False
    if spare_named:
        named = engine.find_values(named_codes(engine))[0]
        is_kept[named[named != NONE]] = True
        is_kept |= values.entries["is_banned"][:n_entries]
    calls.keep_values(engine.state.address, is_kept)
    values.entries[values.n_entries : n_entries] = 0
    values.votes[values.n_entries : n_entries] = 0
    values.spellings[values.n_bytes : n_bytes] = 0
    engine.state.revision += 1


def named_codes(engine: Engine) -> Longs:
    rules = engine.state.foreground.rules
    codes = [
        codes_of(rules, slot)[condition["first"] : condition["stop"]]
        for slot in np.flatnonzero(rules.n_conditions).tolist()
        for condition in rules.conditions[slot, : rules.n_conditions[slot]]
    ]
    for theory in engine.theories():
        is_in_use = np.arange(OTHER_BIN) >= OTHER_BIN - theory.n_categories[:, None]
        codes.append(theory.categories[:, :OTHER_BIN][is_in_use])
    return np.concatenate(codes)


def codes_of(rules: ExactRules, slot: int) -> Longs:
    """Return the codes of a rule's conditions, and maybe those of one that it dropped."""
    first, n_codes = (
        rules.first_code[slot],
        rules.conditions["stop"][slot, : rules.n_conditions[slot]].max(initial=0),
    )
    return rules.codes[first : first + n_codes]
