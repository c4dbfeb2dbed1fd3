"""The two kinds of condition. Each prints exactly what it tests."""

from __future__ import annotations

import abc
import json
import math
import re
from dataclasses import dataclass
from typing import Any

from yails_stream.data.values import (
    Category,
    Features,
    as_category,
    as_number,
    format_moment,
    plain,
)
from yails_stream.data.vocabulary import MOMENT, NUMBER

_NEEDS_QUOTES = re.compile(r'^$|^\s|\s$|[,{}"]|(^|\s)(AND|THEN|in|[<>!]?=|[<>])(\s|$)')


def format_name(name: object) -> str:
    """Write a feature name, category or label, in quotes where it could be misread."""
    text = str(name)
    if not text.isprintable():
        return json.dumps(text)
    return json.dumps(text, ensure_ascii=False) if _NEEDS_QUOTES.search(text) else text


@dataclass(frozen=True, slots=True)
class _OnFeature(abc.ABC):
    feature: Any

    def holds(self, x: Features) -> bool | None:
        """Return None for an unknown value. An absent feature fails."""
        if self.feature not in x:
            return False
        value = plain(self.feature, x[self.feature])
        return None if value is None else self._allows(value)

    @abc.abstractmethod
    def _allows(self, value: Category) -> bool: ...


@dataclass(frozen=True, slots=True)
class Interval(_OnFeature):
    """`lower < feature <= upper`. A bound of None leaves that side open."""

    lower: float | None = None
    upper: float | None = None
    unit: str = NUMBER

    def _allows(self, value: Category) -> bool:
        number = as_number(value)
        if number is None:
            return False
        above = self.lower is None or number > self.lower
        return above and (self.upper is None or number <= self.upper)

    def __str__(self) -> str:
        feature = format_name(self.feature)
        if self.lower is None and self.upper in (None, math.inf):
            return f"{feature} is a number"
        if self.upper is None:
            return f"{feature} > {self._format(self.lower)}"
        if self.lower is None:
            return f"{feature} <= {self._format(self.upper)}"
        return f"{self._format(self.lower)} < {feature} <= {self._format(self.upper)}"

    def _format(self, bound: float | None) -> str:
        number = (bound or 0.0) + 0.0  # -0.0 is the same bound as 0.0
        return format_moment(number) if self.unit == MOMENT else repr(number).removesuffix(".0")


@dataclass(frozen=True, slots=True)
class ValueSet(_OnFeature):
    """`feature in values` or, when negated, `feature not in values`: any other known value."""

    values: tuple[Category, ...]
    negated: bool = False

    def _allows(self, value: Category) -> bool:
        category = as_category(value)
        found = any(type(own) is type(category) and own == category for own in self.values)
        return found != self.negated

    def __str__(self) -> str:
        feature = format_name(self.feature)
        values = ", ".join(format_name(value) for value in self.values)
        if len(self.values) == 1:
            return f"{feature} {'!=' if self.negated else '='} {values}"
        return f"{feature} {'not in' if self.negated else 'in'} {{{values}}}"


Condition = Interval | ValueSet
