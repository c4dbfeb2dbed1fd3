"""Checks that need no store. Whatever passes them cannot stop a replay."""

from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from yails_service.errors import InvalidError
from yails_service.schemas.traffic import Event
from yails_service.schemas.values import Label
from yails_service.settings import Settings
from yails_stream import MAX_FEATURES, InputError, ModelFileError, YAILSClassifier, check_example

# The size at which parameters are priced, since a new model has neither features nor classes.
PRICED_FEATURES = 100
PRICED_CLASSES = 10

_LABELS = TypeAdapter(list[Label])


def refusal(error: InputError, position: int | None = None) -> InvalidError:
    return InvalidError(str(error), field=str(error.field), position=position)


def check_events(events: Sequence[Event], first_position: int | None = None) -> None:
    for offset, event in enumerate(events):
        # The library takes every value and label that the schema does, so most need no second look.
        if "weight" not in event and len(event["features"]) <= MAX_FEATURES:
            continue
        try:
            check_example(event["features"], event["label"], event.get("weight", 1.0))
        except InputError as error:
            position = None if first_position is None else first_position + offset
            raise refusal(error, position) from None


def model_from_params(params: dict[str, Any], settings: Settings) -> YAILSClassifier:
    try:
        model = YAILSClassifier(**params)
    except (TypeError, ValueError) as error:
        raise InvalidError(f"params: {error}", field="params") from None
    _check_model(model, settings)
    return model


def model_from_file(file: bytes, settings: Settings) -> YAILSClassifier:
    try:
        model = YAILSClassifier.from_bytes(file)
        _LABELS.validate_python(model.classes, strict=True)
    except ModelFileError as error:
        raise InvalidError(str(error)) from None
    except ValidationError as error:
        raise InvalidError(f"each class of the model {error.errors()[0]['msg']}") from None
    _check_model(model, settings)
    return model


def _check_model(model: YAILSClassifier, settings: Settings) -> None:
    try:
        to_json([model.params, [(feature.name, feature.categories) for feature in model.features]])
    except PydanticSerializationError:
        raise InvalidError("a feature's name or category is not valid Unicode") from None
    if len(model.classes) > settings.max_classes:
        raise InvalidError(f"a model has at most {settings.max_classes} classes")
    needed = model.memory_needed(PRICED_FEATURES, PRICED_CLASSES)
    if needed > settings.max_model_bytes:
        raise InvalidError(
            f"params: these ask for {needed} bytes and the limit is {settings.max_model_bytes}; "
            "lower window or max_rules",
            field="params",
        )
