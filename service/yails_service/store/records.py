"""What a log holds, and the writes that put it there."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import orjson
from pydantic_core import from_json, to_json

from yails_service.schemas.traffic import Event
from yails_service.schemas.values import Features, Id, Label, Source


class Asked(TypedDict):
    """A stored query. `answer` is the label and the source that it was given."""

    features: Features
    answer: tuple[Label | None, Source]


class Labelled(Asked):
    """A stored query whose label has come."""

    label: Label


class Promotion(TypedDict):
    """A rule that answered a query from the background, under `promote_on="predict"`."""

    promote: int


Record = Event | Labelled | Promotion


@dataclass(slots=True)
class Learn:
    events: list[Event]
    is_batch: bool = False
    batch_id: Id | None = None


@dataclass(slots=True)
class GiveLabel:
    id: Id
    label: Label


@dataclass(slots=True)
class Ask:
    """What queries leave behind. `stored` holds each one's position in its batch, if any."""

    stored: list[tuple[int | None, Id, Asked]]
    promotions: list[Promotion]


Write = Learn | GiveLabel | Ask


class Head(NamedTuple):
    """Where a model stands: which model of that name, which snapshot, which record."""

    key: int
    generation: int
    seq: int


def encode(value: object) -> bytes:
    """JSON from which a replay reads exactly the values that were sent."""
    body = orjson.dumps(value)
    # orjson is three times as fast, but it writes infinity as null.
    return to_json(value, inf_nan_mode="constants") if b"null" in body else body


def decode(body: bytes) -> Any:
    return from_json(body, allow_inf_nan=True)
