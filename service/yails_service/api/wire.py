"""JSON in and out, and the one shape of an error."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from fastapi import Response
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from yails_service.errors import InvalidError, ServiceError
from yails_service.schemas.status import Problem

Body = TypeVar("Body")

ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused; nothing has changed"},
    "503": {"model": Problem, "description": "The store is down or full; try again"},
}
_ERROR_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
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


def json_response(
    content: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    # Unlike orjson, this can write a category that is an integer beyond 64 bits.
    return Response(to_json(content, inf_nan_mode="null"), status, headers, "application/json")


def error_response(error: ServiceError, path: str) -> Response:
    problem = error.problem()
    # An error may quote half of a surrogate pair, which JSON cannot carry.
    problem["detail"] = problem["detail"].encode(errors="replace").decode()
    # The inference protocol keeps its message under another key.
    content = {**problem, "error": problem["detail"]} if path.startswith("/v2") else problem
    return json_response(content, error.status, _ERROR_HEADERS.get(error.status))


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
