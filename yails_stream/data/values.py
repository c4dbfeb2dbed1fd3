"""Reduce whatever a user passes to a few plain kinds of value, or refuse it."""

from __future__ import annotations

import datetime as dt
import decimal
import numbers
import sys
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from yails_stream.errors import InputError

MAX_FEATURES = 4096
MAX_WEIGHT = 1e12
EPOCH = dt.datetime(1970, 1, 1)

Category = str | bool | int | float
Value = Category | None  # None is the paper's "unknown"
Label = Any  # text, a number, a boolean, or a tuple of these
Features = Mapping[Any, Any]


class Moment(float):
    """A date or a timestamp, in seconds since 1970. One with no time zone is taken as UTC."""


class Duration(float):
    """A length of time or a time of day, in seconds."""


def plain(field: Hashable, value: object) -> Value:
    """Return text, a boolean, a number, or None for an unknown value."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        if isinstance(value, (Moment, Duration)):  # plain already
            return value
        return float(value) if value == value else None
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if isinstance(value, (int, np.integer)) and not isinstance(value, np.timedelta64):
        return _number(field, value)
    if _is_null(value):
        return None
    if isinstance(value, np.datetime64):
        return Moment((value - np.datetime64(0, "us")) / np.timedelta64(1, "s"))
    if isinstance(value, dt.date | dt.time | dt.timedelta | np.timedelta64):
        return _seconds(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return _number(field, value)
    raise InputError(field, f"is a {type(value).__name__}; expected a number, text or a date")


def as_number(value: Category) -> float | None:
    """Read a value as a numeric feature does: "21" is 21, and "n/a" and "nan" are no number."""
    try:
        number = float(value)
    except ValueError:
        return None
    return number if number == number else None


def as_category(value: Category) -> Category:
    """Give equal categories one spelling: 3.0 is 3."""
    if isinstance(value, Moment):
        return format_moment(value)
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    return value


def format_moment(seconds: float) -> str:
    """Write a moment in ISO form, or as seconds where that form would not be exact."""
    try:
        moment = EPOCH + dt.timedelta(seconds=seconds)
    except OverflowError:
        return repr(seconds)
    exact = (moment - EPOCH).total_seconds() == seconds
    return moment.isoformat().removesuffix("T00:00:00") if exact else repr(seconds)


def check_features(x: Features) -> dict[Any, Value]:
    """Return `x` with plain values, or raise an `InputError` that names the feature."""
    if not isinstance(x, Mapping):
        raise InputError("features", f"is a {type(x).__name__}; expected a dict")
    check_width(len(x))
    return {check_name(name): plain(name, value) for name, value in x.items()}


def check_width(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise InputError("features", f"has {n_features} entries; the limit is {MAX_FEATURES}")


def check_name(name: object) -> Any:
    return name if type(name) is str else _check_key("feature name", name)


def check_label(y: object) -> Label:
    return _check_key("label", y)


def check_weight(w: object) -> float:
    weight = w if type(w) is float else plain("weight", w)  # the usual case, on every event
    if weight is None or isinstance(weight, str) or not 0 <= weight <= MAX_WEIGHT:
        raise InputError("weight", f"is {w!r}; expected a number from 0 to {MAX_WEIGHT:g}")
    return float(weight)


def check_example(x: Features, y: object, w: object = 1.0) -> None:
    """Raise the `InputError` that `learn_one` would. An example that passes suits any model."""
    check_features(x)
    check_label(y)
    check_weight(w)


def _check_key(field: str, key: object) -> Any:
    """Labels and feature names are kept in the model file, so they must have a JSON form."""
    if isinstance(key, tuple):
        return tuple(_check_key(field, part) for part in key)
    value = plain(field, key)
    if value is None:
        raise InputError(field, "is missing")
    if isinstance(value, Moment | Duration):
        raise InputError(field, "is a date or a time; pass it as text")
    return value


def _is_null(value: object) -> bool:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return bool(np.isnat(value))
    # A pandas null can only exist once pandas is imported, which is slow to do for nothing.
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def _seconds(value: dt.date | dt.time | dt.timedelta | np.timedelta64) -> Moment | Duration:
    if isinstance(value, dt.datetime):
        offset = value.utcoffset() or dt.timedelta()
        return Moment((value.replace(tzinfo=None) - EPOCH - offset).total_seconds())
    if isinstance(value, dt.date):
        return Moment((value - EPOCH.date()).total_seconds())
    if isinstance(value, dt.time):
        return Duration(_seconds(dt.datetime.combine(EPOCH, value, tzinfo=None)))
    if isinstance(value, dt.timedelta):
        return Duration(value.total_seconds())
    return Duration(value / np.timedelta64(1, "s"))


def _number(field: Hashable, value: Any) -> int | float | None:
    try:
        number = float(value)
    except OverflowError:
        raise InputError(field, "is too large for a 64-bit float") from None
    if isinstance(value, numbers.Integral):
        return int(value)  # a nominal code stays exact beyond 2**53
    return number if number == number else None
