"""DuckDB."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from yails_stream.rules.sql.typed import TypedWriter
from yails_stream.rules.sql.words import Replacement

_ZONED = "TIMESTAMP WITH TIME ZONE"


class DuckDBWriter(TypedWriter):
    boolean_type = "BOOLEAN"
    float_types = ("FLOAT", "DOUBLE")
    date_types = ("DATE", "TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS", _ZONED)

    def let(self, row: str, values: Mapping[str, str], result: str) -> str:
        # A subquery would run once for values that a collation takes as equal.
        fields = ",\n".join(f"  {name} := {value}" for name, value in values.items())
        return f"([{result}\nFOR {row} IN [struct_pack(\n{fields}\n)]][1])"

    def text(self, feature: Any) -> str:
        return f"(CAST({self.column(feature)} AS VARCHAR) COLLATE C)"

    def matches(self, text: str, pattern: str, *, any_case: bool = False) -> str:
        return f"regexp_full_match({text}, {self.string('(?i)' * any_case + pattern)})"

    def replace_all(self, text: str, replacements: Sequence[Replacement]) -> str:
        # Nested calls would pass the limit on an expression's depth.
        pairs = (f"[{self.string(old)}, {self.string(new)}]" for old, new in replacements)
        step = "lambda _text, _pair: [replace(_text[1], _pair[1], _pair[2])]"
        return f"list_reduce([{', '.join([f'[{text}]', *pairs])}], {step})[1]"

    def typed_times(self, feature: Any) -> str:
        return " ".join(
            f"WHEN {self.has_type(feature, kind)}"
            f" THEN epoch_us(TRY_CAST({self.column(feature)} AS {kind}))"
            for kind in (_ZONED, "INTERVAL")
        )

    def microseconds(self, local_time: str) -> str:
        return f"epoch_us(TRY_CAST({local_time} AS TIMESTAMP))"
