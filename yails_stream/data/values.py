"""What a value means. Every interface reads its values through this module.

`plain` reduces whatever a user passes to a few kinds of value, or refuses it. A feature then takes
a plain value `as_number` or `as_category`; its first value with a `unit_of` decides which.
"""

from __future__ import annotations

import datetime as dt
import decimal
import numbers
import sys
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from yails_stream.data.decimals import shortest_decimal
from yails_stream.data.times import Duration as Duration
from yails_stream.data.times import Moment as Moment
from yails_stream.data.times import format_moment as format_moment
from yails_stream.data.times import numpy_seconds, parse_time, to_seconds
from yails_stream.errors import InputError

MAX_FEATURES = 4096
MAX_WEIGHT = 1e12
MAX_PATH = 128  # characters in the name of a nested dict, which each of its features repeats
NUMBER, MOMENT, DURATION = UNITS = ("number", "moment", "duration")
COUNT = "count"  # the unit of a feature on which a missing key is 0
# On a feature of dates, a bare number is seconds since 1970. These ranges are surely not: as
# seconds they would fall within 1970, or after the year 5000.
_NO_SECONDS = (
    (20_000, 80_000, "a spreadsheet's serial number"),
    (1900_01_01, 2100_12_31, "a date without its dashes"),
    (1e11, 1e19, "milliseconds or a finer unit, not seconds"),
)

Category = str | bool | int | float
Value = Category | None  # None is the paper's "unknown"
Label = Any  # text, a number, a boolean, or a tuple of these
Features = Mapping[Any, Any]


_UNIT_OF_TYPE: Mapping[type, str] = {
    int: NUMBER,
    float: NUMBER,
    Moment: MOMENT,
    Duration: DURATION,
}
_FLAT_TYPES = frozenset({str, float, int, bool, type(None), np.float64, np.int64, dt.datetime})


def plain(field: Hashable, value: object) -> Value:
    """Return text, a boolean, a number, a moment, a duration, or None for an unknown value."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, float):
        if isinstance(value, (Moment, Duration)):  # plain already
            return value
        return float(value) if value == value else None
    if value is None or (type(value) is int and value.bit_length() < 1024):  # a float can hold it
        return value
    if isinstance(value, (bool, np.bool_)):
        return bool(value)
    if isinstance(value, (int, np.integer)) and not isinstance(value, np.timedelta64):
        return _number(field, value)
    if _is_null(value):
        return None
    if isinstance(value, np.float32 | np.float16):
        return _number(field, shortest_decimal(value))
    if isinstance(value, np.datetime64):
        return Moment(numpy_seconds(value))
    if isinstance(value, np.timedelta64):
        return Duration(numpy_seconds(value))
    if isinstance(value, dt.date | dt.time | dt.timedelta):
        return to_seconds(value)
    if isinstance(value, numbers.Real | decimal.Decimal):
        return _number(field, value)
    if pandas := sys.modules.get("pandas"):
        if isinstance(value, pandas.Interval):  # a bin of pandas.cut
            return str(value)
        if isinstance(value, pandas.Period):
            return to_seconds(value.start_time)
    raise InputError(field, f"is a {type(value).__name__}; expected a number, text or a date")


def unit_of(value: Value) -> str | None:
    """Return the unit that a plain value gives a feature that has none yet.

    >>> unit_of(21), unit_of("2024-02-25"), unit_of("08:30"), unit_of("21"), unit_of(True)
    ('number', 'moment', 'duration', None, None)
    """
    return _UNIT_OF_TYPE.get(type(parse_time(value) if type(value) is str else value))


def is_number(value: Value) -> bool:
    return type(value) in _UNIT_OF_TYPE


def as_number(value: Category) -> float | None:
    """Read a value as a numeric feature does: "21" is 21, a date is seconds, "n/a" is no number."""
    if type(value) is str and (seconds := parse_time(value)) is not None:
        return float(seconds)
    try:
        number = float(value)
    except ValueError:
        return None
    return number if number == number else None


def as_category(value: Category) -> Category:
    """Give equal categories one spelling: 3.0 is 3."""
    if isinstance(value, Moment):
        return format_moment(value).removesuffix("Z")
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    return value


def is_no_seconds(numbers: Any) -> Any:
    """Tell which numbers of an array `check_date` refuses."""
    return np.any([(low <= numbers) & (numbers <= high) for low, high, _ in _NO_SECONDS], axis=0)


def check_date(field: Hashable, value: Value) -> None:
    """Refuse a number that a feature of dates would misread as seconds since 1970."""
    if value is None or unit_of(value) in (MOMENT, DURATION):
        return
    number = as_number(value)
    for low, high, meaning in _NO_SECONDS:
        if number is not None and low <= number <= high:
            problem = f"holds dates, but {as_category(number)} looks like {meaning}"
            raise InputError(field, f"{problem}; write it as a date, such as 2024-02-25")


def flatten(x: Features) -> Features:
    """Name each value of a nested dict by its path. A flat `x` is returned as it is.

    >>> flatten({"amount": 5, "customer": {"age": 30, "home": {"city": "Oslo"}, "cards": {}}})
    {'amount': 5, 'customer.age': 30, 'customer.home.city': 'Oslo'}
    """
    if type(x) is not dict and not isinstance(x, Mapping):
        raise InputError("features", f"is a {type(x).__name__}; expected a dict")
    if _FLAT_TYPES.issuperset(map(type, x.values())):
        return x
    flat: dict[Any, Any] = {}
    _add_values(flat, x, "")
    return flat


def _add_values(flat: dict[Any, Any], x: Features, prefix: str) -> None:
    for key, value in x.items():
        name = f"{prefix}{key}" if prefix else key
        if type(value) in _FLAT_TYPES or not isinstance(value, Mapping):
            if name in flat:
                raise InputError(name, "is given twice: by that name, and in a nested dict")
            flat[name] = value
        elif len(path := str(name)) > MAX_PATH:  # this also stops a dict that holds itself
            problem = f"holds a dict, so its name may have at most {MAX_PATH} characters"
            raise InputError(path[:MAX_PATH], problem)
        else:
            _add_values(flat, value, f"{path}.")


def check_features(x: Features) -> dict[Any, Value]:
    """Return `x` flat and with plain values, or raise an `InputError` that names the feature."""
    x = flatten(x)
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
    """Raise the `InputError` that any model's `learn_one` would. `model.screen` tells the rest."""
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
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _number(field: Hashable, value: Any) -> int | float | None:
    try:
        number = float(value)
    except OverflowError:
        raise InputError(field, "is too large for a 64-bit float") from None
    except ValueError:  # a Decimal's signalling NaN
        return None
    if isinstance(value, numbers.Integral):
        return int(value)  # a nominal code stays exact beyond 2**53
    return number if number == number else None
