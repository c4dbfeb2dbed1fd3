"""Tell a batch that is grouped by class, such as a sorted file, from a stream in order of time.

An online learner takes a long run of one class for a drift, so such a batch is interleaved.
"""

from __future__ import annotations

import numpy as np

from yails_stream.data.columns import Indices

MAX_FILES = 4  # grouped files that may have been joined into one batch
# Real streams have runs too, so a file must be long, and longer still if its runs are short.
MIN_FILE_ROWS, LONG_RUN, MIN_FILE_ROWS_IN_SHORT_RUNS = 128, 25, 400
MIN_MISSING_RUNS = 8  # a few rows of a rare class can be neighbours by chance


def learning_order(labels: Indices) -> Indices | None:
    """Return the rows in the order in which to learn them, or None to keep the order as it is.

    `labels` has each row's class as an index from 0. Each class keeps its own order, and the
    classes first come in the order in which they did.
    """
    if len(labels) < MIN_FILE_ROWS or not _is_grouped(labels):
        return None
    counts, by_class = np.bincount(labels), np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels))
    ranks[by_class] = np.arange(len(labels)) - np.repeat(np.cumsum(counts) - counts, counts)
    # Each row falls at random within its even share of the batch, so classes come in no cycle.
    # NumPy never changes the numbers of a RandomState, as it may those of a Generator.
    places = (ranks + np.random.RandomState(0).random_sample(len(labels))) / counts[labels]
    return np.argsort(np.where(ranks > 0, places, 0.0), kind="stable")


def _is_grouped(labels: Indices) -> bool:
    runs = labels[np.flatnonzero(np.diff(labels, prepend=-1))]
    n_rows, counts = len(labels), np.bincount(labels)
    n_runs_if_shuffled = 1 + n_rows - counts @ counts / n_rows
    if 2 * len(runs) + MIN_MISSING_RUNS > n_runs_if_shuffled:
        return False
    needed = MIN_FILE_ROWS if n_rows >= LONG_RUN * len(runs) else MIN_FILE_ROWS_IN_SHORT_RUNS
    return _fits_in_files(runs, min(MAX_FILES, n_rows // needed))


def _fits_in_files(runs: Indices, n_files: int) -> bool:
    """Tell whether the runs can be cut into so many parts, with no class twice in one."""
    seen: set[int] = set()
    for label in runs:
        if label in seen:
            seen, n_files = set(), n_files - 1
        if not n_files:
            return False
        seen.add(label)
    return True
