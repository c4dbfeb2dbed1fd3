"""Blank the values that `--unknown` names, in a file of any format."""

from collections.abc import Collection
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from yails_service.cli.reading.cells import Values, read_number
from yails_service.cli.reading.source import Source


class UnknownMarks:
    """A mark that is a number matches by value: -200 is also -200.0, and the cell -200,0."""

    def __init__(self, source: Source) -> None:
        numbers = {read_number(mark, source.decimal) for mark in source.unknown} - {None}
        self._numbers, self._texts = numbers, set(source.unknown)

    def holds(self, value: Any, known: Collection[str] = ()) -> bool:
        if isinstance(value, str):
            return value in self._texts and value not in known
        return type(value) in (int, float) and value in self._numbers

    def blanked(self, values: Values, known: Collection[str] = ()) -> Values:
        if not self._texts:
            return values
        if isinstance(values, list):
            return [None if self.holds(value, known) else value for value in values]
        kind = getattr(values.type, "value_type", values.type)  # a categorical's
        if pa.types.is_string(kind) or pa.types.is_large_string(kind):
            found = pc.is_in(values, pa.array(self._texts.difference(known), kind))
        elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            kind = kind if kind == pa.float32() else pa.float64()
            found = pc.is_in(values.cast(kind, safe=False), pa.array(self._numbers, kind))
        else:
            return values
        return pc.if_else(found, None, values) if found.true_count else values
