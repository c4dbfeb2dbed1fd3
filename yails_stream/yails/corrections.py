"""Correct the label of an example that was learned. It is still learned only once."""

from __future__ import annotations

from yails_stream.data.values import Features, Label, check_label
from yails_stream.errors import InputError
from yails_stream.yails import learning, storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.answer import LABEL
from yails_stream.yails.kernels.calls import calls
from yails_stream.yails.kernels.records import NONE


def relabel(engine: Engine, x: Features, old: Label, new: Label) -> bool:
    state, query, old, new = engine.state, engine.query, check_label(old), check_label(new)
    index = engine.class_index.get(old, NONE)
    if index == NONE or not state.classes.counts[index]:
        raise InputError("label", f"is {old!r}, which no example has been learned with")
    learning.ask_anyhow(engine, x, LABEL, False, int)  # which leaves its row in the query
    storage.make_room(engine)
    row = calls.find_example(state.address, query.address, index)
    # An example that was passed over then is the very kind that is worth keeping now.
    was_passed_over = state.n_learned > state.memory.n_added and state.classes.is_common[index]
    if old == new or (row == NONE and not was_passed_over):
        return row != NONE
    label = engine.count_in_class(new)
    addresses = state.address, query.address, engine.spare.address
    calls.correct(*addresses, row, index, label, engine.pool_gives_points)
    if not engine.pool_gives_points:
        engine.rebin_memory()
    return True
