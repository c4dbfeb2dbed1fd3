"""PostgreSQL, which has no cast that gives NULL instead of failing."""

from __future__ import annotations

from typing import Any

from yails_stream.rules.sql.typed import NUMBER, TypedWriter

_PLAIN_NUMBER = "-?[0-9]+[.]?[0-9]*"
_LONGEST_NUMBER = 5000
# Halfway from the largest double to the next power of two, and from 0 to the smallest double.
_OVERFLOW, _UNDERFLOW = "1.797693134862315807e308", "2.470328229206232721e-324"


class PostgresWriter(TypedWriter):
    most_columns = 1600
    double_type = "DOUBLE PRECISION"
    nul = None
    end_of_names = "OFFSET 0"  # or the planner would work a value out anew for each use
    float_types = ("float4", "float8", "numeric")
    date_types = ("date", "timestamp", "timestamptz")

    def text(self, feature: Any) -> str:
        # A cast follows the DateStyle, and gives an address a netmask that it does not print with.
        x, is_odd = self.column(feature), self.has_type(feature, *self.date_types, "inet")
        text = f"CASE WHEN {is_odd} THEN to_json({x}) #>> '{{}}' ELSE CAST({x} AS TEXT) END"
        return f'({text} COLLATE "C")'

    def has_type(self, feature: Any, *types: str) -> str:
        base_type = f"pg_typeof(COALESCE({self.column(feature)}, NULL))"  # of a domain too
        return f"{base_type} = ANY(CAST('{{{','.join(types)}}}' AS regtype[]))"

    def matches(self, text: str, pattern: str, *, any_case: bool = False) -> str:
        return f"{text} {'~*' if any_case else '~'} {self.string(f'^(?:{pattern})$')}"

    def numbers(self, feature: Any) -> str:
        text = self._cast_to_text(feature)
        # Text such as 12e4567 is too large for a double, and 12e456789 even for NUMERIC.
        bounded = self.replace(f"lower({text})", "(e[-+]?)0*[1-9][0-9]{4,}", r"\19999")
        rounded = (
            f"(SELECT CASE WHEN abs(n) > {_OVERFLOW} THEN sign(n) * {self.number(float('inf'))}"
            f" WHEN abs(n) < {_UNDERFLOW} THEN 0 ELSE {self.double('n')} END"
            f" FROM (SELECT CAST({bounded} AS NUMERIC) AS n) AS exact)"
        )
        is_number = self.matches(text, NUMBER, any_case=True)
        is_plain = f"{self.matches(text, _PLAIN_NUMBER)} AND length({text}) < 300"
        money = self.double(f"CAST(CAST({text} AS MONEY) AS NUMERIC)")
        return (
            f"WHEN {self.has_type(feature, 'money')} THEN {money}"
            f"\n    WHEN {is_plain} THEN {self.double(text)}"
            f"\n    WHEN {is_number} AND length({text}) < {_LONGEST_NUMBER} THEN {rounded}"
        )

    def typed_times(self, feature: Any) -> str:
        moment = f"CAST({self.text(feature)} AS TIMESTAMPTZ)"
        length = f"CAST({self._cast_to_text(feature)} AS INTERVAL)"
        # To psycopg a year has 365 days, and to EPOCH a quarter of a day more.
        seconds = f"EXTRACT(EPOCH FROM {length}) - 21600 * EXTRACT(YEAR FROM {length})"
        return (
            f"WHEN {self.has_type(feature, 'timestamptz')} THEN {_microseconds(moment)}"
            f" WHEN {self.has_type(feature, 'interval')} THEN ({seconds}) * 1000000"
        )

    def microseconds(self, local_time: str) -> str:
        return _microseconds(f"CAST({local_time} AS TIMESTAMP)")

    def extract(self, text: str, pattern: str) -> str:
        return f"COALESCE(substring({text} FROM {self.string(pattern)}), '')"

    def has_part(self, text: str, part: str) -> str:
        return f"strpos({text}, {part}) > 0"

    def string(self, text: str) -> str:
        # In a plain string, what a backslash means depends on a setting.
        quoted = super().string(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def _cast_to_text(self, feature: Any) -> str:
        return f'(CAST({self.column(feature)} AS TEXT) COLLATE "C")'


def _microseconds(moment: str) -> str:
    return f"EXTRACT(EPOCH FROM {moment}) * 1000000"
