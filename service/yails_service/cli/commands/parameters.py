"""A model's parameters, as `--param`, `--cost` and `--monotone` give them."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import orjson

from yails_service.cli.errors import CommandError


def read_params(params: Sequence[str], names: Collection[str]) -> dict[str, Any]:
    found = {}
    for param in params:
        name, equals, text = param.partition("=")
        name = name.replace("-", "_")
        if not equals or name not in names:
            raise CommandError(
                f"--param {param!r} is not NAME=VALUE with one of {', '.join(names)}."
            )
        found[name] = _json_or_text(text)
    return found


def read_costs(costs: Sequence[str], labels: Iterable[Any] = ()) -> dict[Any, float]:
    """`labels` are some of the classes. If none is text, "1" names the number and "true" True."""
    known = list(labels)
    is_typed = bool(known) and not any(isinstance(label, str) for label in known)
    found = {}
    for cost in costs:
        label, _, text = cost.rpartition("=")
        number = _json_or_text(text)
        if not label or type(number) not in (int, float) or not 0 < number < math.inf:
            raise CommandError(f"--cost {cost!r} is not LABEL=N with N above 0, as in fraud=100.")
        typed = _json_or_text(label.lower()) if is_typed else label
        found[typed if isinstance(typed, int | float) else label] = float(number)
    return found


def read_signs(monotone: Sequence[str]) -> dict[str, int]:
    found = {}
    for given in monotone:
        feature, _, sign = given.rpartition("=")
        if not feature or sign not in ("+1", "1", "-1"):
            raise CommandError(f"--monotone {given!r} is not FEATURE=+1 or FEATURE=-1.")
        found[feature] = int(sign)
    return found


def _json_or_text(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text
