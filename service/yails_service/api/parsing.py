"""Request bodies: JSON checked against a schema, and the first fault in it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec
from pydantic import TypeAdapter, ValidationError

from yails_service.core.time_slices import Scheduler
from yails_service.errors import InvalidError
from yails_service.schemas.values import MAX_BATCH, NO_NAME, NOT_FLAT

Body = TypeVar("Body")

_LONGEST_NAME = 100
_OUTLINE: msgspec.json.Decoder[dict[str, Any]] = msgspec.json.Decoder(
    dict[str, list[msgspec.Raw] | str | int | bool | None]
)


def parse(schema: TypeAdapter[Body], body: bytes | bytearray) -> Body:
    try:
        checked: Body = schema.validator.validate_json(body)
    except ValidationError as error:
        raise first_fault(error.errors(include_url=False, include_input=False)) from None
    return checked


async def parse_in_slices(schema: TypeAdapter[Any], body: bytes, scheduler: Scheduler) -> Any:
    """The same for a large batch, which would hold up every other request for long.

    Finding where its items lie is ten times as quick as reading them, so only that is done at once.
    """
    try:
        outline = _OUTLINE.decode(body)
        (key,) = (key for key, value in outline.items() if isinstance(value, list) and value)
    except (ValueError, RecursionError):  # no batch, or no strict JSON: Python writes NaN
        return parse(schema, body)
    if len(outline[key]) > MAX_BATCH:
        raise InvalidError(f"a batch holds at most {MAX_BATCH} items", field=key[:_LONGEST_NAME])
    parts = []

    def parse_part(items: Sequence[msgspec.Raw], start: int) -> None:
        try:
            parts.append(parse(schema, msgspec.json.encode({**outline, key: items})))
        except InvalidError as error:
            if error.position is not None:
                error.position += start
            raise

    await scheduler.in_slices(outline[key], parse_part)
    return {**parts[0], key: [item for part in parts for item in part[key]]}


def parse_object(
    schema: TypeAdapter[Body], text: str | None, field: str, content: str, example: str
) -> Body | None:
    """Read a query parameter that holds a JSON object."""
    try:
        return None if text is None else schema.validate_json(text, strict=True)
    except ValidationError:
        detail = f"{field} must be a JSON object of {content}, such as {example}"
        raise InvalidError(detail, field=field) from None


def first_fault(errors: Sequence[Mapping[str, Any]]) -> InvalidError:
    """Name the first of pydantic's errors. The input is never echoed: it may be huge."""
    fault = next(error for error in errors if error["type"] != NOT_FLAT)
    place, message = fault["loc"], fault["msg"]
    names = [part[:_LONGEST_NAME] for part in place if isinstance(part, str) and part != NO_NAME]
    names = [name.encode(errors="replace").decode() for name in names]
    return InvalidError(
        f"{'.'.join(names) or 'body'}: {message}",
        field=names[-1] if names else None,
        position=next((part for part in place if isinstance(part, int)), None),
    )


def inline_schema(schema: TypeAdapter[Any]) -> Any:
    """The JSON schema of a body that a route parses itself, with its references filled in."""
    root = schema.json_schema()
    definitions = root.pop("$defs", {})

    def fill(node: Any) -> Any:
        if isinstance(node, list):
            return [fill(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return fill(definitions[node["$ref"].rpartition("/")[2]])
        return {key: fill(value) for key, value in node.items()}

    return fill(root)
