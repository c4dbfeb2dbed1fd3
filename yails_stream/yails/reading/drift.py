"""Compare some rows with the examples that a model remembers, feature by feature."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from yails_stream.data import cells
from yails_stream.data.cells import Cells
from yails_stream.data.values import Features
from yails_stream.yails import learning, storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.answer import LABEL
from yails_stream.yails.kernels.records import Doubles, Longs

N_RANGES = 10
MIN_CATEGORY_SHARE = 0.02  # rarer ones share a bin, or ids would always seem to have drifted
SMOOTHING = 0.5  # rows added to each bin, which keeps an empty one's logarithm finite
MAX_CELLS, MIN_EXAMPLES = 500_000, 1000  # a wide model is compared with a sample of its memory
UNKNOWN_BIN, OTHER_BIN, FIRST_CATEGORY_BIN = range(3)


class Drift(NamedTuple):
    """`drift` is the population stability index: the sum over bins of (p - q) log(p / q)."""

    name: Any
    drift: float
    unknown_share: float
    learned_unknown_share: float


def measure(engine: Engine, rows: Iterable[Features]) -> list[Drift]:
    memory, names = engine.state.memory, engine.schema.vocabulary.names

    def read() -> Cells:
        return engine.query.cells[: len(names)].copy()

    given = np.array([learning.ask(engine, x, LABEL, False, read) for x in rows])
    if not (given.size and memory.n_rows):
        return []
    n_examples = max(MAX_CELLS // len(names), MIN_EXAMPLES)
    sample = storage.newest_first(memory)[:: 1 + (memory.n_rows - 1) // n_examples]
    weights = memory.stands_for[sample].astype(float)
    weights /= weights.sum()
    return [
        _compare(name, given[:, column].copy(), memory.cells[sample, column], weights)
        for column, name in enumerate(names)
    ]


def _compare(name: Any, given: Cells, learned: Cells, weights: Doubles) -> Drift:
    categories, edges = _common_categories(learned, weights), _deciles(learned, weights)
    n_bins = FIRST_CATEGORY_BIN + len(categories) + 2 * len(edges) + 1
    p = np.bincount(_bins(given, categories, edges), minlength=n_bins) / len(given)
    q = np.bincount(_bins(learned, categories, edges), weights, n_bins)
    floor = SMOOTHING / min(len(given), len(learned))
    drift = (p - q) @ np.log((p + floor) / (q + floor))
    return Drift(name, float(drift), p.item(UNKNOWN_BIN), min(q.item(UNKNOWN_BIN), 1.0))


def _common_categories(learned: Cells, weights: Doubles) -> Longs:
    is_category = cells.is_category(learned)
    codes, owners = np.unique(learned[is_category].view(np.int64), return_inverse=True)
    return codes[np.bincount(owners, weights[is_category]) >= MIN_CATEGORY_SHARE]


def _deciles(learned: Cells, weights: Doubles) -> Doubles:
    order = np.argsort(learned)[: np.count_nonzero(~np.isnan(learned))]  # NaN sorts last
    if not len(order):
        return np.zeros(0)
    running = np.cumsum(weights[order])
    return learned[order[running.searchsorted(running[-1] * np.arange(1, N_RANGES) / N_RANGES)]]


def _bins(column: Cells, categories: Longs, edges: Doubles) -> Longs:
    codes = column.view(np.int64)
    listed = FIRST_CATEGORY_BIN + categories.searchsorted(codes)
    # Each edge has a bin of its own, so that a feature that was constant can drift either way.
    ranges = edges.searchsorted(column, "left") + edges.searchsorted(column, "right")
    return np.select(
        [~np.isnan(column), np.isin(codes, categories), cells.is_category(column)],
        [FIRST_CATEGORY_BIN + len(categories) + ranges, listed, OTHER_BIN],
        UNKNOWN_BIN,
    )
