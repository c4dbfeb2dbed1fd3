"""Hand a table to the kernels, a chunk of rows at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from yails_stream.data.columns import Coded, Indices, read_column
from yails_stream.data.frames import Table
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels import scalars
from yails_stream.yails.kernels.calls import NAMES, shared
from yails_stream.yails.kernels.records import NONE, Batch, Longs
from yails_stream.yails.spelling import spell_name

CHUNK_ITEMS, MIN_CHUNK_ROWS = 1 << 16, 256
_NO_SCALARS = np.empty((0, 3), np.int64)


class TableFeed:
    """The scalars of a table's names and distinct values. They point into objects that it keeps."""

    def __init__(self, engine: Engine, table: Table) -> None:
        self._engine, self.table = engine, table
        used, self._sparse_names = _renumbered(table.sparse.columns)
        self._names = [*table.columns, *(table.sparse.names[at] for at in used.tolist())]
        self._spelled_names = [spell_name(name) for name in self._names]
        self._name_scalars = self._read(NAMES, self._spelled_names)
        self._columns = dict(table.columns)
        self._settled: dict[Any, tuple[Any, list[Any], Longs]] = {}
        self.revision = NONE
        self.refresh()

    def refresh(self) -> None:
        """Follow the model's features, where they have changed."""
        schema = self._engine.schema
        if self.revision == schema.revision:
            return
        self.revision = schema.revision
        self._roles = np.array([schema.roles.get(name, NONE) for name in self._names], np.int64)
        found, n_scalars, first_scalars = [_NO_SCALARS], 0, []
        exact = schema.exact
        for name, column in self._columns.items():
            if not isinstance(column, Coded) and name in exact:
                column = self._columns[name] = read_column(name, column.numbers, nominal=True)
            first_scalars.append(n_scalars if isinstance(column, Coded) else NONE)
            if isinstance(column, Coded):
                found.append(self._scalars_of(name, column))
                n_scalars += len(found[-1])
        self._scalars = np.concatenate(found)
        self._first_scalars = np.array(first_scalars, np.int64)

    def _scalars_of(self, name: Any, column: Coded) -> Longs:
        schema = self._engine.schema
        role = schema.roles.get(name, NONE)
        manner = schema.reading(name), role >= 0 and schema.has_words(name)
        if self._settled.get(name, [None])[0] != manner:
            self._settled[name] = manner, *self._settle(name, role, column)
        return self._settled[name][2]

    def _settle(self, name: Any, role: int, column: Coded) -> tuple[list[Any], Longs]:
        schema = self._engine.schema
        found = self._read(role, column.values)
        # A declared feature that has no column yet would be read as an open one.
        is_refused = (found[:, 0] == scalars.REFUSED) | (role < 0 and name in schema.exact)
        settled = [
            schema.settle(name, column.values[at]) for at in np.flatnonzero(is_refused).tolist()
        ]
        found[is_refused] = self._read(NAMES, settled)
        return settled, found

    def _read(self, column: int, objects: Sequence[Any]) -> Longs:
        addresses = np.fromiter(map(id, objects), np.int64, len(objects))
        found = np.empty((len(objects), 3), np.int64)
        engine = self._engine
        shared.read_scalars(engine.state.address, engine.query.address, column, addresses, found)
        return found

    def chunks(self, start: int, stop: int) -> list[slice]:
        """Cut a range of rows into pieces whose items stay in the processor's cache."""
        width = len(self._columns) + len(self._sparse_names) // max(self.table.n_rows, 1) + 1
        step = max(CHUNK_ITEMS // width, MIN_CHUNK_ROWS)
        return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]

    def batch(self, rows: slice) -> Batch:
        dense = [
            column.indices[rows] if isinstance(column, Coded) else column.numbers[rows]
            for column in self._columns.values()
        ]
        return Batch.of(
            columns=self._roles,
            name_scalars=self._name_scalars,
            dense=np.array(dense, np.float64).reshape(len(dense), rows.stop - rows.start),
            first_scalars=self._first_scalars,
            scalars=self._scalars,
            starts=self.table.sparse.starts[rows.start : rows.stop + 1],
            names=self._sparse_names,
            amounts=self.table.sparse.numbers,
        )


def _renumbered(columns: Indices) -> tuple[Indices, Indices]:
    """Return the columns that are used, and each entry's place among those."""
    return np.unique(columns, return_inverse=True) if len(columns) else (columns, columns)
