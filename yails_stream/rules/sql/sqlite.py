"""SQLite, where any column may hold any type, and dates are text."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from yails_stream.data.values import DURATION, MOMENT
from yails_stream.rules.conditions import Contains
from yails_stream.rules.sql import words
from yails_stream.rules.sql.exact import ExactWriter
from yails_stream.rules.sql.writer import checked

_MOST_SAFE_DECIMALS = 4


class SQLiteWriter(ExactWriter):
    def column(self, feature: Any) -> str:
        # In double quotes, SQLite would take a column that does not exist for a string.
        return "`" + checked(str(feature)).replace("`", "``") + "`"

    def quantity(self, feature: Any, unit: str) -> str:
        x = self.column(feature)
        # Without this test, "n/a" is above every number, and "9" is above "10".
        cases = f"WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL)"
        if unit == MOMENT:
            cases += f" WHEN {x} GLOB '????-??-??*' THEN {_seconds(x)}"
        if unit == DURATION:
            on_first_day = f"'1970-01-01 ' || {x}"
            cases += f" WHEN {x} GLOB '??:??*' THEN {_seconds(on_first_day)}"
        return self.named(feature, f"CASE {cases} END")

    def members(self, feature: Any, value: Any) -> Iterator[tuple[str, str]]:
        if not isinstance(value, str):
            yield from super().members(feature, value)
        elif not any("\ud800" <= character <= "\udfff" for character in value):
            text = " || char(0) || ".join(map(self.literal, value.split("\0")))
            yield self.named(feature, f"{self.column(feature)} COLLATE BINARY"), text

    def is_known(self, feature: Any) -> str:
        return f"{self.column(feature)} IS NOT NULL"  # SQLite stores NaN as NULL

    def contains(self, condition: Contains) -> str:
        feature, x = condition.feature, self.column(condition.feature)
        text = f"replace({x}, '{words.DOTTED_I}', 'i ')"
        text = self.named(feature, f"' ' || {text} || ' '")
        edge = self.named("not a letter", self.literal(words.outside_words()))
        is_ascii = self.named(f"{feature} is ASCII", f"length({x}) = length(CAST({x} AS BLOB))")
        word, ascii_edge = words.any_case(condition.word), words.OUTSIDE_ASCII_WORDS
        # The class of every letter is slow, so it only confirms what the class of ASCII has found.
        confirmed = f"{text} GLOB '*' || {edge} || {self.literal(word)} || {edge} || '*'"
        found = f"{text} GLOB {self.literal(f'*{ascii_edge}{word}{ascii_edge}*')}"
        return f"{found} AND ({is_ascii} OR {confirmed})"

    def number(self, number: float) -> str:
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        if abs(number) < 1e11 and round(number, _MOST_SAFE_DECIMALS) == number:
            return super().number(number)
        # SQLite rounds twice as it reads a number, and can miss by one bit unless given 17 digits.
        return f"{number:.16e}"


def _seconds(text: str) -> str:
    """Read ISO text to the microsecond. SQLite's own functions round to milliseconds."""
    tail = f"substr({text}, 20)"
    whole = f"strftime('%s', substr({text}, 1, 19) || ltrim({tail}, '.0123456789'))"
    return f"({whole} * 1000000 + CAST(round(CAST('0' || {tail} AS REAL) * 1e6) AS INTEGER)) / 1e6"
