"""Some rows of a data file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from yails_service.cli.reading.cells import Values

_JSON_TYPES = (pa.float64(), pa.int64(), pa.string(), pa.large_string(), pa.bool_())


@dataclass
class Batch:
    """Rows as columns, or as objects where each row has keys of its own."""

    numbers: Sequence[int]  # of each row in the file, for messages
    labels: Values
    columns: dict[str, Values] = field(default_factory=dict)
    objects: list[dict[str, Any]] | None = None
    weights: Values | None = None
    kept: dict[str, Values] = field(default_factory=dict)
    times: Sequence[float] = ()  # in seconds, if the file is a log of events

    def __len__(self) -> int:
        return len(self.numbers)

    def rows(self) -> list[dict[str, Any]]:
        """Each row as a dict of JSON's values, which means what the columns do."""
        if self.objects is not None:
            return self.objects
        values = [_as_json(name, column) for name, column in self.columns.items()]
        rows = zip(*values, strict=True) if values else [()] * len(self)
        return [dict(zip(self.columns, row, strict=False)) for row in rows]

    def column(self, name: str) -> list[Any]:
        """One feature of `rows`, with None where it is absent."""
        if name in self.columns:
            return _as_json(name, self.columns[name])
        return [row.get(name) for row in self.rows()]

    def has_values(self) -> bool:
        values = (v for part in self.parts(100) for row in part.rows() for v in row.values())
        return any(value is not None and value == value for value in values)

    def parts(self, size: int) -> Iterator["Batch"]:
        """Cut the rows to learn into batches of at most this size."""
        return (self.take(slice(start, start + size)) for start in range(0, len(self), size))

    def take(self, rows: slice | list[int]) -> "Batch":
        """Some of the rows to learn."""

        def take(values: Any) -> Any:
            if values is None or not len(values):
                return values
            if isinstance(rows, slice):
                return values[rows]
            if isinstance(values, pa.Array):
                return values.take(pa.array(rows, pa.int64()))
            return [values[row] for row in rows]

        columns = {name: take(column) for name, column in self.columns.items()}
        objects, weights, times = take(self.objects), take(self.weights), take(self.times)
        return Batch(take(self.numbers), take(self.labels), columns, objects, weights, times=times)


def distinct(values: Values) -> list[Any]:
    return list(dict.fromkeys(values)) if isinstance(values, list) else as_list(values.unique())


def as_list(values: Values) -> list[Any]:
    return values if isinstance(values, list) else values.to_pylist()


def _as_json(name: str, column: Values) -> list[Any]:
    if isinstance(column, list) or column.type in _JSON_TYPES:
        return as_list(column)
    # The library is slow to import, and `send` needs it for nothing else.
    from yails_stream.data.columns import read_column
    from yails_stream.data.times import Moment, format_moment

    found = read_column(name, column, nominal=True)
    values = (found.value(row) for row in range(len(column)))
    return [format_moment(value) if isinstance(value, Moment) else value for value in values]
