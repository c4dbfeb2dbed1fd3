"""How names, values and labels are spelled in a rule, so that each reads back as what it was.

Text stands bare unless it could be taken for a number, a boolean, a date or part of the syntax.
"""

from __future__ import annotations

import datetime as dt
import functools
import json
import re
from typing import Any

from yails_stream.data.times import DAY, EPOCH, Duration, Moment, format_moment, parse_time
from yails_stream.data.values import Category

Time = Moment | Duration

_BOOLEANS = {"true": True, "false": False}
# A leading zero makes a code, such as 007 or a postcode, and not a number.
_NUMBER = re.compile(r"[-+]?(?:(?:(?:0|[1-9]\d*)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|inf)", re.ASCII)
_WHOLE_NUMBER = re.compile(r"[-+]?\d{1,309}")

_PUNCTUATION = r'\s,;{}()\[\]"“”…'
_WORD = rf"(?!['‘’])[^{_PUNCTUATION}<>=!]++"  # noqa: RUF001
# A value may start with a word such as >50K, which a name may not: `amount>500` is a condition.
_FIRST_WORD_OF_VALUE = rf"(?!['‘’])[<>=!]*+[^{_PUNCTUATION}]++"  # noqa: RUF001


def _none_of(keywords: str) -> str:
    return rf"(?!(?ai:{keywords})(?![^{_PUNCTUATION}<>=!]))"


_WORD_OF_NAME = _none_of("and|then|or|in|not|is|contains|does") + _WORD
BARE_NAME = re.compile(rf"{_WORD_OF_NAME}(?:\s++{_WORD_OF_NAME})*+")
BARE_VALUE = re.compile(
    rf"{_none_of('and|then')}{_FIRST_WORD_OF_VALUE}(?:\s++{_none_of('and|then|or|else')}{_WORD})*+"
)


def read_bare(word: str) -> Category:
    """Return what a word without quotes stands for.

    >>> [read_bare(word) for word in ("7", "7.5", "007", "true", "rain")]
    [7, 7.5, '007', True, 'rain']
    """
    if _NUMBER.fullmatch(word):
        return int(word) if _WHOLE_NUMBER.fullmatch(word) else float(word)
    if word.lower() in _BOOLEANS:
        return _BOOLEANS[word.lower()]
    time = parse_time(word)
    return word if time is None else time


def format_name(name: Any) -> str:
    """Write a feature's name."""
    return _format_text_name(name) if type(name) is str else _format(name, BARE_NAME)


@functools.lru_cache(maxsize=1024)  # an explanation prints the same few names again and again
def _format_text_name(name: str) -> str:
    return _format(name, BARE_NAME)


def format_value(value: Any) -> str:
    """Write a category or a label.

    >>> print(*map(format_value, ["New York", ">50K", "7", 7, "salt and pepper", ("a", 1)]))
    New York >50K "7" 7 "salt and pepper" (a, 1)
    """
    return _format(value, BARE_VALUE)


def format_number(number: float) -> str:
    return repr(number + 0.0).removesuffix(".0")  # -0.0 is the same bound as 0.0


def format_date(seconds: float) -> str:
    """Write a moment in ISO 8601 with its zone, or as seconds where no date is exactly that."""
    text = format_moment(seconds)
    if parse_time(text) is None:
        return format_number(seconds)
    return text if "T" in text else f"{text}T00:00:00Z"


def format_duration(seconds: float) -> str:
    """Write a time of day as a clock shows it, and any other length of time as seconds."""
    if 0 <= seconds < DAY:
        text = (EPOCH + dt.timedelta(seconds=seconds)).time().isoformat()
        if parse_time(text) == seconds:
            return text
    return format_number(seconds)


def quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _format(value: Any, bare: re.Pattern[str]) -> str:
    if isinstance(value, tuple):
        parts = ", ".join(map(format_value, value))
        return f"({parts},)" if len(value) == 1 else f"({parts})"
    if isinstance(value, Moment):
        return format_date(value)
    if isinstance(value, Duration):
        return format_duration(value)
    if not isinstance(value, str):
        return str(value)
    stands_bare = value.isprintable() and "  " not in value and bare.fullmatch(value)
    return value if stands_bare and isinstance(read_bare(value), str) else quote(value)
