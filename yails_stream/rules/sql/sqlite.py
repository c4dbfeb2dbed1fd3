"""SQLite, where any column may hold any type, and dates are text."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import Any

from yails_stream.data.values import Category
from yails_stream.rules.conditions import Contains
from yails_stream.rules.literals import format_number
from yails_stream.rules.sql import words
from yails_stream.rules.sql.writer import Writer

_MOST_SAFE_DECIMALS = 4


class SQLiteWriter(Writer):
    most_columns = 2000
    name_quote = "`"  # in double quotes, a column that does not exist would be taken for a string
    nul = "char(0)"
    least_name, greatest_name = "min", "max"

    def quantity(self, feature: Any) -> str:
        x = self.column(feature)
        day = f"substr({x}, 1, 10)"
        # SQLite would take 30 February for a day in March.
        is_moment = (
            f"{x} GLOB '????-??-??*' AND date({day}, '+0 days') = {day} AND {day} >= '0001' AND"
            f" (length({x}) = 10 OR {x} GLOB '??????????[T ]*' AND {_is_clock(f'substr({x}, 12)')})"
        )
        zone = f"ltrim({x}, ':.0123456789')"  # which a time of day ignores
        on_first_day = f"'1970-01-01 ' || substr({x}, 1, length({x}) - length({zone}))"
        cases = [
            # Without this test, "n/a" is above every number, and "9" is above "10".
            f"WHEN {x} = CAST({x} AS NUMERIC) THEN CAST({x} AS REAL)",
            f"WHEN lower({x}) IN ('inf', '+inf', 'infinity', '+infinity') THEN 9e999",
            f"WHEN lower({x}) IN ('-inf', '-infinity') THEN -9e999",
            f"WHEN {is_moment} THEN {_seconds(x)}",
            f"WHEN {_is_clock(x)} THEN {_seconds(on_first_day)}",
        ]
        return self.named(feature, "\n    ".join(["CASE", *cases, "END"]))

    def members(self, feature: Any, value: Category) -> Iterator[tuple[str, str]]:
        yield self.named(feature, f"{self.column(feature)} COLLATE BINARY"), self.literal(value)

    def is_known(self, feature: Any) -> str:
        return f"{self.column(feature)} IS NOT NULL"  # SQLite stores NaN as NULL

    def contains(self, condition: Contains) -> str:
        """SQLite cannot split a text, so `instr` turns most words away before a slow GLOB."""
        feature, x = condition.feature, self.column(condition.feature)
        # These are the only other letters whose lower case is in ASCII.
        text = f"replace(replace({x}, '{words.DOTTED_I}', 'i '), '{words.KELVIN}', 'k')"
        text = self.named(feature, f"' ' || lower({text}) || ' '")
        is_ascii = f"length({x}) = length(CAST({x} AS BLOB))"
        edge = f"CASE WHEN {is_ascii} THEN '[^0-9_a-z]' ELSE '{words.outside_words()}' END"
        edge = self.named(f"not a letter of {feature}", edge)
        part = max(re.findall("[0-9_a-z]*", condition.word), key=len)
        word = condition.word if condition.word.isascii() else words.any_case(condition.word)
        found = f"{text} GLOB '*' || {edge} || {self.string(word)} || {edge} || '*'"
        return f"instr({text}, {self.string(part)}) AND {found}"

    def number(self, number: float) -> str:
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        if abs(number) < 1e11 and round(number, _MOST_SAFE_DECIMALS) == number:
            return format_number(float(number))
        # SQLite rounds twice as it reads a number, and can miss by one bit unless given 17 digits.
        return f"{number:.16e}"


def _is_clock(text: str) -> str:
    """SQLite's own `time` also takes 24:00, stray spaces, and more."""
    return (
        f"{text} GLOB '??:??*' AND substr({text}, 1, 2) < '24' AND time({text}) IS NOT NULL"
        f" AND replace(replace({text}, ' +', '+'), ' -', '-') NOT GLOB '*[^-+:.0-9Z]*'"
    )


def _seconds(text: str) -> str:
    """Read ISO text to the microsecond. SQLite's own functions round to milliseconds."""
    tail = f"substr({text}, 20)"
    whole = f"strftime('%s', substr({text}, 1, 19) || ltrim({tail}, '.0123456789'))"
    fraction = f"CAST('0' || substr({text}, 20, 7) AS REAL)"
    return f"({whole} * 1000000 + CAST(round({fraction} * 1e6) AS INTEGER)) / 1e6"
