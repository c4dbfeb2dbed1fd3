"""DuckDB."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from yails_stream.rules.sql.typed import TypedWriter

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

    def typed_times(self, feature: Any) -> str:
        return " ".join(
            f"WHEN {self.has_type(feature, kind)}"
            f" THEN epoch_us(TRY_CAST({self.column(feature)} AS {kind}))"
            for kind in (_ZONED, "INTERVAL")
        )

    def microseconds(self, local_time: str) -> str:
        return f"epoch_us(TRY_CAST({local_time} AS TIMESTAMP))"
