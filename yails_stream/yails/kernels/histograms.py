"""What a search reads: the sums of some examples' gains and weights, in each bin of a column."""

from __future__ import annotations

import numpy as np

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import add_pair
from yails_stream.yails.kernels.records import UNKNOWN_BIN, Ints, Sample, State


@small_kernel
def both(sample: Sample, example: int) -> complex:
    """Return an example's gain and weight as one complex number, so that both add at once."""
    return np.complex64(complex(sample.gains[example], sample.weights[example]))  # type: ignore[return-value]


@kernel
def fill(state: State, sample: Sample, listed: Ints, columns: Ints) -> None:
    """Add examples whose bins have been found. Each column must then be tallied."""
    starts, sums = state.bins.start, sample.sums
    for example in listed:
        found, pair = state.memory.bins[sample.rows[example]], both(sample, example)
        for column in columns:
            add_pair(sums, np.uint32(starts[np.uint32(column)]) + found[np.uint32(column)], pair)


@kernel
def tally(sample: Sample, start: int, stop: int) -> int:
    """Empty some bins. List those that were occupied, with the sums below each, and count them."""
    sums, occupied, n_found = sample.sums[start:stop], sample.occupied, 0
    for place in range(len(sums)):
        occupied[np.uint32(n_found)] = place
        n_found += sums[place].imag > 0
    total = np.complex64(0)
    for index in range(n_found):
        own = np.uint32(occupied[index])
        total += sums[own]
        sample.below[index + 1], sums[own] = total, 0
    return n_found


@small_kernel
def tally_column(state: State, sample: Sample, column: int) -> tuple[int, int, int]:
    """Return where a column's known values start among its occupied bins, where its numbers do, and
    where those end."""
    bins = state.bins
    n_found = tally(sample, bins.start[column], bins.start[column + 1])
    first_known = first_number = int(n_found > 0 and sample.occupied[0] == UNKNOWN_BIN)
    while first_number < n_found and sample.occupied[first_number] < bins.first_range[column]:
        first_number += 1
    return first_known, first_number, n_found
