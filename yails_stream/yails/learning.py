"""Take examples in: check them, admit what is new in them, and hand them to the kernels."""

from __future__ import annotations

from typing import Any

import numpy as np

from yails_stream.data import cells
from yails_stream.data.frames import NO_LABEL, Indices, Table, chunks
from yails_stream.data.values import MAX_FEATURES, Features, Label, check_features, check_label
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.entries import calls

# Past this many features a name must come twice to get a column, so that ids never get one.
FREELY_ADMITTED = 64
MAX_WAITING = 2 * MAX_FEATURES
SWEEP_PERIOD = 256


def learn_one(engine: Engine, x: Features, y: Label, weight: float, promote: bool = False) -> int:
    """Learn an example, and return the index of the answer that the model gave before."""
    try:
        label = engine.class_index[y]
    except (KeyError, TypeError):
        y = check_label(y)
        label = engine.class_index.get(y, NO_LABEL)
    row = engine.vocabulary.encode_familiar(x) if weight else engine.vocabulary.encode(x)
    if row is None:
        row = _encode_unfamiliar(engine, check_features(x))
    if label == NO_LABEL and weight:
        label = len(engine.classes)
        engine.add_classes([y])
    return calls.learn_one(
        engine.state.address, engine.work.address, engine.spare.address, row, label, weight, promote
    )


def learn_table(
    engine: Engine,
    table: Table,
    names: list[Label],
    labels: Indices,
    weights: cells.Cells,
    promote: bool,
) -> Indices:
    """Do as a loop would. `labels` index `names`; a row that has none is only answered."""
    weights = np.where(labels == NO_LABEL, 0.0, weights)
    table.check(engine.vocabulary)
    if weights.any():
        table.declare_kinds(engine.vocabulary)
    labels = _register_classes(engine, names, labels, weights > 0)
    try:
        return _learn_rows(engine, table, labels, weights, promote)
    finally:
        engine.drop_unseen_classes()  # there are some only after an interrupt


def _learn_rows(
    engine: Engine, table: Table, labels: Indices, weights: cells.Cells, promote: bool
) -> Indices:
    """Take familiar rows in compiled runs, and each novel row between them by itself."""
    structs = engine.state.address, engine.work.address, engine.spare.address
    answers, start = np.empty(table.n_rows, np.intp), 0
    while start < table.n_rows:
        novel = _first_novel_row(engine, table, weights, start)
        for rows in chunks(start, novel, engine.state.n_features):
            encoded = table.encode(engine.vocabulary, rows, remember=True)
            calls.learn_rows(*structs, encoded, labels[rows], weights[rows], answers[rows], promote)
            _forget_categories(engine)
        if novel < table.n_rows:
            label = engine.classes[labels[novel]]
            answers[novel] = learn_one(engine, table.row(novel), label, weights[novel], promote)
        start = novel + 1
    return answers


def _register_classes(engine: Engine, names: list[Label], labels: Indices, learned: Any) -> Indices:
    """Add the classes of the rows that will be learned, in order; return the model's indices."""
    found, first_rows = np.unique(labels[learned], return_index=True)
    arriving = [names[index] for index in found[np.argsort(first_rows)].tolist()]
    engine.add_classes([name for name in arriving if name not in engine.class_index])
    indices = [engine.class_index.get(name, NO_LABEL) for name in names]
    return np.array([*indices, NO_LABEL], np.intp)[labels]


def _first_novel_row(engine: Engine, table: Table, weights: cells.Cells, start: int) -> int:
    """Find the next row that changes how rows are encoded: a new feature, or its first number."""
    vocabulary = engine.vocabulary
    columns = [vocabulary.columns.get(name) for name in table.columns]
    if None in columns or table.sparse.names:
        return next((row for row in range(start, table.n_rows) if weights[row]), table.n_rows)
    novel = np.zeros(table.n_rows - start, bool)
    for column, values in zip(columns, table.columns.values(), strict=True):
        if column is not None and vocabulary.awaits_number(column):
            novel |= values.holds_number()[start:]
    novel &= weights[start:] > 0
    return start + int(novel.argmax()) if novel.any() else table.n_rows


def _encode_unfamiliar(engine: Engine, values: dict[Any, Any]) -> bytes:
    vocabulary = engine.vocabulary
    vocabulary.check(values)
    _forget_categories(engine)
    if not vocabulary.columns.keys() >= values.keys():
        _admit_features(engine, values)
    for name, value in values.items():
        column = vocabulary.columns.get(name)
        if column is not None and vocabulary.observe(column, value):
            engine.reread_as_numbers(column)
    return vocabulary.encode_plain(values, remember=True)


def _admit_features(engine: Engine, values: dict[Any, Any]) -> None:
    state, waiting = engine.state, engine.waiting
    if state.n_learned - engine.last_sweep >= SWEEP_PERIOD:
        engine.forget_features()
        engine.last_sweep = state.n_learned
    # Sorted, so that nothing depends on the order of a dict.
    new = sorted(values.keys() - engine.vocabulary.columns.keys(), key=repr)
    roomy = state.n_features < FREELY_ADMITTED
    admitted = [name for name in new if roomy or name in waiting][: MAX_FEATURES - state.n_features]
    waiting.update(dict.fromkeys(new))
    for name in admitted:
        del waiting[name]
    if len(waiting) > 2 * MAX_WAITING:
        engine.waiting = dict.fromkeys(list(waiting)[-MAX_WAITING:])
    if admitted:
        engine.add_features(admitted)


def _forget_categories(engine: Engine) -> None:
    """Drop the spellings that nothing holds, seldom enough that it costs little per example."""
    if len(engine.vocabulary.categories) > engine.category_limit:
        held = engine.held_categories()
        engine.vocabulary.keep_categories(held)
        engine.category_limit = 2 * len(held) + len(engine.state.labels)
