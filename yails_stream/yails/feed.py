"""Hand a table to the kernels, a chunk of rows at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from yails_stream.data.columns import Coded, Column, read_column
from yails_stream.data.frames import Table
from yails_stream.yails.engine import Engine
from yails_stream.yails.kernels import atoms
from yails_stream.yails.kernels.calls import NAMES, shared
from yails_stream.yails.kernels.records import NONE, Batch, Longs
from yails_stream.yails.spelling import spell_name

CHUNK_ITEMS, MIN_CHUNK_ROWS = 1 << 16, 256


class TableFeed:
    """The atoms of a table's names and distinct values. They point into objects that it keeps."""

    def __init__(self, engine: Engine, table: Table) -> None:
        self._engine, self.table = engine, table
        self._used, self._sparse_names = np.unique(table.sparse.columns, return_inverse=True)
        self._names = [*table.columns, *(table.sparse.names[at] for at in self._used.tolist())]
        self._spelled_names = [spell_name(name) for name in self._names]
        self._name_atoms = self._read(NAMES, self._spelled_names)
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
        self._roles = [schema.roles.get(name, NONE) for name in self._spelled_names]
        for name, column in self._columns.items():
            if not isinstance(column, Coded) and name in schema.exact:
                column = self._columns[name] = read_column(name, column.numbers, nominal=True)
            role = schema.roles.get(name, NONE)
            manner = schema.reading(name), role >= 0 and schema.has_words(name)
            if isinstance(column, Coded) and self._settled.get(name, [None])[0] != manner:
                self._settled[name] = manner, *self._settle(name, role, column)
        found = [found for _, _, found in self._settled.values()]
        self._atoms = np.concatenate([np.empty((0, 3), np.int64), *found])
        self._first_atoms = dict(zip(self._settled, np.cumsum([0, *map(len, found)]), strict=False))

    def _settle(self, name: Any, role: int, column: Coded) -> tuple[list[Any], Longs]:
        schema = self._engine.schema
        found = self._read(role, column.values)
        # A declared feature that has no column yet would be read as an open one.
        is_refused = (found[:, 0] == atoms.REFUSED) | (role < 0 and name in schema.exact)
        settled = [
            schema.settle(name, column.values[at]) for at in np.flatnonzero(is_refused).tolist()
        ]
        found[is_refused] = self._read(NAMES, settled)
        return settled, found

    def _read(self, column: int, objects: Sequence[Any]) -> Longs:
        addresses = np.fromiter(map(id, objects), np.int64, len(objects))
        found = np.empty((len(objects), 3), np.int64)
        engine = self._engine
        shared.read_atoms(engine.state.address, engine.query.address, column, addresses, found)
        return found

    def chunks(self, start: int, stop: int) -> list[slice]:
        """Cut a range of rows into pieces whose items stay in the processor's cache."""
        width = len(self._columns) + len(self._sparse_names) // max(self.table.n_rows, 1) + 1
        step = max(CHUNK_ITEMS // width, MIN_CHUNK_ROWS)
        return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]

    def batch(self, rows: slice) -> Batch:
        n_rows, n_dense, sparse = rows.stop - rows.start, len(self._columns), self.table.sparse
        values = np.full((n_rows, n_dense), NONE, np.int32)
        numbers = np.zeros((n_rows, n_dense))
        for index, (name, column) in enumerate(self._columns.items()):
            self._fill(name, column, rows, values[:, index], numbers[:, index])
        names = np.tile(np.arange(n_dense, dtype=np.int32), n_rows)
        sparse_starts = sparse.starts[rows.start : rows.stop + 1]
        starts = np.arange(n_rows + 1) * n_dense + sparse_starts - sparse_starts[0]
        entries = slice(sparse_starts[0], sparse_starts[-1])
        if entries.stop > entries.start:  # each row's sparse items follow its dense ones
            after = np.repeat(np.arange(1, n_rows + 1) * n_dense, np.diff(sparse_starts))
            names = np.insert(names, after, n_dense + self._sparse_names[entries])
            values = np.insert(values.ravel(), after, NONE)
            numbers = np.insert(numbers.ravel(), after, sparse.numbers[entries])
        return Batch.of(
            starts=starts,
            names=names,
            values=values.ravel(),
            amounts=numbers.ravel(),
            columns=np.array(self._roles, np.int32),
            name_atoms=self._name_atoms,
            atoms=self._atoms,
        )

    def _fill(self, name: Any, column: Column, rows: slice, values: Any, numbers: Any) -> None:
        if isinstance(column, Coded):
            values[:] = column.indices[rows] + self._first_atoms[name]
        else:
            numbers[:] = column.numbers[rows]
