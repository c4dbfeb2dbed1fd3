"""Rules as one SQL expression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sqlglot import Dialect

from yails_stream.rules.rule import Rule
from yails_stream.rules.sql.postgres import PostgresWriter
from yails_stream.rules.sql.sqlite import SQLiteWriter
from yails_stream.rules.sql.writer import Writer

_WRITERS = {"sqlite": SQLiteWriter, "postgres": PostgresWriter}


def first_match(rules: Sequence[Rule], results: Sequence[Any], dialect: str) -> str:
    """Return SQL for the result of the first rule that a row meets, or else the last result."""
    name = dialect.lower().replace("postgresql", "postgres")
    if not name or Dialect.get(name) is None:
        known = ", ".join(sorted(filter(None, Dialect.classes)))
        raise ValueError(f"{dialect!r} is not an SQL dialect; choose from {known}")
    return _WRITERS.get(name, Writer)(name).first_match(rules, results)
