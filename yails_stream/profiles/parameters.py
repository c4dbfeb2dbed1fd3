"""Check the arguments of `Profiles`, and give each its one spelling in JSON."""

from __future__ import annotations

import datetime as dt
import zoneinfo
from collections.abc import Iterable
from typing import Any

from yails_stream.arguments import check_names, check_whole
from yails_stream.data.values import check_label
from yails_stream.profiles.kernels import MAX_AMOUNTS, MAX_ENTITIES, MAX_SPANS
from yails_stream.profiles.reading import format_span, read_span


def check_params(given: dict[str, Any]) -> dict[str, Any]:
    params = {
        "time": given["time"],
        "entities": _check_list("entities", given["entities"], 1, MAX_ENTITIES),
        "amounts": _check_list("amounts", given["amounts"], 0, MAX_AMOUNTS),
        "spans": _check_spans(given["spans"]),
        "positive": None if given["positive"] is None else check_label(given["positive"]),
        "timezone": given["timezone"],
        "keep_ids": given["keep_ids"],
        "max_megabytes": check_whole("max_megabytes", given["max_megabytes"], 1, 1 << 20),
    }
    columns = [params["time"], *params["entities"], *params["amounts"]]
    for name in columns:
        if not isinstance(name, str):
            raise TypeError(f"time, entities and amounts must name columns by text, not {name!r}")
        if columns.count(name) > 1:
            raise ValueError(f"{name!r} is named more than once in time, entities and amounts")
    if not isinstance(params["keep_ids"], bool):
        raise TypeError(f"keep_ids must be True or False, not {params['keep_ids']!r}")
    return params


def find_zone(name: str) -> dt.tzinfo:
    try:
        return dt.UTC if name == "UTC" else zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        raise ValueError(f"timezone must be a name such as Europe/Lisbon, not {name!r}") from None


def _check_list(name: str, value: Any, low: int, high: int) -> list[Any]:
    names = check_names(name, value) or []
    if not low <= len(names) <= high:
        raise ValueError(f"{name} must name from {low} to {high} columns, not {len(names)}")
    return names


def _check_spans(spans: Any) -> list[str]:
    if isinstance(spans, str) or not isinstance(spans, Iterable):
        raise TypeError(f"spans must be a list such as ['1h', '7d'], not {spans!r}")
    lengths = sorted({read_span("spans", span) for span in spans})
    if not 1 <= len(lengths) <= MAX_SPANS or any(length < 1 or length % 1 for length in lengths):
        raise ValueError(f"spans must be 1 to {MAX_SPANS} spans of whole seconds, not {spans!r}")
    return [format_span(int(length)) for length in lengths]
