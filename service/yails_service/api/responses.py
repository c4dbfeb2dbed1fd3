"""Replies in JSON, and the one shape of an error."""

from collections.abc import Mapping
from typing import Any

from fastapi import Response
from starlette.types import Scope

from yails_service.api.access import route_path
from yails_service.errors import ServiceError
from yails_service.schemas.encoding import to_bytes
from yails_service.schemas.status import Problem

ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request is refused; nothing has changed"},
    "503": {"model": Problem, "description": "The store is down or full; try again"},
}
_ERROR_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def json_response(
    content: object, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    return Response(to_bytes(content), status, headers, "application/json")


def error_response(error: ServiceError, scope: Scope) -> Response:
    problem = error.problem()
    # An error may quote half of a surrogate pair, which JSON cannot carry.
    problem["detail"] = problem["detail"].encode(errors="replace").decode()
    # The inference protocol keeps its message under another key.
    is_inference = route_path(scope["path"], scope.get("root_path", "")).startswith("/v2")
    content = {**problem, "error": problem["detail"]} if is_inference else problem
    return json_response(content, error.status, _ERROR_HEADERS.get(error.status))
