"""Conditions, names and literals, as far as the dialects agree.

A rule does not know its columns' types, so it tests readings: expressions that read a column of
any type as the library reads a value. They are long, so each is named once, below the rules.
No condition but `is unknown` is ever true of a NULL, and CASE takes a NULL test as false.
"""

from __future__ import annotations

import abc
import functools
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from yails_stream.data.values import DURATION, MOMENT, NUMBER, Category, unit_of
from yails_stream.rules.conditions import Condition, Contains, Interval, Known, ValueSet
from yails_stream.rules.literals import Time, format_date, format_duration, format_number
from yails_stream.rules.rule import Rule
from yails_stream.rules.sql import words

_GROUP = 50
_SURROGATE = re.compile("[\ud800-\udfff]")


def grouped(items: Sequence[str], join: Callable[[Sequence[str]], str]) -> str:
    """Join in nested groups: engines limit an expression's depth, and a function's arguments."""
    while len(items) > _GROUP:
        items = [join(items[start : start + _GROUP]) for start in range(0, len(items), _GROUP)]
    return join(items)


class Writer(abc.ABC):
    most_columns: float = math.inf
    name_quote = '"'
    double_type = "DOUBLE"
    nul: str | None = "chr(0)"  # None if the engine's text cannot hold one
    end_of_names = ""
    least_name, greatest_name = "least", "greatest"

    def __init__(self, rules: Sequence[Rule]) -> None:
        self.rules = rules
        self._readings: dict[str, str] = {}
        self._words_reading = functools.cache(self.read_words)

    # What depends on how an engine holds values

    @abc.abstractmethod
    def quantity(self, feature: Any) -> str:
        """Return the reading as a number, in seconds for a date or a time, or else NULL."""

    @abc.abstractmethod
    def members(self, feature: Any, value: Category) -> Iterator[tuple[str, str]]:
        """Yield each reading to compare with a listed value other than a time, and its literal."""

    @abc.abstractmethod
    def is_known(self, feature: Any) -> str:
        """Return a test that is never NULL itself."""

    @abc.abstractmethod
    def read_words(self, feature: Any, kind: type[Contains]) -> str:
        """Return the reading of a text, folded as far as the rules can tell."""

    @abc.abstractmethod
    def contains(self, condition: Contains) -> str:
        """Return a test for the word, which is NULL for an unknown text."""

    def replacements(self, feature: Any, kind: type[Contains]) -> list[words.Replacement]:
        conditions = (each for rule in self.rules for each in rule.conditions)
        own = [each for each in conditions if isinstance(each, kind) and each.feature == feature]
        return words.replacements([each for each in own if type(each) is kind])

    def replace_all(self, text: str, replacements: Sequence[words.Replacement]) -> str:
        for old, new in replacements:
            text = f"replace({text}, {self.string(old)}, {self.string(new)})"
        return text

    # Conditions

    def rule(self, rule: Rule) -> str:
        tests = [self._condition(condition) for condition in rule.conditions]
        return grouped(tests or ["1 = 1"], lambda group: f"({' AND '.join(group)})")

    def _condition(self, condition: Condition) -> str:
        if isinstance(condition, Interval):
            return self._interval(condition)
        if isinstance(condition, ValueSet):
            return self._value_set(condition)
        if isinstance(condition, Known):
            found = self.is_known(condition.feature)
        else:
            found = self.contains(condition)
        return f"NOT ({found})" if condition.negated else found

    def _interval(self, interval: Interval) -> str:
        number = self.quantity(interval.feature)
        sides = (
            (interval.lower, ">=" if interval.includes_lower else ">"),
            (interval.upper, "<=" if interval.includes_upper else "<"),
        )
        tests = [
            f"{number} {sign} {self._bound(bound, interval.unit)}"
            for bound, sign in sides
            if bound is not None
        ]
        return " AND ".join(tests) or f"{number} IS NOT NULL"

    def _value_set(self, condition: ValueSet) -> str:
        feature = condition.feature
        lists: dict[str, list[str]] = {}
        for value in condition.values:
            if isinstance(value, Time):
                bound = self._bound(value, unit_of(value) or NUMBER)
                lists.setdefault(self.quantity(feature), []).append(bound)
            elif not isinstance(value, str) or self._can_hold(value):
                for reading, literal in self.members(feature, value):
                    lists.setdefault(reading, []).append(literal)
        tests = [
            f"{reading} = {items[0]}" if len(items) == 1 else f"{reading} IN ({', '.join(items)})"
            for reading, items in lists.items()
        ]
        listed = " OR ".join(tests) or "1 = 0"
        if condition.negated:
            # A reading is NULL for a known value of another kind, which is not listed either.
            return f"{self.is_known(feature)} AND ({listed}) IS NOT TRUE"
        return f"({listed})" if len(tests) > 1 else listed

    def _bound(self, bound: float, unit: str) -> str:
        if unit not in (MOMENT, DURATION):
            return self.number(bound)
        printed = format_date(bound) if unit == MOMENT else format_duration(bound)
        return f"{self.number(bound)} /* {printed} */"

    # Naming values

    def named(self, title: Any, reading: str) -> str:
        """Return how the rules refer to a reading."""
        if reading not in self._readings:
            self._readings[reading] = self.name(len(self._readings), title)
        return f"_readings.{self._readings[reading]}"

    def with_readings(self, result: str) -> str:
        readings = {name: reading for reading, name in self._readings.items()}
        return self.let("_readings", readings, result) if readings else result

    def let(self, row: str, values: Mapping[str, str], result: str) -> str:
        """Return `result`, in which `row.name` is each value, worked out once for each row.

        `row` starts with an underscore, since DuckDB would take a column of that name first.
        """
        if len(values) > self.most_columns:
            raise ValueError(
                f"the SQL needs {len(values):,} columns of {row[1:]}, and this dialect allows"
                f" {self.most_columns:,}; use fewer features or classes, or DuckDB or Spark"
            )
        columns = self.listing(values)
        return f"(SELECT {result}\nFROM (SELECT\n{columns}\n{self.end_of_names}) AS {row})"

    def listing(self, values: Mapping[str, str]) -> str:
        return ",\n".join(f"  {value} AS {name}" for name, value in values.items())

    def name(self, position: int, title: Any) -> str:
        """The number keeps apart titles that an engine would not."""
        plain_title = re.sub(r"\W+", " ", str(title)).strip()[:40]
        return self.column(f"{position + 1}: {plain_title}")

    # Names, literals and functions

    def column(self, feature: Any) -> str:
        name, quote = str(feature), self.name_quote
        if "\0" in name or _SURROGATE.search(name):
            raise ValueError(f"{name!r} has a character that SQL cannot hold")
        return quote + name.replace(quote, quote * 2) + quote

    def literal(self, value: Category) -> str:
        if isinstance(value, float):
            return self.number(value)
        if not isinstance(value, str):
            return str(value).upper()
        if not self._can_hold(value):
            raise ValueError(f"{value!r} has a character that SQL cannot hold")
        return f" || {self.nul} || ".join(map(self.string, value.split("\0")))

    def string(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def number(self, number: float) -> str:
        if math.isinf(number):
            return self.double("'Infinity'" if number > 0 else "'-Infinity'")
        text = format_number(float(number))
        # With no exponent a fraction is a decimal, which may not become the nearest double.
        return f"{text}e0" if "." in text and "e" not in text else text

    def double(self, number: str) -> str:
        return f"CAST({number} AS {self.double_type})"

    def greatest(self, numbers: Sequence[str]) -> str:
        return f"{self.greatest_name}({', '.join(numbers)})" if len(numbers) > 1 else numbers[0]

    def clamped(self, number: str, most: int) -> str:
        return f"{self.least_name}({self.greatest_name}({number}, -{most}), {most})"

    def _can_hold(self, text: str) -> bool:
        return not _SURROGATE.search(text) and (self.nul is not None or "\0" not in text)
