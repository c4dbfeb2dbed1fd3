"""A model's parameters, as `--param`, `--profile`, `--cost` and `--monotone` give them."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from pydantic_core import from_json

from yails_service.cli.errors import CommandError
from yails_service.cli.reading.roles import Roles
from yails_service.cli.reading.source import Source

_OF_PROFILES = ("spans", "positive", "timezone", "keep_ids", "max_megabytes")


def read_params(
    params: Sequence[str], names: Collection[str], option: str = "--param"
) -> dict[str, Any]:
    found = {}
    for param in params:
        name, equals, text = param.partition("=")
        name = name.replace("-", "_")
        if not equals or name not in names:
            raise CommandError(
                f"{option} {param!r} is not NAME=VALUE with one of {', '.join(names)}."
            )
        found[name] = _json_or_text(text)
    return found


def read_profiles(source: Source, roles: Roles, params: Sequence[str]) -> dict[str, Any] | None:
    """Return the arguments of `Profiles`, with the columns as the file spells them."""
    given = read_params(params, _OF_PROFILES, "--profile")
    if not roles.entities:
        if given:
            raise CommandError("--profile needs --time and --entity.")
        return None
    if isinstance(given.get("spans"), str):
        given["spans"] = given["spans"].split(",")
    if "positive" in given and source.is_text_table:  # whose labels are text, even 1
        given["positive"] = dict(param.split("=", 1) for param in params)["positive"]
    return {"time": roles.time, "entities": roles.entities, "amounts": roles.amounts} | given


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
        return from_json(text, allow_inf_nan=False)
    except ValueError:
        return text
