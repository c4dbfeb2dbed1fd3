"""For each of BEXA's parameters, the call that checks it and gives it one spelling."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from yails_stream.arguments import check_choice, check_fraction, check_names, check_whole
from yails_stream.bexa import specializations
from yails_stream.data.values import MAX_FEATURES

MAX_BEAM_WIDTH = 256

Check = Callable[[str, Any], Any]


def check_level(name: str, value: object) -> float:
    level = check_fraction(name, value or 0.0)
    if level == 1:
        raise ValueError(f"{name} must be below 1: no test reaches that confidence")
    return level


def _check_switch(name: str, value: object) -> bool:
    if value not in (True, False):
        raise ValueError(f"{name} must be True, False or 'auto', not {value!r}")
    return bool(value)


def _whole(low: int, high: int) -> Check:
    return lambda name, value: check_whole(name, value, low, high)


def _or(special: object, check: Check) -> Check:
    return lambda name, value: special if value == special else check(name, value)


CHECKS: dict[str, Check] = {
    "specialization": lambda name, value: check_choice(name, value, specializations.NAMES),
    "beam_width": _whole(1, MAX_BEAM_WIDTH),
    "stop_growth": _or("auto", check_level),
    "significance": check_level,
    "post_prune": _or("auto", _check_switch),
    "max_conditions": _or(None, _whole(1, MAX_FEATURES)),
    "nominal_attributes": check_names,
    "seed": _or(None, _whole(0, 2**64 - 1)),
}
