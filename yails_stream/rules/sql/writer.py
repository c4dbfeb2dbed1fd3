"""SQL for any dialect, where each column has its feature's type.

No condition but `is unknown` is ever true of a NULL, and CASE takes a NULL test as false.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sqlglot import Dialect, exp

from yails_stream.data.values import MOMENT, NUMBER, unit_of
from yails_stream.rules.conditions import Condition, Contains, Interval, Known, ValueSet
from yails_stream.rules.literals import Time, format_date, format_number, format_value
from yails_stream.rules.rule import Rule


class Writer:
    """Writes one expression. sqlglot quotes every name and text that goes into it."""

    def __init__(self, dialect: str) -> None:
        self._generator = Dialect.get_or_raise(dialect).generator()

    def first_match(self, rules: Sequence[Rule], results: Sequence[Any]) -> str:
        *outcomes, default = self.results(results)
        if not rules:
            return default
        branches = (
            f"  WHEN {' AND '.join(map(self.condition, rule.conditions)) or '1 = 1'} THEN {outcome}"
            for rule, outcome in zip(rules, outcomes, strict=True)
        )
        return "\n".join(["CASE", *branches, f"  ELSE {default}", "END"])

    def results(self, results: Sequence[Any]) -> list[str]:
        """A CASE has one type, so labels of several kinds, and tuples, become text."""
        kinds = {type(result) for result in results}
        if tuple in kinds or (len(kinds) > 1 and kinds != {int, float}):
            results = [r if isinstance(r, str) else format_value(r) for r in results]
        return [self.literal(result) for result in results]

    # Conditions

    def condition(self, condition: Condition) -> str:
        if isinstance(condition, Interval):
            return self.interval(condition)
        if isinstance(condition, ValueSet):
            return self.value_set(condition)
        if isinstance(condition, Known):
            found = self.is_known(condition.feature)
        else:
            found = self.contains(condition)
        return f"NOT ({found})" if condition.negated else found

    def interval(self, interval: Interval) -> str:
        number = self.quantity(interval.feature, interval.unit)
        sides = (
            (interval.lower, ">=" if interval.includes_lower else ">"),
            (interval.upper, "<=" if interval.includes_upper else "<"),
        )
        tests = [
            f"{number} {sign} {self.bound(bound, interval.unit)}"
            for bound, sign in sides
            if bound is not None
        ]
        return " AND ".join(tests) or f"{number} IS NOT NULL"

    def value_set(self, condition: ValueSet) -> str:
        lists: dict[str, list[str]] = {}
        for value in condition.values:
            for reading, literal in self.members(condition.feature, value):
                lists.setdefault(reading, []).append(literal)
        tests = [
            f"{reading} = {items[0]}" if len(items) == 1 else f"{reading} IN ({', '.join(items)})"
            for reading, items in lists.items()
        ]
        listed = " OR ".join(tests) or "1 = 0"
        if condition.negated:
            # A reading is NULL for a known value of another kind, which is not listed either.
            return f"{self.is_known(condition.feature)} AND {self.is_not_true(listed)}"
        return f"({listed})" if len(tests) > 1 else listed

    # What depends on how a database holds values

    def members(self, feature: Any, value: Any) -> Iterator[tuple[str, str]]:
        """Yield the reading of the column to compare with a listed value, and that value."""
        if isinstance(value, Time):
            unit = unit_of(value) or NUMBER
            yield self.quantity(feature, unit), self.bound(value, unit)
        elif not isinstance(value, str) or can_be_written(value):
            yield self.column(feature), self.literal(value)

    def quantity(self, feature: Any, unit: str) -> str:
        return self.column(feature)

    def bound(self, bound: float, unit: str) -> str:
        date = format_date(bound)
        if unit != MOMENT or not date.endswith("Z"):
            return self.number(bound)
        text = exp.Literal.string(date.replace("T", " ").replace("Z", "+00:00"))
        return self.write(exp.cast(text, exp.DataType.Type.TIMESTAMPTZ))

    def contains(self, condition: Contains) -> str:
        text = exp.Lower(this=self._identifier(condition.feature))
        pattern = exp.Literal.string(rf"(?s)^(.*\W)?{condition.word}(\W.*)?$")
        return self.write(exp.RegexpLike(this=text, expression=pattern))

    def is_known(self, feature: Any) -> str:
        """Never NULL itself. Only by its text can NaN be told in a column of any type."""
        text = self.write(exp.cast(self._identifier(feature), exp.DataType.Type.TEXT))
        return f"{self.column(feature)} IS NOT NULL AND {text} NOT IN ('NaN', 'nan', '-nan')"

    def is_not_true(self, test: str) -> str:
        return f"NOT ({test})"

    # Names and literals

    def column(self, feature: Any) -> str:
        return self.write(self._identifier(feature))

    def literal(self, value: Any) -> str:
        if isinstance(value, float):
            return self.number(value)
        return self.write(exp.convert(checked(value) if isinstance(value, str) else value))

    def number(self, number: float) -> str:
        if math.isfinite(number):
            return format_number(float(number))
        infinity = exp.Literal.string("Infinity" if number > 0 else "-Infinity")
        return self.write(exp.cast(infinity, exp.DataType.Type.DOUBLE))

    def write(self, expression: Any) -> str:
        return self._generator.generate(expression, copy=False)

    def _identifier(self, feature: Any) -> exp.Identifier:
        return exp.to_identifier(checked(str(feature)), quoted=True)


def can_be_written(text: str) -> bool:
    """SQL text holds no NUL and no half of a surrogate pair."""
    return text.isprintable() or not any(c == "\0" or "\ud800" <= c <= "\udfff" for c in text)


def checked(text: str) -> str:
    if not can_be_written(text):
        raise ValueError(f"{text!r} has a character that SQL cannot hold")
    return text
