"""Take learned rules, or values that they name, out of every table that holds them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from yails_stream.data.values import Label
from yails_stream.yails import binning, exact_form, storage, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import shared
from yails_stream.yails.kernels.records import DYNAMIC, NONE, Longs, Rules
from yails_stream.yails.kernels.scorecard.card import PINNED


def remove_slots(engine: Engine, rules: Rules, slots: Any) -> None:
    """The caller reindexes."""
    state = engine.state
    if rules is state.foreground.rules and len(slots):
        state.n_demotions += len(slots) * (state.redundancy == DYNAMIC)
        state.foreground_version += 1
    rules.n_conditions[slots] = 0
    if rules is state.pool:
        state.points.weights[slots] = state.points.squares[slots] = 0
    state.revision += 1


def remove_where(engine: Engine, find: Callable[[Rules], Any]) -> None:
    """Remove the learned rules that a function flags. The caller reindexes."""
    for rules in engine.learned_tables():
        remove_slots(engine, rules, np.flatnonzero(find(rules) & (rules.n_conditions > 0)))


def remove_banned(engine: Engine) -> None:
    """Dormant rules are compared when they come back."""
    state = engine.state
    for rules in (state.pool, state.foreground.rules) if engine.banned_rules else ():
        is_banned = np.empty(len(rules.label), np.int32)
        shared.find_banned(state.address, rules.address, is_banned)
        if rules is state.foreground.rules:
            is_banned[state.foreground.safe_until == PINNED] = False
        remove_slots(engine, rules, np.flatnonzero(is_banned))
    binning.reindex(engine)


def remove_class(engine: Engine, label: Label) -> None:
    """Take away a class that no example has had. The later ones move up."""
    state, gone = engine.state, engine.class_index[label]
    remove_where(engine, lambda rules: rules.label == gone)
    for struct in (each for own in engine.structs() for each in own.family()):
        for dimension in ("classes", "even classes", "class lanes"):
            for by_class in struct.along(dimension):
                by_class[gone:-1], by_class[-1] = by_class[gone + 1 :], 0
    labels = [state.memory.labels, state.values.entries["label"], state.hard["rival"]]
    for own in (*labels, *(rules.label for rules in engine.learned_tables())):
        own -= own >= max(gone, 1)
    del engine.classes[gone]
    engine.class_index = {each: index for index, each in enumerate(engine.classes)}
    state.n_classes = len(engine.classes)
    engine.set_limits()
    engine.refresh_classes()
    exact_form.compile_experts(engine)
    binning.reindex(engine)


def unname(engine: Engine, codes: Longs) -> int:
    """Let no learned rule and no bin name these values. Return how many rules did."""
    n_changed = 0
    for rules in engine.learned_tables():
        changed, emptied = tables.unlist(rules, codes)
        n_changed += len(changed)
        engine.note_reworded(rules, changed)
        remove_slots(engine, rules, emptied)
    columns, cells = binning.present_edges(engine)
    is_kept = ~np.isin(cells.view(np.int64), codes)
    binning.reindex(engine, (columns[is_kept], cells[is_kept]))
    return n_changed


def drop_tokens(engine: Engine, tokens: Any) -> None:
    """Take some values out of the rules, the examples that have them as tokens, and their table."""
    codes = np.asarray(tokens, np.int64)
    unname(engine, codes)
    rows = storage.read_memory(engine)
    is_kept = ~np.isin(rows["tokens"], codes)
    owners = np.repeat(np.arange(len(rows["labels"])), rows["token_counts"])
    counts = np.bincount(owners[is_kept], minlength=len(rows["labels"])).astype(np.int32)
    storage.write_memory(engine, rows | {"tokens": rows["tokens"][is_kept], "token_counts": counts})
    storage.drop_values(engine, engine.find_values(codes)[0])


def hide_rare(engine: Engine) -> None:
    """A feature has turned out to hold ids, so rules let go of its rare ones."""
    codes = np.unique(storage.named_codes(engine))
    places, may_show = engine.find_values(codes)
    unname(engine, codes[(places == NONE) | (may_show == 0)])
    engine.fit_foreground()
