"""The statements of a commit, compiled once by SQLAlchemy and run straight on the driver.

Through SQLAlchemy's own `execute`, a commit of events with ids takes from a third more processor
time to twice as much. In return, values are not converted, so these statements take and give only
numbers, text and bytes.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeVar

from sqlalchemy import ClauseElement, ColumnElement, Connection, Table, bindparam

Item = TypeVar("Item")

ROWS_PER_STATEMENT = 128


class Prepared:
    """A statement whose values are all given as `bindparam`s."""

    def __init__(self, statement: ClauseElement):
        self._statement = statement
        self._compiled: dict[str, Any] = {}

    def run(self, connection: Connection, values: Mapping[str, Any] | Sequence[Any]) -> Any:
        """Values go by name, or in the statement's own order. Returns the driver's cursor."""
        dialect = connection.dialect
        if dialect.name not in self._compiled:
            self._compiled[dialect.name] = self._statement.compile(dialect=dialect)
        compiled = self._compiled[dialect.name]
        if isinstance(values, dict):
            values = [values[name] for name in compiled.positiontup]
        return connection.connection.cursor().execute(compiled.string, values)


def for_keys(
    build: Callable[[ColumnElement[bool]], ClauseElement], column: ColumnElement[bytes]
) -> Callable[..., list[Any]]:
    """A function that runs `build(column IN keys)` for any number of keys, and gives the rows.

    It takes a connection, the keys, and then the statement's other values, in their order.
    """

    @cache
    def statement(size: int) -> Prepared:
        return Prepared(build(column.in_([bindparam(f"k{i}") for i in range(size)])))

    def run(connection: Connection, keys: Sequence[bytes], *values: object) -> list[Any]:
        rows: list[Any] = []
        for part in _in_parts(keys):
            cursor = statement(len(part)).run(connection, [*values, *part])
            rows += cursor.fetchall() if cursor.description else []
        return rows

    return run


def insert_rows(connection: Connection, table: Table, rows: Sequence[Sequence[Any]]) -> None:
    """Each row holds a value for every column, in the table's order."""
    for part in _in_parts(rows):
        _insert(table, len(part)).run(connection, list(chain.from_iterable(part)))


@cache
def _insert(table: Table, size: int) -> Prepared:
    rows: list[dict[str, Any]] = [
        {c.name: bindparam(f"{c.name}{i}") for c in table.columns} for i in range(size)
    ]
    return Prepared(table.insert().values(rows))


def _in_parts(items: Sequence[Item]) -> Iterator[Sequence[Item]]:
    """Long lists are cut at powers of two, so that few statements serve all lengths."""
    start = 0
    while left := len(items) - start:
        size = left if left <= 32 else min(1 << (left.bit_length() - 1), ROWS_PER_STATEMENT)
        yield items[start : start + size]
        start += size
