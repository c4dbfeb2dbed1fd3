"""Take a whole table to the kernels: to learn it row by row, or to answer it on every core."""

from __future__ import annotations

import threading
from collections.abc import Iterable

import numba
import numpy as np

from yails_stream.data.columns import Indices
from yails_stream.data.frames import NO_LABEL, Table
from yails_stream.data.ordering import learning_order
from yails_stream.data.values import Label
from yails_stream.yails import columns, learning
from yails_stream.yails.engine import Engine
from yails_stream.yails.feed import TableFeed
from yails_stream.yails.guards import in_parallel, uninterrupted
from yails_stream.yails.kernels.answer import LABEL, NOTHING
from yails_stream.yails.kernels.records import Doubles
from yails_stream.yails.maintenance import run_tasks
from yails_stream.yails.reading.answers import AnsweredMany

MIN_ROWS_PER_THREAD = 1000
MAX_THREADS = 8
_NO_LABELS, _NO_WEIGHTS = np.empty(0, np.int64), np.empty(0)


class _Answers:
    """Where the kernels write each row's label and source, and its probabilities if wanted."""

    def __init__(
        self, engine: Engine, n_rows: int, with_probabilities: bool, coming: Iterable[Label] = ()
    ) -> None:
        self._engine = engine
        n_classes = len({*engine.classes, *coming}) if with_probabilities else 0
        self.answers = np.zeros((n_rows, 2), np.int64)
        self.probabilities = np.zeros((n_rows, n_classes))

    def put(self, row: int) -> None:
        """Write the answer that the engine's own query holds."""
        query = self._engine.query
        self.answers[row] = query.label, query.source
        n_classes = min(query.n_classes, self.probabilities.shape[1])
        self.probabilities[row, :n_classes] = query.probabilities[:n_classes]

    def result(self) -> AnsweredMany:
        probabilities = self.probabilities[:, : len(self._engine.classes)]
        return AnsweredMany(self.answers[:, 0], self.answers[:, 1], probabilities)


def predict_table(engine: Engine, table: Table, detail: int) -> AnsweredMany:
    if table.n_rows < MIN_ROWS_PER_THREAD and (found := _predict_at_once(engine, table, detail)):
        return found
    return uninterrupted(engine.lock, lambda: _predict_in_shares(engine, table, detail))


def _predict_at_once(engine: Engine, table: Table, detail: int) -> AnsweredMany | None:
    """One kernel call needs no guard against interrupts, which costs as much as a hundred rows.

    Return None if a row has too many tokens, or a signal handler has changed the model meanwhile.
    """
    with engine.lock:
        if engine.queries_promote:  # so no row may be asked twice
            return None
        revision, found = engine.state.revision, _Answers(engine, table.n_rows, detail > LABEL)
        table.check(engine.schema.vocabulary)
        feed = TableFeed(engine, table)
        batch, outputs = feed.batch(slice(0, table.n_rows)), (found.answers, found.probabilities)
        arguments = *engine.addresses, batch.address, 0, _NO_LABELS, _NO_WEIGHTS, *outputs, detail
        if engine.state.revision != revision:
            return None
        return found.result() if engine.calls.take_rows(*arguments, True) == table.n_rows else None


def _predict_in_shares(engine: Engine, table: Table, detail: int) -> AnsweredMany:
    table.check(engine.schema.vocabulary)
    feed, n_rows = TableFeed(engine, table), table.n_rows
    found = _Answers(engine, n_rows, detail > LABEL)
    # A promotion changes the answers that follow it, so those queries go in order.
    n_cores = 1 if engine.queries_promote else min(numba.config.NUMBA_NUM_THREADS, MAX_THREADS)
    n_threads = max(1, min(n_cores, n_rows // MIN_ROWS_PER_THREAD))

    def predict_share(thread: int) -> None:
        query, spare = engine.new_queries() if thread else (engine.query, engine.spare)
        for rows in feed.chunks(n_rows * thread // n_threads, n_rows * (thread + 1) // n_threads):
            batch, row = feed.batch(rows), 0
            outputs = found.answers[rows], found.probabilities[rows]
            while True:
                addresses = engine.addresses[0], query.address, spare.address, batch.address
                row = engine.calls.take_rows(
                    *addresses, row, _NO_LABELS, _NO_WEIGHTS, *outputs, detail, True
                )
                if row == rows.stop - rows.start:
                    break
                query, spare = engine.new_queries(2 * query.n_tokens)  # it had too many

    in_parallel(predict_share, n_threads)
    return found.result()


def learn_table(
    engine: Engine,
    table: Table,
    names: list[Label],
    labels: Indices,
    weights: Doubles,
    detail: int,
    stop: threading.Event,
) -> AnsweredMany:
    """Do as a loop would. `labels` index `names`; a row that has none is only answered.

    The caller holds the lock, and cannot be interrupted. Learning ends early once `stop` is set.
    """
    # With the label alone, each row is asked as by `predict_one`, which may promote.
    is_query = detail == LABEL
    weights = np.where(labels == NO_LABEL, 0.0, weights)
    _check_and_declare(engine, table, bool(weights.any()))
    # After the check, whose errors name the caller's rows; and never where rows are answered.
    if detail == NOTHING and (order := learning_order(labels)) is not None:
        table, labels, weights = table.take(order), labels[order], weights[order]
    run_tasks(engine)
    feed, found = TableFeed(engine, table), _Answers(engine, table.n_rows, detail > LABEL, names)
    for rows in feed.chunks(0, table.n_rows):
        row, n_rows, revision, n_known = 0, rows.stop - rows.start, None, None
        outputs = found.answers[rows], found.probabilities[rows]
        while row < n_rows and not stop.is_set():
            if revision != engine.schema.revision:
                feed.refresh()
                batch, revision = feed.batch(rows), feed.revision
            if n_known != len(engine.classes):
                indices = [engine.class_index.get(name, NO_LABEL) for name in names]
                own_labels, n_known = (
                    np.array([*indices, NO_LABEL])[labels[rows]],
                    len(engine.classes),
                )
            inputs = batch.address, row, own_labels, weights[rows]
            row = engine.calls.take_rows(*engine.addresses, *inputs, *outputs, detail, is_query)
            if engine.state.tasks:
                run_tasks(engine)
            elif row < n_rows:
                at = rows.start + row
                x = table.row(at)
                if detail:
                    learning.ask_anyhow(engine, x, detail, is_query, int)
                    found.put(at)
                if weights[at]:
                    learning.learn_anyhow(
                        engine, x, names[labels[at]], weights.item(at), NOTHING, int
                    )
                row += 1
    return found.result()


def _check_and_declare(engine: Engine, table: Table, learns: bool) -> None:
    vocabulary = engine.schema.vocabulary
    table.check(vocabulary)
    nominal = vocabulary.nominal
    if learns:
        table.declare_kinds(vocabulary)
    if vocabulary.nominal != nominal:
        columns.refresh(engine)
