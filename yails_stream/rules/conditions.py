"""The four kinds of condition. Each prints exactly what it tests."""

from __future__ import annotations

import abc
import math
from dataclasses import dataclass, field
from typing import Any

from yails_stream.data import text
from yails_stream.data.times import parse_time
from yails_stream.data.values import COUNT as COUNT
from yails_stream.data.values import (
    DURATION,
    MOMENT,
    NUMBER,
    Category,
    Features,
    as_category,
    as_number,
    plain,
)
from yails_stream.rules.literals import (
    Time,
    format_date,
    format_duration,
    format_name,
    format_number,
    format_value,
    quote,
)

UNITS = (NUMBER, MOMENT, DURATION, COUNT)
_FORMAT_OF_UNIT = {MOMENT: format_date, DURATION: format_duration}
_MOST_VALUES_IN_SUMMARY = 6


@dataclass(frozen=True, slots=True)
class _OnFeature(abc.ABC):
    feature: Any

    def holds(self, x: Features) -> bool | None:
        """Return None if an unknown value leaves it open. An absent feature mostly fails."""
        if self.feature not in x:
            return self.allows_absent()
        return self.allows(x[self.feature])

    def allows_absent(self) -> bool:
        return False

    @abc.abstractmethod
    def allows(self, value: object) -> bool | None:
        """Test one value as the user gave it. Return None if being unknown leaves it open."""

    @property
    def summary(self) -> str:
        """The printed form with a long list cut short, for display only."""
        return str(self)


@dataclass(frozen=True, slots=True)
class Interval(_OnFeature):
    """`lower < feature <= upper`, unless the two flags say otherwise. None leaves a side open.

    On the unit "count", an absent feature reads as 0.
    """

    lower: float | None = None
    upper: float | None = None
    # Intervals that pass the same rows are equal, in whichever unit they print.
    unit: str = field(default=NUMBER, compare=False)
    includes_lower: bool = False
    includes_upper: bool = True
    _or_absent: bool = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.lower is None and self.upper == math.inf and self.includes_upper:
            object.__setattr__(self, "upper", None)
        object.__setattr__(self, "_or_absent", self.unit == COUNT and self.spans(0.0))

    @property
    def operator(self) -> str:
        if self.lower is None:
            return "is a number" if self.upper is None else _less(self.includes_upper)
        if self.upper is None:
            return ">=" if self.includes_lower else ">"
        return "between"

    def spans(self, number: Any) -> Any:
        """Tell whether a number is in the range, or which numbers of an array are. NaN is not."""
        inside = number == number
        if self.lower is not None:
            inside &= number >= self.lower if self.includes_lower else number > self.lower
        if self.upper is not None:
            inside &= number <= self.upper if self.includes_upper else number < self.upper
        return inside

    def closed_bounds(self) -> tuple[float, float]:
        """Return the lowest and the highest number in the range; NaN if there is none."""
        lower = -math.inf if self.lower is None else self.lower
        upper = math.inf if self.upper is None else self.upper
        if self.lower is not None and not self.includes_lower:
            lower = math.nextafter(lower, math.inf) if lower < math.inf else math.nan
        if self.upper is not None and not self.includes_upper:
            upper = math.nextafter(upper, -math.inf) if upper > -math.inf else math.nan
        return lower, upper

    def allows_absent(self) -> bool:
        return self._or_absent

    def allows(self, value: object) -> bool | None:
        known = plain(self.feature, value)
        if known is None:
            return None
        number = as_number(known)
        return number is not None and bool(self.spans(number))

    def format_bound(self, bound: float) -> str:
        return _FORMAT_OF_UNIT.get(self.unit, format_number)(float(bound))

    def __str__(self) -> str:
        feature = format_name(self.feature)
        bounds = [self.format_bound(b) for b in (self.lower, self.upper) if b is not None]
        if len(bounds) == 2:
            signs = _less(self.includes_lower), _less(self.includes_upper)
            shown = f"{bounds[0]} {signs[0]} {feature} {signs[1]} {bounds[1]}"
        else:
            shown = " ".join([feature, self.operator, *bounds])
        return f"{shown} (or absent)" if self._or_absent else shown


