"""Engines in which a query must be valid for its columns' types, which the rules do not know.

So each value is read through its text. That also makes a `real` mean its shortest decimal.
Text is cast only once a pattern has shown that the cast cannot fail.
"""

from __future__ import annotations

import abc
import functools
from collections.abc import Iterator, Sequence
from typing import Any

from yails_stream.data.text import UNSPACED, UNSPACED_MARK, spaced
from yails_stream.data.times import Moment, parse_time
from yails_stream.data.values import Category, as_category
from yails_stream.rules.conditions import Contains, FormerContains
from yails_stream.rules.rule import Rule
from yails_stream.rules.sql import words
from yails_stream.rules.sql.writer import Writer

NUMBER = r"\s*[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)\s*"

_LEAP_YEAR = "[0-9]{2}(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00"
_DAY = "(0?[1-9]|1[0-2])-(0?[1-9]|1[0-9]|2[0-8])|(0?[13-9]|1[0-2])-(29|30)|(0?[13578]|1[02])-31"
_DATE = f"([0-9]{{4}}-({_DAY})|({_LEAP_YEAR})-0?2-29)"
_HOUR = "([01][0-9]|2[0-3])"
_CLOCK = f"{_HOUR}:[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(Z| ?[-+]{_HOUR}(:?[0-5][0-9])?| UTC)?"
_LOCAL_CLOCK = "[0-9:]+(?:[.][0-9]{1,6})?"
_OFFSET = ":[0-9.]+ ?([-+][0-9:]+)$"
_EXACT_IN_A_DOUBLE = 2**53


