"""Tell where a value that is being forgotten shows: in an example, a condition or a note."""

from __future__ import annotations

import math
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import regex

from yails_stream.data import text
from yails_stream.data.times import DAY
from yails_stream.data.values import (
    DURATION,
    MOMENT,
    Category,
    Features,
    as_category,
    as_number,
    check_name,
    flatten,
    plain,
    unit_of,
)
from yails_stream.errors import InputError
from yails_stream.rules.conditions import Condition, Contains, Interval, ValueSet, text_of


@dataclass(frozen=True)
class Trace:
    """One value of one feature, in all of its spellings. `model.trace` makes the model's own.

    Parameters
    ----------
    is_text
        Whether the feature is split into words. A text that has all of the value's then holds it.
    is_numeric
        Whether the feature is read as numbers, so that "7.0" is 7, and a date is its seconds.

    Examples
    --------
    >>> Trace("note", "John Smith", is_text=True).is_in({"note": "From: Smith, John"})
    True
    >>> Trace("born", "1990-02-05").is_in({"born": "1990/2/5"})
    True
    """

    feature: Any
    value: Any
    is_text: bool = False
    is_numeric: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "feature", check_name(self.feature))
        object.__setattr__(self, "value", plain(self.feature, self.value))
        if self.value is None:
            raise InputError(self.feature, "needs a value to forget, not an unknown one")

    @cached_property
    def spellings(self) -> list[Category]:
        """Whoever asks to forget customer 17 means the text "17" too, and the reverse."""
        category = as_category(self.value)
        if isinstance(category, bool):
            return [category, str(int(category))]
        if not isinstance(category, str):
            return [category, str(category)]
        if regex.fullmatch("0|-?[1-9][0-9]{0,300}", category):
            return [category, int(category)]
        number = as_number(category)
        return [category, number] if number is not None and str(number) == category else [category]

    @cached_property
    def number(self) -> float | None:
        return as_number(self.value)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(text.key_words(text_of(self.value)))

    def is_in(self, x: Features) -> bool:
        """Tell whether an example holds the value."""
        held = plain(self.feature, flatten(x).get(self.feature))
        return held is not None and self.is_in_value(held)

    def is_in_value(self, held: Category) -> bool:
        has_words = self.is_text and self.words and self.words.issubset(text.words(text_of(held)))
        return bool(has_words) or self.is_spelled(held)

    def shows_in(self, word: str) -> bool:
        """Tell whether a word that a model holds is one of the value's, or has one within it."""
        keys = text.key_words(word)
        return (bool(keys) and self.words.issuperset(keys)) or any(
            text.phrases_in(word, [each]) for each in text.fold(text_of(self.value)).split()
        )

    def is_spelled(self, other: Category) -> bool:
        """Tell whether a whole plain value is this one."""
        if as_category(other) in self.spellings:
            return True
        is_quantity = self.is_numeric or (self._is_time and unit_of(other) == unit_of(self.value))
        return is_quantity and self.number is not None and as_number(other) == self.number

    def is_named_by(self, condition: Condition) -> bool:
        """Tell whether a condition lists the value, tests a word of it, or has it as a bound."""
        if condition.feature != self.feature:
            return False
        if isinstance(condition, Interval):
            is_bound = self.number is not None and self.number in (condition.lower, condition.upper)
            return is_bound or self.is_alone_in(condition)
        if isinstance(condition, ValueSet):
            return any(map(self.is_in_value, condition.values))
        return isinstance(condition, Contains) and self.shows_in(condition.word)

    def is_alone_in(self, interval: Interval) -> bool:
        """Tell whether a range has no other value of this kind: day, whole number or number."""
        number = self.number
        if number is None or not interval.spans(number):
            return False
        is_day = unit_of(self.value) == MOMENT and number % DAY == 0
        step = DAY if is_day else 1 if number.is_integer() else math.ulp(number)
        return not (interval.spans(number - step) or interval.spans(number + step))

    def mask(self, note: str | None, mark: str) -> str | None:
        """Put a mark wherever a note names the value, in any case."""
        forms = {unicodedata.normalize(form, text_of(self.value)) for form in ("NFC", "NFD")}
        spelling = "|".join(map(regex.escape, sorted(forms | {text_of(self.value)})))
        edge = f"(?:(?<!{text.SPACED})|(?!{text.SPACED}))"
        return note and regex.sub(f"(?V1i){edge}(?:{spelling}){edge}", mark, note)

    @cached_property
    def _is_time(self) -> bool:
        return unit_of(self.value) in (MOMENT, DURATION)
