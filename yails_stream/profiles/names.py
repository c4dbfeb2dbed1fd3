"""The name and the definition of each derived feature, in the kernels' order."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence

from yails_stream.profiles.kernels import MAX_PARTNERS

Definitions = Iterator[tuple[str, str]]


def of_events(entity: str, amounts: Sequence[str], spans: Sequence[str]) -> Definitions:
    its = f"this {entity}'s"
    for span in spans:
        yield f"count_{span}", f"The number of {its} events in the last {span}"
    yield "seconds_since_last", f"The seconds since {its} latest event"
    yield "seconds_since_first", f"The seconds since {its} first event"
    for amount in amounts:
        for span in spans:
            yield f"{amount}_sum_{span}", f"The sum of {amount} in {its} events of the last {span}"
        yield f"{amount}_over_usual", f"This {amount} over the mean of all {its} earlier ones"


def of_labels(entity: str, label: str, spans: Sequence[str]) -> Definitions:
    for span in spans:
        events = f"this {entity}'s labelled events in the {span} up to the latest of them"
        yield f"{label}_rate_{span}", f"The share of {label} among {events}"
    yield f"{label}_count_{span}", f"The number of {label} labels among {events}"


def of_partners(entity: str, other: str, span: str) -> Definitions:
    yield (
        f"distinct_{other}_{span}",
        f"The number of values of {other} that this {entity} had in the last {span}, "
        f"up to {MAX_PARTNERS}",
    )
    yield (
        f"new_{other}",
        f"1 if this {other} is not among this {entity}'s last {MAX_PARTNERS}, or 0",
    )


def define(
    time: str,
    entities: Sequence[str],
    amounts: Sequence[str],
    spans: Sequence[str],
    label: str,
    timezone: str,
) -> Definitions:
    for entity in entities:
        own = [*of_events(entity, amounts, spans), *of_labels(entity, label, spans)]
        for other in entities:
            own += of_partners(entity, other, spans[-1]) if other != entity else ()
        yield from ((f"{entity}.{name}", definition) for name, definition in own)
    yield f"{time}.hour", f"The hour in {timezone}, from 0 to 23"
    yield f"{time}.weekday", f"The day in {timezone}, from 0 for Monday to 6 for Sunday"


def sql_comment(definitions: Mapping[str, str]) -> str:
    """Return the lines that go before SQL which reads derived features; none if it reads none.

    >>> print(sql_comment({"ts.hour": "The hour in UTC"}), end="")
    -- Beside the event's own columns, this expects these, as its profiles derive them:
    -- "ts.hour": "The hour in UTC"
    """
    title = "-- Beside the event's own columns, this expects these, as its profiles derive them:\n"
    # As JSON, no name can end the comment's line.
    lines = [f"-- {json.dumps(name)}: {json.dumps(text)}\n" for name, text in definitions.items()]
    return "".join([title, *lines]) if lines else ""
