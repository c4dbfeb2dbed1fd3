"""Checks on a constructor's arguments. Each error names the parameter."""

from __future__ import annotations

import numbers
from collections.abc import Collection, Mapping
from typing import Any, NoReturn

from yails_stream.data.values import check_name


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return str(value)


def check_fraction(name: str, value: Any) -> float:
    return float(_check_number(name, value, numbers.Real, "number", 0, 1))


def check_whole(name: str, value: Any, low: int, high: int) -> int:
    return int(_check_number(name, value, numbers.Integral, "whole number", low, high))


def check_names(name: str, value: Any) -> list[Any] | None:
    if value is None:
        return None
    if isinstance(value, str | bytes | Mapping) or not hasattr(value, "__iter__"):
        raise TypeError(f"{name} must be a list of feature names, not {value!r}")
    names = [check_name(feature) for feature in value]
    return sorted(names, key=repr) if isinstance(value, set | frozenset) else names


def read_only(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return parameters whose lists and dicts refuse a change, which a model would not notice."""
    kinds: dict[type, Any] = {list: _ReadOnlyList, dict: _ReadOnlyDict}
    return {
        name: kinds[type(value)](value) if type(value) in kinds else value
        for name, value in params.items()
    }


def _refuse(*_: Any, **__: Any) -> NoReturn:
    raise TypeError("a parameter cannot be changed in place; assign a new value to its attribute")


class _ReadOnlyList(list[Any]):
    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # a copy is the caller's own


class _ReadOnlyDict(dict[Any, Any]):
    update = setdefault = pop = popitem = clear = __setitem__ = __delitem__ = _refuse

    def __ior__(self, other: Any) -> Any:  # type: ignore[misc]
        return self | other  # which Python then assigns to the attribute

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _check_number(name: str, value: Any, kind: Any, noun: str, low: int, high: int) -> Any:
    if isinstance(value, bool) or not isinstance(value, kind):
        raise TypeError(f"{name} must be a {noun}, not {value!r}")
    if not low <= value <= high:
        raise ValueError(f"{name} must be from {low} to {high}, not {value!r}")
    return value
