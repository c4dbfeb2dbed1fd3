"""SQLite, where any column may hold any type, and dates are text."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from yails_stream.data.values import Category
from yails_stream.rules.conditions import Contains
from yails_stream.rules.literals import format_number
from yails_stream.rules.sql import words
from yails_stream.rules.sql.writer import Writer

_MOST_SAFE_DECIMALS = 4
_NESTED = 8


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

    def read_words(self, feature: Any, kind: type[Contains]) -> str:
        """SQLite's parser takes few nested calls, so each step of a recursion makes some."""
        x, replacements = self.column(feature), self.replacements(feature, kind)
        steps = [
            f"WHEN {n} THEN {self.replace_all('_text', replacements[start : start + _NESTED])}"
            for n, start in enumerate(range(0, len(replacements), _NESTED))
        ]
        folded = (
            f"(WITH RECURSIVE _folded(_step, _text) AS (SELECT 0, {x} UNION ALL SELECT _step + 1,"
            f" CASE _step {' '.join(steps)} END FROM _folded WHERE _step < {len(steps)})"
            f" SELECT _text FROM _folded WHERE _step = {len(steps)})"
        )
        text = f"CASE WHEN {_is_ascii(x)} THEN lower({x}) ELSE {folded if steps else x} END"
        return self.named(feature, f"' ' || {text} || ' '")

    def contains(self, condition: Contains) -> str:
        """SQLite cannot split a text, so `instr` turns most words away before a slow GLOB."""
        feature, word = condition.feature, self.string(words.spelling(condition))
        text = self._words_reading(feature, type(condition))
        before, after = (self._edge(feature, joining) for joining in words.joining(condition))
        return f"instr({text}, {word}) AND {text} GLOB '*' || {before} || {word} || {after} || '*'"

    def _edge(self, feature: Any, joining: str) -> str:
        if not joining:
            return "'?'"
        is_ascii = _is_ascii(self.column(feature))
        edge = f"CASE WHEN {is_ascii} THEN '{words.ASCII_EDGE}' ELSE '[^{joining}]' END"
        return self.named(f"not a letter of {feature}", edge)

    def number(self, number: float) -> str:
        if math.isinf(number):
            return "9e999" if number > 0 else "-9e999"
        if abs(number) < 1e11 and round(number, _MOST_SAFE_DECIMALS) == number:
            return format_number(float(number))
        # SQLite rounds twice as it reads a number, and can miss by one bit unless given 17 digits.
        return f"{number:.16e}"


def _is_ascii(text: str) -> str:
    return f"length({text}) = length(CAST({text} AS BLOB))"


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
