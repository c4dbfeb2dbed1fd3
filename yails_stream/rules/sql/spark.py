"""Spark SQL."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from yails_stream.rules.sql.typed import TypedWriter
from yails_stream.rules.sql.words import Replacement

_IN_UTC = "map('timeZone', 'UTC', 'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS')"
_INTERVALS = ("interval day to second", "interval day")


class SparkWriter(TypedWriter):
    name_quote = "`"
    first_group = "$1"
    float_types = ("float", "double")
    date_types = ("date", "timestamp", "timestamp_ntz")

    def let(self, row: str, values: Mapping[str, str], result: str) -> str:
        # Spark interprets zip_with. It would compile a subquery or a `transform` as one Java
        # method, and run out of memory on thousands of rules.
        named = f"array(struct(\n{self.listing(values)}\n))"
        return f"zip_with({named}, array(0), ({row}, _unused) -> {result})[0]"

    def text(self, feature: Any) -> str:
        return f"CAST({self.column(feature)} AS STRING)"

    def matches(self, text: str, pattern: str, *, any_case: bool = False) -> str:
        whole = "(?i)" * any_case + rf"^({pattern})\z"
        return f"{text} RLIKE {self.string(whole)}"

    def typed_times(self, feature: Any) -> str:
        x, text = self.column(feature), self.text(feature)
        # A timestamp's own text is in the session's zone, where an hour may come twice.
        in_utc = f"substr(to_json(array({x}), {_IN_UTC}), 3, 26)"
        cases = [f"WHEN {self.has_type(feature, 'timestamp')} THEN {self.microseconds(in_utc)}"]
        for kind in _INTERVALS:
            length = f"CAST(TRY_CAST({text} AS {kind}) AS {_INTERVALS[0]})"
            cases.append(f"WHEN {self.has_type(feature, kind)} THEN {_microseconds(length)}")
        refusal = self.string(f"cast the column {feature} to {_INTERVALS[0].upper()}")
        cases.append(f"WHEN typeof({x}) LIKE 'interval%' THEN raise_error({refusal})")
        return " ".join(cases)

    def microseconds(self, local_time: str) -> str:
        # Unlike a subtraction, timestampdiff would follow the session's zone.
        start = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
        return _microseconds(f"TRY_CAST({local_time} AS TIMESTAMP_NTZ) - {start}")

    def replace(self, text: str, pattern: str, new: str) -> str:
        return f"regexp_replace({text}, {self.string(pattern)}, {self.string(new)})"

    def replace_all(self, text: str, replacements: Sequence[Replacement]) -> str:
        # Hundreds of nested calls would overflow the parser's stack.
        pairs = (f"array({self.string(old)}, {self.string(new)})" for old, new in replacements)
        step = "(_text, _pair) -> replace(_text, _pair[0], _pair[1])"
        return f"aggregate(array({', '.join(pairs)}), {text}, {step})" if replacements else text

    def beyond_ascii(self, pattern: str) -> str:
        return f"(?![0-9A-Za-z ]){pattern}"  # Java tries a class range by range

    def column(self, feature: Any) -> str:
        if "${" in str(feature):
            raise ValueError(f"Spark would take part of the name {feature!r} for a setting")
        return super().column(feature)

    def string(self, text: str) -> str:
        # Before parsing, Spark replaces ${name} with a setting, even within quotes.
        escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "$\\u007B")
        return f"'{escaped}'"


def _microseconds(interval: str) -> str:
    return f"CAST({interval} AS DECIMAL(20, 6)) * 1000000"
