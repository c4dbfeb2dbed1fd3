"""Models: how one is made, and what it tells of itself."""

from typing import Annotated, Any, Literal, Required

from pydantic import Field, with_config
from typing_extensions import TypedDict

from yails_service.schemas.metrics import Metrics
from yails_service.schemas.values import (
    MAX_BATCH,
    NAME_PATTERN,
    Finite,
    Label,
    Seq,
    Text,
    Value,
    request_config,
)

MAX_WAIT_SECONDS = 10 * 366 * 86_400


@with_config(request_config({"time": "ts", "entities": ["card"], "label_delay": "7d"}))
class ProfileOptions(TypedDict, total=False):
    """The arguments of `Profiles`.

    The label of an event that is sent to `/learn` counts in them from `label_delay` after its time.
    """

    time: Required[Text]
    entities: Required[list[Text]]
    amounts: list[Text] | None
    label_delay: Text | Finite | None
    spans: list[Text | Finite]
    positive: Label | None
    timezone: Text
    keep_ids: bool
    max_megabytes: int


@with_config(request_config({"params": {"max_conditions": 3}, "label_wait_seconds": 86_400}))
class ModelOptions(TypedDict, total=False):
    """`params` are keyword arguments of `YAILSClassifier`. Null clears any of the others.

    With `classes`, no other label is learned. Experts' rules may also conclude `outcomes`, which
    are never learned.

    A query with an id that gets no label within
    `label_wait_seconds` is learned with `default_label`, if there is one. A model that `follows`
    another gets its events and is scored on its queries. `serve` is the release that answers in
    the live model's place. `profiles` derive features for each entity, from its earlier events.
    """

    params: dict[str, Any]
    classes: Annotated[list[Label], Field(min_length=1, max_length=MAX_BATCH)] | None
    outcomes: Annotated[list[Label], Field(max_length=MAX_BATCH)] | None
    default_label: Label | None
    label_wait_seconds: Annotated[float, Field(gt=0, le=MAX_WAIT_SECONDS)] | None
    follows: Annotated[str, Field(pattern=NAME_PATTERN)] | None
    serve: Seq | None
    profiles: ProfileOptions | None


class FeatureInfo(TypedDict):
    """`categories` are the commonest of `n_categories`. `unit` is number, moment or duration."""

    name: str
    kind: Literal["numeric", "nominal", "mixed", "unknown", "text"]
    categories: list[Value]
    minimum: float | None
    maximum: float | None
    unit: str | None
    n_categories: int
    is_count: bool


class ModelSummary(TypedDict):
    name: str
    seq: int


class ModelInfo(ModelSummary):
    """`uid` changes when the model is made anew, imported or restored.

    `replaced_at` is the `seq` of the latest import or restore, or 0. `classes` are the declared
    ones, and then any others that the model has learned. `derived_features` has the definition of
    each feature that the profiles add. `n_passed_over` counts a leader's examples that it missed.
    """

    uid: str
    replaced_at: int
    params: dict[str, Any]
    n_learned: int
    classes: list[Label]
    declared_classes: list[Label] | None
    outcomes: list[Label] | None
    default_label: Label | None
    label_wait_seconds: float
    follows: str | None
    followers: list[str]
    n_passed_over: int
    serve: int | None
    profiles: ProfileOptions | None
    derived_features: dict[str, str]
    features: list[FeatureInfo]
    feature_importances: dict[str, float]
    metrics: Metrics


class ModelList(TypedDict):
    models: list[ModelSummary]
