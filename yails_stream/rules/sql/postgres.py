"""PostgreSQL, where a query must be valid for its columns' types, which the rules do not know.

So each value is read through its text. That also makes a `real` mean its shortest decimal.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from yails_stream.data.values import DURATION, MOMENT
from yails_stream.rules.conditions import Contains
from yails_stream.rules.literals import Time
from yails_stream.rules.sql import words
from yails_stream.rules.sql.exact import ExactWriter
from yails_stream.rules.sql.writer import can_be_written

_NUMBER = "^ *[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf|infinity) *$"
_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_ZONE = "[T ].*(Z|[-+][0-9:]+)$"
_LENGTH_OF_TIME = "^(-?[0-9]+ days? ?)?([-+]?[0-9]+:[0-9:.]+)?$"


class PostgresWriter(ExactWriter):
    end_of_readings = "OFFSET 0"  # or the planner would work a reading out anew for each rule

    def results(self, results: Sequence[Any]) -> list[str]:
        written = super().results(results)
        if all(isinstance(result, float) for result in results):
            written[-1] = f"CAST({written[-1]} AS DOUBLE PRECISION)"  # and so is the whole CASE
        return written

    def quantity(self, feature: Any, unit: str) -> str:
        text = self._text(feature)
        cases = self._number_cases(feature, "DOUBLE PRECISION")
        if unit == MOMENT:
            iso = f"(to_json({self.column(feature)}) #>> '{{}}')"  # whatever the DateStyle
            cases += f" WHEN {iso} ~ '{_DATE}{_ZONE}' THEN {_seconds(iso, 'TIMESTAMPTZ')}"
            cases += f" WHEN {iso} ~ '{_DATE}($|[T ][0-9])' THEN {_seconds(iso, 'TIMESTAMP')}"
        if unit == DURATION:
            cases += f" WHEN {text} <> '' AND {text} ~ '{_LENGTH_OF_TIME}'"
            cases += f" THEN {_seconds(text, 'INTERVAL')}"
        return self.named(feature, f"CASE {cases} END")

    def members(self, feature: Any, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, Time):
            yield from super().members(feature, value)
        elif not isinstance(value, str):
            # As NUMERIC, a 64-bit code stays exact, and 3.00 is 3.
            exact = f"CASE {self._number_cases(feature, 'NUMERIC')} END"
            number = int(value) if isinstance(value, bool) else value
            yield self.named(feature, exact), self.literal(number)
        elif can_be_written(value):
            yield self.named(feature, self._text(feature)), self.literal(value)

    def is_known(self, feature: Any) -> str:
        x = self.column(feature)
        is_float = f"CAST(pg_typeof({x}) AS TEXT) IN ('real', 'double precision', 'numeric')"
        known = f"{x} IS NOT NULL AND NOT ({self._text(feature)} = 'NaN' AND {is_float})"
        return self.named(f"{feature} is known", known)

    def contains(self, condition: Contains) -> str:
        text = f"replace({self._text(condition.feature)}, '{words.DOTTED_I}', 'i ')"
        text = f"regexp_replace({text}, {self.literal(words.outside_words())}, ' ', 'g')"
        sigmas = f"'(?<=[^ ]){words.CAPITAL_SIGMA} ', '{words.FINAL_SIGMA} '"
        text = f"lower(regexp_replace(' ' || {text} || ' ', {sigmas}, 'g'))"
        text = self.named(condition.feature, text)
        # Under the collation "C", `lower` knows ASCII only. A pattern for each word would be slow:
        # the server keeps just 32 of them compiled.
        others = {
            capital: letter
            for letter in condition.word
            for capital in words.capitals(letter)
            if not capital.isascii()
        }
        if others:
            text = f"translate({text}, '{''.join(others)}', '{''.join(others.values())}')"
        return f"strpos({text}, {self.literal(f' {condition.word} ')}) > 0"

    def _number_cases(self, feature: Any, kind: str) -> str:
        """A boolean is 1 or 0. Unlike the text "true", it has no quotes in JSON."""
        text, json = self._text(feature), f"CAST(to_json({self.column(feature)}) AS TEXT)"
        return (
            f"WHEN {text} ~* '{_NUMBER}' THEN CAST({text} AS {kind})"
            f" WHEN {json} IN ('true', 'false') THEN CAST({text} = 'true' AS INTEGER)"
        )

    def _text(self, feature: Any) -> str:
        return f'CAST({self.column(feature)} AS TEXT) COLLATE "C"'


def _seconds(text: str, kind: str) -> str:
    return f"CAST(EXTRACT(EPOCH FROM CAST({text} AS {kind})) AS DOUBLE PRECISION)"
