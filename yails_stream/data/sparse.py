"""Columns that are mostly 0, such as word counts, held by row and never made dense."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.cells import Cells
from yails_stream.data.columns import Indices, to_cells
from yails_stream.data.values import Value

Entries = tuple[NDArray[Any], NDArray[Any]]  # of one column: rows, and the numbers in them


@dataclass(frozen=True)
class SparseColumns:
    """The entries that are not 0, in compressed rows. A 0 is an absent key, and a NaN is unknown.

    Row `r` has the entries `starts[r] : starts[r + 1]`, in order of column. Entry `i` gives the
    feature `names[columns[i]]` the value `numbers[i]`.
    """

    names: list[Any]
    starts: Indices
    columns: Indices
    numbers: Cells

    @classmethod
    def from_scipy(cls, names: Sequence[Any], matrix: Any) -> SparseColumns:
        rows = matrix.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        starts, columns = rows.indptr.astype(np.intp), rows.indices.astype(np.intp)
        return cls(list(names), starts, columns, to_cells(rows.data))

    @classmethod
    def from_columns(cls, n_rows: int, entries: Mapping[Any, Entries]) -> SparseColumns:
        if not entries:
            return cls([], np.zeros(n_rows + 1, np.intp), np.empty(0, np.intp), np.empty(0))
        row_parts, parts = zip(*entries.values(), strict=True)
        if len({part.dtype for part in parts}) > 1:  # joining would widen a float32
            parts = tuple(map(to_cells, parts))
        rows, numbers = np.concatenate(row_parts), to_cells(np.concatenate(parts))
        columns = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        kept = np.flatnonzero(numbers)
        kept = kept[np.argsort(rows[kept], kind="stable")]
        starts = np.searchsorted(rows[kept], np.arange(n_rows + 1))
        return cls(list(entries), starts, columns[kept], numbers[kept])

    def row(self, row: int) -> dict[Any, Value]:
        entries = slice(self.starts[row], self.starts[row + 1])
        pairs = zip(self.columns[entries].tolist(), self.numbers[entries].tolist(), strict=True)
        return {self.names[at]: number if number == number else None for at, number in pairs}

    def take(self, rows: Indices) -> SparseColumns:
        lengths = np.diff(self.starts)[rows]
        starts = np.concatenate([np.zeros(1, np.intp), np.cumsum(lengths)])
        entries = np.repeat(self.starts[rows] - starts[:-1], lengths) + np.arange(starts[-1])
        return SparseColumns(self.names, starts, self.columns[entries], self.numbers[entries])

    def entries(self, start: int, stop: int) -> tuple[Indices, Indices, Cells]:
        """Return the row, counted from `start`, the column and the number of each entry."""
        rows = np.repeat(np.arange(stop - start), np.diff(self.starts[start : stop + 1]))
        entries = slice(self.starts[start], self.starts[stop])
        return rows, self.columns[entries], self.numbers[entries]
