"""Dates and times as seconds, from objects, arrays or text, and back to text."""

from __future__ import annotations

import datetime as dt
import re
from typing import Any

import numpy as np

DAY = 86_400  # seconds
EPOCH = dt.datetime(1970, 1, 1)
_UTC_EPOCH = EPOCH.replace(tzinfo=dt.UTC)
_MICROSECOND = dt.timedelta(microseconds=1)

_CLOCK = r"\d\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z| ?[+-]\d\d(?::?\d\d)?| UTC)?"
_TIME = re.compile(rf"(\d{{4}})([-/])(\d\d?)\2(\d\d?)([T ]{_CLOCK})?|{_CLOCK}", re.ASCII)


class Moment(float):
    """A date or a timestamp, in seconds since 1970. One with no time zone is taken as UTC."""

    __slots__ = ()


class Duration(float):
    """A length of time or a time of day, in seconds."""

    __slots__ = ()


def parse_time(text: str) -> Moment | Duration | None:
    """Read a whole date that starts with its year, a timestamp, or a time of day.

    >>> parse_time("1970-01-02"), parse_time("1970/1/2 02:00+02:00"), parse_time("00:30")
    (86400.0, 86400.0, 1800.0)
    >>> parse_time("2024-02"), parse_time("01/02/2024"), parse_time("2024-02-30")
    (None, None, None)
    """
    found = _TIME.fullmatch(text)
    if found is None:
        return None
    year, _, month, day, clock = found.groups("")
    try:
        if not year:
            return to_seconds(dt.time.fromisoformat(text.removesuffix(" UTC")))
        iso = f"{year}-{month.zfill(2)}-{day.zfill(2)}{clock.removesuffix(' UTC')}"
        return to_seconds(dt.datetime.fromisoformat(iso))
    except ValueError:
        return None


def to_seconds(value: dt.date | dt.time | dt.timedelta) -> Moment | Duration:
    if isinstance(value, dt.datetime):
        epoch = EPOCH if value.utcoffset() is None else _UTC_EPOCH
        return Moment((value - epoch) // _MICROSECOND / 1e6)
    if isinstance(value, dt.date):
        return Moment((value - EPOCH.date()).total_seconds())
    if isinstance(value, dt.time):
        return Duration(to_seconds(dt.datetime.combine(EPOCH, value, tzinfo=None)))
    return Duration(value / dt.timedelta(seconds=1))


def numpy_seconds(times: Any) -> Any:
    """Do as `to_seconds` for a datetime64 or a timedelta64, or an array of them. NaT is NaN."""
    if times.dtype.kind == "M":
        times = times.astype("datetime64[us]") - np.datetime64(0, "us")
    return times / np.timedelta64(1, "s")


def format_moment(seconds: float) -> str:
    """Write a moment in ISO form and UTC, or as seconds where that form would not be exact.

    >>> format_moment(86400.0), format_moment(86460.0)
    ('1970-01-02', '1970-01-02T00:01:00Z')
    """
    try:
        moment = EPOCH + dt.timedelta(seconds=seconds)
    except OverflowError:
        return repr(float(seconds))
    if to_seconds(moment) != seconds:
        return repr(float(seconds))
    return f"{moment.isoformat()}Z".removesuffix("T00:00:00Z")
