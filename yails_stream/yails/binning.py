"""Choose the bins anew as the stream moves, and keep the pool's index on them true."""

from __future__ import annotations

import numpy as np

from yails_stream.data import cells
from yails_stream.yails import storage, tables
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.calls import shared
from yails_stream.yails.kernels.records import BASE, BETWEEN, Doubles, Ints, Longs

N_LATEST, N_OLDER = 1024, 512  # examples that the bins are chosen on, beside the hard ones

Edges = tuple[Longs, Doubles]  # columns, and a category or a cut of each


def rebin(engine: Engine) -> None:
    """Fit the bins to a sample of the memory. No rule changes."""
    state, bins, memory = engine.state, engine.state.bins, engine.state.memory
    older = np.arange(N_LATEST, memory.n_rows, memory.n_rows // N_OLDER + 1)
    hard = memory.n_added - 1 - state.hard["number"][: state.n_hard]
    ages = np.unique(np.r_[: min(N_LATEST, memory.n_rows), older, hard[hard < memory.n_rows]])
    sample = memory.cells[storage.rows_at(memory, ages), : state.n_columns].T.copy()
    codes = np.sort(sample.view(np.int64))
    sample.sort()

    room = len(bins.cells) + state.n_columns * (len(ages) + 3)
    chosen, sources = np.empty(room), np.empty(room, np.int32)
    bounds = np.zeros((state.n_columns + 1, 2), np.int32)
    shared.choose_bins(state.address, engine.n_cuts, sample, codes, chosen, sources, bounds)
    refusing = bins.refusing[sources[: bounds[-1, 0]]]
    _lay_out(engine, chosen[: len(refusing)], bounds[:, 0], bounds[:, 1])
    bins.refusing[...] = refusing


def present_edges(engine: Engine) -> Edges:
    bins = engine.state.bins
    columns = np.searchsorted(
        bins.start[1 : engine.state.n_columns + 1], np.arange(len(bins.cells)), "right"
    )
    return columns, bins.cells.copy()


def reindex(engine: Engine, edges: Edges | None = None) -> None:
    """Index the pool anew, on the present bins or on these, and on any that its rules need."""
    state, pool = engine.state, engine.state.pool
    conditions = pool.conditions[tables.in_use(pool)]
    ranges, (codes, _, listing) = (
        conditions[conditions["test"] == BETWEEN],
        tables.listed_codes(pool),
    )
    bounded = ranges[ranges["lower"] > -np.inf]
    with np.errstate(over="ignore"):  # below the lowest number is -inf
        just_below = np.nextafter(bounded["lower"], -np.inf)
    always = [cells.UNKNOWN, cells.to_cell(cells.CATEGORY_TAG), np.inf]
    parts = [
        present_edges(engine) if edges is None else edges,
        (np.repeat(np.arange(state.n_columns), len(always)), np.tile(always, state.n_columns)),
        (ranges["column"], ranges["upper"]),
        (bounded["column"], just_below),
        (listing, codes.view(np.float64)),
    ]
    columns, found = (np.concatenate(each) for each in zip(*parts, strict=True))
    is_number = found == found
    found[found == 0] = 0.0  # and not -0.0
    keys = np.where(is_number, 0, found.view(np.int64)), np.where(is_number, found, 0)
    order = np.lexsort((*keys, is_number, columns))
    columns, found = columns[order], found[order]
    is_first = np.ones(len(found), bool)
    is_first[1:] = (np.diff(columns) != 0) | (np.diff(found.view(np.int64)) != 0)
    columns, found = columns[is_first], found[is_first]

    starts = np.searchsorted(columns, np.arange(state.n_columns + 1))
    _lay_out(engine, found, starts, np.bincount(columns[found != found], minlength=len(starts)))
    state.bins.refusing[...] = state.bins.in_use[...] = 0
    state.bins.in_use[0] = 1 << BASE
    shared.index_pool(state.address)


def _lay_out(
    engine: Engine, found: Doubles, starts: Ints | Longs, first_ranges: Ints | Longs
) -> None:
    state, bins = engine.state, engine.state.bins
    bins.resize({"bins": len(found)})
    state.search.resize({"bins and spare": len(found) + 1})
    bins.cells[:] = found
    bins.start[: len(starts)], bins.first_range[: len(starts)] = starts, first_ranges
    engine.rebin_memory()
    state.revision += 1
