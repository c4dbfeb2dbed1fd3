"""The values, labels, ids and names that requests are made of."""

import re
from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema, to_json

MAX_BATCH = 100_000
MAX_TEXT = 4096
MAX_ID = 256
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$"
NOT_FLAT = "not_flat"  # the type of an error that is no fault
NO_NAME = "[key]"  # a step in an error's place that the request does not have


def is_model_name(name: str) -> bool:
    return re.fullmatch(NAME_PATTERN, name) is not None


def _one_error(message: str) -> GetPydanticSchema:
    """Make a union fail with one message, not with one for each of its members."""
    return GetPydanticSchema(
        lambda source, handler: {
            "type": "custom-error",
            "schema": handler(source),
            "custom_error_type": "wrong_value",
            "custom_error_message": message,
        }
    )


def _flatten(features: object) -> object:
    from yails_stream import flatten  # slow to import, and clients import this module too

    return flatten(features) if isinstance(features, dict) else features


def _flat_or_nested(source: Any, handler: Any) -> core_schema.CoreSchema:
    """Only features that fail as flat ones cost a call into Python, which finds the true fault."""
    flat = handler(source)
    as_given = core_schema.custom_error_schema(flat, NOT_FLAT, custom_error_message="")
    flattened = core_schema.no_info_before_validator_function(_flatten, flat)
    return core_schema.union_schema(
        [(as_given, NO_NAME), (flattened, NO_NAME)], mode="left_to_right"
    )


def _allow_objects(schema: Any, handler: Any) -> Any:
    flat = handler(schema["choices"][0][0])
    nested = {"type": "object", "description": "Its keys are features too, as `customer.email`"}
    return flat | {"additionalProperties": {"anyOf": [flat["additionalProperties"], nested]}}


def request_config(example: dict[str, Any]) -> ConfigDict:
    # A misspelt key is refused, and nothing is coerced: "1" never becomes 1.
    return ConfigDict(strict=True, extra="forbid", json_schema_extra={"examples": [example]})


Text = Annotated[str, Field(max_length=MAX_TEXT)]
Whole = Annotated[int, Field(ge=-(2**63), lt=2**63)]
Code = Annotated[int, Field(ge=-(2**63), lt=2**64)]  # ids are often unsigned 64-bit hashes
Finite = Annotated[float, Field(allow_inf_nan=False)]
Seq = Annotated[int, Field(ge=0, lt=2**63)]

Value = Annotated[
    float | Code | Text | bool | None,
    _one_error(f"must be a number, a boolean, null or text of at most {MAX_TEXT} characters"),
]
Features = dict[Text, Value]
NestedFeatures = Annotated[Features, GetPydanticSchema(_flat_or_nested, _allow_objects)]
Label = Annotated[
    Text | Whole | Annotated[Finite, Field(gt=-(2.0**63), lt=2.0**63)] | bool,
    _one_error(f"must be a boolean, a 64-bit number or text of at most {MAX_TEXT} characters"),
]
Id = Annotated[
    Annotated[str, Field(min_length=1, max_length=MAX_ID)] | Whole,
    _one_error(f"must be an integer or text of 1 to {MAX_ID} characters"),
]
Source = Literal["foreground", "background", "prior", "expert"]


def label_text(label: Label) -> str:
    """For a place that holds only text, such as a URL: text as it is, other labels as JSON."""
    return label if isinstance(label, str) else to_json(label).decode()


def without(features: Features, names: Collection[str]) -> Features:
    return {name: v for name, v in features.items() if name not in names} if names else features