@dataclass(frozen=True, slots=True)
class ValueSet(_OnFeature):
    """`feature in values` or, when negated, `feature not in values`: any other known value.

    True and 1 are one value, as are False and 0; the text "1" is another. A `Moment` or a
    `Duration` stands for every spelling of itself, and for its number of seconds. The order of the
    values matters only in print.
    """

    values: tuple[Category, ...] = field(compare=False)
    negated: bool = False
    keys: frozenset[object] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        values = tuple(v if isinstance(v, str | Time) else as_category(v) for v in self.values)
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "keys", frozenset((*values, *map(_key, values))))

    @staticmethod
    def keys_of(value: Category) -> list[object]:
        """Return the keys by which a list may hold this plain value."""
        if isinstance(value, str):
            time = parse_time(value)
            return [value] if time is None else [value, _key(time)]
        return [as_category(value), _key(value)] if isinstance(value, Time) else [value]

    @property
    def operator(self) -> str:
        if len(self.values) == 1:
            return "!=" if self.negated else "="
        return "not in" if self.negated else "in"

    def allows(self, value: object) -> bool | None:
        known = plain(self.feature, value)
        if known is None:
            return None
        return self.keys.isdisjoint(self.keys_of(known)) == self.negated

    @property
    def summary(self) -> str:
        if len(self.values) <= _MOST_VALUES_IN_SUMMARY:
            return str(self)
        first = self.values[: _MOST_VALUES_IN_SUMMARY // 2]
        return self._format([*map(format_value, first), f"… {len(self.values) - len(first)} more"])

    def __str__(self) -> str:
        return self._format([format_value(value) for value in self.values])

    def _format(self, values: list[str]) -> str:
        listed = values[0] if len(values) == 1 else f"{{{', '.join(values)}}}"
        return f"{format_name(self.feature)} {self.operator} {listed}"


@dataclass(frozen=True, slots=True)
class Contains(_OnFeature):
    """The feature's text has this word or, when negated, is known and does not have it.

    In an unspaced script, a word is any run of characters. If it is too long to be one of a text's
    `words`, it is a phrase, and its `keys` are needed for a match but are not enough.
    """

    word: str
    negated: bool = False
    keys: tuple[str, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        word, keys = self._read(self.word)
        if not keys:
            raise ValueError(f"{self.word!r} is not one word")
        object.__setattr__(self, "word", word)
        object.__setattr__(self, "keys", tuple(keys))

    @staticmethod
    def _read(word: str) -> tuple[str, list[str]]:
        folded = text.fold(word)
        return folded, [] if " " in folded else text.key_words(folded)

    @staticmethod
    def keys_of(value: Category) -> list[str]:
        return text.words(text_of(value))

    @property
    def is_phrase(self) -> bool:
        return len(self.keys) > 1

    @property
    def operator(self) -> str:
        return "does not contain" if self.negated else "contains"

    def allows(self, value: object) -> bool | None:
        known = plain(self.feature, value)
        return None if known is None else self.is_in(known) != self.negated

    def is_in(self, value: Category) -> bool:
        return bool(text.phrases_in(text_of(value), [self.word]))

    def __str__(self) -> str:
        return f"{format_name(self.feature)} {self.operator} {quote(self.word)}"


@dataclass(frozen=True, slots=True)
class FormerContains(Contains):
    """As earlier releases meant it, so that what they stored keeps its answers."""

    @staticmethod
    def _read(word: str) -> tuple[str, list[str]]:
        lowered = word.lower()
        return lowered, [lowered] if text.former_words(word) == [lowered] else []

    @staticmethod
    def keys_of(value: Category) -> list[str]:
        return text.former_words(text_of(value))

    def is_in(self, value: Category) -> bool:
        return self.word in self.keys_of(value)


@dataclass(frozen=True, slots=True)
class Known(_OnFeature):
    """The feature has a value or, when negated, has none.

    An absent key counts as unknown, because SQL and frames cannot tell the two apart.
    """

    negated: bool = False

    @property
    def operator(self) -> str:
        return "is unknown" if self.negated else "is known"

    def allows_absent(self) -> bool:
        return self.negated

    def allows(self, value: object) -> bool:
        return (plain(self.feature, value) is None) == self.negated

    def __str__(self) -> str:
        return f"{format_name(self.feature)} {self.operator}"


Condition = Interval | ValueSet | Contains | Known
# These look for one of their `keys` among the `keys_of` a value, so many can share one reading.
Lookup = ValueSet | Contains


def text_of(value: Category) -> str:
    """A plain value that is not text, such as a number, is split as it prints."""
    return str(as_category(value))


def _less(or_equal: bool) -> str:
    return "<=" if or_equal else "<"


def _key(value: Category) -> object:
    """A time is found only by a listed time, and a set would take its seconds for that."""
    return (type(value), value) if isinstance(value, Time) else value
