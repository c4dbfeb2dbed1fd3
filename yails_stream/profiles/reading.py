"""What a time, an entity, an amount and a span mean. Dicts and frames are both read by these."""

from __future__ import annotations

import datetime as dt
import hashlib
import math
import re
import struct

from yails_stream.data.times import Moment, parse_time, to_seconds
from yails_stream.data.values import DURATION, as_category, as_number, plain, unit_of
from yails_stream.errors import InputError
from yails_stream.profiles.kernels import MAX_ENTITIES, NO_KEY

Span = str | float | dt.timedelta

_UNITS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_SPAN = re.compile(r"(\d+(?:\.\d+)?)([smhdw])", re.ASCII)
_MAX_SECONDS = 1e11  # the year 5138; as milliseconds, 1973
_MAX_AMOUNT = 1e100  # so that no sum overflows
_first_bits = struct.Struct("<Q").unpack_from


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


def read_time(name: str, given: object) -> float:
    """Return seconds since 1970, or NaN if the time is missing."""
    if (type(given) is float or type(given) is int) and abs(given) < _MAX_SECONDS:
        return float(given)
    if type(given) is dt.datetime:
        return float(to_seconds(given))
    if type(given) is str and type(parsed := parse_time(given)) is Moment:
        return float(parsed)
    value = plain(name, given)
    if value is None or value == "":
        return math.nan
    number = as_number(value)
    if number is not None and type(value) is not bool and unit_of(value) != DURATION:
        for ticks in (1.0, 1e3, 1e6, 1e9):
            if abs(number) < _MAX_SECONDS * ticks or type(value) is Moment:
                return number / ticks
    raise InputError(name, f"is {given!r}; expected a time such as 2024-02-25T10:30:00Z")


def read_key(name: str, column: int, given: object) -> int:
    """Return the key of an entity: a hash that a float64 holds exactly, ending in its column."""
    if type(given) is str:
        text = given
    else:
        value = plain(name, given)
        text = (
            "" if value is None else str(int(value) if type(value) is bool else as_category(value))
        )
    if not text:
        return NO_KEY
    digest = hashlib.blake2s(text.encode("utf-8", "surrogatepass")).digest()
    bits: int = _first_bits(digest)[0]
    return (bits >> 14) * MAX_ENTITIES + column


def read_amount(name: str, given: object) -> float:
    """Return a number, or NaN for whatever cannot be added up."""
    if type(given) is not float:
        value = plain(name, given)
        given = None if value is None else as_number(value)
    return given if given is not None and abs(given) < _MAX_AMOUNT else math.nan