class TypedWriter(Writer):
    float_types: Sequence[str]
    date_types: Sequence[str]
    boolean_type = "boolean"
    first_group = r"\1"  # in a replacement

    def __init__(self, rules: Sequence[Rule]) -> None:
        super().__init__(rules)
        # A list asks for its readings again for each of its values.
        self._text_reading = functools.cache(self._read_text)
        self._number_reading = functools.cache(self._read_number)

    # What each engine spells its own way

    @abc.abstractmethod
    def text(self, feature: Any) -> str:
        """Return the column's text, which compares exactly, and is ISO 8601 for a date."""

    @abc.abstractmethod
    def matches(self, text: str, pattern: str, *, any_case: bool = False) -> str:
        """Return a test that the whole text has this pattern."""

    @abc.abstractmethod
    def microseconds(self, local_time: str) -> str:
        """Return the time since 1970 of ISO text with no zone, taken as UTC."""

    @abc.abstractmethod
    def typed_times(self, feature: Any) -> str:
        """Return a WHEN, giving microseconds, for each type of time whose text will not do."""

    def has_type(self, feature: Any, *types: str) -> str:
        return f"typeof({self.column(feature)}) IN ({', '.join(map(self.string, types))})"

    def numbers(self, feature: Any) -> str:
        """Return the WHENs that read a number."""
        text = self.text(feature)
        is_number = self.matches(text, NUMBER, any_case=True)
        return f"WHEN {is_number} THEN TRY_CAST({self.replace(text, '[^!-~]', '')} AS DOUBLE)"

    def extract(self, text: str, pattern: str) -> str:
        """Return the pattern's first group, or the empty text."""
        return f"regexp_extract({text}, {self.string(pattern)}, 1)"

    def replace(self, text: str, pattern: str, new: str) -> str:
        return f"regexp_replace({text}, {self.string(pattern)}, {self.string(new)}, 'g')"

    def beyond_ascii(self, pattern: str) -> str:
        """Return a pattern, of which it is known that no match starts with an ASCII letter."""
        return pattern

    def has_part(self, text: str, part: str) -> str:
        return f"contains({text}, {part})"

    # Readings

    def quantity(self, feature: Any) -> str:
        return self.named(feature, f"COALESCE({self._number(feature)},\n    {self._time(feature)})")

    def members(self, feature: Any, value: Category) -> Iterator[tuple[str, str]]:
        if isinstance(value, str):
            yield self._text_reading(feature), self.literal(value)
            time = parse_time(value)
            if isinstance(time, Moment) and as_category(time) == value:  # a date as a category
                yield self._only(feature, self.date_types, self._time(feature)), self.number(time)
        elif isinstance(value, float) or abs(value) < _EXACT_IN_A_DOUBLE:
            yield self._number_reading(feature), self.number(float(value))
        else:
            yield self._text_reading(feature), self.literal(str(value))
            if float(value) == value:
                inexact = self._only(feature, self.float_types, self._number(feature))
                yield inexact, self.number(float(value))

    def is_known(self, feature: Any) -> str:
        return f"{self._text_reading(feature)} IS NOT NULL"

    def contains(self, condition: Contains) -> str:
        word, kind = words.spelling(condition), type(condition)
        word = f" {word} " if kind is FormerContains else spaced(word)
        return self.has_part(self._words_reading(condition.feature, kind), self.string(word))

    def _read_text(self, feature: Any) -> str:
        return self.named(feature, self._known_text(feature))

    def _read_number(self, feature: Any) -> str:
        return self.named(feature, self._number(feature))

    def read_words(self, feature: Any, kind: type[Contains]) -> str:
        """Each word, and each character of an unspaced script, stands between spaces."""
        known, replacements = self._known_text(feature), self.replacements(feature, kind)
        simple = {old: new for old, new in replacements if len(old) == len(new) == 1}
        old, new = self.string("".join(simple)), self.string("".join(simple.values()))
        text = self.replace(known, self.beyond_ascii(words.outside_words(kind)), " ")
        others = [each for each in replacements if each[0] not in simple]
        text = self.replace_all(f"translate({text}, {old}, {new})", others)
        if kind is not FormerContains:
            character = f"([{words.ranges(UNSPACED)}][{words.ranges(UNSPACED_MARK)}]*)"
            text = self.replace(text, self.beyond_ascii(character), f" {self.first_group} ")
        plain = f"lower({self.replace(known, words.ASCII_EDGE, ' ')})"
        text = f"CASE WHEN {self.matches(known, '[ -~]*')} THEN {plain}\n    ELSE {text} END"
        return self.named(f"words of {feature}", f"' ' || {text} || ' '")

    def _known_text(self, feature: Any) -> str:
        text, is_float = self.text(feature), self.has_type(feature, *self.float_types)
        is_nan = f"{is_float} AND {text} IN ('NaN', 'nan', '-nan')"
        return f"CASE WHEN {is_nan} THEN NULL ELSE {text} END"

    def _only(self, feature: Any, types: Sequence[str], reading: str) -> str:
        return self.named(feature, f"CASE WHEN {self.has_type(feature, *types)} THEN {reading} END")

    def _number(self, feature: Any) -> str:
        flag = f"CASE {self.text(feature)} WHEN 'true' THEN 1 WHEN 'false' THEN 0 END"
        is_flag = self.has_type(feature, self.boolean_type)
        return f"CASE {self.numbers(feature)} WHEN {is_flag} THEN {flag} END"

    def _time(self, feature: Any) -> str:
        text = f"translate({self.text(feature)}, '/,', '-.')"
        is_moment = f"{self.matches(text, f'{_DATE}([T ]{_CLOCK})?')} AND {text} >= '0001'"
        local = self.microseconds(self.extract(text, f"^([0-9-]+(?:[T ]{_LOCAL_CLOCK})?)"))
        hhmm = f"CAST(rpad(replace({self.extract(text, _OFFSET)}, ':', ''), 5, '0') AS BIGINT)"
        offset = f"(36 * {hhmm} + 24 * mod({hhmm}, 100)) * 1000000"  # 3600 * hh + 60 * mm seconds
        clock = self.microseconds(f"'1970-01-01 ' || {self.extract(text, f'^({_LOCAL_CLOCK})')}")
        cases = (
            f"CASE {self.typed_times(feature)}\n    WHEN {is_moment} THEN {local} - {offset}"
            f"\n    WHEN {self.matches(text, _CLOCK)} THEN {clock} END"
        )
        return f"{self.double(cases)} / 1000000"
