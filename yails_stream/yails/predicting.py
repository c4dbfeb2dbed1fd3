"""Answer a whole table of queries, on every core where that pays."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from yails_stream.data import cells
from yails_stream.data.frames import Indices, Table, chunks
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.entries import calls
from yails_stream.yails.kernels.state import Work

MIN_ROWS_PER_THREAD = 1000
MAX_THREADS = 8


def predict_table(
    engine: Engine, table: Table, *, promote: bool, detailed: bool
) -> tuple[Indices, cells.Cells]:
    """Return each row's label index and, if `detailed`, its probabilities."""
    table.check(engine.vocabulary)
    answers = np.empty(table.n_rows, np.intp)
    probabilities = np.empty((table.n_rows, len(engine.classes) if detailed else 0))
    # A promotion changes the answers that follow it, so those queries go in order.
    n_cores = 1 if promote else min(os.cpu_count() or 1, MAX_THREADS)
    n_threads = max(1, min(n_cores, table.n_rows // MIN_ROWS_PER_THREAD))

    def predict_share(thread: int) -> None:
        work = Work(engine.sizes) if thread else engine.work
        start, stop = (table.n_rows * part // n_threads for part in (thread, thread + 1))
        for rows in chunks(start, stop, engine.state.n_features):
            encoded = table.encode(engine.vocabulary, rows)
            calls.predict_rows(
                engine.state.address,
                work.address,
                encoded,
                answers[rows],
                probabilities[rows],
                promote,
            )

    with ThreadPoolExecutor(MAX_THREADS) as pool:
        others = pool.map(predict_share, range(1, n_threads))
        predict_share(0)
        list(others)
    return answers, probabilities
