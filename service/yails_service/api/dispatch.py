"""The innermost middleware: check a request, read its body, and call its route."""

import re
from collections.abc import Awaitable, Callable
from time import perf_counter
from typing import Any, NamedTuple, get_type_hints

from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from yails_service.api import traffic
from yails_service.api.access import Access, is_guarded, route_path
from yails_service.api.dependencies import Caller
from yails_service.api.lifetime import Lifetime
from yails_service.api.monitoring import Monitor
from yails_service.api.parsing import parse, parse_in_slices
from yails_service.api.responses import error_response
from yails_service.api.transfers import PIECE, Budget, Exchange, OverBudgetError
from yails_service.errors import BusyError, ServiceError
from yails_service.schemas.encoding import to_bytes

_MODEL_PATH = re.compile(r"(/v2)?/models/([^/]+)/?(.*)", re.DOTALL)


class DirectRoute(NamedTuple):
    """A traffic route, called without FastAPI's dispatch."""

    route: APIRoute
    schema: TypeAdapter[Any]
    endpoint: Callable[[str, Any, Caller], Awaitable[object]]

    async def call(self, model: str, body: bytes, caller: Caller) -> bytes:
        if len(body) <= PIECE:
            asked = parse(self.schema, body)
        else:
            live = await caller.service.model(model)
            asked = await parse_in_slices(self.schema, body, live.share)
        return to_bytes(await self.endpoint(model, asked, caller))


_DIRECT_ROUTES = {
    route.path.rpartition("/")[2]: DirectRoute(
        route, TypeAdapter(get_type_hints(route.endpoint)["body"]), route.endpoint
    )
    for route in traffic.router.routes
    if isinstance(route, APIRoute)
}


class Dispatcher:
    def __init__(self, app: ASGIApp, lifetime: Lifetime):
        self._app = app
        self._lifetime = lifetime
        self._settings = lifetime.settings
        self._access = Access(lifetime.settings)
        self._budget = Budget(lifetime.settings)
        self._monitor = Monitor(lifetime)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        began = perf_counter()
        path = route_path(scope)
        found = _MODEL_PATH.match(path)
        version, model, operation = found.groups() if found else (None, "", "")
        exchange = Exchange(self._budget, model, receive, send)
        try:
            if not is_guarded(path):  # health checks, pages, and routes that a user has added
                scope["caller"] = Caller(self._lifetime.service(), may_write=False)
                await self._app(scope, receive, exchange.send)
                return
            direct = None
            if scope["method"] == "POST" and not version and not scope["query_string"]:
                direct = _DIRECT_ROUTES.get(operation)
            if direct:
                scope["route"], scope["path_params"] = direct.route, {"name": model}
            caller, body = await self._admit(scope, path, operation, exchange)
            if direct:
                await exchange.send_json(await direct.call(model, body, caller))
            else:
                scope["caller"], scope["monitor"] = caller, self._monitor
                await self._app(scope, _replaying(body, receive), exchange.send)
        except ServiceError as error:
            await error_response(error, scope)(scope, receive, exchange.send)
        except OverBudgetError:
            busy = BusyError("too many large requests and replies are under way; try again")
            await error_response(busy, scope)(scope, receive, exchange.send)
        except ClientDisconnect:
            exchange.status = 499  # as nginx counts a client that has gone
        finally:
            exchange.close()
            route = getattr(scope.get("route"), "path", "other")
            ended = exchange.replied_at or perf_counter()
            self._monitor.observe(route, exchange.status, ended - began)

    async def _admit(
        self, scope: Scope, path: str, operation: str, exchange: Exchange
    ) -> tuple[Caller, bytes]:
        """The key is checked first: a stranger's body is not worth reading."""
        method, headers, settings = scope["method"], dict(scope["headers"]), self._settings
        may_write = self._access.admit(method, path, headers)
        is_import = method == "PUT" and operation == "snapshot"
        limit = settings.max_import_bytes if is_import else settings.max_body_bytes
        body = await exchange.read_body(int(headers.get(b"content-length", 0)), limit)
        return Caller(self._lifetime.service(), may_write), body


def _replaying(body: bytes, receive: Receive) -> Receive:
    """Give FastAPI a body that is read already."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
