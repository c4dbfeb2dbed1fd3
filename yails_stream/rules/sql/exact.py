"""SQL that reads each column as the library reads a value, whatever the column's type."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from yails_stream.data.values import DURATION, MOMENT
from yails_stream.rules.literals import format_date, format_duration
from yails_stream.rules.rule import Rule
from yails_stream.rules.sql.writer import Writer


class ExactWriter(Writer):
    """Readings are long, so a subquery names each once, and the rules above it stay readable."""

    end_of_readings = ""

    def __init__(self, dialect: str) -> None:
        super().__init__(dialect)
        self._names: dict[str, str] = {}

    def first_match(self, rules: Sequence[Rule], results: Sequence[Any]) -> str:
        case = super().first_match(rules, results)
        if not self._names:
            return case
        readings = ",\n".join(f"  {reading} AS {name}" for reading, name in self._names.items())
        return f"(SELECT {case}\nFROM (SELECT\n{readings}\n{self.end_of_readings}) AS readings)"

    def named(self, feature: Any, reading: str) -> str:
        """Return the name of a reading. Its number keeps apart names that a database would not."""
        if reading not in self._names:
            self._names[reading] = self.column(f"{len(self._names) + 1}: {feature}")
        return self._names[reading]

    def bound(self, bound: float, unit: str) -> str:
        if unit not in (MOMENT, DURATION):
            return self.number(bound)
        printed = format_date(bound) if unit == MOMENT else format_duration(bound)
        return f"{self.number(bound)} /* {printed} */"

    def is_not_true(self, test: str) -> str:
        return f"({test}) IS NOT TRUE"
