"""Measure how much the rare examples of one id come together, as the frauds on a stolen card do.

A replayed example sees the counts of its whole burst, which no query ever did. So the model would
trust the ids, flag those whose bursts are over, and learn no rule for the start of the next.
"""

from __future__ import annotations

import numpy as np

from yails_stream.data.cells import is_category
from yails_stream.yails import storage
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels.records import Longs
from yails_stream.yails.kernels.scorecard.ids import N_BLOCKS

PRIOR_REPEATS = 20  # imaginary examples whose ids came again at any time


def measure(engine: Engine) -> None:
    """Time is counted in rare examples, so it does not matter when their labels came."""
    state, memory = engine.state, engine.state.memory
    id_columns = np.flatnonzero(state.columns["is_many_valued"][: state.n_columns])
    if not len(id_columns):
        return
    rows = storage.newest_first(memory)
    rows = rows[state.classes.is_common[memory.labels[rows]] == 0]
    blocks = np.arange(len(rows)) * N_BLOCKS // max(len(rows), 1)
    for column in id_columns:
        cells = memory.cells[rows, column]
        is_id = is_category(cells)
        state.columns["burstiness"][column] = _burstiness(
            cells.view(np.int64)[is_id], blocks[is_id]
        )


def _burstiness(codes: Longs, blocks: Longs) -> float:
    """Return the share of an example's repeats that are in its own block, beyond chance."""
    ids = np.unique(codes, return_inverse=True)[1]
    places = ids * N_BLOCKS + blocks
    n_repeats, n_near = np.bincount(ids)[ids] - 1, np.bincount(places)[places] - 1
    excess = n_near[n_repeats > 0] / n_repeats[n_repeats > 0] - 1 / N_BLOCKS
    return max(float(excess.sum()), 0.0) / (1 - 1 / N_BLOCKS) / (len(excess) + PRIOR_REPEATS)
