"""What a time, an entity, an amount and a span mean. Dicts and frames are both read by these."""

from __future__ import annotations

import datetime as dt
import hashlib
import math
import re
from typing import Any

from yails_stream.data.times import Duration, Moment, parse_time
from yails_stream.data.values import Value, as_category, as_number, plain
from yails_stream.errors import InputError
from yails_stream.profiles.kernels import MAX_ENTITIES, NO_KEY

Span = str | float | dt.timedelta

_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_SPAN = re.compile(r"(\d+(?:\.\d+)?)([smhdw])", re.ASCII)
_MAX_SECONDS = 1e11  # the year 5138; as milliseconds, 1973
_MAX_AMOUNT = 1e100  # so that no sum overflows


def read_span(name: str, span: Span) -> float:
    """Return the seconds of a text such as "7d", of a timedelta, or of a number of seconds.

    >>> read_span("delay", "1.5h"), read_span("delay", dt.timedelta(minutes=2))
    (5400.0, 120.0)
    """
    value = plain(name, span)
    if isinstance(value, str) and (found := _SPAN.fullmatch(value)):
        value = float(found[1]) * _UNITS[found[2]]
    if value is None or isinstance(value, str | bool | Moment) or not 0 <= value < _MAX_SECONDS:
        raise InputError(name, f"is {span!r}; expected a span such as 30s, 15m, 1h, 7d or 2w")
    return float(value)


def format_span(seconds: int) -> str:
    """
    >>> format_span(5400), format_span(86400), format_span(604800)
    ('90m', '1d', '7d')
    """
    unit = next(unit for unit in "dhms" if seconds % _UNITS[unit] == 0)
    return f"{seconds // _UNITS[unit]}{unit}"


def read_time(name: Any, value: Value) -> float:
    """Return seconds since 1970, or NaN if the time is missing."""
    if value is None or value == "":
        return math.nan
    if type(value) is str and (parsed := parse_time(value)) is not None:
        value = parsed
    if type(value) is Moment:
        return float(value)
    number = None if type(value) in (bool, Duration) else as_number(value)
    for ticks in (1.0, 1e3, 1e6, 1e9):
        if number is not None and abs(number) < _MAX_SECONDS * ticks:
            return number / ticks
    raise InputError(name, f"is {value!r}; expected a time such as 2024-02-25T10:30:00Z")


def read_key(column: int, value: Value) -> int:
    """Return the key of an entity: a hash that a float64 holds exactly, ending in its column."""
    if value is None or value == "":
        return NO_KEY
    if type(value) is not str:
        value = str(int(value) if type(value) is bool else as_category(value))
    digest = hashlib.blake2b(value.encode("utf-8", "surrogatepass"), digest_size=7).digest()
    return (int.from_bytes(digest) >> 6) * MAX_ENTITIES + column


def read_amount(value: Value) -> float:
    """Return a number, or NaN for whatever cannot be added up."""
    number = value if value is None or type(value) is float else as_number(value)
    return number if number is not None and abs(number) < _MAX_AMOUNT else math.nan
