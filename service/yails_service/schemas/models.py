"""Models: how one is made, and what it tells of itself."""

from typing import Any, Literal, NotRequired

from pydantic import with_config
from typing_extensions import TypedDict

from yails_service.schemas.metrics import Metrics
from yails_service.schemas.values import Label, Value, request_config


@with_config(request_config({"params": {"max_conditions": 3}}))
class NewModel(TypedDict):
    """The keyword arguments of `YAILSClassifier`."""

    params: NotRequired[dict[str, Any]]


class FeatureInfo(TypedDict):
    name: str
    kind: Literal["numeric", "nominal", "mixed", "unknown"]
    categories: list[Value]
    minimum: float | None
    maximum: float | None


class ModelSummary(TypedDict):
    name: str
    seq: int


class ModelInfo(ModelSummary):
    params: dict[str, Any]
    n_learned: int
    classes: list[Label]
    features: list[FeatureInfo]
    metrics: Metrics


class ModelList(TypedDict):
    models: list[ModelSummary]
