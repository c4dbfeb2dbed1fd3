"""Learning, predicting and labelling."""

from typing import Annotated, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from yails_service.schemas.rules import ExplanationInfo, ReasonInfo, RuleText
from yails_service.schemas.values import (
    MAX_BATCH,
    Finite,
    Id,
    Label,
    NestedFeatures,
    Seq,
    Source,
    request_config,
)

MAX_BATCH_IDS = 10_000
MAX_REASONS = 1000

NReasons = Annotated[int, Field(ge=0, le=MAX_REASONS)]

_WEATHER = {"outlook": "sunny", "temp": 24.5}


@with_config(request_config({"features": _WEATHER, "label": "play", "id": "day-1"}))
class Event(TypedDict):
    """A labelled example. With an `id`, sending it again does not learn it again."""

    features: NestedFeatures
    label: Label
    id: NotRequired[Id | None]
    weight: NotRequired[Finite]


@with_config(request_config({"events": [{"features": _WEATHER, "label": "play"}], "id": "week-1"}))
class EventBatch(TypedDict):
    """Events learned in order, all or none. Its own `id` stands for the whole batch."""

    events: Annotated[list[Event], Field(max_length=MAX_BATCH, fail_fast=True)]
    id: NotRequired[Id | None]


@with_config(request_config({"features": _WEATHER, "id": "day-2", "reasons": 3}))
class Query(TypedDict):
    """A question. With an `id` it is stored until its label comes.

    `reasons` asks for so many of the strongest. They, and an explanation's, are for the class
    `target`: by default the rare class if there is one, or else the answer.
    """

    features: NestedFeatures
    id: NotRequired[Id | None]
    explain: NotRequired[bool]
    reasons: NotRequired[NReasons | None]
    target: NotRequired[Label | None]
    min_seq: NotRequired[Seq | None]


@with_config(request_config({"queries": [{"features": _WEATHER}]}))
class QueryBatch(TypedDict):
    """`reasons` holds for each query that does not give its own."""

    queries: Annotated[list[Query], Field(max_length=MAX_BATCH, fail_fast=True)]
    reasons: NotRequired[NReasons | None]
    min_seq: NotRequired[Seq | None]


@with_config(request_config({"id": "day-2", "label": "play"}))
class LateLabel(TypedDict):
    """The label of the query that was made with this `id`.

    With `correct`, it replaces an earlier or a default label.
    """

    id: Id
    label: Label
    correct: NotRequired[bool]


@with_config(request_config({"labels": [{"id": "day-2", "label": "play"}]}))
class LabelBatch(TypedDict):
    """`correct` holds for each label that does not give its own."""

    labels: Annotated[list[LateLabel], Field(max_length=MAX_BATCH, fail_fast=True)]
    correct: NotRequired[bool]


class Receipt(TypedDict):
    """`seq` is a place in the model's log that includes this write; pass it as `min_seq`.

    `corrected` counts the labels that replaced another, if the write asked for corrections.
    `passed_over` names each follower that could not take the write, with the reason.
    """

    seq: int
    learned: int
    duplicates: int
    corrected: NotRequired[int]
    passed_over: NotRequired[dict[str, str]]


class LabelReceipt(Receipt):
    """`not_found` lists the ids for which no query was waiting."""

    not_found: list[Id]


class ClassProbability(TypedDict):
    label: Label
    probability: float


class Prediction(TypedDict):
    """`label` is null until the model has seen one.

    `unknown_features` are the query's names that the model does not know, if there are any.
    `release` is the one that is being served, if any.
    `target` comes with `reasons`, and is the class that their points are for.
    `passed_over` names each follower that could not take a stored query, with the reason.
    """

    label: Label | None
    probabilities: list[ClassProbability]
    source: Source
    rule: RuleText | None
    seq: int
    release: NotRequired[int]
    unknown_features: NotRequired[list[str]]
    target: NotRequired[Label | None]
    reasons: NotRequired[list[ReasonInfo]]
    explanation: NotRequired[ExplanationInfo]
    passed_over: NotRequired[dict[str, str]]


class Predictions(TypedDict):
    predictions: list[Prediction]


@with_config(request_config({"ids": ["week-1", "week-2"]}))
class BatchIds(TypedDict):
    ids: Annotated[list[Id], Field(max_length=MAX_BATCH_IDS, fail_fast=True)]


class BatchSeqs(TypedDict):
    """For each id, the `seq` of that batch's receipt; null if the model does not remember one."""

    seqs: list[int | None]
