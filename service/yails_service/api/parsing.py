"""Request bodies: JSON checked against a schema, and the first fault in it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from yails_service.errors import InvalidError

Body = TypeVar("Body")

_LONGEST_NAME = 100


def parse(schema: TypeAdapter[Body], body: bytes | bytearray) -> Body:
    try:
        return schema.validate_json(body)
    except ValidationError as error:
        raise first_fault(error.errors(include_url=False, include_input=False)) from None


def first_fault(errors: Sequence[Mapping[str, Any]]) -> InvalidError:
    """Name the first of pydantic's errors. The input is never echoed: it may be huge."""
    place, message = errors[0]["loc"], errors[0]["msg"]
    names = [part[:_LONGEST_NAME] for part in place if isinstance(part, str) and part != "[key]"]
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
